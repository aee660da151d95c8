// What is particular to the CPU back end.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>
#include <vector>

#include "warpset/cpu/cpu_backend.h"
#include "warpset/tests/backend/reference/trial.h"

namespace warpset::internal {
namespace {

TEST(CpuBackendTest, LargeResultsHaveTheSameBitsOnAnyNumberOfThreads) {
  constexpr int64_t kLength = 700'000;
  Generator random(Generator::DefaultSeed());
  Column values = random.Uniform(DType::kFloat64, kLength, 1, 1'000'000);
  for (uint64_t& bits : values.bits) bits ^= random.Next() >> 10;
  const std::vector<std::pair<Op, Columns>> jobs = {
      {ReduceByKey{1, {Reducer::kSum}}, {random.Wandering(DType::kInt32, kLength, 50'000), values}},
      {Reduce{Reducer::kMean}, {values}},
      {Cumsum{}, {values}},
      {Sort{}, {random.Anything(DType::kFloat32, 200'000)}},
      {SetOperation{}, random.SortedPair(DType::kUint64, Shape::kDuplicates, kLength, kLength)}};

  for (const auto& [op, inputs] : jobs) {
    std::vector<Columns> results;
    for (const int threads : {1, 3, 100}) {
      const auto backend = CreateCpuBackend({.threads = threads}).value();
      const StreamLease stream = backend->AcquireStream(Priority::kBulk).value();
      if (threads == 1) {
        ASSERT_EQ(reference::Compare(*stream, random, op, inputs), absl::OkStatus());
      }
      results.push_back(
          reference::RunGuarded(*stream, random, op, inputs, reference::TypesOf(inputs)).value());
      EXPECT_EQ(results.back(), results.front()) << OpName(op) << " on " << threads << " threads";
    }
  }
}

TEST(CpuBackendTest, AnOperationThatReadsOneArrayManyTimesCanBeCancelled) {
  // Each would take seconds or minutes.
  constexpr int kReads = 3'000;
  constexpr int64_t kRows = 30'000'000;
  const auto backend = CreateCpuBackend({}).value();
  const StreamLease stream = backend->AcquireStream(Priority::kBulk).value();
  const auto allocate = [&](DType dtype, int64_t length) {
    return Array::Allocate(stream->allocator(), dtype, length).value();
  };
  const Array set = allocate(DType::kUint32, kRows / 30);
  std::iota(set.mutable_view().as<uint32_t>(), set.mutable_view().as<uint32_t>() + set.length(), 0);
  const Array counts = allocate(DType::kInt64, kReads * kReads);

  const auto cancel = [] { return absl::CancelledError("enough"); };
  const absl::FunctionRef<absl::Status()> check = cancel;
  const auto run = [&](const Op& op, const Array& input, int count, Outputs outputs) {
    stream->SetCancellation(&check);
    return stream->Start(op, std::vector(count, input.view()), outputs).status();
  };
  EXPECT_EQ(run(AtLeast{.threshold = 2}, set, AtLeast::kMostTiledSets, {}), cancel());
  Overlaps overlaps;
  overlaps.method = Overlaps::Method::kHashTables;
  EXPECT_EQ(run(overlaps, set, kReads, std::array{counts.mutable_view()}), cancel());

  stream->SetCancellation(nullptr);
  EXPECT_EQ(stream->Start(AtLeast{.threshold = 1}, std::array{set.view()}, {}).value(),
            set.length());
}

TEST(CpuBackendTest, RefusesOptionsThatLeaveNothingToWorkWith) {
  EXPECT_TRUE(absl::IsInvalidArgument(CreateCpuBackend({.memory_limit = 0}).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(CreateCpuBackend({.threads = 0}).status()));
}

}  // namespace
}  // namespace warpset::internal
