#include <array>
#include <limits>

#include "warpset/tests/backend/operation_test.h"

namespace warpset::internal {
namespace {

using CompactTest = OperationTest;
WARPSET_ON_EVERY_BACKEND(CompactTest);

constexpr std::array kKeptShares = {0.0, 0.0001, 0.01, 0.5, 0.999, 1.0};

TEST_P(CompactTest, BallotPutsTheFirstElementInTheLowestBit) {
  Column evens = {DType::kBool};
  for (int i = 0; i < 33; ++i) evens.bits.push_back(i % 2 == 0);
  EXPECT_EQ(Evaluate(Ballot{}, {evens}), Columns{Column::Of<uint32_t>({0x5555'5555, 0x1})});
}

TEST_P(CompactTest, UniqueKeepsTheFirstZeroAndTheFirstNan) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  EXPECT_EQ(Evaluate(Unique{}, {Column::Of({-0.0, 0.0, kNan, -kNan})}),
            Columns{Column::Of({-0.0, kNan})});
}

TEST_P(CompactTest, EverySize) {
  for (const int64_t size : random.Sizes()) {
    const Column mask = random.Mask(size, random.OneIn(3) ? 1.0 : 0.5);
    ASSERT_TRUE(MatchesReference(Ballot{}, {mask}));
    ASSERT_TRUE(MatchesReference(Filter{}, {mask, random.Anything(AnyDType(), size)}));
    const Column keys = random.SortedPair(AnyDType(), Shape::kDuplicates, size, 0)[0];
    ASSERT_TRUE(MatchesReference(Unique{random.OneIn(2)}, {keys}));
  }
}

TEST_P(CompactTest, FilterWithEveryShareAndWidth) {
  for (const double share : kKeptShares) {
    const int64_t length = SeveralTiles();
    Columns inputs = {random.Mask(length, share)};
    for (const DType dtype : kEachWidth) {
      inputs.push_back(random.Anything(dtype, length));
      ASSERT_TRUE(MatchesReference(Filter{}, {inputs[0], inputs.back()}));
    }
    ASSERT_TRUE(MatchesReference(Filter{}, inputs));
  }
}

// On the GPU, more than eight columns take other kernels, as do very many rows.
TEST_P(CompactTest, FilterWithManyColumns) {
  for (const double share : {0.01, 0.5}) {
    const int64_t length = SeveralTiles();
    Columns inputs = {random.Mask(length, share)};
    while (inputs.size() < 10) inputs.push_back(random.Anything(AnyDType(), length));
    ASSERT_TRUE(MatchesReference(Filter{}, inputs));
  }
}

TEST_P(CompactTest, UniqueWithEveryDType) {
  for (const DType dtype : kAllDTypes) {
    for (const Shape shape : {Shape::kSparse, Shape::kDuplicates, Shape::kLongRuns}) {
      const Column keys = random.SortedPair(dtype, shape, SeveralTiles(), 0)[0];
      ASSERT_TRUE(MatchesReference(Unique{.with_counts = false}, {keys}));
      ASSERT_TRUE(MatchesReference(Unique{.with_counts = true}, {keys}));
    }
  }
}

TEST_P(CompactTest, LargeInputs) {
  for (const double share : kKeptShares) {
    const int64_t length = Millions();
    const Columns inputs = {random.Mask(length, share),
                            random.Anything(random.OneOf(kEachWidth), length)};
    ASSERT_TRUE(MatchesReference(Ballot{}, {inputs[0]}));
    ASSERT_TRUE(MatchesReference(Filter{}, inputs));
  }
  // More tiles than a card has room for at once.
  ASSERT_TRUE(MatchesReference(
      Filter{}, {random.Mask(9'000'001, 0.3), random.Anything(DType::kUint8, 9'000'001)}));
  for (const Shape shape : {Shape::kDense, Shape::kDuplicates, Shape::kLongRuns}) {
    const Column keys = random.SortedPair(DType::kUint64, shape, Millions(), 0)[0];
    ASSERT_TRUE(MatchesReference(Unique{.with_counts = shape != Shape::kDense}, {keys}));
  }
}

}  // namespace
}  // namespace warpset::internal
