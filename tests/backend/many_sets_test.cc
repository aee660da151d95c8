// Hash, Pack, and the operations on many plain sets. tests/plan/sets_test.cc has every method.
#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <utility>

#include "warpset/tests/backend/operation_test.h"
#include "warpset/tests/backend/reference/reference.h"
#include "warpset/tests/support/set_generator.h"
#include "warpset/tests/support/transfer.h"

#ifdef WARPSET_CUDA
#include "warpset/cuda/hash.h"
#endif

namespace warpset::internal {
namespace {

constexpr std::array kIntegerDTypes = {DType::kInt8,   DType::kInt16, DType::kInt32,
                                       DType::kInt64,  DType::kUint8, DType::kUint16,
                                       DType::kUint32, DType::kUint64};

class ManySetsTest : public OperationTest {
 protected:
  Columns RandomSets(DType dtype, int64_t count, int64_t scale) {
    SetGenerator generator(random, dtype, scale);
    Columns sets;
    for (int64_t i = 0; i < count; ++i) sets.push_back(generator.Next());
    return sets;
  }

  std::optional<Array> Packed(const Column& set) {
    const Array plain = UploadColumn(stream(), set).value();
    plain.LearnPrefixes({PrefixAt(set, 0), PrefixAt(set, set.size() - 1)});
    std::optional<Array> packed = stream().Pack(plain).value();
    EXPECT_TRUE(Passes(stream().Synchronize()));
    return packed;
  }

  static uint64_t PrefixAt(const Column& set, int64_t index) {
    return (set.bits[index] ^ (IsSigned(set.dtype) ? BitMask(set.dtype) / 2 + 1 : 0)) >> 16;
  }

  // In the portable format, without runs.
  static int64_t RoaringBytes(const Column& set) {
    std::map<uint64_t, int64_t> blocks;
    for (int64_t i = 0; i < set.size(); ++i) ++blocks[PrefixAt(set, i)];
    int64_t bytes = 8;
    for (const auto [prefix, keys] : blocks) bytes += 8 + std::min<int64_t>(2 * keys, 8192);
    return bytes;
  }
};
WARPSET_ON_EVERY_BACKEND(ManySetsTest);

TEST_P(ManySetsTest, HashIsAsDocumented) {
  for (const DType dtype : kAllDTypes) {
    ASSERT_TRUE(MatchesReference(Hash{random.Next()}, {Generator::Extremes(dtype)}));
    ASSERT_TRUE(MatchesReference(Hash{}, {random.Anything(dtype, random.Between(1, 9000))}));
  }
  // With a state of 0, SplitMix64 gives these first.
  const uint64_t seed_of_zero = -uint64_t{0x9e3779b97f4a7c15};
  EXPECT_EQ(Evaluate(Hash{seed_of_zero}, {Column::Of<int8_t>({1, 2})}),
            Columns{Column::Of<uint64_t>({0xe220a8397b1dcdaf, 0x6e789e6aa1b965f4})});
}

TEST_P(ManySetsTest, AtLeastOfEveryDTypeAndNumberOfSets) {
  for (const DType dtype : kIntegerDTypes) {
    const int64_t count = random.OneOf(std::array{1, 2, 5, 33, AtLeast::kMostTiledSets});
    const Columns sets = RandomSets(dtype, count, 60'000 / count);
    for (const int64_t threshold : {int64_t{1}, random.Between(1, count / 3 + 1)}) {
      ASSERT_TRUE(MatchesReference(AtLeast{threshold}, sets));
    }
  }
}

TEST_P(ManySetsTest, AtLeastOfMoreSetsThanAreTiled) {
  for (const DType dtype : kIntegerDTypes) {
    const int64_t count = random.OneOf(std::array{AtLeast::kMostTiledSets + 1, 700});
    const Columns sets = RandomSets(dtype, count, 100'000 / count);
    for (const int64_t threshold : {int64_t{1}, random.Between(2, 9)}) {
      ASSERT_TRUE(MatchesReference(AtLeast{threshold}, sets));
    }
  }
  ASSERT_TRUE(MatchesReference(AtLeast{1}, Columns(200, {DType::kInt64})));
}

TEST_P(ManySetsTest, AKeyInEachOfTheMostSets) {
  Columns sets;
  for (uint64_t set = 0; set < kMostSets; ++set)
    sets.push_back(Column::Of<uint64_t>({0, 1 + set % 3, 9 + set, ~uint64_t{0}}));
  for (const int64_t threshold : {1, 2, kMostSets / 3 + 1, kMostSets})
    ASSERT_TRUE(MatchesReference(AtLeast{threshold}, sets));
}

#ifdef WARPSET_CUDA
// On a GPU so few keys have 256 buckets, and these all fall in one.
TEST_P(ManySetsTest, KeysWhoseHashesCollide) {
  Columns sets(200, {DType::kUint64});
  for (uint64_t i = 0; i < 20'000; ++i) {
    const uint64_t key = gpu::Mix(i) >> 56 << 56 | i;
    sets[i % 200].bits.push_back(key);
    if (i % 7 == 0) sets[(i + 1) % 200].bits.push_back(key);
  }
  for (Column& set : sets) std::ranges::sort(set.bits);
  ASSERT_TRUE(MatchesReference(AtLeast{1}, sets));
  ASSERT_TRUE(MatchesReference(AtLeast{2}, sets));
}
#endif

// Samples then say least about where a tile should end.
TEST_P(ManySetsTest, SetsThatAreEqualOrApart) {
  constexpr int kSets = AtLeast::kMostTiledSets;
  for (const uint64_t shift : {0, 1, 1000}) {
    Columns sets(kSets, {DType::kUint64});
    for (int set = 0; set < kSets; ++set) {
      for (uint64_t i = 0; i < 300; ++i)
        sets[set].bits.push_back(~uint64_t{0} - 299 - set * shift + i);
    }
    ASSERT_TRUE(MatchesReference(AtLeast{1}, sets));
    ASSERT_TRUE(MatchesReference(AtLeast{shift == 0 ? kSets : 2}, sets));
    sets.resize(64);
    ASSERT_TRUE(MatchesReference(Overlaps{32}, sets));
  }
}

TEST_P(ManySetsTest, OverlapsOfEveryShapeOfMatrix) {
  using enum Overlaps::Method;
  for (const auto [rows, columns] : {std::pair(1, 0), {1, 1}, {3, 40}, {33, 0}, {70, 2}}) {
    const Columns sets = RandomSets(random.OneOf(kIntegerDTypes), rows + columns, 900);
    for (const Overlaps::Method method : {kHashTables, kLookUpRows, kLookUpColumns}) {
      ASSERT_TRUE(MatchesReference(Overlaps{columns, method}, sets));
    }
  }
}

TEST_P(ManySetsTest, LargeSetsOfManyTiles) {
  for (const DType dtype : {DType::kUint64, DType::kInt32}) {
    const Columns sets = RandomSets(dtype, 12, 300'000);
    ASSERT_TRUE(MatchesReference(AtLeast{2}, sets));
    ASSERT_TRUE(MatchesReference(Overlaps{}, sets));
    ASSERT_TRUE(MatchesReference(AtLeast{2}, RandomSets(dtype, 150, 30'000)));
  }
}

TEST_P(ManySetsTest, PackedSetsAreSmallAndGiveAnyPartBack) {
  int packed_sets = 0;
  for (int round = 0; round < 40; ++round) {
    const DType dtype =
        random.OneOf(std::array{DType::kInt16, DType::kUint32, DType::kInt64, DType::kUint64});
    const Column set = RandomSets(dtype, 1, random.OneIn(3) ? 300'000 : 20'000)[0];
    if (set.size() == 0) continue;
    const std::optional<Array> packed = Packed(set);
    const int64_t plain_bytes = set.size() * ByteWidth(dtype);
    if (!packed) {
      EXPECT_GT(RoaringBytes(set) * 5 / 4 + 512, plain_bytes * 2 / 5) << set;
      continue;
    }
    ++packed_sets;
    EXPECT_LE(packed->held_bytes(), plain_bytes / 2 + 128);
    EXPECT_LE(packed->held_bytes(), RoaringBytes(set) * 5 / 4 + 16);
    ASSERT_EQ(DownloadColumn(stream(), *packed).value(), set);
    for (int part = 0; part < 6; ++part) {
      const int64_t first = random.Between(0, set.size());
      const int64_t end =
          std::min(first + random.OneOf(std::array{0, 1, 1000, 70'000}), set.size());
      const Column expected = {dtype, {set.bits.begin() + first, set.bits.begin() + end}};
      ASSERT_EQ(DownloadColumn(stream(), packed->Subarray(first, end - first)).value(), expected);
    }
  }
  EXPECT_GT(packed_sets, 5);
}

}  // namespace
}  // namespace warpset::internal
