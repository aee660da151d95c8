// How value columns follow the keys of a merge. The merge leaves a trace of its steps, two bits
// each, and a second kernel replays it. That one has the registers and the warps to keep many
// gathers in flight, which the merge hasn't, and it serves every key type.
#pragma once

#include "warpset/cuda/launch.cuh"
#include "warpset/cuda/merge_path.cuh"
#include "warpset/cuda/tile_shapes.cuh"
#include "warpset/ops/set_kind.h"

namespace warpset::internal::gpu {

// A bit for each of a lane's steps. A step takes a key from A, one from B, a pair, or, past the
// end, nothing.
struct alignas(8) StepBits {
  uint32_t took_a = 0;
  uint32_t took_b = 0;

  // The steps that emit a key: A's, if they took one.
  __device__ uint32_t Kept(SetPolicy policy) const {
    return (policy.paired_a ? took_a & took_b : 0) | (policy.unpaired_a ? took_a & ~took_b : 0) |
           (policy.unpaired_b ? took_b & ~took_a : 0);
  }
};

// What one warp did in one tile.
struct WarpTrace {
  Cut<int64_t> begin;
  int64_t offset;
  // The last lane takes no steps.
  StepBits lanes[kWarpSize - 1];
};

// A warp replays one trace. `lengths` and `capacity` matter only if the keys weren't sorted.
template <typename Values, int kBatch>
__global__ void __launch_bounds__(kGatherWarps* kWarpSize)
    GatherValuesKernel(const WarpTrace* traces, int64_t count, SetPolicy policy,
                       Cut<int64_t> lengths, int64_t capacity,
                       const __grid_constant__ Values values) {
  // Where each emitted key came from: an index into A, or the complement of one into B.
  __shared__ int16_t all_origins[kGatherWarps][kWarpSize * kWarpSize];
  int16_t* const origins = all_origins[WarpIndex()];

  const int64_t index = int64_t{blockIdx.x} * kGatherWarps + WarpIndex();
  if (index >= count) return;
  AwaitEarlierKernels();
  const WarpTrace& trace = traces[index];
  const Cut<int64_t> begin = trace.begin;
  const int64_t offset = trace.offset;
  const StepBits steps = LaneIndex() < kWarpSize - 1 ? trace.lanes[LaneIndex()] : StepBits{};

  const uint32_t kept = steps.Kept(policy);
  const PrefixSum<int> in_a = WarpPrefixSum(__popc(steps.took_a));
  const PrefixSum<int> in_b = WarpPrefixSum(__popc(steps.took_b));
  const PrefixSum<int> place = WarpPrefixSum(__popc(kept));
  if (begin.a + in_a.total > lengths.a || begin.b + in_b.total > lengths.b ||
      offset + place.total > capacity) {
    return;
  }

  int16_t* origin = origins + place.before;
  for (uint32_t rest = kept; rest != 0; rest &= rest - 1) {
    const uint32_t step = rest & -rest;
    const bool from_a = (steps.took_a & step) != 0;
    const int earlier = __popc((from_a ? steps.took_a : steps.took_b) & (step - 1));
    *origin++ = static_cast<int16_t>(from_a ? in_a.before + earlier : ~(in_b.before + earlier));
  }
  __syncwarp();

  values.ForEach([&]<typename T>(const T* a, const T* b, T* out) {
    WarpStore<kBatch>(out + offset, place.total, [&](int k) {
      const int from = origins[k];
      return *(from >= 0 ? a + begin.a + from : b + begin.b + ~from);
    });
  });
}

}  // namespace warpset::internal::gpu
