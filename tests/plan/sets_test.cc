// Set expressions over packed and plain operands: by every method, and which one is chosen.
#include <gmock/gmock.h>

#include <array>
#include <set>
#include <string>
#include <vector>

#include "warpset/tests/plan/checked_plan_fixture.h"
#include "warpset/tests/support/set_generator.h"

namespace warpset::internal {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::IsSupersetOf;
using ::testing::Not;

constexpr std::array kSetDTypes = {DType::kUint8,  DType::kInt16, DType::kUint16, DType::kInt32,
                                   DType::kUint32, DType::kInt64, DType::kUint64, DType::kUint64};

class SetsTest : public CheckedPlanFixture {
 protected:
  // Makes some ways of combining sets look far slower than they are. Nothing looks quicker, so no
  // method is chosen where it would take too long.
  void DistortRates() {
    SetRates& rates = rates_.emplace(backend().set_rates());
    for (double* rate : {&rates.merged_byte, &rates.sorted_byte, &rates.lookup, &rates.candidate,
                         &rates.hashed_key, &rates.listed_key}) {
      if (random_.OneIn(2)) *rate *= 1e4;
    }
  }

  std::vector<Known> RandomOperands(DType dtype, int64_t count, int64_t scale) {
    SetGenerator generator(random_, dtype, scale);
    std::vector<Known> operands;
    for (int64_t i = 0; i < count; ++i) {
      Column keys = generator.Next();
      const int64_t form = random_.Between(0, 9);
      if (form == 0 && keys.size() > 0) keys.bits.push_back(random_.OneOf(keys.bits));
      operands.push_back(KnownSource(keys));
      if (form > 1) StoreLastSource(/*may_pack=*/form > 3);
      if (form == 9) operands.back() = Apply(Slice{1, -1}, {operands.back()});
      if (form <= 1) operands.back() = Apply(Unique{}, {operands.back()});
    }
    return operands;
  }

  Known RandomExpression(const std::vector<Known>& operands, int depth) {
    if (depth == 0 || random_.OneIn(5)) return random_.OneOf(operands);
    if (random_.OneIn(3)) {
      std::vector<Known> sets(random_.Between(1, 5));
      for (Known& set : sets) set = RandomExpression(operands, random_.OneIn(2) ? 0 : depth - 1);
      return Apply(AtLeast{random_.Between(1, std::ssize(sets))}, sets);
    }
    const SetOperation op = {static_cast<SetKind>(random_.Between(1, 4))};
    const Known result =
        Apply(op, {RandomExpression(operands, depth - 1), RandomExpression(operands, depth - 1)});
    return random_.OneIn(4) ? Apply(Unique{}, {result}) : result;
  }

  Known Apply(const Op& op, const std::vector<Known>& inputs) {
    return TryStep(op, inputs, /*may_fail=*/true).at(0);
  }

  // Of every `step`-th number from `first`.
  Known Stored(uint64_t first, uint64_t step, int64_t length, DType dtype = DType::kUint64) {
    Column keys = {dtype};
    for (int64_t i = 0; i < length; ++i) keys.bits.push_back(first + i * step);
    const Known known = KnownSource(keys);
    StoreLastSource();
    return known;
  }

  // Runs the plan for this one result, and gives what the back end was asked for.
  Log Calls(const Known& known, Use use = Use::kReturn) {
    spy_->TakeLog();
    const PlanOutcome::Output output = Only(known.value, use);
    EXPECT_EQ(output.length, known.column.size());
    if (use != Use::kCount) {
      EXPECT_EQ(Download(output.array), known.column);
    }
    return spy_->TakeLog();
  }
};
WARPSET_ON_EVERY_BACKEND(SetsTest);

TEST_P(SetsTest, RandomExpressionsByEveryMethod) {
  std::set<std::string> calls;
  for (int plan = 0; plan < 120 && !HasFailure(); ++plan) {
    SCOPED_TRACE(testing::Message() << "plan " << plan);
    StartPlan();
    const int64_t scale = random_.OneOf(std::array{300, 300, 12'000, 12'000, 12'000, 90'000});
    const std::vector<Known> operands = RandomOperands(random_.OneOf(kSetDTypes), 5, scale);
    Expect(RandomExpression(operands, scale > 12'000 ? 2 : 3));
    if (random_.OneIn(4)) Expect(Apply(IsIn{}, {random_.OneOf(operands), random_.OneOf(operands)}));
    plan_.optimize = !random_.OneIn(10);
    for (int run = 0; run < 3; ++run) {
      run == 0 ? rates_.reset() : DistortRates();
      RunAndCompare();
      for (const std::string& call : spy_->TakeLog()) calls.insert(call);
    }
  }
  EXPECT_THAT(calls, IsSupersetOf({"combine_bitmaps", "count combine_bitmaps", "filter_candidates",
                                   "count filter_candidates", "at_least", "concatenate", "unpack",
                                   "set_union"}));
}

TEST_P(SetsTest, RandomOverlapsByEveryMethod) {
  std::set<Overlaps::Method> methods;
  for (int plan = 0; plan < 30 && !HasFailure(); ++plan) {
    SCOPED_TRACE(testing::Message() << "plan " << plan);
    StartPlan();
    const int64_t count = random_.OneOf(std::array{1, 2, 5, 9, 36});
    const std::vector<Known> sets =
        RandomOperands(random_.OneOf(kSetDTypes), count, 100'000 / count / count + 2000);
    const auto columns = static_cast<int>(random_.OneIn(2) ? 0 : random_.Between(0, count - 1));
    Expect(Apply(Overlaps{columns}, sets));
    for (int run = 0; run < 3; ++run) {
      DistortRates();
      RunAndCompare();
      const PhysicalPlan physical = Compile().value();
      for (const auto& op : physical.added_ops) {
        if (const auto* overlaps = std::get_if<Overlaps>(op.get()))
          methods.insert(overlaps->method);
      }
    }
  }
  EXPECT_EQ(methods.size(), 4);
}

TEST_P(SetsTest, ProgramsOfManyStepsAndLargeCounts) {
  for (const bool is_bounded : {false, true}) {
    StartPlan();
    std::vector<Known> sets(150);
    for (Known& set : sets)
      set = Stored(65'000 + random_.Between(0, 99), random_.Between(1, 3), 500);
    Known result = Apply(AtLeast{70}, sets);
    if (is_bounded)
      result = Apply(SetOperation{SetKind::kIntersection}, {Stored(64'000, 7, 400), result});
    SetRates& rates = rates_.emplace(backend().set_rates());
    rates.sorted_byte *= 1e4;
    rates.bucketed_key *= 1e4;
    if (is_bounded) rates.bitmap *= 1e4;
    EXPECT_EQ(Calls(result),
              is_bounded ? (Log{"unpack", "filter_candidates"}) : Log{"combine_bitmaps"});
    EXPECT_GT(result.column.size(), 0);
  }
}

// On a GPU, blocks then share a tile of the candidates.
TEST_P(SetsTest, EachOfManySetsTakesAFewCandidatesAway) {
  constexpr uint64_t kStep = uint64_t{1} << 30;
  for (const int64_t count : {16, 17, 100, 700}) {
    StartPlan();
    const int64_t length = random_.Between(3 * count, 5000);
    const auto random_key = [&] { return random_.Between(0, length - 1) * kStep; };
    Known result = Stored(0, kStep, length);
    const Known either =
        Apply(AtLeast{1}, {Stored(0, 2 * kStep, length), Stored(0, 3 * kStep, length)});
    result = Apply(SetOperation{SetKind::kIntersection}, {result, either});
    for (int64_t i = 0; i < count; ++i) {
      Column keys = {DType::kUint64};
      const uint64_t missing = random_key();
      const bool subtracts = i == count / 2;
      for (uint64_t key = 0; key <= (length + 1) * kStep; key += kStep) {
        if ((key == missing) == subtracts) keys.bits.push_back(key);
      }
      const Known set = KnownSource(keys);
      StoreLastSource();
      result = Apply(SetOperation{subtracts ? SetKind::kDifference : SetKind::kIntersection},
                     {result, set});
    }
    SetRates& rates = rates_.emplace(backend().set_rates());
    rates.candidate = rates.streamed_key = 0;
    EXPECT_THAT(Calls(result), ElementsAre("filter_candidates"));
    EXPECT_THAT(Calls(result, Use::kCount), ElementsAre("count filter_candidates"));
    EXPECT_GT(result.column.size(), 0);
  }
}

TEST_P(SetsTest, DenseSetsAreCombinedAndCountedAsTheyAre) {
  const Known a = Stored(0, 2, 200'000, DType::kUint32);
  const Known b = Stored(0, 3, 150'000, DType::kUint32);
  const Known thin = Stored(0, 50, 9000, DType::kUint32);
  EXPECT_TRUE(sources_[0].is_packed());
  EXPECT_FALSE(sources_[2].is_packed());
  const Known kept = Apply(SetOperation{}, {Apply(SetOperation{SetKind::kUnion}, {a, b}), thin});
  EXPECT_THAT(Calls(kept, Use::kCount), ElementsAre("count combine_bitmaps"));
  EXPECT_LT(Check()->work_bytes, 200'000);
  EXPECT_THAT(Calls(Apply(IsIn{}, {thin, a})), ElementsAre("isin"));
  EXPECT_THAT(Calls(Apply(Overlaps{}, {a, b, thin})), ElementsAre("overlaps"));
}

TEST_P(SetsTest, ClustersFarApartAreFoundByTheirDirectories) {
  std::vector<Known> sets;
  for (const uint64_t step : {2, 3, 5}) {
    Column keys = {DType::kInt64};
    for (const uint64_t first : {uint64_t{1} << 63, uint64_t{0}, step << 50}) {
      for (uint64_t i = 0; i < 30'000; ++i) keys.bits.push_back(first + i * step);
    }
    sets.push_back(KnownSource(keys));
    StoreLastSource();
  }
  SetRates& rates = rates_.emplace(backend().set_rates());
  rates.hashed_key *= 1e4;
  rates.call = 0;
  EXPECT_THAT(Calls(Apply(AtLeast{2}, sets)), ElementsAre("combine_bitmaps"));
  EXPECT_THAT(Calls(Apply(Overlaps{}, sets)), ElementsAre("overlaps"));
}

TEST_P(SetsTest, APageOrAFewKeysUnpackNoMore) {
  const Known large = Stored(5, 3, 400'000);
  const Known page = Apply(Slice{300'000, 301'000}, {large});
  EXPECT_THAT(Calls(page), ElementsAre());
  EXPECT_THAT(Calls(Apply(Cumsum{}, {page})), ElementsAre("unpack", "cumsum"));
  EXPECT_LT(Check()->work_bytes, 40'000);

  // It has repeats, so this is no operation on sets.
  const Known few = KnownSource(Column::Of<uint64_t>({5, 5, 6, 1'000'001}));
  EXPECT_THAT(Calls(Apply(SetOperation{}, {few, large})), Not(Contains("unpack")));
  EXPECT_THAT(Calls(Apply(SetOperation{SetKind::kIntersection}, {large, few})),
              Not(Contains("unpack")));
  EXPECT_LT(Check()->work_bytes, sources_[0].held_bytes() + 1000);
}

TEST_P(SetsTest, AFewPositionsAreFoundWithoutUnpacking) {
  int packed_sets = 0;
  for (int round = 0; round < 30 && !HasFailure(); ++round) {
    StartPlan();
    const Column keys = SetGenerator(random_, random_.OneOf(kSetDTypes), 200'000).Next();
    const Known set = KnownSource(keys);
    StoreLastSource();
    if (!sources_[0].is_packed() || keys.size() < int64_t{4} * kMostListedKeys) continue;
    ++packed_sets;
    const Known indices =
        KnownSource(Column::Of<int64_t>({0, -1, random_.Between(-keys.size(), keys.size() - 1)}));
    EXPECT_THAT(Calls(Apply(Take{}, {set, indices})), ElementsAre("take"));
    const uint64_t near = (random_.OneOf(keys.bits) + 1) & BitMask(keys.dtype);
    const Known values = KnownSource(
        {keys.dtype,
         {random_.OneOf(keys.bits), near, keys.bits.back(), random_.Next() & BitMask(keys.dtype)}});
    EXPECT_THAT(Calls(Apply(SearchSorted{random_.OneIn(2)}, {set, values})),
                ElementsAre("searchsorted"));
    const Value outside = Source(Column::Of<uint64_t>({1, ~uint64_t{0}}));
    EXPECT_THAT(ErrorOf(Step(Take{}, {set.value, outside})),
                testing::HasSubstr("position 1 is out of range"));
  }
  EXPECT_GT(packed_sets, 3);
}

TEST_P(SetsTest, ASetIsUnpackedOnceForAllItsReaders) {
  const Known set = Stored(0, 1, 5000);
  const Known sums = Apply(Binary{}, {Apply(Cumsum{}, {set}), set});
  EXPECT_THAT(Calls(sums), ElementsAre("unpack", "cumsum", "add"));
}

TEST_P(SetsTest, ASmallOperandBoundsTheWork) {
  // As for sets so large that starting an operation takes no time beside it.
  rates_.emplace(backend().set_rates()).call = 0;
  constexpr uint64_t kStep = uint64_t{1} << 40;
  const Known all = Apply(AtLeast{1}, {Stored(0, kStep, 90'000), Stored(0, 3 * kStep, 90'000)});
  const Known kept =
      Apply(SetOperation{SetKind::kIntersection}, {all, Stored(0, 40'000 * kStep, 9)});
  EXPECT_THAT(Calls(kept), ElementsAre("filter_candidates"));
  EXPECT_LT(Check()->work_bytes, 40'000);
}

TEST_P(SetsTest, AChainOfUnionsIsNotQuadratic) {
  constexpr int64_t kSets = 400;
  for (const bool are_known_sets : {false, true}) {
    StartPlan();
    Known all;
    for (int64_t i = 0; i < kSets; ++i) {
      const uint64_t key = static_cast<uint64_t>(i) << 40;
      const Known next =
          KnownSource(Column::Of<uint64_t>({0, key + 1, key + (are_known_sets ? 2 : 1)}));
      if (are_known_sets) StoreLastSource();
      all = i == 0 ? next : Apply(SetOperation{SetKind::kUnion}, {all, next});
    }
    Calls(all);
    const int64_t bytes = kSets * 3 * 8;
    EXPECT_LT(Check()->work_bytes, 40 * bytes);
  }
}

TEST_P(SetsTest, ARegroupedChainNamesTheStepThatFails) {
  const SetOperation unite = {SetKind::kUnion};
  const Value first = Step(unite, {Ints({1, 1}), Ints({2})});
  const Value second = Step(unite, {Ints({5, 4}), first});
  EXPECT_THAT(ErrorOf(Step(unite, {second, Ints({9, 8})})),
              testing::HasSubstr("\"s1\" (set_union): the first input isn't sorted"));
}

TEST_P(SetsTest, DeepExpressionsNeedNoDeepStack) {
  const Known a = Stored(0, 2, 50);
  const Known b = Stored(0, 3, 50);
  Known result = Stored(0, 5, 50);
  for (int i = 0; i < 1000; ++i) {
    result = Apply(SetOperation{i % 2 == 0 ? SetKind::kSymmetricDifference : SetKind::kDifference},
                   {i % 4 == 1 ? a : result, i % 4 == 1 ? result : b});
  }
  EXPECT_THAT(Calls(result), Not(testing::IsEmpty()));
}

TEST_P(SetsTest, ASetIsStoredPlainIfThereIsNoRoomToPackIt) {
  LimitMemory(int64_t{16} << 20);
  const Value set = Step(Arange{DType::kUint64, 0, 100, 1'000'000});
  EXPECT_TRUE(Only(set, Use::kStore).array.is_packed());
  const Array taken = LeaveFree(9'000'000);
  EXPECT_FALSE(Only(set, Use::kStore).array.is_packed());
}

TEST_P(SetsTest, LargeExpressionsStayWithinTheirForecast) {
  for (int plan = 0; plan < 6 && !HasFailure(); ++plan) {
    LimitMemory(int64_t{1} << 30);
    StartPlan();
    const std::vector<Known> operands = RandomOperands(DType::kUint64, 6, 500'000);
    const Known result =
        plan % 3 == 0 ? Apply(Overlaps{}, operands) : RandomExpression(operands, 2);
    DistortRates();
    // Raises what is in use to the peak so far, so that the plan's own shows above it.
    const Budget& budget = host().budget();
    const Array filler = LeaveFree(budget.limit() - budget.peak());
    plan_.outputs = {{result.value, Use::kStore}};
    const int64_t most = budget.used() + Check()->most_bytes;
    Calls(result, Use::kStore);
    EXPECT_LE(budget.peak(), most);
  }
}

}  // namespace
}  // namespace warpset::internal
