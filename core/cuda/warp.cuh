// Pieces that a warp runs together. All 32 lanes must call each of them, from a
// one-dimensional block.
#pragma once

#include <cstdint>
#include <cstring>

#include "warpset/base/arithmetic.h"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#error "warpset's kernels need sm_80 or later: set CMAKE_CUDA_ARCHITECTURES, or nvcc's -arch"
#endif

namespace warpset::internal::gpu {

inline constexpr int kWarpSize = 32;
inline constexpr uint32_t kAllLanes = 0xffffffff;

__device__ inline int LaneIndex() { return static_cast<int>(threadIdx.x % kWarpSize); }
__device__ inline int WarpIndex() { return static_cast<int>(threadIdx.x / kWarpSize); }

// The bits below `count`, which is less than 32.
__device__ inline uint32_t LowBits(int count) { return (1U << count) - 1; }

// Bit i is lane i's vote.
__device__ inline uint32_t WarpBallot(bool vote) { return __ballot_sync(kAllLanes, vote); }

// How many lower lanes voted in `ballot`: where this lane's element goes in a compaction.
__device__ inline int WarpRank(uint32_t ballot) { return __popc(ballot & LowBits(LaneIndex())); }

// The `value` of lane `source` modulo 32, for any trivially copyable type.
template <typename T>
__device__ T WarpShuffle(T value, int source) {
  uint32_t words[CeilDiv(sizeof(T), sizeof(uint32_t))] = {};
  memcpy(words, &value, sizeof(T));
  for (uint32_t& word : words) word = __shfl_sync(kAllLanes, word, source);
  memcpy(&value, words, sizeof(T));
  return value;
}

// The fold of this lane's value with those of the lanes before it, back to the nearest one
// whose bit is set in `starts`. `combine` is associative, and need not commute.
template <typename T, typename Combine>
__device__ T WarpSegmentedScan(T value, uint32_t starts, Combine combine) {
  const int lane = LaneIndex();
  const int reach = __clz(static_cast<int>((starts | 1U) << (kWarpSize - 1 - lane)));
#pragma unroll
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    const T earlier = WarpShuffle(value, lane - distance);
    if (distance <= reach) value = combine(earlier, value);
  }
  return value;
}

// The fold of all lanes' values in lane order, in every lane.
template <typename T, typename Combine>
__device__ T WarpReduce(T value, Combine combine) {
  return WarpShuffle(WarpSegmentedScan(value, 0, combine), kWarpSize - 1);
}

__device__ inline int WarpSum(int value) { return __reduce_add_sync(kAllLanes, value); }

template <typename T>
struct PrefixSum {
  T before;
  T total;
};

template <typename T>
__device__ PrefixSum<T> WarpPrefixSum(T value) {
  const T through = WarpSegmentedScan(value, 0, [](T left, T right) { return left + right; });
  return {through - value, WarpShuffle(through, kWarpSize - 1)};
}

// Sets out[k] = fetch(k) for k below `count`. Lanes line up with memory, not with `out`, so
// that stores fill whole sectors, and a batch of fetches is in flight before the first store. That
// takes the registers of `kBatchWords` 8-byte values at most.
template <int kBatchWords = 8, typename T, typename Fetch>
__device__ void WarpStore(T* out, int count, Fetch fetch) {
  constexpr int kBatch = CeilDiv(kBatchWords, CeilDiv(int{sizeof(T)}, 8));
  const auto skew = static_cast<int>(reinterpret_cast<uintptr_t>(out) / sizeof(T) % kWarpSize);
  const auto inside = [count](int k) {
    return static_cast<unsigned>(k) < static_cast<unsigned>(count);
  };
#pragma unroll 1
  for (int first = -skew; first < count; first += kBatch * kWarpSize) {
    const int mine = first + LaneIndex();
    T* const target = out + mine;
    // Uninitialised, a register that is only set conditionally counts as live all through a kernel.
    T batch[kBatch] = {};
#pragma unroll
    for (int row = 0; row < kBatch; ++row) {
      if (inside(mine + row * kWarpSize)) batch[row] = fetch(mine + row * kWarpSize);
    }
#pragma unroll
    for (int row = 0; row < kBatch; ++row) {
      if (inside(mine + row * kWarpSize)) target[row * kWarpSize] = batch[row];
    }
  }
}

}  // namespace warpset::internal::gpu
