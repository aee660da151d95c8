#include "warpset/memory/array.h"

#include <gtest/gtest.h>

#include <cstdint>

#include "warpset/tests/memory/fake_upstream.h"

namespace warpset::internal {
namespace {

class ArrayTest : public ::testing::Test {
 protected:
  Array Make(int64_t length) { return Array::Allocate(upstream_, DType::kInt32, length).value(); }

  FakeUpstream upstream_;
};

TEST_F(ArrayTest, APartKeepsTheWholeAlive) {
  Array whole = Make(100);
  Array part = whole.Subarray(7, 20).Subarray(3, 5);
  EXPECT_EQ(part.view().as<int32_t>(), whole.view().as<int32_t>() + 10);
  EXPECT_EQ(part.bytes(), 20);
  EXPECT_EQ(part.held_bytes(), 400);

  whole = {};
  EXPECT_EQ(upstream_.outstanding(), 400);
  part = {};
  EXPECT_EQ(upstream_.outstanding(), 0);
}

TEST_F(ArrayTest, AFailedAllocationIsAnErrorUnlessNothingIsNeeded) {
  upstream_.set_failing(true);
  EXPECT_TRUE(absl::IsResourceExhausted(Array::Allocate(upstream_, DType::kBool, 1).status()));
  EXPECT_EQ(Make(0).held_bytes(), 0);
}

TEST_F(ArrayTest, EveryHandleSeesWhatOneLearns) {
  const Array array = Make(10);
  const Array same = array.Subarray(0, 10);
  EXPECT_EQ(array.order(), Order{});

  same.LearnOrder({.ascending = true}, /*exact=*/false);
  EXPECT_FALSE(array.order_is_exact());
  same.LearnOrder({}, /*exact=*/true);
  EXPECT_TRUE(array.order_is_exact());
  EXPECT_EQ(array.view().order, Order{.ascending = true});
}

TEST_F(ArrayTest, APartInheritsOrderButTeachesTheWholeNothing) {
  const Array whole = Make(10);
  whole.LearnOrder({.ascending = true}, /*exact=*/true);
  const Array part = whole.Subarray(2, 5);
  EXPECT_TRUE(part.order().ascending);
  EXPECT_FALSE(part.order_is_exact());

  part.LearnOrder({.ascending = true, .distinct = true}, /*exact=*/true);
  EXPECT_FALSE(whole.order().distinct);
}

TEST_F(ArrayTest, FewerThanTwoElementsAreInEveryOrder) {
  for (const Array& array : {Array(), Make(0), Make(1), Make(9).Subarray(4, 1)}) {
    EXPECT_EQ(array.order(), (Order{.ascending = true, .descending = true, .distinct = true}));
    EXPECT_TRUE(array.order_is_exact());
  }
}

}  // namespace
}  // namespace warpset::internal
