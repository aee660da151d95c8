// What the kernels of segmented.cuh and scan.cuh take.
#pragma once

#include "warpset/cuda/selection_spans.cuh"

namespace warpset::internal::gpu {

// The rows that a lane takes at a time, of a partial result that fills so many registers.
WARPSET_HOST_DEVICE constexpr int LaneRows(int registers) {
  return registers <= 2 ? 16 : registers <= 4 ? 8 : registers <= 8 ? 4 : registers <= 16 ? 2 : 1;
}

struct OperatorArguments {
  static constexpr int kMostColumns = 16;
  static constexpr int kMostConstants = 64;

  const void* columns[kMostColumns];
  const void* constants[kMostConstants];
  void* results[kMostColumns];
};

struct SegmentedArguments : OperatorArguments {
  // Spans, and threads, to a block of the kernels that join them. One warp can join those blocks.
  static constexpr int kGroupSpans = Selection::kMaxSpans / kWarpSize;

  // The segments' first rows, placed.
  Selection heads;
  // Each has a partial result for each span. This one is of its rows before its first head...
  void* leading;
  // ...and this of those from its last head on, or of all if it has none.
  void* trailing;
};

struct ScanArguments : OperatorArguments {
  // Larger tiles look back less often, but wide rows would overfill the shared memory.
  WARPSET_HOST_DEVICE static constexpr int Warps(int registers) { return registers <= 2 ? 8 : 4; }
  // A tree of 32 children to a node has fewer than one node for each 31 leaves.
  static constexpr int64_t StateWords(int64_t tiles, int registers) {
    return 1 + (tiles + tiles / (kWarpSize - 1)) * registers;
  }

  const void* defaults[kMostColumns];
  const void* keys;
  int64_t rows;
  // StateWords() of them, zeroed.
  uint64_t* state;
};

}  // namespace warpset::internal::gpu
