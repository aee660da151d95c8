// Random plans against the serial reference, which runs every step and takes no shortcut. They
// also test each promise made of a result: its length, its order and the memory it takes.
#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <set>
#include <variant>
#include <vector>

#include "warpset/tests/plan/checked_plan_fixture.h"
#include "warpset/tests/support/functions.h"

namespace warpset::internal {
namespace {

constexpr int64_t kMostRows = 150 * 150;

// Its inputs may not suit it.
Op RandomOp(Generator& random) {
  const auto coin = [&] { return random.OneIn(2); };
  const auto upto = [&](int64_t most) { return static_cast<int>(random.Between(1, most)); };
  const auto bound = [&] { return coin() ? std::optional(random.Between(-99, 99)) : std::nullopt; };
  const DType dtype = random.OneOf(kAllDTypes);
  const auto reducer = static_cast<Reducer>(upto(11));
  return random.OneOf(std::to_array<Op>({
      SetOperation{static_cast<SetKind>(upto(5)), coin(), coin()},
      ReduceByKey{upto(2), {reducer}, static_cast<RunPredicate>(upto(3) - 1), upto(3)},
      Reduce{reducer},
      Cumsum{},
      Fill{1, 1, 1},
      Full{dtype, 1},
      Arange{dtype, upto(9), upto(5) - 3},
      Ballot{},
      Filter{},
      Unique{coin()},
      Sort{upto(2), coin()},
      IsIn{},
      SearchSorted{coin()},
      Take{},
      Slice{bound(), bound(), random.OneOf(std::array{1, 1, 2, -1})},
      Concatenate{},
      Cast{dtype},
      Where{},
      Unary{static_cast<UnaryFunction>(upto(7))},
      Binary{static_cast<BinaryFunction>(upto(19))},
      AtLeast{upto(3)},
      Overlaps{upto(2) - 1},
      Hash{random.Next()},
      Join{kMostRows},
      Repeat{kMostRows},
      Lookup{1},
      SortMixed{{coin(), coin()}},
      // From kNunique on, results are exact.
      Statistics{{upto(2) - 1, {}}, {{static_cast<Statistic>(2 + upto(5)), coin()}}},
      FoldByKey{{upto(2), {}}, FunctionOf(BinaryFunction::kXor)},
      Scan{upto(2) - 1, FunctionOf(BinaryFunction::kXor)},
  }));
}

// Keeps what multiplies rows within kMostRows, and the reference's nested loops short.
bool IsSmallEnough(const Op& op, const Column& input, bool is_first) {
  if (!std::holds_alternative<Repeat>(op)) {
    return input.size() <= 150 ||
           !(std::holds_alternative<Join>(op) || std::holds_alternative<Lookup>(op));
  }
  return input.size() <= 150 &&
         (!is_first || std::ranges::all_of(input.bits, [](uint64_t count) { return count < 9; }));
}

class RandomPlanTest : public CheckedPlanFixture {
 protected:
  void MakePlan() {
    StartPlan();
    const DType dtype = random_.OneOf(kAllDTypes);
    const int64_t length = random_.OneOf(std::array{0, 1, 2, 33, 150, 150});
    Columns columns =
        random_.SortedPair(dtype, random_.OneOf(kAllShapes), length, length, random_.OneIn(3));
    columns.push_back(random_.Anything(dtype, length));
    columns.push_back(random_.Mask(length, 0.5));
    std::vector<Known> known;
    for (const Column& column : columns) {
      known.push_back(KnownSource(column));
      if (IsInteger(column.dtype) && random_.OneIn(2)) StoreLastSource();
    }

    while (plan_.steps.size() < 16) {
      const Op op = RandomOp(random_);
      std::vector<Known> results;
      for (int attempt = 0; attempt < 30 && results.empty(); ++attempt) {
        std::vector<Known> inputs(random_.Between(1, 4));
        bool is_small = true;
        for (Known& input : inputs) {
          input = random_.OneOf(known);
          is_small &= IsSmallEnough(op, input.column, &input == inputs.data());
        }
        if (is_small) results = TryStep(op, inputs, /*may_fail=*/false);
      }
      known.insert(known.end(), results.begin(), results.end());
    }
    for (const Known& value : known) {
      if (random_.OneIn(2)) Expect(value);
    }
  }
};
WARPSET_ON_EVERY_BACKEND(RandomPlanTest);

TEST_P(RandomPlanTest, MatchesTheReferenceAndKeepsEveryPromise) {
  std::set<size_t> ops_run;
  for (int plan = 0; plan < 400 && !HasFailure(); ++plan) {
    SCOPED_TRACE(testing::Message() << "plan " << plan);
    MakePlan();
    for (const int step : RunAndCompare()) ops_run.insert(plan_.steps[step].op.index());
    RunAndCompare();  // Now with what it has learnt of the sources.
  }
  // Only lowering makes five of the operations, and identifiers_test.cc has the two on packed
  // keys.
  EXPECT_EQ(ops_run.size(), std::variant_size_v<Op> - 7);
}

}  // namespace
}  // namespace warpset::internal
