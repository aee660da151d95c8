// Random inputs made on the card, and comparisons made there.
#pragma once

#include <cstdint>

#include "warpset/base/array_view.h"

namespace warpset::bench {

// Sorted keys, as a running sum of random gaps.
struct KeyRecipe {
  uint64_t seed = 0;
  uint64_t start = 0;
  // Each gap is uniform in [least_gap, most_gap], but one in `rare_one_in` is `rare_gap`.
  uint64_t least_gap = 1;
  uint64_t most_gap = 3;
  uint64_t rare_one_in = 0;
  uint64_t rare_gap = 0;
  // Each sum s becomes a point, picked by s alone, in [s * spread, (s + 1) * spread).
  uint64_t spread = 1;
  bool descending = false;
};

// An identifier has the key as its first word, and then words that the key picks.
// Otherwise uint32 or uint64. float32 and float64 take the sums as their bits, above the
// subnormals.
void MakeKeys(const KeyRecipe& recipe, const internal::MutableArrayView& keys);

// Random 16-byte identifiers, in no order.
struct IdentifierRecipe {
  // The bits of each word that vary.
  uint64_t first_mask = ~uint64_t{0};
  uint64_t second_mask = ~uint64_t{0};
  // How many different first words are drawn from.
  uint64_t first_words = ~uint64_t{0};
};

void MakeIdentifiers(const IdentifierRecipe& recipe, const internal::MutableArrayView& keys);

// Floats in [0, 1), random integers or identifiers, or bools of which a share `density` are true.
void MakeRandom(uint64_t seed, const internal::MutableArrayView& values, double density = 0.5);

// Whether the first `length` elements have the same bits, or are floats within `tolerance` of
// each other, relatively.
bool Agree(const internal::ArrayView& a, const internal::ArrayView& b, int64_t length,
           double tolerance = 0);

}  // namespace warpset::bench
