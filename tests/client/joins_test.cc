// Joins, repeats, statistics and sorts in two directions, against plain references.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "warpset/tests/client/support/process.h"

namespace warpset::test {
namespace {

using absl::StatusCode;
using testing::DoubleNear;
using testing::ElementsAre;

class JoinsTest : public ServedTest {
 protected:
  // Unsorted and with repeats. Some are empty.
  std::vector<int32_t> RandomKeys() {
    std::vector<int32_t> keys(random_() % 3 == 0 ? 0 : random_() % 40);
    std::ranges::generate(keys, [&] { return static_cast<int32_t>(random_() % 12); });
    return keys;
  }

  template <typename T>
  static LazyArray Of(std::initializer_list<T> elements) {
    return LazyArray::Own(std::vector<T>(elements));
  }

 private:
  std::mt19937 random_{16};
};

TEST_F(JoinsTest, JoinAndLookupMatchNestedLoops) {
  for (int round = 0; round < 12; ++round) {
    const std::vector<int32_t> a = RandomKeys();
    const std::vector<int32_t> b = RandomKeys();
    std::vector<int64_t> left;
    std::vector<int64_t> right;
    std::vector<int64_t> first(a.size(), -1);
    for (int64_t i = 0; i < std::ssize(a); ++i) {
      for (int64_t j = 0; j < std::ssize(b); ++j) {
        if (a[i] != b[j]) continue;
        left.push_back(i);
        right.push_back(j);
        if (first[i] < 0) first[i] = j;
      }
    }
    const LazyArray x = LazyArray::Borrow(a);
    const LazyArray y = Cast(LazyArray::Borrow(b), DType::kUint8);
    const std::vector<LazyArray> x_rows = {x % 3, x >> 1};
    const std::vector<LazyArray> y_rows = {y % 3, y >> 1};
    for (const JoinedRows& rows : {Join(x, y), Join(x_rows, y_rows)}) {
      EXPECT_EQ(Get<int64_t>(rows.left), left);
      EXPECT_EQ(Get<int64_t>(rows.right), right);
    }
    const LazyArray numbers = ArangeLike(y, DType::kInt64);
    EXPECT_EQ(Get<int64_t>(Lookup(x, y, numbers, -1)), first);
    EXPECT_EQ(Get<int64_t>(Lookup(x_rows, KeyedColumns{y_rows, {y, numbers}}, {0, -1})[1]), first);
  }
}

TEST_F(JoinsTest, LookupGivesZerosInTheValuesDType) {
  ASSERT_THAT(client_.Store("flags", Full(2, true, DType::kBool)), Succeeds());
  const Uuid id = *ParseIdentifier<Uuid>("550e8400-e29b-41d4-a716-446655440000");
  const KeyedArray table = {Of({4, 5}), {LazyArray::Resident("flags"), Full(2, id, DType::kUuid)}};
  const std::vector<LazyArray> found = Lookup(Of({5, 6}), table);
  EXPECT_THAT(Get<bool>(found[0]), ElementsAre(true, false));
  EXPECT_THAT(client_.Get(Lookup(Of({5}), table, {0})[0]),
              FailsWith(StatusCode::kInvalidArgument, "need as many defaults"));
  EXPECT_THAT(Get<Uuid>(found[1]), ElementsAre(id, Uuid{}));
}

TEST_F(JoinsTest, ADefaultNeverRoundsTheValues) {
  const LazyArray keys = Of({5, 6});
  const LazyArray ids = Of({UINT64_MAX});
  EXPECT_THAT(Get<uint64_t>(Lookup(keys, Of({5}), ids, 7)), ElementsAre(UINT64_MAX, 7));
  EXPECT_THAT(Get<float>(Lookup(keys, Of({5}), Of({1.0F}), 0.5)), ElementsAre(1, 0.5));
  for (const LazyArray& unfit : {LazyArray(-1), LazyArray(std::nan(""))}) {
    EXPECT_THAT(client_.Get(Lookup(keys, Of({5}), ids, unfit)),
                FailsWith(StatusCode::kInvalidArgument, "uint64"));
  }
}

TEST_F(JoinsTest, RepeatAndBincountMatchLoops) {
  for (int round = 0; round < 8; ++round) {
    const std::vector<int32_t> keys = RandomKeys();
    std::vector<int32_t> repeated;
    std::vector<int64_t> counts(round);
    for (const int32_t key : keys) {
      repeated.insert(repeated.end(), key, key);
      counts.resize(std::max<size_t>(counts.size(), key + 1));
      ++counts[key];
    }
    const LazyArray x = LazyArray::Borrow(keys);
    EXPECT_EQ(Get<int32_t>(Repeat(x, x)), repeated);
    EXPECT_EQ(Get<int64_t>(Bincount(x, {.min_length = round})), counts);
  }
  EXPECT_THAT(Get<double>(Bincount(Of({2, 0, 2}), {.weights = Of({1, 2, 4})})),
              ElementsAre(2, 0, 5));
  EXPECT_THAT(client_.Get(Bincount(Of({3, -2}))),
              FailsWith(StatusCode::kInvalidArgument, "negative"));
  EXPECT_THAT(client_.Get(Bincount(Of({UINT64_MAX}))),
              FailsWith(StatusCode::kResourceExhausted, "no array has over"));
  EXPECT_THAT(client_.Get(Bincount(Of({0.5}))),
              FailsWith(StatusCode::kInvalidArgument, "integers"));
}

TEST_F(JoinsTest, SmallOperandsMayGiveMoreThanOneReplyHolds) {
  const LazyArray same = Full(800, 1, DType::kInt8);
  const std::vector<LazyArray> rows = {same, same};
  EXPECT_EQ(Get<int64_t>(Join(same, same).right).size(), 640'000U);
  EXPECT_EQ(Get<int64_t>(Join(rows, rows).left).size(), 640'000U);
  EXPECT_EQ(Get<int64_t>(Repeat(7, 640'000)).size(), 640'000U);
  EXPECT_EQ(Get<int64_t>(Bincount(639'999)).size(), 640'000U);
}

TEST_F(JoinsTest, GroupsGiveStatisticsAndOriginalRows) {
  const double nan = std::nan("");
  const LazyArray keys = Of({2, 1, 2, 3, 1, 2});
  const LazyArray x = Of({5.0, 4.0, 1.0, nan, nan, 1.0}) + 1e9;
  const KeyedColumns groups = GroupBy({keys}, {{x, Reduction::kArgmin},
                                               {x, Reduction::kArgmax, /*skip_nan=*/true},
                                               {x, Reduction::kVar},
                                               {x, Reduction::kMedian, /*skip_nan=*/true},
                                               {x, Reduction::kNunique},
                                               {x, Reduction::kCount, /*skip_nan=*/true},
                                               {keys - 1, Reduction::kAny}});
  EXPECT_THAT(Get<int64_t>(groups.values[0]), ElementsAre(4, 2, 3));
  EXPECT_THAT(Get<int64_t>(groups.values[1]), ElementsAre(1, 0, -1));
  EXPECT_THAT(Get<double>(groups.values[2]),
              ElementsAre(testing::IsNan(), DoubleNear(16.0 / 3, 1e-9), testing::IsNan()));
  EXPECT_THAT(Get<double>(groups.values[3]), ElementsAre(1e9 + 4, 1e9 + 1, testing::IsNan()));
  EXPECT_THAT(Get<int64_t>(groups.values[4]), ElementsAre(2, 2, 1));
  EXPECT_THAT(Get<int64_t>(groups.values[5]), ElementsAre(1, 3, 0));
  EXPECT_THAT(Get<bool>(groups.values[6]), ElementsAre(false, true, true));

  EXPECT_THAT(Get<double>(Reduce(Of({1, 3}), Reduction::kVar)), ElementsAre(1));
  EXPECT_THAT(Get<double>(Reduce(Of({1, 7}), Reduction::kStd)), ElementsAre(3));
  EXPECT_THAT(Get<double>(Reduce({.values = Of({1, 3}), .reduction = Reduction::kVar, .ddof = 1})),
              ElementsAre(2));
  EXPECT_THAT(Get<bool>(Reduce(keys - 1, Reduction::kAll)), ElementsAre(false));
  EXPECT_THAT(Get<bool>(Reduce({x, Reduction::kAll, /*skip_nan=*/true})), ElementsAre(true));
}

TEST_F(JoinsTest, ArgsortTakesAnOrderForEachKey) {
  for (int round = 0; round < 6; ++round) {
    const std::vector<int32_t> keys = RandomKeys();
    std::vector<int64_t> rows(keys.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::ranges::stable_sort(rows, {}, [&](int64_t i) { return std::pair(keys[i] % 3, -keys[i]); });
    const LazyArray x = LazyArray::Borrow(keys);
    EXPECT_EQ(Get<int64_t>(Argsort({x % 3, x}, {SortOrder::kAscending, SortOrder::kDescending})),
              rows);
  }
  EXPECT_THAT(Get<int64_t>(Argsort(Of({1, 3, 1}), SortOrder::kDescending)), ElementsAre(1, 0, 2));
  EXPECT_THAT(client_.Get(Argsort(std::vector{Of({1}), Of({2})}, std::vector<SortOrder>(1))),
              FailsWith(StatusCode::kInvalidArgument, "as many sort orders"));
}

TEST_F(JoinsTest, DistinctKeysComeWithTheirPlaces) {
  const LazyArray x = Of({7, 3, 7, 5});
  const KeyedArray all = UniqueAll(x);
  EXPECT_THAT(Get<int32_t>(all.keys), ElementsAre(3, 5, 7));
  EXPECT_THAT(Get<int64_t>(all.values[0]), ElementsAre(1, 3, 0));
  EXPECT_THAT(Get<int64_t>(all.values[1]), ElementsAre(2, 0, 2, 1));
  EXPECT_THAT(Get<int64_t>(all.values[2]), ElementsAre(1, 1, 2));
  EXPECT_THAT(Get<int64_t>(UniqueAll(std::vector{-x, x}).values[1]), ElementsAre(0, 2, 0, 1));

  const LazyArray y = Of({9, 7, 7, 3});
  const KeyedArray both = Intersect1dIndices(x, y);
  EXPECT_THAT(Get<int32_t>(both.keys), ElementsAre(3, 7));
  EXPECT_THAT(Get<int64_t>(both.values[0]), ElementsAre(1, 0));
  EXPECT_THAT(Get<int64_t>(both.values[1]), ElementsAre(3, 1));
  EXPECT_THAT(Get<int64_t>(Intersect1dIndices({-x, x}, {-y, y}).values[1]), ElementsAre(1, 3));
}

}  // namespace
}  // namespace warpset::test
