// Plans on packed sets that there is no room to unpack.
#include <gmock/gmock.h>

#include <array>
#include <string>
#include <vector>

#include "warpset/plan/explain.h"
#include "warpset/tests/plan/checked_plan_fixture.h"

namespace warpset::internal {
namespace {

using ::testing::HasSubstr;

class PiecesTest : public CheckedPlanFixture {
 protected:
  struct Case {
    Op op;
    std::vector<Known> inputs;
  };

  Known PackedSet(DType dtype, int64_t length) {
    Column keys = {dtype};
    int64_t key = IsSigned(dtype) ? -length : 0;
    while (keys.size() < length) keys.bits.push_back(Encode(dtype, key += random_.Between(1, 3)));
    const Known known = KnownSource(keys);
    StoreLastSource();
    EXPECT_TRUE(sources_.back().is_packed());
    return known;
  }

  // One for each way in which an operation is cut, or reads a set that stays packed.
  std::vector<Case> Cases(DType dtype, int64_t length) {
    const Known set = PackedSet(dtype, length);
    const Known other = PackedSet(dtype, length);
    const Known small = KnownSource(random_.Uniform(dtype, length, 0, 50));
    const Known mask = KnownSource(random_.Mask(length, 0.3));
    const Known one = KnownSource({dtype, {7}});
    const Known runs = KnownSource(random_.Wandering(DType::kInt16, length, 20));
    const Known repeats =
        TryStep(Sort{}, {KnownSource(random_.Uniform(dtype, length, 0, length / 4))}, false).at(0);
    const Known table = KnownSource(random_.Anything(DType::kUint8, 3 * length + 1));
    const auto kind = static_cast<SetKind>(random_.Between(1, 5));
    const auto start = static_cast<uint64_t>(random_.Between(0, length / 2));
    std::vector<Case> cases = {
        {Unary{UnaryFunction::kInvert}, {set}},
        {Binary{BinaryFunction::kLess}, {set, random_.OneOf(std::array{other, small, one})}},
        {Cast{DType::kFloat32}, {set}},
        {Where{}, {mask, one, set}},
        {Hash{3}, {set}},
        {Filter{}, {mask, set, small}},
        {Fill{1, start, random_.OneIn(2) ? std::optional(start) : std::nullopt}, {set}},
        {Full{DType::kUint8, 1}, {set}},
        {Slice{{}, {}, random_.OneOf(std::array{-1, 2, -7, 5000})}, {set}},
        {Concatenate{}, {set, one, other}},
        {Unique{.with_counts = true}, {set}},
        {Sort{1, /*descending=*/true}, {set, small, other}},
        {Cumsum{}, {set}},
        {ReduceByKey{1, {Reducer::kSum}, RunPredicate::kBucket, 100}, {set, small}},
        {ReduceByKey{1, {Reducer::kMax, Reducer::kCount}}, {runs, set, set}},
        {SetOperation{kind}, {set, repeats}},
        {SetOperation{kind, false, 1}, {set, other, small, set}},
        {SetOperation{kind, false, 1}, {repeats, set, other, small}},
        {AtLeast{2}, {set, other, set}},
        {Overlaps{}, {set, other}},
        {IsIn{}, {set, random_.OneIn(2) ? other : small}},
        {SearchSorted{random_.OneIn(2)}, {other, set}},
        {Take{}, {set, small}},
        {Take{}, {table, set}}};
    for (const Reducer reducer : {Reducer::kSum, Reducer::kXor, Reducer::kCount, Reducer::kMax}) {
      cases.push_back({Reduce{reducer}, {set}});
    }
    return cases;
  }

  std::string Explained() {
    return Explain(Compile().value(), std::vector<std::string>(sources_.size(), "source"));
  }
};
WARPSET_ON_EVERY_BACKEND(PiecesTest);

TEST_P(PiecesTest, EveryOperationGivesItsResultsWithinItsForecast) {
  options_.available_bytes = 0;
  for (const DType dtype : {DType::kInt32, DType::kUint32, DType::kInt64, DType::kUint64}) {
    StartPlan();
    const std::vector<Case> cases = Cases(dtype, random_.Between(8'000, 12'000));
    for (const Case& each : cases) {
      SCOPED_TRACE(testing::Message() << OpName(each.op) << " of " << DTypeName(dtype));
      DropOutputs();
      for (const Known& result : TryStep(each.op, each.inputs, /*may_fail=*/false)) Expect(result);
      plan_.optimize = random_.OneIn(2);
      RunAndCompare();
      ASSERT_FALSE(HasFailure()) << Explained();
    }
  }
}

TEST_P(PiecesTest, NoOperationNeedsRoomForTheWholeSet) {
  constexpr int64_t kLength = 40'000;
  options_.available_bytes = 0;
  for (const Case& each : Cases(DType::kUint64, kLength)) {
    SCOPED_TRACE(OpName(each.op));
    std::vector<Value> inputs;
    inputs.reserve(each.inputs.size());
    for (const Known& input : each.inputs) {
      // Sorting the repeats would take memory of its own.
      inputs.push_back(input.value.is_source() ? input.value : Source(input.column));
    }
    spy_.emplace(stream());
    const int step = Step(each.op, inputs).step;
    plan_.outputs.clear();
    const std::vector<ArrayType> sources = SourceTypes();
    const PlanTypes types = PlanTypes::Create(plan_, sources).value();
    for (int i = 0; i < std::ssize(types.results(step)); ++i) Output(Value::Result(step, i));
    const PlanOutcome outcome = Execute().value();
    // An unsorted set for `isin` is sorted first.
    const int64_t copy = std::holds_alternative<IsIn>(each.op) ? 8 * kLength : 0;
    EXPECT_LT(spy_->budget().peak(), MostBytes(types.results(step)) + copy + 2 * kLength)
        << Explained();
  }
}

TEST_P(PiecesTest, AMeanAndARunLongerThanAPiece) {
  options_.available_bytes = 0;
  const Known set = PackedSet(DType::kUint64, 20'000);
  const Known sum = TryStep(Reduce{}, {set}, /*may_fail=*/false).at(0);
  EXPECT_NEAR(Results({Step(Reduce{Reducer::kMean}, {set.value})})[0][0], sum.column[0] / 20'000,
              1e-9);
  const ReduceByKey histogram = {1, {Reducer::kCount}, RunPredicate::kBucket, 9'000};
  const Known counts = TryStep(histogram, {set, set}, /*may_fail=*/false).at(1);
  EXPECT_EQ(Results({counts.value})[0], counts.column);
  EXPECT_THAT(Explained(), HasSubstr("in pieces"));
}

TEST_P(PiecesTest, AnIndexOutOfRangeIsStillPlaced) {
  options_.available_bytes = 0;
  const Value indices = Source(Results({Step(Arange{DType::kUint64, 0, 1, 20'000})})[0]);
  StoreLastSource();
  const Value table = Step(Full{DType::kUint8, 0, 2050});
  EXPECT_THAT(ErrorOf(Step(Take{}, {table, indices})),
              HasSubstr("counting from row 2048: the index at position 2 is out of range"));
}

TEST_P(PiecesTest, WithRoomASetIsUnpackedOnceAndItsEndsNeedNone) {
  const Known set = PackedSet(DType::kUint64, 1'000'000);
  options_.available_bytes = 10'000'000;
  Output(Step(Reduce{}, {set.value}));
  EXPECT_THAT(Explained(), testing::Not(HasSubstr("in pieces")));
  EXPECT_EQ(Results({Step(Reduce{Reducer::kMax}, {set.value})})[0].bits[0], set.column.bits.back());
  EXPECT_LT(Check()->work_bytes, 1000);
  const Known page = TryStep(Slice{9, {}, -2}, {set}, /*may_fail=*/false).at(0);
  EXPECT_EQ(Results({page.value, Step(Reduce{Reducer::kCount}, {set.value})}),
            (Columns{page.column, Column::Of<int64_t>({1'000'000})}));
  EXPECT_LT(Check()->work_bytes, 1000);
}

TEST_P(PiecesTest, AFusedPlanThatFitsIsKept) {
  const Value set = PackedSet(DType::kUint64, 2'000'000).value;
  const Value kept = Step(Filter{}, {Source(random_.Mask(2'000'000, 0.9)), set});
  Output(Step(Reduce{}, {Step(Unary{}, {Step(Binary{}, {kept, kept})})}));
  options_.small_bytes = 0;
  options_.available_bytes = 20'000'000;
  EXPECT_THAT(Explained(), testing::Not(HasSubstr("in pieces")));
  options_.available_bytes = 10'000'000;
  EXPECT_THAT(Explained(), HasSubstr("in pieces"));
}

}  // namespace
}  // namespace warpset::internal
