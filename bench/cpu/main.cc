// Times the CPU back end's set difference beside std::set_difference, on one thread and on all.
// Both write to memory that is already allocated and touched, and they take turns, so that a
// busy machine slows them alike.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "warpset/base/status.h"
#include "warpset/cpu/cpu_backend.h"

namespace warpset::internal {
namespace {

constexpr int64_t kLength = int64_t{1} << 25;
constexpr int kRuns = 9;

struct Measurement {
  std::string device;
  double ours_ms;
  double peer_ms;
};

std::span<uint64_t> Elements(const Array& array) {
  return {array.mutable_view().as<uint64_t>(), static_cast<size_t>(array.length())};
}

// Running sums of random gaps of 1 to 3, so that half of one such array is in another.
void FillWithIds(const Array& array, uint64_t seed) {
  std::mt19937_64 random(seed);
  std::ranges::generate(Elements(array),
                        [&, id = uint64_t{0}]() mutable { return id += 1 + random() % 3; });
  array.LearnOrder({.ascending = true, .distinct = true}, /*exact=*/true);
}

double Milliseconds(absl::FunctionRef<void()> work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

double Median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

absl::StatusOr<Measurement> Measure(const CpuOptions& options) {
  WARPSET_ASSIGN_OR_RETURN(const auto backend, CreateCpuBackend(options));
  WARPSET_ASSIGN_OR_RETURN(const StreamLease stream, backend->AcquireStream(Priority::kBulk));
  const auto allocate = [&] {
    return Array::Allocate(stream->allocator(), DType::kUint64, kLength);
  };
  WARPSET_ASSIGN_OR_RETURN(const Array a, allocate());
  WARPSET_ASSIGN_OR_RETURN(const Array b, allocate());
  WARPSET_ASSIGN_OR_RETURN(const Array ours, allocate());
  WARPSET_ASSIGN_OR_RETURN(const Array peers, allocate());
  FillWithIds(a, 1);
  FillWithIds(b, 2);
  const ArrayView inputs[] = {a.view(), b.view()};
  const MutableArrayView outputs[] = {ours.mutable_view()};

  std::vector<double> our_times;
  std::vector<double> peer_times;
  // Run 0 is the warm-up.
  for (int run = 0; run <= kRuns; ++run) {
    absl::StatusOr<int64_t> length;
    const double our_time =
        Milliseconds([&] { length = stream->Run(SetOperation{}, inputs, outputs); });
    WARPSET_RETURN_IF_ERROR(length.status());
    std::span<uint64_t> expected = Elements(peers);
    const double peer_time = Milliseconds([&] {
      const std::span<uint64_t> x = Elements(a);
      const std::span<uint64_t> y = Elements(b);
      expected = {expected.begin(),
                  std::set_difference(x.begin(), x.end(), y.begin(), y.end(), expected.begin())};
    });
    if (!std::ranges::equal(Elements(ours).first(*length), expected)) {
      return absl::InternalError("the result differs from std::set_difference's");
    }
    if (run == 0) continue;
    our_times.push_back(our_time);
    peer_times.push_back(peer_time);
  }
  return Measurement{backend->device(), Median(our_times), Median(peer_times)};
}

absl::Status WriteJson(const std::vector<Measurement>& measurements, const std::string& path) {
  const auto format = [](std::string* json, const Measurement& row) {
    absl::StrAppendFormat(json,
                          R"(  {"case": "difference, 2^25 + 2^25, uint64", "device": "%s", )"
                          R"("peer": "std::set_difference", "ours_ms": %.3f, "peer_ms": %.3f, )"
                          R"("ratio": %.3f})",
                          row.device, row.ours_ms, row.peer_ms, row.peer_ms / row.ours_ms);
  };
  std::ofstream file(path);
  file << "[\n" << absl::StrJoin(measurements, ",\n", format) << "\n]\n" << std::flush;
  return file ? absl::OkStatus() : absl::InvalidArgumentError("can't write " + path);
}

absl::Status RunBenchmark(std::span<char*> arguments) {
  const bool wants_json = arguments.size() == 2 && arguments[0] == std::string_view("--json");
  if (!arguments.empty() && !wants_json)
    return absl::InvalidArgumentError("usage: cpu_bench [--json FILE]");

  absl::PrintF("difference, 2^25 + 2^25, uint64; median of %d runs\n", kRuns);
  absl::PrintF("%-18s %12s %24s %8s\n", "", "warpset ms", "std::set_difference ms", "ratio");
  std::vector<Measurement> measurements;
  for (const CpuOptions& options : {CpuOptions{.threads = 1}, CpuOptions{}}) {
    WARPSET_ASSIGN_OR_RETURN(const Measurement row, Measure(options));
    absl::PrintF("%-18s %12.1f %24.1f %7.2fx\n", row.device, row.ours_ms, row.peer_ms,
                 row.peer_ms / row.ours_ms);
    measurements.push_back(row);
  }
  return wants_json ? WriteJson(measurements, arguments[1]) : absl::OkStatus();
}

}  // namespace
}  // namespace warpset::internal

int main(int argc, char** argv) {
  const absl::Status status = warpset::internal::RunBenchmark(std::span(argv + 1, argc - 1));
  if (!status.ok()) absl::FPrintF(stderr, "%s\n", status.message());
  return status.ok() ? 0 : 1;
}
