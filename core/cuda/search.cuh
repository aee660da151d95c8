// Searches that one thread makes by itself. None strays from its range, whatever the keys are.
#pragma once

#include <cstdint>
#include <type_traits>

#include "warpset/base/key_order.h"
#include "warpset/base/wide_key.h"

namespace warpset::internal::gpu {

// Whether a comparator orders numbers by value, one way or the other, and may be given any at all.
template <typename Less>
inline constexpr bool kIsTotal =
    std::is_same_v<Less, Ascending> || std::is_same_v<Less, Descending>;

// Whether any bits at all are a key that `Less` can take, and order as a number.
template <typename Less, typename Key>
inline constexpr bool kOrdersByValue =
    kIsTotal<Less> && ((std::is_arithmetic_v<Key> && sizeof(Key) <= sizeof(double)) || Wide<Key>);

// The first index in [low, high) at which `reached` holds, or `high`. It holds from there on.
template <typename Index, typename Predicate>
__device__ Index FirstWhere(Index low, Index high, Predicate reached) {
  while (low < high) {
    const Index middle = (low + high) >> 1;
    if (reached(middle)) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

// Where the keys equal to `key` begin among those before `end`, none of which is greater.
// It gallops backwards, because most runs are short.
template <typename Index, typename Key, typename Less>
__device__ Index RunStart(const Key* keys, Index end, const Key& key, Less less) {
  Index stride = 1;
  while (stride <= end && !less(keys[end - stride], key)) {
    end -= stride;
    stride *= 2;
  }
  return FirstWhere(max(end - stride + 1, Index{0}), end,
                    [&](Index index) { return !less(keys[index], key); });
}

template <typename Key>
struct KeyPair {
  Key left;
  Key right;
};

// How far apart two numbers are. Signed keys may come as their bits, so `less` says which is ahead.
template <typename Key, typename Less>
__device__ double Distance(KeyPair<Key> keys, Less less) {
  const bool rising = less(keys.left, keys.right) == less(Key{0}, Key{1});
  const Key low = rising ? keys.left : keys.right;
  const Key high = rising ? keys.right : keys.left;
  if constexpr (std::is_floating_point_v<Key>) {
    return static_cast<double>(high) - static_cast<double>(low);
  } else {
    using Bits = BitsOf<Key>;
    return static_cast<double>(static_cast<Bits>(BitCast<Bits>(high) - BitCast<Bits>(low)));
  }
}

template <Wide Key, typename Less>
__device__ double Distance(KeyPair<Key> keys, Less) {
  double distance = 0;
#pragma unroll
  for (int i = 0; i < Key::kWords; ++i) {
    const uint64_t left = keys.left.Word(i);
    const uint64_t right = keys.right.Word(i);
    distance = distance * 0x1p64 + (left < right ? static_cast<double>(right - left)
                                                 : -static_cast<double>(left - right));
  }
  return fabs(distance);
}

// The first index in [low, high) at which less(left, right) of keys_at(index) is `kWanted`, or
// `high`. For arrays in global memory, where each probe is a trip to DRAM.
//
// The distance between the two keys tells how far off a probe is, and where keys are evenly spread
// a few such guesses land within a cache line. Elsewhere they are wasted, but they are few.
template <bool kWanted, typename KeysAt, typename Less>
__device__ int64_t GuidedSearch(int64_t low, int64_t high, KeysAt keys_at, Less less) {
  using Key = decltype(keys_at(low).left);
  constexpr int kGuesses = 4;
  constexpr int kNear = 16;
  const auto reached = [&](const KeyPair<Key>& keys) {
    return less(keys.left, keys.right) == kWanted;
  };

  if constexpr (kOrdersByValue<Less, Key>) {
    if (high - low > 2 * kNear) {
      // From here on the answer is in [low, high], and these are the keys at low - 1 and high.
      KeyPair<Key> below = keys_at(low++);
      KeyPair<Key> above = keys_at(--high);
      if (reached(below)) return low - 1;
      if (!reached(above)) return high + 1;

      bool overshot = false;
      const auto probe = [&](int64_t index) {
        const KeyPair<Key> keys = keys_at(index);
        overshot = reached(keys);
        if (overshot) {
          above = keys;
          high = index;
        } else {
          below = keys;
          low = index + 1;
        }
      };
#pragma unroll 1
      for (int guess = 0; guess < kGuesses && low < high; ++guess) {
        const double short_by = Distance(below, less);
        const double share = short_by / (short_by + Distance(above, less));
        // Infinite keys make a NaN, which fmax() drops.
        const auto step = static_cast<int64_t>(fmax(share, 0.0) * static_cast<double>(high - low));
        probe(low + min(step, high - low - 1));
      }
      // Guesses tend to close in from one side, so gallop until the other is near too.
      const bool downwards = overshot;
#pragma unroll 1
      for (int64_t stride = kNear; overshot == downwards && high - low > 2 * stride;
           stride *= kNear) {
        probe(downwards ? high - stride : low + stride);
      }
    }
  }
  return FirstWhere(low, high, [&](int64_t index) { return reached(keys_at(index)); });
}

}  // namespace warpset::internal::gpu
