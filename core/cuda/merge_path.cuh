// Cutting a merge of two sorted arrays into pieces that can be walked independently.
#pragma once

#include "warpset/cuda/warp.cuh"

namespace warpset::internal::gpu {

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
    const Index i =
        FirstWhere(max(diagonal - b_length, Index{0}), min(diagonal, a_length),
                   [&](Index index) { return less(b[diagonal - 1 - index], a[index]); });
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
};

}  // namespace warpset::internal::gpu
