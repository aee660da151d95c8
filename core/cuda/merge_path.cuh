// Cutting a merge of two sorted arrays into pieces that can be walked independently.
#pragma once

#include "warpset/cuda/search.cuh"
#include "warpset/cuda/warp.cuh"

namespace warpset::internal::gpu {

// How many elements of each side lie before a point in the merge.
template <typename Index>
struct Cut {
  Index a;
  Index b;
};

template <typename Index, typename Key, typename Less>
struct MergeInputs {
  const Key* a;
  const Key* b;
  Index a_length;
  Index b_length;
  Less less;
  // Whether the k-th of A's equal keys goes with the k-th of B's, as in every set operation.
  // In a plain merge, all of A's come first.
  bool pair_up;

  // The cut with `diagonal` elements before it, or one more where that would split a pair.
  __device__ Cut<Index> CutAt(Index diagonal) const {
    const Index i = Crossing(diagonal);
    const Index j = diagonal - i;
    if (!pair_up || i == 0 || j == b_length || less(a[i - 1], b[j])) return {i, j};

    // The cut falls among equal keys of both sides, and has taken A's first. Share them evenly.
    const Key key = b[j];
    const Index a_start = RunStart(a, i - 1, key, less);
    const Index b_start = RunStart(b, j, key, less);
    const Index taken = diagonal - a_start - b_start;
    const Index half = (taken + 1) >> 1;
    if (i - a_start < half) return {i, j};  // A has run out, and all its keys are paired.

    const Index b_cut = FirstWhere(min(j + 1, b_start + half), min(b_start + half, b_length),
                                   [&](Index index) { return less(key, b[index]); });
    return {max(a_start + half, diagonal - b_cut), b_cut};
  }

 private:
  // How many of the first `diagonal` elements of a plain merge are A's.
  __device__ Index Crossing(Index diagonal) const {
    const Index low = max(diagonal - b_length, Index{0});
    const Index high = min(diagonal, a_length);
    if constexpr (std::is_same_v<Index, int64_t>) {
      const auto keys_at = [&](Index i) { return KeyPair<Key>{b[diagonal - 1 - i], a[i]}; };
      return GuidedSearch<true>(low, high, keys_at, less);
    } else {
      return FirstWhere(low, high, [&](Index i) { return less(b[diagonal - 1 - i], a[i]); });
    }
  }
};

// Whole arrays. A tile in shared memory is indexed by int.
template <typename Key, typename Less>
using SetInputs = MergeInputs<int64_t, Key, Less>;

}  // namespace warpset::internal::gpu
