#include <array>
#include <limits>
#include <vector>

#include "warpset/tests/backend/operation_test.h"

namespace warpset::internal {
namespace {

constexpr std::array kAllReducers = {
    Reducer::kSum,   Reducer::kProd, Reducer::kMin, Reducer::kMax, Reducer::kMean, Reducer::kCount,
    Reducer::kFirst, Reducer::kLast, Reducer::kAnd, Reducer::kOr,  Reducer::kXor};

std::vector<Reducer> ReducersFor(DType dtype) {
  return {kAllReducers.begin(), kAllReducers.end() - (IsFloat(dtype) ? 3 : 0)};
}

class ReduceTest : public OperationTest {
 protected:
  // Adds a column of `values` for each of the reducers.
  testing::AssertionResult ByKeyMatches(ReduceByKey op, Columns keys, DType values) {
    op.key_columns = static_cast<int>(keys.size());
    for (const Reducer reducer : op.reducers) {
      keys.push_back(random.Foldable(values, keys[0].size(), reducer));
    }
    return MatchesReference(op, keys);
  }

  testing::AssertionResult SumsMatch(DType keys, DType values, int64_t length, int64_t mean_run) {
    return ByKeyMatches({.reducers = {Reducer::kSum}}, {random.Wandering(keys, length, mean_run)},
                        values)
           << "; mean run " << mean_run;
  }

  // Whether every run gives the first one's bits.
  bool Repeats(const Op& op, const Columns& inputs, int runs) {
    const Columns first = Evaluate(op, inputs);
    while (--runs > 0) {
      if (Evaluate(op, inputs) != first) return false;
    }
    return true;
  }

  // Finite, and of many magnitudes, so that the order of additions shows in the sum.
  Column RoughFloats(int64_t length) {
    Column values = random.Uniform(DType::kFloat64, length, -1'000'000, 1'000'000);
    for (uint64_t& bits : values.bits) bits ^= random.Next() >> 10;
    return values;
  }
};
WARPSET_ON_EVERY_BACKEND(ReduceTest);

TEST_P(ReduceTest, IntegerSumsWiden) {
  constexpr int32_t kLeast = std::numeric_limits<int32_t>::min();
  EXPECT_EQ(Evaluate(ReduceByKey{.reducers = {Reducer::kSum}},
                     {Column::Of({1, 1}), Column::Of({kLeast, kLeast})}),
            (Columns{Column::Of({1}), Column::Of<int64_t>({-4'294'967'296})}));
}

TEST_P(ReduceTest, ABucketHasItsFirstKey) {
  EXPECT_EQ(Evaluate(ReduceByKey{1, {Reducer::kSum}, RunPredicate::kBucket, 10},
                     {Column::Of({10, 11}), Column::Of({1, 2})}),
            (Columns{Column::Of({10}), Column::Of<int64_t>({3})}));
}

TEST_P(ReduceTest, AGapIsBetweenNeighbours) {
  EXPECT_EQ(Evaluate(ReduceByKey{1, {Reducer::kSum}, RunPredicate::kGap, 1},
                     {Column::Of({1, 2, 3, 7}), Column::Of({1, 1, 1, 1})}),
            (Columns{Column::Of({1, 7}), Column::Of<int64_t>({3, 1})}));
}

TEST_P(ReduceTest, FarCellsStayApart) {
  Columns cells;
  for (const Column& axis : {Column::Of({0.0, 100.0, 0.001}), Column::Of({0.0, 100.0, 0.0}),
                             Column::Of({0.0, 100.0, 0.0})}) {
    const Columns scaled = Evaluate(Binary{BinaryFunction::kDivide}, {axis, Column::Of({0.01})});
    cells.push_back(
        Evaluate(Cast{DType::kInt32}, Evaluate(Unary{UnaryFunction::kFloor}, scaled)).at(0));
  }
  cells.push_back(cells[0]);
  const Column cell = Column::Of({0, 10'000});
  EXPECT_EQ(Evaluate(ReduceByKey{3, {Reducer::kCount}}, Evaluate(Sort{3}, cells)),
            (Columns{cell, cell, cell, Column::Of<int64_t>({2, 1})}));
}

TEST_P(ReduceTest, ByKeyAtEverySize) {
  for (const int64_t size : random.Sizes()) {
    ASSERT_TRUE(
        SumsMatch(DType::kUint32, DType::kFloat32, size, random.OneOf(std::array{1, 16, 1000})));
    ASSERT_TRUE(
        SumsMatch(DType::kUint64, AnyDType(), size, random.OneOf(std::array{2, 300, 100'000})));
    // On the GPU, a second column takes other kernels.
    const Columns keys = {
        random.Wandering(AnyDType(), size, random.OneOf(std::array{1, 16, 3000}))};
    ASSERT_TRUE(ByKeyMatches({.reducers = {Reducer::kSum, Reducer::kMax}}, keys, AnyDType()));
  }
}

TEST_P(ReduceTest, ByKeyWithEveryReducerAndDType) {
  for (const DType values : kAllDTypes) {
    for (const int64_t mean_run : {3, 9000}) {
      ASSERT_TRUE(ByKeyMatches({.reducers = ReducersFor(values)},
                               {random.Wandering(AnyDType(), 25'000, mean_run)}, values));
    }
  }
}

TEST_P(ReduceTest, ByKeyWithEveryPredicateAndKeyDType) {
  for (const DType keys : kAllDTypes) {
    const Scalar near = IsFloat(keys) ? Scalar(0.3) : Scalar(2);
    const Scalar far = IsFloat(keys) ? Scalar(1e30) : Scalar(BitMask(keys) / 2 + 1);
    const Columns wandering = {random.Wandering(keys, 25'000, 3)};
    const Columns scattered = {random.Anything(keys, 2'000)};
    const std::vector<Reducer> sum = {Reducer::kSum};
    ASSERT_TRUE(ByKeyMatches({1, sum}, wandering, DType::kInt32));
    ASSERT_TRUE(ByKeyMatches({1, sum, RunPredicate::kGap, 0}, scattered, DType::kInt32));
    for (const RunPredicate predicate : {RunPredicate::kBucket, RunPredicate::kGap}) {
      ASSERT_TRUE(ByKeyMatches({1, sum, predicate, near}, wandering, DType::kInt32));
      ASSERT_TRUE(ByKeyMatches({1, sum, predicate, far}, scattered, DType::kInt32));
    }
  }
}

TEST_P(ReduceTest, ByKeyWithSeveralColumns) {
  for (const RunPredicate predicate :
       {RunPredicate::kEqual, RunPredicate::kBucket, RunPredicate::kGap}) {
    for (const int key_columns : {1, 2, 3, 5}) {
      const int64_t length = random.Between(20'000, 40'000);
      ReduceByKey op = {key_columns, {}, predicate, 3};
      Columns inputs;
      for (int i = key_columns; i > 0; --i)
        inputs.push_back(random.Wandering(AnyDType(), length, 20 * i));
      for (int i = key_columns % 5; i > 0; --i) {
        const DType values = AnyDType();
        op.reducers.push_back(random.OneOf(ReducersFor(values)));
        inputs.push_back(random.Foldable(values, length, op.reducers.back()));
      }
      ASSERT_TRUE(MatchesReference(op, inputs));
    }
  }
}

TEST_P(ReduceTest, WholeArraysWithEveryReducerAndDType) {
  for (const DType dtype : kAllDTypes) {
    for (const Reducer reducer : ReducersFor(dtype)) {
      const int64_t length = random.Between(17'000, 35'000);
      ASSERT_TRUE(MatchesReference(Reduce{reducer}, {random.Foldable(dtype, length, reducer)}));
    }
    ASSERT_TRUE(MatchesReference(Cumsum{}, {random.Foldable(dtype, 35'000, Reducer::kSum)}));
  }
}

TEST_P(ReduceTest, WholeArraysAtEverySize) {
  for (const int64_t size : random.Sizes()) {
    const Columns values = {random.Foldable(AnyDType(), size, Reducer::kSum)};
    ASSERT_TRUE(MatchesReference(Reduce{Reducer::kSum}, values));
    ASSERT_TRUE(MatchesReference(Cumsum{}, values));
  }
}

TEST_P(ReduceTest, NothingGivesTheIdentity) {
  using enum Reducer;
  for (const DType dtype : kAllDTypes) {
    for (const Reducer reducer : ReducersFor(dtype)) {
      if (reducer == kMin || reducer == kMax || reducer == kFirst || reducer == kLast) continue;
      ASSERT_TRUE(MatchesReference(Reduce{reducer}, {{dtype}}));
    }
  }
}

TEST_P(ReduceTest, MinAndMaxKeepTheFirstOfEqualValues) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    for (const Reducer reducer : {Reducer::kMin, Reducer::kMax}) {
      for (const Number tie : {0.0L, std::numeric_limits<Number>::quiet_NaN()}) {
        Column values = random.Uniform(dtype, 50'000, reducer == Reducer::kMin ? 1 : -9,
                                       reducer == Reducer::kMin ? 9 : -1);
        const int64_t first = random.Between(0, 20'000);
        for (int64_t i = first; i < values.size(); i += 997) values.bits[i] = Encode(dtype, tie);
        values.bits[first] = Encode(dtype, -tie);
        ASSERT_TRUE(MatchesReference(Reduce{reducer}, {values}));
        ASSERT_TRUE(MatchesReference(ReduceByKey{1, {reducer}},
                                     {random.Uniform(DType::kInt32, 50'000, 4, 4), values}));
      }
    }
  }
}

TEST_P(ReduceTest, LargeNumberOfRerunsGivesOneBitPattern) {
  const Columns inputs = {random.Uniform(DType::kUint64, 50'000, 7, 7), RoughFloats(50'000)};
  EXPECT_TRUE(Repeats(ReduceByKey{.reducers = {Reducer::kSum}}, inputs, 200));
  EXPECT_TRUE(Repeats(Reduce{Reducer::kSum}, {inputs[1]}, 200));
}

TEST_P(ReduceTest, LargeFloatSumsRepeat) {
  const Columns inputs = {random.Wandering(DType::kUint64, 3'000'000, 500'000),
                          RoughFloats(3'000'000)};
  EXPECT_TRUE(Repeats(ReduceByKey{.reducers = {Reducer::kSum}}, inputs, 5));
  EXPECT_TRUE(Repeats(ReduceByKey{.reducers = {Reducer::kSum, Reducer::kMean}},
                      {inputs[0], inputs[1], inputs[1]}, 5));
  EXPECT_TRUE(Repeats(Reduce{Reducer::kSum}, {inputs[1]}, 5));
}

TEST_P(ReduceTest, LargeRunsOfEveryLength) {
  for (const int64_t mean_run : {1, 16, 1000, 30'000, 1'000'000}) {
    ASSERT_TRUE(SumsMatch(DType::kUint32, DType::kFloat32, mean_run == 16 ? 5'000'003 : Millions(),
                          mean_run));
    ASSERT_TRUE(SumsMatch(DType::kUint64, mean_run < 1000 ? DType::kFloat64 : DType::kInt32,
                          Millions(), mean_run));
  }
}

// On the GPU one column is folded in tiles and two in spans, and a run may cross many groups of
// either. `last` shows a change in the order of operands, and `mean` has the widest partial result.
TEST_P(ReduceTest, LargeRunsOverHundredsOfTiles) {
  using enum Reducer;
  for (const int64_t mean_run : {3'000, 300'000, 100'000'000}) {
    const Columns keys = {random.Wandering(DType::kUint32, 2'000'001, mean_run)};
    for (const auto& reducers : {std::vector{kSum}, {kLast}, {kMean}, {kLast, kMean}}) {
      ASSERT_TRUE(ByKeyMatches({.reducers = reducers}, keys, DType::kInt32));
    }
  }
}

TEST_P(ReduceTest, RunsThatEndWhereRowsAreDividedUp) {
  for (const int64_t run : {512, 4096, 31 * 1024, 32 * 4096}) {
    for (const int64_t shift : {0, 1}) {
      Column keys = {DType::kUint16};
      for (int64_t row = 0; row < 33 * 4096 + shift; ++row)
        keys.bits.push_back((row + shift) / run);
      ASSERT_TRUE(ByKeyMatches({.reducers = {Reducer::kSum}}, {keys}, DType::kInt32));
      ASSERT_TRUE(
          ByKeyMatches({.reducers = {Reducer::kSum, Reducer::kLast}}, {keys}, DType::kInt8));
    }
  }
}

TEST_P(ReduceTest, LargeSweepOfReducers) {
  for (const DType values : kAllDTypes) {
    for (const Reducer reducer : ReducersFor(values)) {
      const int64_t mean_run = int64_t{1} << random.Between(0, 16);
      ASSERT_TRUE(ByKeyMatches({.reducers = {reducer}},
                               {random.Wandering(AnyDType(), 100'000, mean_run)}, values));
    }
  }
  const Columns keys = {random.Wandering(DType::kInt16, 3'000'000, 400'000),
                        random.Wandering(DType::kInt64, 3'000'000, 20'000)};
  const ReduceByKey op = {
      2, {Reducer::kMean, Reducer::kLast, Reducer::kCount}, RunPredicate::kGap, 2};
  ASSERT_TRUE(ByKeyMatches(op, keys, DType::kInt8));
}

TEST_P(ReduceTest, LargeWholeArrays) {
  for (const DType dtype : {DType::kInt8, DType::kUint64, DType::kFloat32}) {
    const Columns values = {random.Uniform(dtype, Millions(), -100, 127)};
    ASSERT_TRUE(MatchesReference(Reduce{Reducer::kSum}, values));
    ASSERT_TRUE(MatchesReference(Cumsum{}, values));
  }
}

}  // namespace
}  // namespace warpset::internal
