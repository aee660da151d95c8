#include <utility>

#include "warpset/tests/backend/operation_test.h"
#include "warpset/tests/support/transfer.h"

namespace warpset::internal {
namespace {

class OrderTest : public OperationTest {
 protected:
  testing::AssertionResult OrderMatches(const Column& keys) {
    return Passes(reference::CompareOrder(stream(), random, keys));
  }

  // The pair's second column is looked up in its first.
  testing::AssertionResult SearchesMatch(const Columns& pair) {
    testing::AssertionResult result = MatchesReference(SearchSorted{.right = false}, pair);
    if (result) result = MatchesReference(SearchSorted{.right = true}, pair);
    return result ? MatchesReference(IsIn{}, {pair[1], pair[0]}) : result;
  }

  void Shuffle(Column& column) {
    for (int64_t i = column.size() - 1; i > 0; --i) {
      std::swap(column.bits[i], column.bits[random.Between(0, i)]);
    }
  }
};
WARPSET_ON_EVERY_BACKEND(OrderTest);

TEST_P(OrderTest, CheckFindsTheFirstIndexOutOfOrder) {
  const Array keys = UploadColumn(stream(), Column::Of({3, 1})).value();
  EXPECT_EQ(stream().CheckOrder(keys.view()).value().first_fall, 1);
}

TEST_P(OrderTest, CheckWithEveryDType) {
  for (const DType dtype : kAllDTypes) {
    for (const Shape shape : {Shape::kSparse, Shape::kLongRuns, Shape::kOneKey}) {
      ASSERT_TRUE(OrderMatches(random.SortedPair(dtype, shape, 20'000, 0, random.OneIn(2))[0]));
    }
    ASSERT_TRUE(OrderMatches(random.Anything(dtype, 20'000)));
  }
}

TEST_P(OrderTest, CheckFindsOneFaultAnywhere) {
  for (const int64_t size : random.Sizes()) {
    ASSERT_TRUE(OrderMatches(random.SortedPair(DType::kInt32, Shape::kDense, size, 0)[0]));
    if (size == 0) continue;
    Column keys = random.SortedPair(DType::kUint64, Shape::kDense, size + random.Between(1, 3), 0,
                                    random.OneIn(2))[0];
    std::swap(keys.bits[size - 1], keys.bits[size]);
    ASSERT_TRUE(OrderMatches(keys));
    keys.bits[size] = keys.bits[size - 1];
    ASSERT_TRUE(OrderMatches(keys));
  }
}

TEST_P(OrderTest, SortAtEverySize) {
  for (const int64_t size : random.Sizes()) {
    Columns inputs = {random.Anything(AnyDType(), size)};
    if (random.OneIn(2)) inputs.push_back(random.Anything(AnyDType(), size));
    ASSERT_TRUE(MatchesReference(Sort{.descending = random.OneIn(2)}, inputs));
  }
}

TEST_P(OrderTest, SortIsStableForEveryDTypeInBothOrders) {
  for (const DType dtype : kAllDTypes) {
    for (const bool descending : {false, true}) {
      const Column keys = random.Anything(dtype, 20'000);
      const Column carried = random.Anything(random.OneOf(kEachWidth), keys.size());
      ASSERT_TRUE(MatchesReference(Sort{1, descending}, {keys}));
      ASSERT_TRUE(MatchesReference(Sort{1, descending}, {keys, carried}));
    }
  }
}

TEST_P(OrderTest, SortBySeveralColumns) {
  for (const int key_columns : {2, 3, 6}) {
    for (const int64_t spread : {0, 2, 100}) {
      Columns narrow;
      Columns wide;
      for (int i = 0; i < key_columns; ++i) {
        narrow.push_back(random.Uniform(AnyDType(), 5000, 0, spread));
        wide.push_back(random.Anything(random.OneIn(2) ? DType::kFloat64 : AnyDType(), 5000));
      }
      for (const DType dtype : kEachWidth) narrow.push_back(random.Anything(dtype, 5000));
      ASSERT_TRUE(MatchesReference(Sort{key_columns, random.OneIn(2)}, narrow));
      ASSERT_TRUE(MatchesReference(Sort{key_columns, random.OneIn(2)}, wide));
    }
  }
}

// Keys too wide for one word, whose first column ties in runs of up to `longest` rows.
TEST_P(OrderTest, SortOfWideKeysWithTies) {
  constexpr int64_t kRows = 20'000;
  for (const auto& [runs, longest] : {std::pair{2'000, 3}, {500, 32}, {8, 300}, {400, 300}}) {
    for (const int carried : {0, 9}) {
      Column first = {DType::kUint64, std::vector<uint64_t>(kRows)};
      for (uint64_t& key : first.bits) key = random.Next();
      for (int64_t run = 0, row = 0; run < runs && row + longest < kRows; ++run) {
        const int64_t length = random.OneIn(2) ? longest : random.Between(1, longest);
        std::fill_n(first.bits.begin() + row, length, random.Next());
        row += length;
      }
      Shuffle(first);
      Columns columns = {first, random.Uniform(DType::kInt8, kRows, -1, 1),
                         random.Anything(DType::kFloat64, kRows)};
      for (int i = 0; i < carried; ++i) columns.push_back(random.Anything(AnyDType(), kRows));
      ASSERT_TRUE(MatchesReference(Sort{random.OneIn(2) ? 2 : 3, random.OneIn(2)}, columns));
    }
  }
  for (const int keys : {12, 20, 40}) {
    Columns columns(keys);
    for (Column& column : columns) column = random.Uniform(DType::kInt8, 5'000, 0, 1);
    ASSERT_TRUE(MatchesReference(Sort{keys}, columns));
  }
}

TEST_P(OrderTest, SearchAtEverySize) {
  for (const int64_t size : random.Sizes()) {
    const int64_t other = random.OneOf(random.Sizes());
    Columns pair = random.SortedPair(AnyDType(), random.OneOf(kAllShapes), other, size);
    if (random.OneIn(2)) Shuffle(pair[1]);
    ASSERT_TRUE(SearchesMatch(pair));
  }
  ASSERT_TRUE(SearchesMatch(random.SortedPair(DType::kInt64, Shape::kDense, 0, 100)));
}

TEST_P(OrderTest, SearchWithEveryDType) {
  for (const DType dtype : kAllDTypes) {
    ASSERT_TRUE(SearchesMatch(random.SortedPair(dtype, Shape::kDuplicates, 20'000, 21'000)));
    const Columns sorted = Evaluate(Sort{}, {random.Anything(dtype, 300)});
    ASSERT_TRUE(SearchesMatch({sorted.at(0), random.Anything(dtype, 3000)}));
  }
}

TEST_P(OrderTest, LargeCheck) {
  Column keys = random.SortedPair(DType::kUint32, Shape::kDense, 5'000'000, 0)[0];
  ASSERT_TRUE(OrderMatches(keys));
  for (const int64_t fault : {4'999'999, 3'000'000, 1 << 20}) {
    std::swap(keys.bits[fault - 1], keys.bits[fault]);
    ASSERT_TRUE(OrderMatches(keys));
  }
}

TEST_P(OrderTest, LargeSort) {
  ASSERT_TRUE(MatchesReference(Sort{}, {random.Anything(DType::kUint64, 1'000'003)}));
  ASSERT_TRUE(MatchesReference(Sort{1, true}, {random.Anything(DType::kFloat32, 300'000)}));
  ASSERT_TRUE(MatchesReference(Sort{}, {random.Uniform(DType::kInt32, 1'000'000, -5000, 5000),
                                        random.Anything(DType::kFloat64, 1'000'000)}));
  Columns wide;
  for (const DType dtype : {DType::kInt64, DType::kFloat64, DType::kUint64, DType::kUint8}) {
    wide.push_back(random.Anything(dtype, 200'000));
  }
  ASSERT_TRUE(MatchesReference(Sort{3, true}, wide));
}

// Such keys are sorted by their top bits first. Some share those: a few, hundreds, or most.
TEST_P(OrderTest, LargeSortOfSpreadKeys) {
  constexpr int64_t kRows = 4'300'000;
  const auto spread = [&](DType dtype, int64_t crowds) {
    Column keys = {dtype, std::vector<uint64_t>(kRows)};
    for (uint64_t& key : keys.bits) key = random.Next();
    for (int64_t crowd = 0; crowd < crowds; ++crowd) {
      const uint64_t leader = random.OneOf(keys.bits);
      for (int64_t size = random.Between(1, 300); size > 0; --size) {
        keys.bits[random.Between(0, kRows - 1)] = leader ^ random.Next() % 50;
      }
    }
    return keys;
  };
  ASSERT_TRUE(MatchesReference(Sort{}, {spread(DType::kInt64, 40)}));
  ASSERT_TRUE(MatchesReference(
      Sort{1, true}, {spread(DType::kUint64, 40), random.Anything(DType::kUint32, kRows)}));
  if (GetParam() == "cpu") return;
  ASSERT_TRUE(MatchesReference(Sort{}, {spread(DType::kUint64, 0)}));
  ASSERT_TRUE(MatchesReference(Sort{}, {spread(DType::kUint64, 20'000)}));
}

// Enough values, in no order, for a directory of the keys to pay.
TEST_P(OrderTest, LargeSearchOfManyValues) {
  for (const DType dtype : {DType::kInt32, DType::kUint64, DType::kFloat32, DType::kInt64}) {
    const Shape shape = dtype == DType::kUint64 ? Shape::kSparse : random.OneOf(kAllShapes);
    Columns pair = random.SortedPair(dtype, shape, 300'000, 530'000);
    std::ranges::copy(Generator::Extremes(dtype).bits, pair[1].bits.begin());
    Shuffle(pair[1]);
    ASSERT_TRUE(SearchesMatch(pair));
  }
}

TEST_P(OrderTest, LargeSearchOfKeysBeyondTheCache) {
  if (GetParam() != "cuda") GTEST_SKIP() << "only a GPU has this path";
  for (const DType dtype : {DType::kInt64, DType::kUint32}) {
    const int64_t count = (int64_t{130} << 20) / ByteWidth(dtype);
    Column keys = {dtype};
    for (int64_t key = IsSigned(dtype) ? -count : 1000; keys.size() < count;) {
      keys.bits.push_back(Encode(dtype, key += random.Between(0, 5)));
    }
    // Some tiles of values have one bin, some have a few, and most have all.
    Column values = Generator::Extremes(dtype);
    while (values.size() < 4'300'001) {
      const int64_t reach = values.size() < 300'000 ? 1 + values.size() * 20 : count;
      values.bits.push_back(keys.bits[random.Between(0, reach - 1)] ^ random.Between(0, 1));
    }
    ASSERT_TRUE(SearchesMatch({keys, values}));
  }
}

TEST_P(OrderTest, LargeSearch) {
  ASSERT_TRUE(
      SearchesMatch(random.SortedPair(DType::kUint64, Shape::kDense, 1'000'000, 1'200'000)));
  ASSERT_TRUE(SearchesMatch(random.SortedPair(DType::kUint32, Shape::kDense, 3'000'000, 100)));
  Columns pair = random.SortedPair(DType::kFloat64, Shape::kDuplicates, 5000, 1'000'000);
  Shuffle(pair[1]);
  ASSERT_TRUE(SearchesMatch(pair));
}

}  // namespace
}  // namespace warpset::internal
