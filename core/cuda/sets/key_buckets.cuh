// Brings the equal keys of many plain sets together, where the sets are too many to be cut into
// tiles: each would have under a cache line of a tile. The keys are copied into one array, with a
// hash in their leading bits, and sorted by those bits alone.
#pragma once

#include <cstdint>

#include "warpset/cuda/hash.h"
#include "warpset/cuda/sets/operands.cuh"

namespace warpset::internal::gpu {

// Spreads ranks evenly over their leading `bits`. It is its own inverse.
struct RankScrambler {
  __device__ uint64_t operator()(uint64_t rank) const {
    return rank ^ Mix(rank << bits >> bits) >> (64 - bits) << (64 - bits);
  }

  int bits;
};

struct KeyBuckets {
  // Unless their hashes collide on purpose, no tile has more distinct keys.
  static constexpr int kUsualDistinctKeys = 6500;

  RankScrambler scrambler;
  Buffer<uint64_t> scrambled_ranks;
  // Where each tile begins, and the last ends. Equal keys are in one tile.
  Buffer<int64_t> cuts;

  int64_t tiles() const { return cuts.size() - 1; }
};

// There must be a key. `in_full` sorts by every bit, after which kUsualDistinctKeys always holds.
absl::StatusOr<KeyBuckets> SortIntoBuckets(Workspace& workspace, Inputs sets, bool in_full);
int64_t BucketingScratchBytes(int64_t keys, int64_t sets);

}  // namespace warpset::internal::gpu
