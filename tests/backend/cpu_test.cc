// What is particular to the CPU back end.
#include <gtest/gtest.h>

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

TEST(CpuBackendTest, KeepsLargeBlocksForReuseWithinTheLimit) {
  constexpr int64_t kMebibyte = 1 << 20;
  const auto backend = CreateCpuBackend({.memory_limit = 64 * kMebibyte}).value();
  const StreamLease stream = backend->AcquireStream(Priority::kBulk).value();
  const auto allocate_and_drop = [&](int64_t bytes) {
    return Array::Allocate(stream->allocator(), DType::kUint8, bytes).value().view().data;
  };

  const void* const first = allocate_and_drop(32 * kMebibyte);
  EXPECT_EQ(backend->budget().used(), 0);
  EXPECT_EQ(backend->reserved_bytes(), 32 * kMebibyte);
  EXPECT_EQ(allocate_and_drop(31 * kMebibyte), first);

  allocate_and_drop(48 * kMebibyte);
  EXPECT_EQ(backend->reserved_bytes(), 48 * kMebibyte);
}

TEST(CpuBackendTest, RefusesOptionsThatLeaveNothingToWorkWith) {
  EXPECT_TRUE(absl::IsInvalidArgument(CreateCpuBackend({.memory_limit = 0}).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(CreateCpuBackend({.threads = 0}).status()));
}

}  // namespace
}  // namespace warpset::internal
