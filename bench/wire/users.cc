// Programs on the C++ library.
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <latch>
#include <random>
#include <thread>
#include <vector>

#include "absl/strings/str_format.h"
#include "cases.h"
#include "warpset/base/status.h"
#include "warpset/cli/files.h"
#include "warpset/client/client.h"

namespace warpset::internal::wire {
namespace {

constexpr ConnectOptions kBounded = {.timeout = absl::Seconds(30)};

// Gaps of 1 to 3, so that two such sets share half of their elements.
std::vector<uint64_t> RandomSet(int64_t length, int seed) {
  std::minstd_rand random(seed);
  std::vector<uint64_t> set(length);
  std::ranges::generate(set,
                        [&, last = uint64_t{0}]() mutable { return last += 1 + random() % 3; });
  return set;
}

template <typename Work>
double MedianMilliseconds(const Work& work) {
  std::array<double, 3> seconds = {};
  for (double& time : seconds) time = SecondsFor(work);
  std::ranges::sort(seconds);
  return seconds[1] * 1e3;
}

bool InputIsOpen() {
  pollfd input = {.fd = STDIN_FILENO, .events = POLLIN, .revents = 0};
  return poll(&input, 1, 0) == 0;
}

// Passes bytes until `stall_at`, where it waits for `others` and then gives up.
class Gate final : public ArraySink {
 public:
  Gate(int64_t stall_at, std::latch& others) : stall_at_(stall_at), others_(others) {}

  absl::Status Pass(int64_t offset) const {
    if (offset < stall_at_) return absl::OkStatus();
    others_.wait();
    return absl::CancelledError("stalled");
  }

  absl::Status Open(DType, int64_t) override { return absl::OkStatus(); }
  absl::Status Write(int64_t offset, std::span<const std::byte>) override { return Pass(offset); }

 private:
  const int64_t stall_at_;
  std::latch& others_;
};

}  // namespace

absl::Status OneShot(const std::string& address, int64_t length) {
  const std::vector<uint64_t> a = RandomSet(length, 1);
  const std::vector<uint64_t> b = RandomSet(length, 2);
  std::vector<uint64_t> expected(length);
  auto end = expected.begin();
  const double serial_ms = MedianMilliseconds(
      [&] { end = std::set_difference(a.begin(), a.end(), b.begin(), b.end(), expected.begin()); });
  expected.erase(end, expected.end());

  WARPSET_ASSIGN_OR_RETURN(const Client client, Client::Connect(address, kBounded));
  std::vector<absl::StatusOr<HostArray>> results;
  const auto subtract = [&] {
    results.push_back(client.Get(SetDifference(LazyArray::Borrow(a), LazyArray::Borrow(b))));
  };
  const double first_ms = SecondsFor(subtract) * 1e3;
  const double warpset_ms = MedianMilliseconds(subtract);
  for (const absl::StatusOr<HostArray>& result : results) {
    WARPSET_RETURN_IF_ERROR(result.status());
    WARPSET_ASSIGN_OR_RETURN(const std::span<uint64_t> elements, result->As<uint64_t>());
    if (!std::ranges::equal(elements, expected)) return absl::DataLossError("the answer is wrong");
  }
  return cli::Print(
      absl::StrFormat("{\"warpset_ms\": %.3f, \"first_ms\": %.3f, \"std_ms\": %.3f}\n", warpset_ms,
                      first_ms, serial_ms));
}

absl::Status Churn(const std::string& address, int64_t length) {
  WARPSET_ASSIGN_OR_RETURN(const HostArray memory, HostArray::Allocate(DType::kUint64, length));
  WARPSET_ASSIGN_OR_RETURN(const std::span<uint64_t> keys, memory.As<uint64_t>());
  std::ranges::generate(keys, [key = uint64_t{0}]() mutable { return key += 0x9E3779B97F4A7C15; });
  const LazyArray job =
      SetDifference(Sort(LazyArray::Borrow(keys)), Arange(length, DType::kUint64));

  WARPSET_ASSIGN_OR_RETURN(const Client client, Client::Connect(address, kBounded));
  WARPSET_RETURN_IF_ERROR(cli::Print("started\n"));
  int rounds = 0;
  for (; InputIsOpen(); ++rounds) WARPSET_RETURN_IF_ERROR(client.Count(job).status());
  return cli::Print(absl::StrFormat("{\"rounds\": %d}\n", rounds));
}

absl::Status Crowd(const std::string& address, int clients, int64_t bytes) {
  WARPSET_ASSIGN_OR_RETURN(const Client owner, Client::Connect(address, kBounded));
  WARPSET_RETURN_IF_ERROR(owner.Store("crowd", Full(bytes, 1, DType::kUint8)).status());
  const std::vector<uint8_t> elements(bytes, 1);

  const int stalled = clients / 8;
  std::latch others(clients - stalled);
  std::vector<absl::Status> outcomes(clients);
  const auto move = [&](int number) {
    const bool stalls = number < stalled;
    Gate gate(stalls ? bytes / 4 : bytes, others);
    const auto read = [&](int64_t offset, std::span<std::byte> piece) {
      std::ranges::fill(piece, std::byte{1});
      return gate.Pass(offset);
    };
    const LazyArray input =
        stalls ? LazyArray::FromReader(DType::kUint8, bytes, read) : LazyArray::Borrow(elements);
    const RunOutput output = number % 2 == 0 ? RunOutput::Count(input)
                                             : RunOutput::Into(LazyArray::Resident("crowd"), gate);
    const absl::Status status = Client::Connect(address, kBounded)->Run({output}).status();
    if (stalls) return;
    outcomes[number] = status;
    others.count_down();
  };
  const double seconds = SecondsFor([&] {
    std::vector<std::jthread> threads;
    threads.reserve(clients);
    for (int number = 0; number < clients; ++number) threads.emplace_back(move, number);
  });
  WARPSET_RETURN_IF_ERROR(owner.Delete("crowd"));
  for (const absl::Status& outcome : outcomes) WARPSET_RETURN_IF_ERROR(outcome);
  return cli::Print(absl::StrFormat("{\"finished\": %d, \"stalled\": %d, \"seconds\": %.3f}\n",
                                    clients - stalled, stalled, seconds));
}

}  // namespace warpset::internal::wire
