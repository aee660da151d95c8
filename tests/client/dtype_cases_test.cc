// The C++ client against tests/dtypes/cases.txt, and the values of the cases that it rewrites.
#include <cmath>
#include <functional>

#include "warpset/tests/client/support/process.h"
#include "warpset/tests/dtypes/cases.h"

namespace warpset::test {
namespace {

using testing::ElementsAre;

LazyArray OperandOf(const std::string& code) {
  static const std::map<std::string, LazyArray> kNumbers = {
      {"true", true}, {"3", 3},        {"300", 300}, {"-1", -1}, {"2^63", uint64_t{1} << 63},
      {"0.5", 0.5},   {"1e300", 1e300}};
  const std::optional<DType> dtype = DTypeOfCode(code);
  return dtype ? Full(1, 0, *dtype) : kNumbers.at(code);
}

// An operation on one array ignores `y`.
LazyArray Build(const std::string& name, const LazyArray& x, const LazyArray& y) {
  if (name == "add") return x + y;
  if (name == "subtract") return x - y;
  if (name == "multiply") return x * y;
  if (name == "divide") return x / y;
  if (name == "floor_divide") return FloorDivide(x, y);
  if (name == "remainder") return x % y;
  if (name == "power") return Power(x, y);
  if (name == "minimum") return Minimum(x, y);
  if (name == "maximum") return Maximum(x, y);
  if (name == "bitwise_and") return x & y;
  if (name == "bitwise_or") return x | y;
  if (name == "bitwise_xor") return x ^ y;
  if (name == "left_shift") return x << y;
  if (name == "right_shift") return x >> y;
  if (name == "equal") return x == y;
  if (name == "not_equal") return x != y;
  if (name == "less") return x < y;
  if (name == "less_equal") return x <= y;
  if (name == "greater") return x > y;
  if (name == "greater_equal") return x >= y;
  if (name == "where") return Where(true, x, y);
  if (name == "set_difference") return SetDifference(x, y);
  if (name == "set_intersection") return SetIntersection(x, y);
  if (name == "set_union") return SetUnion(x, y);
  if (name == "set_symmetric_difference") return SetSymmetricDifference(x, y);
  if (name == "merge") return Merge(x, y);
  if (name == "merge_values") return Merge(KeyedArray{1, {x}}, KeyedArray{1, {y}}).values[0];
  if (name == "setdiff1d") return SetDiff1d(x, y);
  if (name == "intersect1d") return Intersect1d(x, y);
  if (name == "union1d") return Union1d(x, y);
  if (name == "setxor1d") return SetXor1d(x, y);
  if (name == "concatenate") return Concatenate({x, y});
  if (name == "isin") return IsIn(x, y);
  if (name == "searchsorted") return SearchSorted(x, y);
  if (name == "take") return Take(x, y);
  if (name == "negative") return -x;
  if (name == "absolute") return Abs(x);
  if (name == "invert") return ~x;
  if (name == "floor") return Floor(x);
  if (name == "ceil") return Ceil(x);
  if (name == "sqrt") return Sqrt(x);
  if (name == "exp") return Exp(x);
  if (name == "log") return Log(x);
  if (name == "isnan") return IsNan(x);
  if (name == "isfinite") return IsFinite(x);
  if (name == "where_mask") return Where(x, 1, 2);
  if (name == "ballot") return Ballot(x);
  if (name == "sort") return Sort(x);
  if (name == "unique") return Unique(x);
  if (name == "cumsum") return Cumsum(x);
  using enum Reduction;
  static const std::map<std::string, Reduction> kReductions = {
      {"sum", kSum},   {"prod", kProd},   {"min", kMin},     {"max", kMax},
      {"mean", kMean}, {"count", kCount}, {"first", kFirst}, {"last", kLast},
      {"and", kAnd},   {"or", kOr},       {"xor", kXor}};
  return ReduceByKey({1}, {{x, kReductions.at(name)}}).values[0];
}

class DTypeCasesTest : public ServedTest {
 protected:
  void ExpectDTypes(const std::string& name, std::span<const DTypeCase> cases) const {
    std::vector<RunOutput> outputs;
    std::vector<DTypeCase> answered;
    for (const DTypeCase& each : cases) {
      const LazyArray result =
          Build(name, OperandOf(each.operands.front()), OperandOf(each.operands.back()));
      if (!each.result) {
        EXPECT_THAT(client_.Count(result), FailsWith(absl::StatusCode::kInvalidArgument, ""))
            << name << " of " << testing::PrintToString(each.operands);
        continue;
      }
      // The number takes the dtype that the client predicts, and the server refuses a wrong one.
      outputs.push_back(RunOutput::Count(Concatenate({result, true})));
      answered.push_back(each);
    }
    if (outputs.empty()) return;
    const absl::StatusOr<RunResult> run = client_.Run(outputs);
    ASSERT_THAT(run, Succeeds()) << name << " from " << testing::PrintToString(cases[0].operands);
    for (size_t i = 0; i < answered.size(); ++i) {
      EXPECT_EQ(DTypeName(run->outputs[i].dtype), DTypeName(*answered[i].result))
          << name << " of " << testing::PrintToString(answered[i].operands);
    }
  }

  LazyArray Resident(const std::string& name, const LazyArray& array) const {
    EXPECT_THAT(client_.Store(name, array), Succeeds());
    return LazyArray::Resident(name);
  }
};

TEST_F(DTypeCasesTest, TheClientAndTheServerGiveTheTablesDType) {
  constexpr size_t kBatch = 54;
  for (const auto& [name, cases] : ReadDTypeCases()) {
    for (size_t start = 0; start < cases.size(); start += kBatch) {
      ExpectDTypes(name, std::span(cases).subspan(start, std::min(kBatch, cases.size() - start)));
    }
  }
}

TEST_F(DTypeCasesTest, AnyTwoIntegersCompareExactly) {
  std::vector<int64_t> left;
  std::vector<uint64_t> right;
  for (const int64_t a : {INT64_MIN, -1L, 0L, (1L << 53) + 1, INT64_MAX}) {
    for (const uint64_t b : {0UL, 1UL << 53, (1UL << 53) + 1, 1UL << 63, UINT64_MAX}) {
      left.push_back(a);
      right.push_back(b);
    }
  }
  const LazyArray x = Resident("x", LazyArray::Borrow(left));
  const LazyArray y = LazyArray::Borrow(right);
  const LazyArray bytes = Resident("bytes", LazyArray::Own<uint8_t>({0, 255}));
  const auto check = [&](auto relation) {
    std::vector<bool> forward;
    std::vector<bool> backward;
    for (size_t i = 0; i < left.size(); ++i) {
      const int sign = std::cmp_greater(left[i], right[i]) - std::cmp_less(left[i], right[i]);
      forward.push_back(relation(sign, 0));
      backward.push_back(relation(0, sign));
    }
    EXPECT_EQ(Get<bool>(relation(x, y)), forward);
    EXPECT_EQ(Get<bool>(relation(y, x)), backward);
    for (const int n : {-1, 255, 300}) {
      EXPECT_EQ(Get<bool>(relation(bytes, n)), (std::vector{relation(0, n), relation(255, n)}));
      EXPECT_EQ(Get<bool>(relation(n, bytes)), (std::vector{relation(n, 0), relation(n, 255)}));
    }
  };
  check(std::equal_to());
  check(std::not_equal_to());
  check(std::less());
  check(std::less_equal());
  check(std::greater());
  check(std::greater_equal());
}

TEST_F(DTypeCasesTest, OperandsWithoutACommonDTypeKeepTheirValues) {
  const LazyArray with_sign = Resident("signed", LazyArray::Own<int64_t>({-1, 0, 4}));
  const LazyArray no_sign = Resident("unsigned", LazyArray::Own<uint64_t>({UINT64_MAX, 4, 8}));
  EXPECT_THAT(Get<bool>(IsIn(with_sign, no_sign)), ElementsAre(false, false, true));
  EXPECT_THAT(Get<bool>(IsIn(no_sign, with_sign)), ElementsAre(false, true, false));
  EXPECT_THAT(Get<bool>(IsIn(no_sign, -1)), ElementsAre(false, false, false));
  EXPECT_THAT(Get<uint64_t>(SetDiff1d(no_sign, 4)), ElementsAre(8, UINT64_MAX));
  EXPECT_THAT(Get<double>(with_sign / no_sign), ElementsAre(-0x1p-64, 0, 0.5));
  EXPECT_THAT(Get<int64_t>(Where(with_sign, 1, 2)), ElementsAre(1, 2, 1));

  const LazyArray bytes = LazyArray::Own<uint8_t>({44, 128});
  EXPECT_THAT(Get<double>(bytes / 256), ElementsAre(0.171875, 0.5));
  EXPECT_THAT(Get<int64_t>(SetUnion(bytes, 300)), ElementsAre(44, 128, 300));
  EXPECT_THAT(Get<float>(LazyArray::Own<float>({1}) * -1e300), ElementsAre(-INFINITY));
}

}  // namespace
}  // namespace warpset::test
