// Identifiers, and rows of several columns as keys.
#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <random>
#include <set>
#include <string_view>
#include <tuple>

#include "warpset/tests/client/support/process.h"

namespace warpset::test {
namespace {

using absl::StatusCode;
using testing::ElementsAre;
using testing::ElementsAreArray;

TEST(IdentifierTextTest, ReadsEachFormAndWritesOne) {
  const std::string text = "550e8400-e29b-41d4-a716-4466554400ff";
  const Uuid id = {
      {0x55, 0x0e, 0x84, 0, 0xe2, 0x9b, 0x41, 0xd4, 0xa7, 0x16, 0x44, 0x66, 0x55, 0x44, 0, 0xff}};
  EXPECT_EQ(FormatIdentifier(id), text);
  for (const char* form :
       {text.c_str(), "{550E8400-E29B-41D4-A716-4466554400FF}", "550e8400e29b41d4a7164466554400FF",
        "{550e8400e29b41d4a7164466554400ff}"}) {
    EXPECT_EQ(ParseIdentifier<Uuid>(form), id) << form;
  }
  for (size_t at = 0; at < text.size(); ++at) {
    for (const char* other : {"", "g", "/", ":", "@", "`", "\xFF", "00"}) {
      EXPECT_FALSE(ParseIdentifier<Uuid>(std::string(text).replace(at, 1, other))) << at << other;
    }
  }
  for (const std::string& other : {"{" + text, text + "}", std::string("{}"), std::string()}) {
    EXPECT_FALSE(ParseIdentifier<Uuid>(other)) << other;
  }
  EXPECT_FALSE(ParseIdentifier<Bytes16>(text));
  EXPECT_EQ(FormatIdentifier(Bytes16{id.bytes}), "550e8400e29b41d4a7164466554400ff");
  EXPECT_EQ(FormatIdentifier(ParseIdentifier<Bytes32>(std::string(63, 'A') + "1").value()),
            std::string(63, 'a') + "1");
}

class WideKeysTest : public ServedTest {
 protected:
  // With many ties, which differ in the first, a middle or the last byte.
  template <typename T>
  std::vector<T> RandomIds(size_t count) {
    std::vector<T> ids(count);
    for (T& id : ids) {
      for (const size_t at : {size_t{0}, size_t{9}, sizeof(T) - 1})
        id.bytes[at] = random_() % 5 * 60;
    }
    return ids;
  }

  template <typename T>
  void CheckSetOperations() {
    // The first is streamed both ways.
    const std::vector<T> a = RandomIds<T>(40'000);
    const std::vector<T> b = RandomIds<T>(60);
    ASSERT_EQ(client_.Put("b", b, {.as_set = true}).value().dtype, DTypeOf<T>());
    EXPECT_EQ(client_.List()->front().dtype, DTypeOf<T>());
    const LazyArray x = LazyArray::Borrow(a);
    const LazyArray set = LazyArray::Resident("b");
    const std::set<T> in_b(b.begin(), b.end());
    std::vector<T> kept;
    std::ranges::remove_copy_if(a, std::back_inserter(kept),
                                [&](const T& id) { return in_b.contains(id); });
    EXPECT_TRUE(Get<T>(Filter(x, ~IsIn(x, set))) == kept);
    EXPECT_THAT(Get<T>(SetDiff1d(x, set)), ElementsAreArray(std::set(kept.begin(), kept.end())));
    EXPECT_EQ(client_.Count(Filter(x, x < b[0])).value(),
              std::ranges::count_if(a, [&](const T& id) { return id < b[0]; }));
    std::vector<T> buffer(2);
    EXPECT_EQ(client_.GetInto(Fill(Full(2, b[0], DTypeOf<T>()), b[1], 1), buffer).value(), 2);
    EXPECT_THAT(buffer, ElementsAre(b[0], b[1]));
  }

  std::mt19937 random_{1};
};

TEST_F(WideKeysTest, SetOperationsAgreeWithStdSet) {
  CheckSetOperations<Uuid>();
  CheckSetOperations<Bytes16>();
  CheckSetOperations<Bytes32>();
}

TEST_F(WideKeysTest, AnIdentifierMeetsOnlyItsOwnDType) {
  const Uuid id = {{7}};
  ASSERT_THAT(client_.Put("ids", std::vector{id}), Succeeds());
  const LazyArray ids = LazyArray::Resident("ids");
  const auto refuses = [&](const LazyArray& array, const std::string& text) {
    EXPECT_THAT(client_.Get(array), FailsWith(StatusCode::kInvalidArgument, text));
  };
  refuses(SetDiff1d(ids, Bytes16{id.bytes}), "cast one operand");
  for (const LazyArray& other : {LazyArray(Bytes32{}), LazyArray(true), LazyArray(-1),
                                 LazyArray(0.5), Arange(1, DType::kUint64)}) {
    refuses(ids == other, "different kinds of ID");
    refuses(other / ids, "different kinds of ID");
    refuses(IsIn(other, ids), "different kinds of ID");
    refuses(Union({ids, other}), "different kinds of ID");
  }
  refuses(ids + ids, "uuid");
  refuses(Fill(ids, 1), "uuid");
  EXPECT_THAT(Get<Bytes16>(Cast(ids, DType::kBytes16)), ElementsAre(Bytes16{id.bytes}));
}

// Braces that meant one key column still do.
static_assert(requires(const LazyArray& x) {
  { SetDiff1d({x}, {x}) } -> std::same_as<LazyArray>;
  { SetDifference({x, {x}}, x) } -> std::same_as<KeyedArray>;
  { SetUnion({x, {x}}, {x, {x}}) } -> std::same_as<KeyedArray>;
  { Merge({.keys = x, .values = {x}}, {.keys = x, .values = {x}}) } -> std::same_as<KeyedArray>;
});

class RowsTest : public WideKeysTest {
 protected:
  using Columns = std::vector<LazyArray>;
  template <typename T>
  using Rows = std::vector<std::tuple<int16_t, T>>;

  // The first column is narrowed to `First`.
  template <typename First, typename T>
  static Columns ColumnsOf(const Rows<T>& rows) {
    std::vector<First> first;
    std::vector<T> second;
    for (const auto& [x, y] : rows) {
      first.push_back(static_cast<First>(x));
      second.push_back(y);
    }
    return {LazyArray::Own(first), LazyArray::Own(second)};
  }

  template <typename T>
  Rows<T> RowsOf(const Columns& columns) const {
    const std::vector<int16_t> first = Get<int16_t>(columns.at(0));
    const std::vector<T> second = Get<T>(columns.at(1));
    Rows<T> rows;
    for (size_t i = 0; i < first.size(); ++i) rows.emplace_back(first[i], second.at(i));
    return rows;
  }

  template <typename T>
  void CheckRows(const std::vector<T>& choices) {
    Rows<T> a(30);
    Rows<T> b(20);
    for (Rows<T>* rows : {&a, &b}) {
      for (auto& row : *rows) row = {static_cast<int>(random_() % 7) - 3, choices[random_() % 3]};
      std::ranges::sort(*rows);
    }
    // One side is resident, and of a narrower dtype.
    const Columns x = ColumnsOf<int16_t>(a);
    const Columns local = ColumnsOf<int8_t>(b);
    ASSERT_THAT(client_.Run({RunOutput::Store("p", local[0]), RunOutput::Store("q", local[1])}),
                Succeeds());
    const Columns y = {LazyArray::Resident("p"), LazyArray::Resident("q")};

    const auto expect = [&](const Columns& actual, auto algorithm) {
      Rows<T> expected;
      algorithm(a, b, std::back_inserter(expected));
      EXPECT_TRUE(RowsOf<T>(actual) == expected);
    };
    expect(SetDifference(KeyedColumns{x}, y).keys, std::ranges::set_difference);
    expect(SetIntersection(KeyedColumns{x}, y).keys, std::ranges::set_intersection);
    expect(SetUnion(KeyedColumns{x}, {y}).keys, std::ranges::set_union);
    expect(SetSymmetricDifference(KeyedColumns{x}, {y}).keys,
           std::ranges::set_symmetric_difference);
    expect(Merge(KeyedColumns{x}, {y}).keys, std::ranges::merge);

    std::vector<bool> found;
    std::vector<int64_t> places;
    for (const auto& row : a) {
      found.push_back(std::ranges::binary_search(b, row));
      places.push_back(std::ranges::upper_bound(b, row) - b.begin());
    }
    EXPECT_EQ(Get<bool>(IsIn(x, y)), found);
    EXPECT_EQ(Get<int64_t>(SearchSorted(y, x, SearchSide::kRight)), places);

    for (Rows<T>* rows : {&a, &b}) rows->erase(std::ranges::unique(*rows).begin(), rows->end());
    EXPECT_TRUE(RowsOf<T>(Unique(x)) == a);
    expect(SetDiff1d(x, y), std::ranges::set_difference);
    expect(Intersect1d(x, y), std::ranges::set_intersection);
    expect(Union1d(x, y), std::ranges::set_union);
    expect(SetXor1d(x, y), std::ranges::set_symmetric_difference);
  }
};

// These are packed as uint64, bytes16 and bytes32.
TEST_F(RowsTest, AgreeWithTuples) {
  CheckRows<float>({-1.5, 0, 2});
  CheckRows<uint64_t>({0, 1, UINT64_MAX});
  CheckRows(RandomIds<Uuid>(3));
}

TEST_F(RowsTest, CarryValuesAndCounts) {
  const LazyArray src = LazyArray::Own<int32_t>({1, 1, 1, 2});
  const LazyArray dst = LazyArray::Own<int32_t>({5, 5, 6, 5});
  const LazyArray place = Arange(4, DType::kInt64);
  EXPECT_THAT(Get<int64_t>(UniqueCounts({src, dst}).values[0]), ElementsAre(2, 1, 1));
  EXPECT_THAT(Get<int64_t>(SetDifference(KeyedColumns{{src, dst}, {place}}, {1, 6}).values[0]),
              ElementsAre(0, 1, 3));
  EXPECT_THAT(Get<int64_t>(Merge(KeyedColumns{{src, dst}, {place}}, {{1, 7}, {9}}).values[0]),
              ElementsAre(0, 1, 2, 9, 3));
}

TEST_F(RowsTest, PackInOrderAndUnpack) {
  ASSERT_THAT(client_.Put("src", std::vector<int64_t>{4, -1, 4}), Succeeds());
  const LazyArray src = LazyArray::Resident("src");
  const LazyArray weight = LazyArray::Own<double>({1, 2, -3});
  EXPECT_EQ(client_.Store("edges", Pack({src, weight}), {.as_set = true}).value().dtype,
            DType::kBytes16);
  const Columns back = Unpack(LazyArray::Resident("edges"), {DType::kInt64, DType::kFloat64});
  EXPECT_THAT(Get<int64_t>(back[0]), ElementsAre(-1, 4, 4));
  EXPECT_THAT(Get<double>(back[1]), ElementsAre(2, -3, 1));
  EXPECT_EQ(client_.Get(Pack({src, src, src})).value().dtype(), DType::kBytes32);
  EXPECT_EQ(client_.Get(Pack({src}, DType::kUint64)).value().dtype(), DType::kUint64);

  const auto refuses = [&](const LazyArray& array, const std::string& text) {
    EXPECT_THAT(client_.Get(array), FailsWith(StatusCode::kInvalidArgument, text));
  };
  refuses(Pack({}), "at least one key column");
  refuses(Unique(Columns()).front(), "at least one key column");
  refuses(Unique(Columns(5, src))[4], "these have 40");
  refuses(IsIn({src, src}, Columns{src}), "2 key columns and the other 1");
  refuses(IsIn({src, src}, {src, weight}), "every int64 and every float64");
}

}  // namespace
}  // namespace warpset::test
