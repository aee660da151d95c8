#include "warpset/tests/support/generator.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
#include <optional>
#include <utility>

namespace warpset::internal {
namespace {

// SplitMix64's finaliser.
uint64_t Scramble(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

uint64_t SignBit(DType dtype) { return BitMask(dtype) / 2 + 1; }
uint64_t InfinityBits(DType dtype) {
  return dtype == DType::kFloat32 ? 0x7f80'0000 : 0x7ffULL << 52;
}

// A dtype's distinct keys are numbered in order from 0 to this. For floats, it is NaN.
uint64_t LastPosition(DType dtype) {
  return IsFloat(dtype) ? 2 * InfinityBits(dtype) + 1 : BitMask(dtype);
}

template <typename Make>
Column Tabulate(DType dtype, int64_t length, Make make) {
  Column column = {dtype, std::vector<uint64_t>(length)};
  std::ranges::generate(column.bits, make);
  return column;
}

}  // namespace

uint64_t Generator::DefaultSeed() {
  const char* const seed = std::getenv("WARPSET_TEST_SEED");
  return seed == nullptr ? 1 : std::strtoull(seed, nullptr, 10);
}

uint64_t Generator::Next() { return Scramble(state_ += 0x9e3779b97f4a7c15); }

int64_t Generator::Between(int64_t least, int64_t greatest) {
  return least + static_cast<int64_t>(Next() % (greatest - least + 1));
}

double Generator::Fraction() { return static_cast<double>(Next() >> 11) * 0x1p-53; }

std::vector<int64_t> Generator::Sizes() {
  std::vector<int64_t> sizes = {0, 1, 2, 31, 32, 33};
  for (int64_t power = 1024; power <= 32'768; power *= 2) {
    sizes.insert(sizes.end(), {power - 1, power, power + 1});
  }
  sizes.insert(sizes.end(), {Between(34, 1000), Between(1000, 20'000), Between(20'000, 60'000),
                             Between(70'000, 100'000)});
  return sizes;
}

Column Generator::Extremes(DType dtype) {
  const uint64_t sign = SignBit(dtype);
  const uint64_t ones = BitMask(dtype);
  if (!IsFloat(dtype)) return {dtype, {0, 1, sign - 1, sign, (sign + 1) & ones, ones - 1, ones}};
  const uint64_t infinity = InfinityBits(dtype);
  Column column = {dtype};
  for (const uint64_t magnitude : {uint64_t{0}, uint64_t{1}, Encode(dtype, 1), infinity - 1,
                                   infinity, infinity + 1, sign - 1}) {
    column.bits.insert(column.bits.end(), {magnitude, magnitude | sign});
  }
  return column;
}

Column Generator::Anything(DType dtype, int64_t length) {
  const Column extremes = Extremes(dtype);
  Column small = {dtype};
  for (int i = -70; i <= 70; ++i)
    small.bits.push_back(Encode(dtype, IsFloat(dtype) ? i / 10.0 : i));
  return Tabulate(dtype, length, [&] {
    if (OneIn(16)) return OneOf(extremes.bits);
    return OneIn(2) ? OneOf(small.bits) : Next() & BitMask(dtype);
  });
}

Column Generator::Uniform(DType dtype, int64_t length, int64_t least, int64_t greatest) {
  return Tabulate(dtype, length, [&] { return Encode(dtype, Between(least, greatest)); });
}

Column Generator::Mask(int64_t length, double share) {
  return Tabulate(DType::kBool, length, [&] { return Fraction() < share; });
}

Column Generator::Foldable(DType dtype, int64_t length, Reducer reducer) {
  using enum Reducer;
  const uint64_t ones = BitMask(dtype);
  // In some columns rare, so that they decide long runs; in others common, so that they meet.
  const int64_t rarity = OneOf(std::array<int64_t, 3>{8, length / 3 + 1, length * 100 + 1});
  if (IsFloat(dtype)) {
    if (reducer == kFirst || reducer == kLast) return Anything(dtype, length);
    const uint64_t infinity = InfinityBits(dtype);
    const std::array<uint64_t, 6> oddities = {0, 0, 0, infinity, infinity + 1, ones / 2};
    return Tabulate(dtype, length, [&] {
      const bool odd = OneIn(rarity);
      const uint64_t magnitude = odd ? OneOf(oddities) : Encode(dtype, 0.999 + Fraction() / 500);
      // Zeros of both signs then tie for the least or the greatest.
      const bool negative =
          odd || (reducer != kMin && reducer != kMax) ? OneIn(2) : reducer == kMax;
      return magnitude | (negative ? SignBit(dtype) : 0);
    });
  }
  const auto rare_bit = [&] {
    return OneIn(rarity) ? uint64_t{1} << Next() % std::bit_width(ones) : 0;
  };
  return Tabulate(dtype, length, [&] {
    if (reducer == kAnd) return ones ^ rare_bit();
    if (reducer == kOr) return rare_bit();
    return (Next() | (reducer == kProd && !OneIn(rarity))) & ones;
  });
}

Column Generator::Wandering(DType dtype, int64_t length, int64_t mean_run) {
  const std::array<uint64_t, 3> oddities = {LastPosition(dtype), 0, LastPosition(dtype) - 1};
  uint64_t walker = IsFloat(dtype) ? 0 : OneOf(Extremes(dtype).bits);
  int64_t left = 0;
  std::optional<uint64_t> oddity;
  return Tabulate(dtype, length, [&] {
    if (left-- == 0) {
      left = Between(0, 2 * mean_run - 2);
      walker += OneOf(std::array{-5, -2, -1, -1, 1, 1, 2, 5});
      oddity = IsFloat(dtype) && OneIn(20) ? std::optional(OneOf(oddities)) : std::nullopt;
    }
    if (!IsFloat(dtype)) return walker & BitMask(dtype);
    if (oddity || walker == 0) return KeyAt(dtype, oddity.value_or(InfinityBits(dtype)));
    return Encode(dtype, static_cast<double>(static_cast<int64_t>(walker)) / 4);
  });
}

// Rising positions that end at about `span`.
Generator::Positions Generator::Walk(int64_t length, double span, double least_gap) {
  Positions positions(length);
  const double spread = 2 * (span / std::max<int64_t>(length, 1) - least_gap);
  double walker = 0;
  for (uint64_t& position : positions) {
    walker += least_gap + spread * Fraction();
    position = static_cast<uint64_t>(walker);
  }
  return positions;
}

std::array<Generator::Positions, 2> Generator::Arrange(Shape shape, int64_t a_length,
                                                       int64_t b_length) {
  const int64_t longer = std::max(a_length, b_length);
  if (shape == Shape::kOneKey) return {Positions(a_length), Positions(b_length)};
  if (shape == Shape::kDuplicates)
    return {Walk(a_length, longer / 2.0, 0), Walk(b_length, longer / 2.0, 0)};
  if (shape == Shape::kIdentical) {
    const Positions both = Walk(longer, 2.0 * longer, 1);
    return {Positions(both.begin(), both.begin() + a_length),
            Positions(both.begin(), both.begin() + b_length)};
  }

  std::array sides = {Walk(a_length, 2.0 * longer, 1), Walk(b_length, 2.0 * longer, 1)};
  const bool a_is_later = OneIn(2);
  for (const int side : {0, 1}) {
    const bool later = a_is_later == (side == 0);
    const int64_t stretch = shape == Shape::kLongRuns ? std::ssize(sides[side]) / 4 + 1 : 3000;
    uint64_t jumps = 0;
    for (uint64_t& position : sides[side]) {
      if (shape == Shape::kInterleaved) position = 2 * position + later;
      if (shape == Shape::kDisjoint && later) position += 4 * longer;
      if (shape == Shape::kClustered) position += jumps += OneIn(stretch) ? Between(1, 20'000) : 0;
      if (shape == Shape::kLongRuns) position = jumps += OneIn(stretch) ? Between(1, 2) : 0;
    }
  }
  return sides;
}

uint64_t Generator::KeyAt(DType dtype, uint64_t position) {
  const uint64_t sign = SignBit(dtype);
  if (!IsFloat(dtype)) return IsSigned(dtype) ? position ^ sign : position;
  const uint64_t infinity = InfinityBits(dtype);
  if (position == LastPosition(dtype)) return (Next() & BitMask(dtype)) | infinity | 1;
  if (position == infinity) return Next() & sign;
  return position < infinity ? (infinity - position) | sign : position - infinity;
}

Columns Generator::SortedPair(DType dtype, Shape shape, int64_t a_length, int64_t b_length,
                              bool descending) {
  std::array<Positions, 2> sides = Arrange(shape, a_length, b_length);
  uint64_t low = std::numeric_limits<uint64_t>::max();
  uint64_t high = 0;
  for (const Positions& side : sides) {
    if (side.empty()) continue;
    low = std::min(low, side.front());
    high = std::max(high, side.back());
  }
  const uint64_t span = high - std::min(low, high);
  const uint64_t last = LastPosition(dtype);
  const uint64_t slack = last - std::min(span, last);
  const uint64_t start = OneOf(std::array{uint64_t{0}, slack / 2, slack});
  constexpr uint64_t kIsland = 7001;
  const uint64_t stride = last / (span + 1);
  const uint64_t sea = slack / (span / kIsland + 1) >> Between(0, 24);

  const auto place = [&](uint64_t position) -> uint64_t {
    if (span >= last) return position * (last + 1) / (span + 1);
    if (shape == Shape::kSparse) return position * stride + Scramble(position) % stride;
    if (shape == Shape::kIslands) return position + position / kIsland * sea;
    return start + position;
  };
  Columns columns;
  for (Positions& side : sides) {
    for (uint64_t& position : side) position = KeyAt(dtype, place(position - low));
    if (descending) std::ranges::reverse(side);
    columns.push_back({dtype, std::move(side)});
  }
  return columns;
}

}  // namespace warpset::internal
