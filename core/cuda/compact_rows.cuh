// Compaction in one launch, for jobs that are short or wait on memory's latency anyway. Unlike
// in the TilePipeline, a block simply waits for its tile's offset.
#pragma once

#include <algorithm>

#include "warpset/cuda/block.cuh"
#include "warpset/cuda/columns.cuh"
#include "warpset/cuda/tile_ledger.cuh"
#include "warpset/cuda/tile_shapes.cuh"

namespace warpset::internal::gpu {

// A chooser gives, for each row, the index of the elements to emit for it, or kDropRow.
inline constexpr int64_t kDropRow = -1;

struct RowsWhere {
  const bool* mask;
  __device__ int64_t operator()(int64_t row) const { return mask[row] ? row : kDropRow; }
};

template <typename Shape, typename Chooser, typename Keys, typename Values>
__global__ void __launch_bounds__(Shape::kWarps* kWarpSize, kResidentBlocks<Shape>)
    CompactRowsKernel(int64_t rows, Chooser choose, TileLedger ledger, int64_t* total, Keys keys,
                      const __grid_constant__ Values values) {
  using Counts = SumOverWarps<int, Shape::kWarps>;
  __shared__ typename Counts::Storage counts;
  __shared__ int claimed;
  __shared__ int64_t offset;

  ledger.ZeroStaleWords();
  while (true) {
    if (WarpIndex() == 0) {
      const int tile = ledger.Claim();
      if (LaneIndex() == 0) claimed = tile;
    }
    __syncthreads();
    const int tile = claimed;
    if (!ledger.Has(tile)) return;

    const int64_t first =
        int64_t{tile} * Shape::kItems + WarpIndex() * Shape::kWarpItems + LaneIndex();
    int64_t sources[Shape::kRows];
#pragma unroll
    for (int k = 0; k < Shape::kRows; ++k)
      sources[k] = choose(min(first + k * kWarpSize, rows - 1));

    int ranks[Shape::kRows];
    int count = 0;
#pragma unroll
    for (int k = 0; k < Shape::kRows; ++k) {
      const bool kept = first + k * kWarpSize < rows && sources[k] != kDropRow;
      const uint32_t ballot = WarpBallot(kept);
      ranks[k] = kept ? count + WarpRank(ballot) : -1;
      count += __popc(ballot);
    }

    const PrefixSum<int> place = Counts::Sum(counts, count);
    if (WarpIndex() == 0) {
      if (LaneIndex() == 0) ledger.Publish(tile, place.total);
      const int64_t before = ledger.SumBefore(tile);
      if (LaneIndex() == 0) offset = before;
      if (LaneIndex() == 0 && ledger.IsLast(tile)) *total = before + place.total;
    }
    __syncthreads();

    const auto copy = [&]<typename T>(const T* column, const T*, T* out) {
      T batch[Shape::kRows] = {};
#pragma unroll
      for (int k = 0; k < Shape::kRows; ++k) {
        if (ranks[k] >= 0) batch[k] = column[sources[k]];
      }
#pragma unroll
      for (int k = 0; k < Shape::kRows; ++k) {
        if (ranks[k] >= 0) out[offset + place.before + ranks[k]] = batch[k];
      }
    };
    keys.ForEach(copy);
    values.ForEach(copy);
  }
}

// Gives the number of rows kept, of at least one, once they are written.
template <typename Shape, typename Chooser, typename Keys, typename Values>
absl::StatusOr<int64_t> CompactRows(Workspace& workspace, int64_t rows, Chooser choose, Keys keys,
                                    Values values) {
  WARPSET_RETURN_IF_ERROR(
      WithLedger(workspace, CeilDiv(rows, Shape::kItems), [&](TileLedger ledger) {
        LaunchGrid(
            workspace,
            {std::min(ledger.tiles(), workspace.multiprocessors() * Shape::kBlocks), Shape::kWarps},
            CompactRowsKernel<Shape, Chooser, Keys, Values>, rows, choose, ledger,
            workspace.mailbox(), keys, values);
      }));
  return AwaitTotal(workspace);
}

}  // namespace warpset::internal::gpu
