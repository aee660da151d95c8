#include "warpset/memory/staging_pool.h"

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <thread>
#include <utility>
#include <vector>

#include "warpset/memory/budget.h"

namespace warpset::internal {
namespace {

constexpr int64_t kStagingBuffer = StagingPool::kBufferBytes;

class StagingPoolTest : public testing::Test {
 protected:
  class Heap final : public Allocator {
   public:
    absl::StatusOr<void*> Allocate(int64_t bytes) override {
      return std::aligned_alloc(kAlignment, bytes);
    }
    void Free(void* address, int64_t /*bytes*/) noexcept override { std::free(address); }
  };

  std::unique_ptr<StagingPool> MakePool(int64_t bytes) {
    return StagingPool::Create(allocator_, bytes).value();
  }

  Heap heap_;
  Budget budget_{4 * kStagingBuffer};
  BudgetedAllocator allocator_{heap_, budget_};
};

TEST_F(StagingPoolTest, LendsWholeBuffersThatDoNotOverlapAndThenNone) {
  const auto pool = MakePool(3 * kStagingBuffer - 1);
  const StagingPool::Lease first = pool->TryAcquire();
  const StagingPool::Lease second = pool->TryAcquire();
  ASSERT_TRUE(first && second);
  EXPECT_EQ(std::abs(first.get() - second.get()), kStagingBuffer);
  EXPECT_FALSE(pool->TryAcquire());
}

TEST_F(StagingPoolTest, AllocatesOnlyAtTheStart) {
  auto pool = MakePool(kStagingBuffer);
  EXPECT_EQ(budget_.used(), kStagingBuffer);
  for (int round = 0; round < 3; ++round) EXPECT_TRUE(pool->TryAcquire());
  EXPECT_EQ(budget_.peak(), kStagingBuffer);
  pool.reset();
  EXPECT_EQ(budget_.used(), 0);
}

TEST_F(StagingPoolTest, MayHaveNoBuffers) { EXPECT_FALSE(MakePool(0)->TryAcquire()); }

TEST_F(StagingPoolTest, ReportsAFailedAllocation) {
  EXPECT_EQ(StagingPool::Create(allocator_, 5 * kStagingBuffer).status().code(),
            absl::StatusCode::kResourceExhausted);
}

TEST_F(StagingPoolTest, TakesBackEachBufferOnceItsCopyHasFinished) {
  const auto pool = MakePool(2 * kStagingBuffer);
  StagingPool::Lease slow = pool->TryAcquire();
  StagingPool::Lease quick = pool->TryAcquire();
  const std::byte* const quick_buffer = quick.get();
  bool finished = false;
  pool->ReleaseWhen(std::move(slow), [] { return false; });
  pool->ReleaseWhen(std::move(quick), [&] { return finished; });
  EXPECT_FALSE(pool->TryAcquire());

  finished = true;
  const StagingPool::Lease again = pool->TryAcquire();
  EXPECT_EQ(again.get(), quick_buffer);
  EXPECT_FALSE(pool->TryAcquire());
}

TEST_F(StagingPoolTest, NeverLendsABufferToTwoThreads) {
  const auto pool = MakePool(2 * kStagingBuffer);
  std::atomic<int> clashes = 0;
  const auto borrow = [&](std::byte mark) {
    for (int round = 0; round < 200; ++round) {
      StagingPool::Lease lease = pool->TryAcquire();
      if (!lease) continue;
      *lease = mark;
      std::this_thread::yield();
      if (*lease != mark) ++clashes;
      if (round % 2 == 0) pool->ReleaseWhen(std::move(lease), [] { return true; });
    }
  };
  std::vector<std::jthread> threads(4);
  for (size_t i = 0; i < threads.size(); ++i) {
    threads[i] = std::jthread(borrow, static_cast<std::byte>(i));
  }
  threads.clear();
  EXPECT_EQ(clashes, 0);
  const StagingPool::Lease first = pool->TryAcquire();
  EXPECT_TRUE(first && pool->TryAcquire());
}

}  // namespace
}  // namespace warpset::internal
