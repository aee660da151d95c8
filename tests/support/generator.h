#pragma once

#include <array>
#include <cstdint>
#include <iterator>
#include <vector>

#include "warpset/ops/reducers.h"
#include "warpset/tests/support/column.h"

namespace warpset::internal {

// How two sorted inputs relate. Keys are distinct, as far as the dtype has enough, except in
// the last three.
enum class Shape : uint8_t {
  kDense,        // Gaps of 1 to 3, so that half of the keys match.
  kSparse,       // As kDense, but spread over the dtype's whole range.
  kIslands,      // As kDense, with an enormous gap every few thousand keys.
  kClustered,    // Each side has long stretches that the other lacks.
  kInterleaved,  // No matches.
  kDisjoint,     // All of one side comes before all of the other.
  kIdentical,    // As far as the shorter goes.
  kDuplicates,   // Runs of about two.
  kLongRuns,     // A handful of keys.
  kOneKey,
};

inline constexpr std::array kAllShapes = {
    Shape::kDense,    Shape::kSparse,    Shape::kIslands,    Shape::kClustered, Shape::kInterleaved,
    Shape::kDisjoint, Shape::kIdentical, Shape::kDuplicates, Shape::kLongRuns,  Shape::kOneKey};

// Makes test inputs. The same seed and the same calls give the same inputs everywhere.
class Generator {
 public:
  explicit Generator(uint64_t seed) : state_(seed) {}

  // $WARPSET_TEST_SEED, or else 1.
  static uint64_t DefaultSeed();

  uint64_t Next();
  // From `least` to `greatest`, both included.
  int64_t Between(int64_t least, int64_t greatest);
  bool OneIn(int64_t chances) { return Next() % chances == 0; }
  template <typename Choices>
  auto OneOf(const Choices& choices) {
    return choices[Next() % std::size(choices)];
  }

  // 0, 1, 2, each side of a warp and of the powers of two from 1,024 to 32,768, and a few at
  // random, up to several of the largest tiles.
  std::vector<int64_t> Sizes();

  // A mix of random bits, small numbers and Extremes().
  Column Anything(DType dtype, int64_t length);
  // The ends of the dtype's range, its middle, and for floats both zeros, subnormals and NaNs.
  static Column Extremes(DType dtype);
  // Whole numbers from `least` to `greatest`.
  Column Uniform(DType dtype, int64_t length, int64_t least, int64_t greatest);
  // Bools, `share` of them true.
  Column Mask(int64_t length, double share);

  // Values whose fold doesn't soon saturate, and doesn't overflow in one order but not another.
  Column Foldable(DType dtype, int64_t length, Reducer reducer);
  // Keys that take a small step up or down after runs of about `mean_run`. Integers start near
  // an extreme and wrap. Floats move in quarters, with the odd zero, infinity and NaN.
  Column Wandering(DType dtype, int64_t length, int64_t mean_run);

  // Two sorted columns, which lie at the bottom, in the middle or at the top of the dtype's
  // range. Zeros have either sign, and NaNs any payload.
  Columns SortedPair(DType dtype, Shape shape, int64_t a_length, int64_t b_length,
                     bool descending = false);

 private:
  using Positions = std::vector<uint64_t>;

  double Fraction();
  Positions Walk(int64_t length, double span, double least_gap);
  std::array<Positions, 2> Arrange(Shape shape, int64_t a_length, int64_t b_length);
  uint64_t KeyAt(DType dtype, uint64_t position);

  uint64_t state_;
};

}  // namespace warpset::internal
