// What the kernels of segmented.cuh take.
#pragma once

#include "warpset/cuda/selection_spans.cuh"

namespace warpset::internal::gpu {

struct SegmentedArguments {
  static constexpr int kMostColumns = 16;
  static constexpr int kMostConstants = 64;
  // Spans, and threads, to a block of the kernels that join them. One warp can join those blocks.
  static constexpr int kGroupSpans = Selection::kMaxSpans / kWarpSize;

  const void* columns[kMostColumns];
  const void* constants[kMostConstants];
  const void* defaults[kMostColumns];
  void* results[kMostColumns];
  // The segments' first rows, placed.
  Selection heads;
  // Each has a partial result for each span. This one is of its rows before its first head...
  void* leading;
  // ...and this of those from its last head on, or of all if it has none.
  void* trailing;
};

}  // namespace warpset::internal::gpu
