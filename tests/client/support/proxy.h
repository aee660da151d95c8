#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

namespace warpset::test {

// A TCP load balancer on loopback, which gives each new connection to the next server in turn.
class RoundRobinProxy {
 public:
  // The servers' addresses are 127.0.0.1:PORT.
  explicit RoundRobinProxy(std::vector<std::string> servers);
  ~RoundRobinProxy();

  const std::string& address() const { return address_; }
  int connections() const { return connections_; }
  // Relayed either way, on all connections but the first.
  int64_t side_bytes() const { return side_bytes_; }

  // Breaks all connections but the first, once they have relayed this much in all.
  void BreakSidesAfter(int64_t bytes) { side_limit_ = bytes; }
  // Accepts all connections but the first, and then never answers them.
  void StallSides() { stall_sides_ = true; }

  static constexpr std::string_view kMarker = "cut-here";
  enum class Way : uint8_t { kNone, kUp, kDown };
  // Breaks the next connection to carry kMarker that way, before it arrives.
  void CutAtMarker(Way way) { cut_ = way; }
  // Whether a client has sent a ping that servers allow.
  bool kept_alive() const { return kept_alive_; }

 private:
  void Accept();
  void Relay(int from, int to, Way way, bool side);

  const std::vector<std::string> servers_;
  const int listener_;
  std::string address_;
  std::atomic<int> connections_ = 0;
  std::atomic<int64_t> side_bytes_ = 0;
  std::atomic<int64_t> side_limit_ = INT64_MAX;
  std::atomic<bool> stall_sides_ = false;
  std::atomic<Way> cut_ = Way::kNone;
  std::atomic<bool> kept_alive_ = false;
  // These two belong to the accepting thread while it runs.
  std::vector<int> sockets_;
  std::vector<std::jthread> relays_;
  std::jthread acceptor_;
};

}  // namespace warpset::test
