// How much each kernel takes on at once. Measured on an H100 80GB HBM3, with keys of 4 to 32
// bytes. Every shape fits the 99 KiB of shared memory that a block gets on sm_89 and sm_120.
#pragma once

#include <algorithm>
#include <type_traits>

#include "warpset/cuda/warp.cuh"

namespace warpset::internal::gpu {

// A warp's last lane only finds where the lane before it stops, so that no warp needs
// anything from the next.
inline constexpr int kMergingLanes = kWarpSize - 1;

template <int kWarpCount, int kStepCount, int kBlockCount>
struct MergeShape {
  static constexpr int kWarps = kWarpCount;
  // Merge steps a lane. Odd, so that lanes that advance together use different banks.
  static constexpr int kSteps = kStepCount;
  // Resident on one multiprocessor.
  static constexpr int kBlocks = kBlockCount;
  static constexpr int kWarpItems = kMergingLanes * kSteps;
  static constexpr int kItems = kWarps * kWarpItems;
  // It gains 3% for a pass that writes little, and costs 2% for one that writes much.
  static constexpr bool kEvictFirst = false;
  static_assert(kSteps >= 3 && kSteps < 32);
};

template <typename Key>
using SetShape = std::conditional_t<sizeof(Key) == 4, MergeShape<8, 29, 3>,
                                    MergeShape<7,
                                               sizeof(Key) <= 8    ? 25
                                               : sizeof(Key) <= 16 ? 13
                                                                   : 7,
                                               2>>;

// For inputs that one block takes whole.
template <typename Key>
using SmallSetShape = MergeShape<32, sizeof(Key) <= 8 ? 9 : 3, 1>;

inline constexpr int kGatherWarps = 2;
// How many values of up to 8 bytes a lane has in flight as they follow a merge. Where both sides
// are emitted, a warp gains 1% by fetching nearly all of them at once; otherwise that costs 5%.
inline constexpr int kGatherBatchForOneSide = 8;
inline constexpr int kGatherBatchForBothSides = 22;

// Past this ratio of sizes, looking up each key of the smaller side beats reading the larger.
template <typename Key>
inline constexpr int64_t kSearchRatio = std::max<int64_t>(512 / sizeof(Key), 32);

// As many of a shape's blocks as a multiprocessor of the card being compiled for has threads for.
template <typename Shape>
constexpr int kResidentBlocks =
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
    Shape::kBlocks;
#else
    std::min(Shape::kBlocks, 48 / Shape::kWarps);
#endif

template <int kWarpCount, int kRowCount, int kBlockCount>
struct RowShape {
  static constexpr int kWarps = kWarpCount;
  // Rows of 32 elements a warp. A power of two.
  static constexpr int kRows = kRowCount;
  static constexpr int kBlocks = kBlockCount;
  static constexpr int kWarpItems = kRows * kWarpSize;
  static constexpr int kItems = kWarps * kWarpItems;
  static constexpr bool kEvictFirst = true;
};

template <typename Key>
using RunHeadShape = std::conditional_t<sizeof(Key) == 4, RowShape<7, 32, 3>,
                                        RowShape<12,
                                                 sizeof(Key) <= 8    ? 16
                                                 : sizeof(Key) <= 16 ? 8
                                                                     : 4,
                                                 2>>;

using LookupShape = RowShape<8, 1, 6>;
using TieShape = RowShape<16, 1, 4>;

// For the kernels on many sets.
using BitmapShape = RowShape<8, 8, 5>;
using CandidateShape = RowShape<8, 8, 5>;
using PackShape = RowShape<8, 8, 6>;

using FilterShape = RowShape<8, 32, 6>;
using FoldShape = RowShape<8, 16, 4>;

// Up to these sizes, more launches cost more than waiting for offsets does.
inline constexpr int64_t kMostRowsFilteredAtOnce = int64_t{1} << 26;
// Of keys and values together, each counting as 4 bytes at least.
inline constexpr int64_t kMostBytesFoldedAtOnce = int64_t{44} << 20;

}  // namespace warpset::internal::gpu
