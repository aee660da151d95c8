// When two neighbouring keys belong to one run. Keys that are equal as keys always do.
#pragma once

#include <cmath>
#include <type_traits>

#include "warpset/base/key_order.h"

namespace warpset::internal {

// Buckets and gaps are uint64 for integer keys, and double for float keys.
template <typename Key>
using KeyDistance = std::conditional_t<std::is_floating_point_v<Key>, double, uint64_t>;

// The same floor(key / width). Float keys divide in float64.
template <typename Key>
struct SameBucket {
  KeyDistance<Key> width;

  WARPSET_HOST_DEVICE bool operator()(Key a, Key b) const {
    if constexpr (std::is_floating_point_v<Key>) {
      return KeysEqual{}(floor(double{a} / width), floor(double{b} / width));
    } else if constexpr (std::is_signed_v<Key>) {
      // For a negative key, floor(key / width) is ~(~key / width).
      if ((a < 0) != (b < 0)) return false;
      return static_cast<uint64_t>(a < 0 ? ~a : a) / width ==
             static_cast<uint64_t>(b < 0 ? ~b : b) / width;
    } else {
      return uint64_t{a} / width == uint64_t{b} / width;
    }
  }
};

// At most `gap` apart, in either direction.
template <typename Key>
struct WithinGap {
  KeyDistance<Key> gap;

  WARPSET_HOST_DEVICE bool operator()(Key a, Key b) const {
    if constexpr (std::is_floating_point_v<Key>) {
      return KeysEqual{}(a, b) || fabs(double{a} - double{b}) <= gap;
    } else {
      const uint64_t a_rank = KeyRank(a);
      const uint64_t b_rank = KeyRank(b);
      return (a_rank < b_rank ? b_rank - a_rank : a_rank - b_rank) <= gap;
    }
  }
};

}  // namespace warpset::internal
