// Joins, lookups, repeats, mixed sorts, statistics, folds and scans.
#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <vector>

#include "warpset/ops/parameters.h"
#include "warpset/tests/backend/reference/reference.h"
#include "warpset/tests/plan/checked_plan_fixture.h"
#include "warpset/tests/support/functions.h"

namespace warpset::internal {
namespace {

using ::testing::HasSubstr;

class CompositeTest : public CheckedPlanFixture {
 protected:
  int64_t AnyLength() { return random_.OneOf(std::array{0, 1, 2, 7, 40, 300}); }

  // With many ties, and for floats NaN and both zeros.
  Column FewValues(DType dtype, int64_t length) {
    Column column = random_.Uniform(dtype, length, 0, dtype == DType::kBool ? 1 : 9);
    for (uint64_t& bits : column.bits) {
      if (IsFloat(dtype) && random_.OneIn(4)) bits = Encode(dtype, random_.OneIn(3) ? -0.0 : NAN);
    }
    return column;
  }

  // Its length may be known only when it runs, and its order before that.
  Known Operand(const Column& column) {
    Known source = KnownSource(column);
    if (random_.OneIn(2)) return source;
    const Known all = KnownSource(random_.Mask(column.size(), 1));
    return TryStep(Filter{}, {all, source}, /*may_fail=*/false).at(0);
  }
  Known AnyColumn(int64_t length) {
    return Operand(random_.Anything(random_.OneOf(kAllDTypes), length));
  }

  // Of any dtypes, in short runs.
  std::vector<Known> KeyColumns(int count, int64_t length) {
    std::vector<Known> keys;
    while (std::ssize(keys) < count) {
      const Column column = FewValues(random_.OneOf(kAllDTypes), length);
      keys.push_back(Operand(reference::Expect(Sort{}, {column}).value()[0].column));
    }
    return keys;
  }

  void Compare(const Op& op, const std::vector<Known>& inputs) {
    const std::vector<Known> results = TryStep(op, inputs, /*may_fail=*/false);
    ASSERT_FALSE(results.empty());
    for (const Known& result : results) Expect(result);
    AllowRows(plan_.steps.back().op, results[0].column.size());
    plan_.optimize = random_.OneIn(2);
    RunAndCompare();
  }
};
WARPSET_ON_EVERY_BACKEND(CompositeTest);

TEST_P(CompositeTest, JoinsAndLookups) {
  for (int round = 0; round < 200 && !HasFailure(); ++round) {
    StartPlan();
    const DType dtype = random_.OneOf(kAllDTypes);
    const Known left = Operand(FewValues(dtype, AnyLength()));
    Known right = Operand(FewValues(dtype, AnyLength()));
    if (random_.OneIn(3))
      right = TryStep(random_.OneIn(2) ? Op(Sort{}) : Unique{}, {right}, false).at(0);
    const Known values = AnyColumn(right.column.size());
    const int64_t defaults = random_.OneIn(2) ? 1 : left.column.size();
    const Known fallback = Operand(random_.Anything(values.column.dtype, defaults));
    round % 2 == 0 ? Compare(Join{}, {left, right})
                   : Compare(Lookup{1}, {left, right, values, fallback});
  }
}

TEST_P(CompositeTest, JoinsToKeysThatTurnOutToBeDistinct) {
  for (int round = 0; round < 60 && !HasFailure(); ++round) {
    StartPlan();
    const DType dtype = random_.OneOf(std::array{DType::kInt32, DType::kUint64, DType::kFloat64});
    Column right = random_.Uniform(dtype, AnyLength(), 0, 0);
    for (int64_t row = 0; row < right.size(); ++row) right.bits[row] = Encode(dtype, row * 7 % 307);
    // One repeat is enough for the other path.
    if (right.size() > 1 && random_.OneIn(4)) right.bits.back() = right.bits.front();
    Compare(Join{}, {Operand(random_.Uniform(dtype, AnyLength(), 0, 60)), Operand(right)});
  }
}

TEST_P(CompositeTest, RepeatsAndMixedSorts) {
  for (int round = 0; round < 100 && !HasFailure(); ++round) {
    StartPlan();
    const int64_t length = AnyLength();
    const DType counted = random_.OneOf(std::array{DType::kInt8, DType::kInt64, DType::kUint64});
    const Known counts = Operand(FewValues(counted, random_.OneIn(3) ? 1 : length));
    Compare(Repeat{}, {counts, AnyColumn(length), AnyColumn(length)});

    StartPlan();
    SortMixed sort;
    std::vector<Known> columns;
    for (int64_t keys = random_.Between(1, 4); keys > 0; --keys) {
      sort.descending.push_back(random_.OneIn(2));
      columns.push_back(Operand(FewValues(random_.OneOf(kAllDTypes), length)));
    }
    columns.push_back(AnyColumn(length));
    Compare(sort, columns);
  }
}

TEST_P(CompositeTest, StatisticsOfRunsAndOfWholeArrays) {
  using enum Reducer;
  for (int round = 0; round < 300 && !HasFailure(); ++round) {
    StartPlan();
    const int64_t length = AnyLength();
    Statistics op = {{static_cast<int>(random_.Between(0, 2)), {}}, {}};
    if (op.runs.key_columns > 0 && random_.OneIn(4)) op.runs = {1, {}, RunPredicate::kGap, 1};
    Columns columns;
    while (std::ssize(columns) < op.runs.key_columns)
      columns.push_back(random_.Wandering(DType::kInt16, length, 3));
    for (int i = 0; i < 2; ++i) {
      Measure measure = {static_cast<Statistic>(random_.Between(1, 8)), random_.OneIn(2),
                         static_cast<uint32_t>(random_.Between(0, 1))};
      if (random_.OneIn(3))
        measure.function =
            random_.OneOf(std::array{kSum, kMin, kMax, kMean, kCount, kFirst, kLast});
      op.measures.push_back(measure);
      columns.push_back(
          FewValues(random_.OneIn(2) ? DType::kFloat64 : random_.OneOf(kAllDTypes), length));
    }
    std::vector<ArrayType> types;
    std::vector<Value> inputs;
    for (const Column& column : columns) {
      types.push_back({column.dtype, Extent::Exactly(length)});
      inputs.push_back(Operand(column).value);
    }
    const Value first = Step(op, inputs);
    if (!InferResults(op, types).ok()) {
      EXPECT_THAT(ErrorOf(first), HasSubstr("an empty array has no"));
      continue;
    }
    const std::vector<reference::Expected> expected = reference::Expect(op, columns).value();
    for (int i = 0; i < std::ssize(expected); ++i) {
      SCOPED_TRACE(testing::Message() << "result " << i << " of " << Parameters(op));
      const Column& wanted = expected[i].column;
      const Column result = Results({Value::Result(first.step, i)})[0];
      ASSERT_EQ(result.dtype, wanted.dtype);
      ASSERT_EQ(result.size(), wanted.size());
      for (int64_t row = 0; row < result.size(); ++row) {
        const Number slack = wanted.dtype == DType::kFloat32 ? 1e-5 : 1e-12;
        ASSERT_TRUE(reference::KeyEqual(result[row], wanted[row]) ||
                    std::abs(result[row] - wanted[row]) < slack)
            << result << " for " << wanted;
      }
    }
  }
}

TEST_P(CompositeTest, FoldsAndScansWithAFunction) {
  for (int round = 0; round < 120 && !HasFailure(); ++round) {
    StartPlan();
    const int64_t length = AnyLength();
    const bool folds = round % 2 == 0;
    ReduceByKey runs = {static_cast<int>(random_.Between(folds ? 1 : 0, 2)), {}};
    std::vector<Known> inputs = KeyColumns(runs.key_columns, length);
    if (folds && random_.OneIn(4)) {
      runs = {1, {}, random_.OneIn(2) ? RunPredicate::kGap : RunPredicate::kBucket, 2};
      inputs = {Operand(random_.Wandering(DType::kInt16, length, 3))};
    }
    const std::array dtypes = {DType::kInt8, DType::kUint64};
    for (const DType dtype : dtypes) inputs.push_back(Operand(FewValues(dtype, length)));
    inputs.push_back(Operand(FewValues(dtypes[0], 1)));
    if (folds) {
      Compare(FoldByKey{runs, LastRowWithout(2)}, inputs);
      continue;
    }
    const bool exclusive = random_.OneIn(2);
    const Scan scan = {runs.key_columns, LastRowWithout(2), exclusive,
                       exclusive && random_.OneIn(2)};
    for (const DType dtype : dtypes) {
      if (scan.has_defaults) inputs.push_back(Operand(random_.Anything(dtype, 1)));
    }
    Compare(scan, inputs);
  }
}

// Each pair of a reducer and a dtype has its own kernels, so the Python tests try the rest.
TEST_P(CompositeTest, ScansWithEveryReducer) {
  for (int code = 1; code <= static_cast<int>(Reducer::kXor) && !HasFailure(); ++code) {
    const auto reducer = static_cast<Reducer>(code);
    if (reducer == Reducer::kMean) continue;
    for (int round = 0; round < 8; ++round) {
      StartPlan();
      const int64_t length = AnyLength();
      const Scan scan = {static_cast<int>(random_.Between(0, 2)), reducer, round % 2 == 0};
      std::vector<Known> inputs = KeyColumns(scan.key_columns, length);
      inputs.push_back(Operand(random_.Anything(DType::kInt16, length)));
      Compare(scan, inputs);
    }
  }
}

TEST_P(CompositeTest, AScanChecksLengthsThatOnlyItsRunFinds) {
  const Value two = Ints({1, 2});
  const Value both = Step(Filter{}, {Source(Column::Of({true, true})), two});
  const Value one = Step(Filter{}, {Source(Column::Of({true, false})), two});
  const Value none = Step(Filter{}, {Source(Column::Of({false, false})), two});
  EXPECT_THAT(ErrorOf(Step(Scan{1, Reducer::kSum}, {two, one})), HasSubstr("the same length"));
  EXPECT_THAT(ErrorOf(Step(Scan{0, ComposeAffineMaps()}, {two, one})), HasSubstr("same length"));
  for (const Value& constant : {none, both}) {
    EXPECT_THAT(ErrorOf(Step(FoldByKey{{1, {}}, LastRowWithout(1)}, {two, two, constant})),
                HasSubstr("must have one element"));
    EXPECT_THAT(ErrorOf(Step(Scan{0, Reducer::kMax, true, true}, {two, constant})),
                HasSubstr("must have one element"));
  }
}

TEST_P(CompositeTest, AVarianceIsStableAroundALargeMean) {
  const Value values = Source(Column::Of({1e9 + 0.25, 1e9 + 1.25, 1e9 - 0.75, 1e9 + 0.25}));
  EXPECT_EQ(Results({Step(Statistics{{0, {}}, {{Statistic::kVar}}}, {values})})[0],
            Column::Of({0.5}));
}

TEST_P(CompositeTest, ALargeJoinIsCountedBeforeItTakesMemory) {
  const Value keys = Source(random_.Uniform(DType::kInt32, 3000, 5, 5));
  const Value pairs = Step(Join{}, {keys, keys});
  EXPECT_EQ(Only(pairs, Use::kCount).length, 9'000'000);
  plan_.outputs = {{pairs, Use::kReturn}};
  EXPECT_LT(Check()->most_bytes, 10'000'000);
  const PlanOutcome outcome = Execute().value();
  ASSERT_TRUE(outcome.outgrown.has_value());
  EXPECT_EQ(outcome.outgrown->rows, 9'000'000);
  EXPECT_LT(spy_->budget().peak(), 1'000'000);
}

TEST_P(CompositeTest, BadCountsAndLengthsAreRefused) {
  const Value two = Ints({1, 2});
  EXPECT_THAT(ErrorOf(Step(Repeat{}, {Ints({3, -1}), two}), Use::kCount),
              HasSubstr("a count is negative"));
  const Value huge = Source(Column::Of<uint64_t>({uint64_t{1} << 63}));
  EXPECT_THAT(ErrorOf(Step(Repeat{}, {huge, two})), HasSubstr("18446744073709551616 rows"));
  // It has one element, as only the run finds out, and mustn't broadcast.
  const Value one = Step(Filter{}, {Source(Column::Of({true, false})), two});
  EXPECT_THAT(ErrorOf(Step(Lookup{1}, {two, two, one, Ints({0})})), HasSubstr("the same length"));
  EXPECT_THAT(ErrorOf(Step(Repeat{}, {two, one})), HasSubstr("one for each row"));
}

}  // namespace
}  // namespace warpset::internal
