#include "warpset/tests/client/support/proxy.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <stdexcept>
#include <utility>

#include "absl/time/clock.h"

namespace warpset::test {
namespace {

// The header of an HTTP/2 PING frame, and the least time between two that servers allow.
constexpr std::string_view kPing("\0\0\x08\x06\0\0\0\0\0", 9);
constexpr absl::Duration kPingInterval = absl::Seconds(5);

sockaddr_in Loopback(int port) {
  sockaddr_in address = {};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return address;
}

int NewSocket() {
  const int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
  return descriptor;
}

// A shutdown alone would leave a peer that is in mid-write waiting for room.
void Reset(int descriptor) {
  shutdown(descriptor, SHUT_RDWR);
  const sockaddr nowhere = {.sa_family = AF_UNSPEC, .sa_data = {}};
  // NOLINTNEXTLINE(bugprone-unused-return-value): if it fails, the peer has already gone.
  connect(descriptor, &nowhere, sizeof(nowhere));
}

}  // namespace

RoundRobinProxy::RoundRobinProxy(std::vector<std::string> servers)
    : servers_(std::move(servers)), listener_(NewSocket()) {
  sockaddr_in local = Loopback(0);
  auto* const name = reinterpret_cast<sockaddr*>(&local);
  socklen_t size = sizeof(local);
  if (bind(listener_, name, size) != 0 || listen(listener_, SOMAXCONN) != 0 ||
      getsockname(listener_, name, &size) != 0) {
    throw std::runtime_error("the proxy can't listen");
  }
  address_ = "127.0.0.1:" + std::to_string(ntohs(local.sin_port));
  acceptor_ = std::jthread([this] { Accept(); });
}

RoundRobinProxy::~RoundRobinProxy() {
  shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  for (const int descriptor : sockets_) shutdown(descriptor, SHUT_RDWR);
  relays_.clear();
  for (const int descriptor : sockets_) close(descriptor);
  close(listener_);
}

void RoundRobinProxy::Accept() {
  for (int near = 0; (near = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    const int number = connections_++;
    const std::string& server = servers_[number % servers_.size()];
    const sockaddr_in remote = Loopback(std::stoi(server.substr(server.rfind(':') + 1)));
    const int far = NewSocket();
    sockets_.insert(sockets_.end(), {near, far});
    if (number > 0 && stall_sides_) continue;
    if (connect(far, reinterpret_cast<const sockaddr*>(&remote), sizeof(remote)) != 0) {
      shutdown(near, SHUT_RDWR);
      continue;
    }
    relays_.emplace_back([=, this] { Relay(near, far, Way::kUp, number > 0); });
    relays_.emplace_back([=, this] { Relay(far, near, Way::kDown, number > 0); });
  }
}

void RoundRobinProxy::Relay(int from, int to, Way way, bool side) {
  std::vector<char> block(1 << 16);
  absl::Time heard = absl::Now();
  for (ssize_t count = 0; (count = recv(from, block.data(), block.size(), 0)) > 0;) {
    const std::string_view bytes(block.data(), count);
    const absl::Duration quiet = absl::Now() - std::exchange(heard, absl::Now());
    if (way == Way::kUp && bytes.starts_with(kPing) && quiet > kPingInterval) kept_alive_ = true;
    if (cut_ == way && bytes.find(kMarker) != std::string_view::npos &&
        cut_.exchange(Way::kNone) == way) {
      break;
    }
    if (side && side_bytes_.fetch_add(count) + count > side_limit_) break;
    if (send(to, block.data(), count, MSG_NOSIGNAL) != count) break;
  }
  Reset(from);
  Reset(to);
}

}  // namespace warpset::test
