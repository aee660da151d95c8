// Each operation reaches the server as it was meant, with its operands widened.
#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <random>

#include "warpset/client/internal/promotion.h"
#include "warpset/tests/client/support/process.h"

namespace warpset::test {
namespace {

using absl::StatusCode;
using testing::ElementsAre;

template <typename T = int32_t>
LazyArray Of(std::initializer_list<T> elements) {
  return LazyArray::Own(std::vector<T>(elements));
}

class ClientOperationsTest : public ServedTest {
 protected:
  std::vector<int32_t> Ints(const LazyArray& array) const { return Get<int32_t>(array); }
  std::vector<int64_t> Longs(const LazyArray& array) const { return Get<int64_t>(array); }
  std::vector<bool> Bools(const LazyArray& array) const { return Get<bool>(array); }
};

TEST_F(ClientOperationsTest, SetOperationsAgreeWithTheStandardLibrary) {
  std::mt19937 random(1);
  for (const int size : {0, 1, 50, 40'000}) {
    std::vector<uint32_t> a(size);
    std::vector<uint32_t> b(size / 2 + 3);
    for (auto* side : {&a, &b}) {
      std::ranges::generate(*side, [&] { return random() % (size + 2); });
      std::ranges::sort(*side);
    }
    const auto expected = [&](auto algorithm) {
      std::vector<uint32_t> result;
      algorithm(a, b, std::back_inserter(result));
      return result;
    };
    const LazyArray x = LazyArray::Borrow(a);
    const LazyArray y = LazyArray::Borrow(b);
    EXPECT_EQ(Get<uint32_t>(SetDifference(x, y)), expected(std::ranges::set_difference));
    EXPECT_EQ(Get<uint32_t>(SetIntersection(x, y)), expected(std::ranges::set_intersection));
    EXPECT_EQ(Get<uint32_t>(SetUnion(x, y)), expected(std::ranges::set_union));
    EXPECT_EQ(Get<uint32_t>(SetSymmetricDifference(x, y)),
              expected(std::ranges::set_symmetric_difference));
    EXPECT_EQ(Get<uint32_t>(Merge(x, y)), expected(std::ranges::merge));
  }
}

TEST_F(ClientOperationsTest, ValuesFollowTheirKeys) {
  const KeyedArray a = {Of({5, 5, 5}), {Of({1, 2, 3})}};
  const KeyedArray b = {Of({5, 9}), {Of<int8_t>({7, 8})}};
  EXPECT_THAT(Ints(SetDifference(a, b.keys).values[0]), ElementsAre(2, 3));
  EXPECT_THAT(Ints(SetIntersection(a, b.keys).values[0]), ElementsAre(1));
  EXPECT_THAT(Ints(SetUnion(a, b).values[0]), ElementsAre(1, 2, 3, 8));
  EXPECT_THAT(Ints(SetSymmetricDifference(a, b).values[0]), ElementsAre(2, 3, 8));
  EXPECT_THAT(Ints(Merge(a, b).values[0]), ElementsAre(1, 2, 3, 7, 8));
  EXPECT_THAT(Ints(SetUnion(Of({3, 1}), Of({2}), SortOrder::kDescending)), ElementsAre(3, 2, 1));
}

TEST_F(ClientOperationsTest, SortsAndSearches) {
  const LazyArray a = Of({3, 1, 3, 2});
  const LazyArray b = Of({4, 2, 2});
  EXPECT_THAT(Ints(SetDiff1d(a, b)), ElementsAre(1, 3));
  EXPECT_THAT(Ints(Intersect1d(a, b)), ElementsAre(2));
  EXPECT_THAT(Ints(Union1d(a, b)), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(Ints(SetXor1d(a, b)), ElementsAre(1, 3, 4));
  EXPECT_THAT(Longs(UniqueCounts(a).values[0]), ElementsAre(1, 1, 2));
  EXPECT_THAT(Ints(Sort(a, SortOrder::kDescending)), ElementsAre(3, 3, 2, 1));
  const KeyedColumns rows = {{a, Of({1, 0, 0, 0})}, {ArangeLike(a, DType::kInt32)}};
  EXPECT_THAT(Ints(Sort(rows).values[0]), ElementsAre(1, 3, 2, 0));
  EXPECT_THAT(Bools(IsIn(a, b)), ElementsAre(false, false, false, true));
  EXPECT_THAT(Longs(SearchSorted(Sort(a), b)), ElementsAre(4, 1, 1));
  EXPECT_THAT(Longs(SearchSorted(Sort(a), b, SearchSide::kRight)), ElementsAre(4, 2, 2));
}

TEST_F(ClientOperationsTest, Reduces) {
  const LazyArray keys = Of({1, 2, 3, 7});
  const LazyArray values = Of({6, 3, 5, 4});
  const KeyedColumns visits =
      ReduceByKey({keys}, {{values}, {values, Reduction::kMin}}, KeyRuns::Gap(1));
  EXPECT_THAT(Ints(visits.keys[0]), ElementsAre(1, 7));
  EXPECT_THAT(Longs(visits.values[0]), ElementsAre(14, 4));
  EXPECT_THAT(Ints(visits.values[1]), ElementsAre(3, 4));
  EXPECT_THAT(Longs(ReduceByKey({keys}, {{values}}, KeyRuns::Bucket(2)).values[0]),
              ElementsAre(6, 8, 4));
  EXPECT_THAT(Longs(GroupBy({Of({2, 1, 2, 1})}, {{values}}).values[0]), ElementsAre(7, 11));
  EXPECT_THAT(Longs(Cumsum(values)), ElementsAre(6, 9, 14, 18));

  using enum Reduction;
  for (const auto& [reduction, expected] : std::map<Reduction, double>{{kSum, 18},
                                                                       {kProd, 360},
                                                                       {kMin, 3},
                                                                       {kMax, 6},
                                                                       {kMean, 4.5},
                                                                       {kCount, 4},
                                                                       {kFirst, 6},
                                                                       {kLast, 4},
                                                                       {kAnd, 0},
                                                                       {kOr, 7},
                                                                       {kXor, 4}}) {
    EXPECT_THAT(Get<double>(Cast(Reduce(values, reduction) + 0, DType::kFloat64)),
                ElementsAre(expected));
  }
}

TEST_F(ClientOperationsTest, MakesAndSelects) {
  const LazyArray x = Arange(5, DType::kInt32, 10, -2);
  EXPECT_THAT(Ints(x), ElementsAre(10, 8, 6, 4, 2));
  EXPECT_THAT(Ints(Full(2, 7, DType::kInt32)), ElementsAre(7, 7));
  EXPECT_THAT(Ints(FullLike(Of({1}), 7, DType::kInt32)), ElementsAre(7));
  EXPECT_THAT(Ints(Fill(x, 0, 3)), ElementsAre(10, 8, 6, 0, 0));
  EXPECT_THAT(Ints(Fill(x, 0, 1, 2)), ElementsAre(10, 0, 6, 4, 2));
  EXPECT_THAT(Ints(FillN(x, 2, 0, 1)), ElementsAre(10, 0, 0, 4, 2));
  EXPECT_THAT(Ints(Filter(x, x > 6)), ElementsAre(10, 8));
  EXPECT_THAT(Ints(Take(x, Of({-1, 0}))), ElementsAre(2, 10));
  EXPECT_THAT(Ints(Slice(x, 1, 3)), ElementsAre(8, 6));
  EXPECT_THAT(Ints(Slice(x, {}, {}, -2)), ElementsAre(2, 6, 10));
  EXPECT_THAT(Ints(Concatenate({Of({1}), Of<int8_t>({2}), 3})), ElementsAre(1, 2, 3));
  EXPECT_THAT(Get<uint32_t>(Ballot(Arange(33, DType::kInt32) % 2 == 0)),
              ElementsAre(0x55555555, 1));
  EXPECT_THAT(client_.Get(Full(-1, 0, DType::kInt8)),
              FailsWith(StatusCode::kInvalidArgument, "the length is -1"));
}

TEST_F(ClientOperationsTest, WorksElementByElement) {
  const LazyArray x = Of({-7, 2});
  EXPECT_THAT(Ints(Concatenate({x + 2, x - 2, x * 2, FloorDivide(x, 2), x % 2})),
              ElementsAre(-5, 4, -9, 0, -14, 4, -4, 1, 1, 0));
  EXPECT_THAT(Ints(Concatenate({x & 3, x | 3, x ^ 3, x << 1, x >> 1})),
              ElementsAre(1, 2, -5, 3, -6, 1, -14, 4, -4, 1));
  EXPECT_THAT(Ints(Concatenate({-x, ~x, Abs(x), Minimum(x, 0), Maximum(x, 0), Where(x < 0, 1, x)})),
              ElementsAre(7, -2, 6, -3, 7, 2, -7, 0, 0, 2, 1, 2));
  EXPECT_THAT(
      Ints(Cast(Concatenate({x == 2, x != 2, x < 2, x <= 2, x > 2, x >= 2}), DType::kInt32)),
      ElementsAre(0, 1, 1, 0, 1, 0, 1, 1, 0, 0, 0, 1));
  EXPECT_THAT(Get<double>(Concatenate({x / 2, Floor(x / 2), Ceil(x / 2)})),
              ElementsAre(-3.5, 1, -4, 1, -3, 1));
  EXPECT_THAT(Ints(Power(x, 3)), ElementsAre(-343, 8));
  EXPECT_THAT(Get<double>(Concatenate({Sqrt(x * x), Exp(x - x), Log(x / x)})),
              ElementsAre(7, 2, 1, 1, 0, 0));
  const LazyArray odd = Of<float>({NAN, INFINITY, 1});
  EXPECT_THAT(Bools(IsNan(odd)), ElementsAre(true, false, false));
  EXPECT_THAT(Bools(IsFinite(odd)), ElementsAre(false, false, true));
}

TEST_F(ClientOperationsTest, NumbersTakeTheDTypeOfResidentArrays) {
  ASSERT_THAT(client_.Put("x", std::vector<uint8_t>{1, 255}), Succeeds());
  const LazyArray x = LazyArray::Resident("x");
  EXPECT_THAT(Get<uint8_t>(x + 1), ElementsAre(2, 0));
  EXPECT_THAT(Get<double>(x * 0.5), ElementsAre(0.5, 127.5));
  EXPECT_THAT(Get<uint64_t>(Cumsum(x) + 1), ElementsAre(2, 257));
  EXPECT_THAT(client_.Get(x + 256),
              FailsWith(StatusCode::kInvalidArgument, "uint8 can't hold 256"));
}

TEST_F(ClientOperationsTest, WidensKeysOnlyWhereNothingIsLost) {
  ASSERT_THAT(client_.Put("small", std::vector<uint32_t>{1, UINT32_MAX}), Succeeds());
  ASSERT_THAT(client_.Put("signed", std::vector<int8_t>{-1, 1}), Succeeds());
  const LazyArray small = LazyArray::Resident("small");
  EXPECT_THAT(Longs(SetUnion(small, LazyArray::Resident("signed"))),
              ElementsAre(-1, 1, UINT32_MAX));
  EXPECT_THAT(Get<uint64_t>(SetUnion(small, Of<uint64_t>({UINT64_MAX}))),
              ElementsAre(1, UINT32_MAX, UINT64_MAX));
  EXPECT_THAT(client_.Get(SetUnion(Of<int64_t>({1}), Of<uint64_t>({1}))),
              FailsWith(StatusCode::kInvalidArgument, "every int64 and every uint64"));
  EXPECT_THAT(client_.Get(IsIn(Of<int64_t>({1}), Of<double>({1}))),
              FailsWith(StatusCode::kInvalidArgument, "every int64 and every float64"));
  // The server's own refusal isn't lost in the search for a dtype.
  EXPECT_THAT(client_.Get(SetUnion(Of<uint32_t>({3, 1}), small)),
              FailsWith(StatusCode::kInvalidArgument, "index 1"));
}

TEST(ClientPromotionTest, IsTheNarrowestDTypeThatHoldsBoth) {
  const auto holds = [](DType wide, DType narrow) {
    const auto digits = [](DType dtype) {
      return internal::VisitDType(
          dtype, []<typename T>(std::type_identity<T>) { return std::numeric_limits<T>::digits; });
    };
    return digits(wide) >= digits(narrow) && (IsFloat(wide) || !IsFloat(narrow)) &&
           (IsFloat(wide) || IsSigned(wide) || !IsSigned(narrow));
  };
  for (const DType a : kAllDTypes) {
    for (const DType b : kAllDTypes) {
      std::optional<DType> expected;
      for (const DType c : kAllDTypes) {
        if (!holds(c, a) || !holds(c, b) || IsFloat(c) != (IsFloat(a) || IsFloat(b))) continue;
        if (!expected || holds(*expected, c)) expected = c;
      }
      EXPECT_EQ(internal::client::Promote(a, b, /*exact=*/true), expected)
          << DTypeName(a) << " with " << DTypeName(b);
    }
  }
}

TEST_F(ClientOperationsTest, TakesExpressionsOfAnyDepthAndSharesTheirParts) {
  LazyArray doubled = Of<int64_t>({1});
  for (int i = 0; i < 60; ++i) doubled = doubled + doubled;
  EXPECT_THAT(Longs(doubled), ElementsAre(int64_t{1} << 60));

  LazyArray deep = Of({1});
  for (int i = 0; i < 200'000; ++i) deep = -deep;
  EXPECT_THAT(client_.Get(deep), FailsWith(StatusCode::kResourceExhausted, "steps"));
}

}  // namespace
}  // namespace warpset::test
