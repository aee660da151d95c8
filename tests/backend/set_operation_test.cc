#include <array>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "warpset/tests/backend/operation_test.h"

namespace warpset::internal {
namespace {

class SetOperationTest : public OperationTest {
 protected:
  struct Case {
    DType dtype;
    Shape shape;
    int64_t a_length;
    int64_t b_length;
    bool descending = false;
    std::vector<DType> values = {};
  };

  testing::AssertionResult KindsMatch(const Case& test,
                                      std::span<const SetKind> kinds = kAllSetKinds) {
    Columns inputs =
        random.SortedPair(test.dtype, test.shape, test.a_length, test.b_length, test.descending);
    for (const int64_t length : {test.a_length, test.b_length}) {
      for (const DType dtype : test.values) inputs.push_back(random.Anything(dtype, length));
    }
    const int columns = static_cast<int>(test.values.size());
    for (const SetKind kind : kinds) {
      const SetOperation op = {kind, test.descending, columns};
      const bool omits_b = columns > 0 && !PolicyOf(kind).emits_b() && random.OneIn(2);
      testing::AssertionResult result =
          omits_b ? MatchesReference(op, Columns(inputs.begin(), inputs.end() - columns))
                  : MatchesReference(op, inputs);
      if (!result) return result << "; shape " << static_cast<int>(test.shape);
    }
    return testing::AssertionSuccess();
  }

  // For sweeps that would be too long with every kind.
  testing::AssertionResult NextKindMatches(const Case& test) {
    return KindsMatch(test, std::span(kAllSetKinds).subspan(turn_++ % kAllSetKinds.size(), 1));
  }

  DType IdDType() { return random.OneIn(2) ? DType::kUint32 : DType::kUint64; }

 private:
  size_t turn_ = 0;
};
WARPSET_ON_EVERY_BACKEND(SetOperationTest);

TEST_P(SetOperationTest, ValuesFollowTheLastOfEqualKeys) {
  EXPECT_EQ(Evaluate(SetOperation{.value_columns = 1},
                     {Column::Of({5, 5, 5}), Column::Of({5}), Column::Of({1, 2, 3})}),
            (Columns{Column::Of({5, 5}), Column::Of({2, 3})}));
}

TEST_P(SetOperationTest, Uint64KeysAreUnsignedAndNoneIsASentinel) {
  constexpr uint64_t kMiddle = uint64_t{1} << 63;
  constexpr uint64_t kLargest = std::numeric_limits<uint64_t>::max();
  const Columns inputs = {Column::Of<uint64_t>({0, kMiddle - 1, kMiddle, kLargest, kLargest}),
                          Column::Of<uint64_t>({kMiddle - 1, kMiddle + 1, kLargest})};
  EXPECT_EQ(Evaluate(SetOperation{SetKind::kSymmetricDifference}, inputs),
            Columns{Column::Of<uint64_t>({0, kMiddle, kMiddle + 1, kLargest})});
  for (const SetKind kind : kAllSetKinds) ASSERT_TRUE(MatchesReference(SetOperation{kind}, inputs));
}

TEST_P(SetOperationTest, TinyInputs) {
  for (const int64_t a_length : {0, 1, 33}) {
    for (const int64_t b_length : {0, 1, 31}) {
      ASSERT_TRUE(KindsMatch({IdDType(), Shape::kDense, a_length, b_length}));
    }
  }
}

TEST_P(SetOperationTest, EverySize) {
  for (const int64_t size : random.Sizes()) {
    const int64_t part = random.Between(size / 4, size - size / 4);
    ASSERT_TRUE(NextKindMatches({IdDType(), Shape::kDense, part, size - part}));
    ASSERT_TRUE(NextKindMatches({IdDType(), Shape::kDuplicates, size, size}));
  }
}

TEST_P(SetOperationTest, EveryDTypeInBothOrders) {
  for (const DType dtype : kAllDTypes) {
    for (const bool descending : {false, true}) {
      ASSERT_TRUE(NextKindMatches({dtype, Shape::kSparse, 11'000, 12'000, descending}));
      ASSERT_TRUE(NextKindMatches({dtype, Shape::kDuplicates, 12'000, 11'000, descending}));
    }
  }
}

TEST_P(SetOperationTest, ExtremeKeys) {
  for (const DType dtype : kAllDTypes) {
    const bool descending = random.OneIn(2);
    Columns inputs;
    for (const int64_t length : {700, 900}) {
      const Columns sorted =
          Evaluate(Sort{.descending = descending}, {random.Anything(dtype, length)});
      inputs.push_back(sorted.at(0));
    }
    for (const SetKind kind : kAllSetKinds) {
      ASSERT_TRUE(MatchesReference(SetOperation{kind, descending}, inputs));
    }
  }
}

TEST_P(SetOperationTest, EveryShape) {
  for (const Shape shape : kAllShapes) {
    ASSERT_TRUE(KindsMatch({IdDType(), shape, SeveralTiles(), SeveralTiles()}));
  }
}

TEST_P(SetOperationTest, ValueColumnsOfEachWidth) {
  for (const DType values : kEachWidth) {
    for (const Shape shape : {Shape::kDense, Shape::kDuplicates, Shape::kLongRuns}) {
      ASSERT_TRUE(NextKindMatches({IdDType(), shape, 20'000, 25'000, random.OneIn(3), {values}}));
    }
  }
  const std::vector<DType> several(kEachWidth.begin(), kEachWidth.end());
  ASSERT_TRUE(KindsMatch({DType::kFloat32, Shape::kDuplicates, 9'000, 15'000, false, several}));
}

TEST_P(SetOperationTest, LopsidedInputs) {
  for (const int64_t few : {0, 1, 60, 1500}) {
    const Shape shape = few == 60 ? Shape::kDuplicates : Shape::kDense;
    ASSERT_TRUE(KindsMatch({IdDType(), shape, few, 65'536}));
    ASSERT_TRUE(KindsMatch({IdDType(), shape, 65'536, few}));
  }
}

// The GPU guesses from the keys' values where to look, which infinities, NaNs and keys that crowd
// together must not lead astray.
TEST_P(SetOperationTest, UnevenlySpreadKeysAreFound) {
  for (const DType dtype : {DType::kInt16, DType::kInt64, DType::kFloat32, DType::kFloat64}) {
    const bool descending = random.OneIn(2);
    const auto sorted = [&](int64_t length) {
      return Evaluate(Sort{.descending = descending}, {random.Anything(dtype, length)}).at(0);
    };
    const Column many = sorted(40'000);
    for (const int64_t length : {9, 300, 30'000}) {
      const Column others = sorted(length);
      ASSERT_TRUE(MatchesReference(SetOperation{SetKind::kDifference, descending}, {others, many}));
      ASSERT_TRUE(
          MatchesReference(SetOperation{SetKind::kIntersection, descending}, {many, others}));
    }
  }
}

TEST_P(SetOperationTest, LargeSweepOfSizes) {
  for (const int64_t size : random.Sizes()) {
    for (const DType dtype : {DType::kUint32, DType::kUint64}) {
      for (const Shape shape : {Shape::kDense, Shape::kIdentical, Shape::kDuplicates}) {
        ASSERT_TRUE(KindsMatch({dtype, shape, size / 2, size - size / 2}));
      }
    }
  }
}

TEST_P(SetOperationTest, LargeSweepOfDTypesAndShapes) {
  for (const DType dtype : kAllDTypes) {
    for (const Shape shape : kAllShapes) {
      Case test = {dtype, shape, random.Between(1, 50'000), random.Between(1, 50'000),
                   random.OneIn(2)};
      if (random.OneIn(2)) test.values = {random.OneOf(kEachWidth)};
      ASSERT_TRUE(KindsMatch(test));
    }
  }
}

TEST_P(SetOperationTest, LargeSweepOfRatios) {
  for (int shift = 1; shift <= 16; ++shift) {
    for (const Shape shape :
         {Shape::kDense, Shape::kSparse, Shape::kDuplicates, Shape::kLongRuns}) {
      const int64_t many = random.Between(1 << 17, 1 << 18);
      Case test = {shift % 3 == 0 ? AnyDType() : IdDType(), shape, many, many >> shift,
                   random.OneIn(3)};
      if (random.OneIn(3)) test.values = {random.OneOf(kEachWidth)};
      ASSERT_TRUE(NextKindMatches(test));
      std::swap(test.a_length, test.b_length);
      ASSERT_TRUE(NextKindMatches(test));
    }
  }
}

TEST_P(SetOperationTest, LargeInputs) {
  ASSERT_TRUE(KindsMatch({DType::kUint32, Shape::kDense, 5'000'001, 4'900'000},
                         std::array{SetKind::kDifference, SetKind::kUnion}));
  ASSERT_TRUE(KindsMatch({DType::kUint64, Shape::kDense, 3'000'000, 3'100'003},
                         std::array{SetKind::kIntersection, SetKind::kSymmetricDifference}));
  for (const Shape shape : kAllShapes) {
    Case test = {IdDType(), shape, random.Between(1'000'000, 2'000'000), 1'500'000,
                 random.OneIn(3)};
    if (shape >= Shape::kIdentical) test.values = {DType::kUint64};
    ASSERT_TRUE(NextKindMatches(test));
  }
}

TEST_P(SetOperationTest, LargeLopsidedInputs) {
  constexpr std::array kKinds = {SetKind::kDifference, SetKind::kIntersection, SetKind::kUnion};
  ASSERT_TRUE(KindsMatch({DType::kUint64, Shape::kDense, 1 << 21, 1 << 5}, kKinds));
  ASSERT_TRUE(KindsMatch({DType::kUint32, Shape::kDense, 1 << 12, 1 << 22}, kKinds));
  // More lookups than a card has threads.
  ASSERT_TRUE(KindsMatch({DType::kUint64, Shape::kIslands, 300'000, 20'000'000},
                         std::array{SetKind::kIntersection}));
}

TEST_P(SetOperationTest, LargeRunOfOneKey) {
  const auto copies = [](size_t count) {
    return Column{DType::kUint32, std::vector<uint64_t>(count, 9)};
  };
  EXPECT_EQ(Evaluate(SetOperation{}, {copies(10'000'000), copies(3'000'000)}),
            Columns{copies(7'000'000)});
}

}  // namespace
}  // namespace warpset::internal
