// Scans and a user's own functions, against plain loops.
#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "warpset/tests/client/support/process.h"

namespace warpset::test {
namespace {

using absl::StatusCode;
using testing::ElementsAre;

class FunctionsTest : public ServedTest {
 protected:
  const LazyArray keys_ = LazyArray::Own<int16_t>({1, 1, 1, 12, 15, 15});
  const LazyArray values_ = LazyArray::Own<int32_t>({4, 1, 8, 2, 3, 5});
};

TEST_F(FunctionsTest, RowsAreComposedInOrder) {
  const auto compose = [](const LazyRow& f, const LazyRow& g) {
    return LazyRow{f[0] * g[0], f[1] * g[0] + g[1]};
  };
  std::mt19937 random(16);
  for (const size_t length : {0, 1, 700, 90'000}) {
    std::vector<uint32_t> keys(length);
    std::vector<uint32_t> factors(length);
    std::vector<uint32_t> terms(length);
    std::vector<uint32_t> scanned;
    std::vector<uint32_t> folded;
    for (size_t i = 0; i < length; ++i) {
      const bool starts = i == 0 || random() % 50 == 0;
      keys[i] = starts ? i : keys[i - 1];
      factors[i] = random() | 1;
      terms[i] = random();
      if (starts) folded.push_back(0);
      scanned.push_back(folded.back() = folded.back() * factors[i] + terms[i]);
    }
    const std::vector<LazyArray> by = {LazyArray::Borrow(keys)};
    const LazyRow maps = {LazyArray::Borrow(factors), LazyArray::Borrow(terms)};
    EXPECT_EQ(Get<uint32_t>(FoldByKey(by, maps, compose).values[1]), folded);
    EXPECT_EQ(Get<uint32_t>(ScanColumns(maps, compose, {.by = by})[1]), scanned);
  }
}

TEST_F(FunctionsTest, AFunctionReadsNumbersAndArraysOfOneElement) {
  ASSERT_THAT(client_.Store("values", values_), Succeeds());
  const LazyArray values = LazyArray::Resident("values");
  const LazyArray cap = Reduce(values, Reduction::kMax) + 1;
  EXPECT_THAT(Get<int32_t>(Scan(
                  values, [&](const auto& a, const auto& b) { return Minimum(a + b + 1, cap); })),
              ElementsAre(4, 6, 9, 9, 9, 9));
  EXPECT_THAT(
      Get<int32_t>(Scan(values, [](const auto&, const auto&) { return 7; }, {.by = {keys_}})),
      ElementsAre(4, 7, 7, 2, 3, 7));
  // No int32 reaches that number.
  const auto last = [](const auto& a, const auto& b) { return Where(a < int64_t{1} << 40, b, a); };
  EXPECT_THAT(Get<int32_t>(FoldByKey({keys_}, {values}, last).values[0]), ElementsAre(8, 2, 5));
}

TEST_F(FunctionsTest, SameSaysWhichNeighboursBelongTogether) {
  const auto decade = [](const auto& x, const auto& y) {
    return FloorDivide(x, 10) == FloorDivide(y, 10);
  };
  for (const KeyRuns& runs : {KeyRuns::Same(decade), KeyRuns::Bucket(10)}) {
    const KeyedColumns folds = FoldByKey({keys_}, {values_}, Maximum, runs);
    EXPECT_THAT(Get<int16_t>(folds.keys[0]), ElementsAre(1, 12));
    EXPECT_THAT(Get<int32_t>(folds.values[0]), ElementsAre(8, 5));
    EXPECT_THAT(Get<int64_t>(ReduceByKey({keys_}, {{values_}}, runs).values[0]),
                ElementsAre(13, 10));
  }
  EXPECT_THAT(Get<int64_t>(Scan(values_, Reduction::kCount, {.by = {keys_}, .same = decade})),
              ElementsAre(1, 2, 3, 1, 2, 3));
}

TEST_F(FunctionsTest, AnExclusiveScanStartsEachRunWithItsDefault) {
  ScanOptions options = {.by = {keys_}, .exclusive = true};
  EXPECT_THAT(Get<int64_t>(Scan(values_, Reduction::kProd, options)),
              ElementsAre(1, 4, 4, 1, 1, 3));
  options.defaults = {-1};
  EXPECT_THAT(Get<double>(Scan(values_, Reduction::kMean, options)),
              ElementsAre(-1, 4, 2.5, -1, -1, 3));
  EXPECT_THAT(Get<int32_t>(Scan(values_, Minimum, options)), ElementsAre(-1, 4, 1, -1, -1, 3));
}

TEST_F(FunctionsTest, ElementsAreComparedByTheirKeys) {
  const LazyArray a = Sort(LazyArray::Own<int32_t>({3, -2, 1, 2}), Abs);
  const LazyArray b = LazyArray::Own<int32_t>({-1, 2, -4});
  EXPECT_THAT(Get<int32_t>(a), ElementsAre(1, -2, 2, 3));
  EXPECT_THAT(Get<int32_t>(SetDifference(a, b, Abs)), ElementsAre(2, 3));
  EXPECT_THAT(Get<int32_t>(SetIntersection(a, b, Abs)), ElementsAre(1, -2));
  EXPECT_THAT(Get<int32_t>(SetUnion(a, b, Abs)), ElementsAre(1, -2, 2, 3, -4));
  EXPECT_THAT(Get<int32_t>(SetSymmetricDifference(a, b, Abs)), ElementsAre(2, 3, -4));
  const auto then_sign = [](const LazyArray& x) { return LazyRow{Abs(x), x > 0}; };
  EXPECT_THAT(Get<int32_t>(Merge(a, b, then_sign)), ElementsAre(-1, 1, -2, 2, 2, 3, -4));
}

TEST_F(FunctionsTest, AMistakeInAFunctionIsNamed) {
  const auto expect_refusal = [&](const LazyArray& x, const char* text) {
    EXPECT_THAT(client_.Get(x), FailsWith(StatusCode::kInvalidArgument, text));
  };
  expect_refusal(Scan(values_, [](const auto& a, const auto& b) { return Cumsum(a) + b; }),
                 "one row at a time");
  expect_refusal(Scan(values_, [](const auto& a, const auto& b) { return a / b; }),
                 "cast the column first");
  expect_refusal(Scan(values_, [&](const auto& a, const auto&) { return a + values_; }),
                 "have one element");
  expect_refusal(Scan(values_, [](const auto& a, const auto& b) { return LazyRow{a, b}; }),
                 "returns 2 values");
  expect_refusal(ScanColumns({values_, values_}, Maximum)[0], "takes LazyRows");
  expect_refusal(Scan(values_, Reduction::kSum, {.by = {keys_}, .same = Maximum}), "a bool");
  expect_refusal(Scan(values_, Reduction::kMedian), "up to kXor");

  std::optional<LazyArray> escaped;
  Scan(values_, [&](const auto& a, const auto&) { return escaped.emplace(a); });
  expect_refusal(escaped.value_or(0), "outside that function");
}

}  // namespace
}  // namespace warpset::test
