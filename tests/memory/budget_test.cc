#include "warpset/memory/budget.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cstdint>
#include <thread>
#include <utility>
#include <vector>

#include "warpset/memory/buffer.h"
#include "warpset/tests/memory/fake_upstream.h"

namespace warpset::internal {
namespace {

using ::testing::HasSubstr;

TEST(BudgetTest, RefusesPastTheLimitWithTheBytesNeededAndFree) {
  Budget budget(4096);
  ASSERT_TRUE(budget.Charge(1024).ok());
  const absl::Status refusal = budget.Charge(3073);
  EXPECT_TRUE(absl::IsResourceExhausted(refusal));
  EXPECT_THAT(refusal.message(), HasSubstr("3073 bytes (3.0 KiB) needed"));
  EXPECT_THAT(refusal.message(), HasSubstr("3072 bytes (3.0 KiB) free"));
  EXPECT_FALSE(budget.Charge(INT64_MAX).ok());
  EXPECT_TRUE(budget.Charge(3072).ok());

  budget.Refund(4000);
  EXPECT_EQ(budget.used(), 96);
  EXPECT_EQ(budget.peak(), 4096);
}

TEST(BudgetTest, RacingThreadsAreGrantedExactlyTheLimit) {
  constexpr int kLimit = 200'000;
  Budget budget(kLimit);
  std::atomic<int> granted = 0;
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        while (budget.Charge(2).ok()) {
          budget.Refund(1);
          ++granted;
        }
      });
    }
  }
  EXPECT_EQ(granted, kLimit - 1);
  EXPECT_EQ(budget.used(), granted);
  EXPECT_EQ(budget.peak(), kLimit);
}

class BufferTest : public ::testing::Test {
 protected:
  FakeUpstream upstream_;
  Budget budget_{1024};
  BudgetedAllocator allocator_{upstream_, budget_};
};

TEST_F(BufferTest, IsChargedInWholeBlocksUntilItsLastOwnerDropsIt) {
  Buffer<int32_t> kept;
  {
    Buffer<int32_t> buffer = Buffer<int32_t>::Allocate(allocator_, 65).value();
    EXPECT_EQ(buffer.size(), 65);
    EXPECT_EQ(buffer.bytes(), 260);
    kept = std::move(buffer);
  }
  EXPECT_EQ(budget_.used(), 512);
  kept = {};
  EXPECT_EQ(budget_.used(), 0);
  EXPECT_EQ(upstream_.outstanding(), 0);
}

TEST_F(BufferTest, OverBudgetNeverReachesTheUpstream) {
  EXPECT_THAT(Buffer<char>::Allocate(allocator_, 1025).status().message(), HasSubstr("needed"));
  EXPECT_EQ(upstream_.outstanding(), 0);
  EXPECT_EQ(budget_.peak(), 0);
}

TEST_F(BufferTest, AnUpstreamFailureIsPassedOnAndRefunded) {
  upstream_.set_failing(true);
  EXPECT_EQ(Buffer<char>::Allocate(allocator_, 1024).status().message(), "the upstream is dry");
  EXPECT_EQ(budget_.used(), 0);
  EXPECT_TRUE(Buffer<char>::Allocate(allocator_, 0).ok());
  upstream_.set_failing(false);
  EXPECT_TRUE(Buffer<char>::Allocate(allocator_, 1024).ok());
}

}  // namespace
}  // namespace warpset::internal
