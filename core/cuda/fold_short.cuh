// reduce_by_key of one column in one launch, for inputs so short that launches are the cost.
//
// As in fold_runs.cuh, the grouping depends on row numbers alone. A tile publishes the run that it
// leaves open, and the tile that closes a run folds those trails itself, 32 at a time: it never
// takes a neighbour's running total, which would depend on who finished first.
//
// A head closes the run before it, and one more head, past the last row, closes the last run. Rows
// from there on repeat the last one and are combined, so this is for the built-in reducers only.
#pragma once

#include "warpset/cuda/any_column.cuh"
#include "warpset/cuda/block.cuh"
#include "warpset/cuda/tile_ledger.cuh"
#include "warpset/cuda/tile_shapes.cuh"

namespace warpset::internal::gpu {

// The fold of some rows from their last head on, or of them all.
template <typename Partial>
struct Trail {
  Partial partial;
  int heads;
};

template <typename Fold>
class TileFolder {
  using Shape = ShortFoldShape;
  using Value = typename Fold::Value;
  using Partial = typename Fold::Partial;

 public:
  struct Storage {
    Trail<Partial> warps[Shape::kWarps];
    // What each warp takes over from all the rows before it.
    Partial open[Shape::kWarps];
    int heads_before[Shape::kWarps];
  };

  __device__ TileFolder(Storage& storage, const Fold& fold, AnyColumn keys, int rows, int tile)
      : storage_(storage),
        fold_(fold),
        keys_(keys),
        rows_(rows),
        tile_(tile),
        first_(tile * Shape::kItems + WarpIndex() * Shape::kWarpItems + LaneIndex()) {}

  // Called by the block, which passes two barriers.
  __device__ void Run(TileLedger ledger, Trail<Partial>* trails, void* keys_out, int64_t* total) {
    FoldWarp();
    __syncthreads();
    if (WarpIndex() == 0) Join(ledger, trails, total);
    __syncthreads();
    Emit(keys_out);
  }

 private:
  __device__ int Row(int k) const { return first_ + k * kWarpSize; }

  __device__ Partial Scan(const Partial& partial, uint32_t starts) const {
    return WarpSegmentedScan(
        partial, starts, [&](const Partial& a, const Partial& b) { return fold_.Combine(a, b); });
  }

  __device__ void FoldWarp() {
    Value values[Shape::kRows] = {};
    fold_.Read([&](auto column) {
#pragma unroll
      for (int k = 0; k < Shape::kRows; ++k)
        values[k] = static_cast<Value>(column[min(Row(k), rows_ - 1)]);
    });
    keys_.VisitEquality([&](const auto* keys) {
      bool differs[Shape::kRows];
#pragma unroll
      for (int k = 0; k < Shape::kRows; ++k) {
        const int row = min(Row(k), rows_ - 1);
        differs[k] = !KeysEqual{}(keys[max(row - 1, 0)], keys[row]);
      }
#pragma unroll
      for (int k = 0; k < Shape::kRows; ++k)
        heads_[k] = WarpBallot(Row(k) < rows_ ? differs[k] || Row(k) == 0 : Row(k) == rows_);
    });

    const int lane = LaneIndex();
    Trail<Partial> trail{};
#pragma unroll
    for (int k = 0; k < Shape::kRows; ++k) {
      Partial through = Scan(fold_.Lift(values[k]), heads_[k]);
      if (k > 0 && heads_[k] << (kWarpSize - 1 - lane) == 0) {
        through = fold_.Combine(trail.partial, through);
      }
      closed_[k] = WarpShuffle(through, lane - 1);
      if (lane == 0) closed_[k] = trail.partial;
      trail = {WarpShuffle(through, kWarpSize - 1), trail.heads + __popc(heads_[k])};
    }
    if (lane == 0) storage_.warps[WarpIndex()] = trail;
  }

  // Called by one warp, with a lane for each of the block's.
  __device__ void Join(TileLedger ledger, Trail<Partial>* trails, int64_t* total) const {
    const int lane = LaneIndex();
    const bool real = lane < Shape::kWarps;
    const Trail<Partial> mine = storage_.warps[real ? lane : 0];
    const PrefixSum<int> place = WarpPrefixSum(real ? mine.heads : 0);
    const Partial through = Scan(mine.partial, WarpBallot(mine.heads > 0));
    if (lane == Shape::kWarps - 1 && !ledger.IsLast(tile_)) {
      trails[tile_] = {through, place.total};
      __threadfence();
      ledger.Publish(tile_, place.total);
    }
    if (place.total == 0) return;

    const auto heads_before = static_cast<int>(ledger.SumBefore(tile_));
    if (lane == 0 && ledger.IsLast(tile_)) *total = heads_before + place.total - 1;
    Partial open = WarpShuffle(through, lane - 1);
    if (tile_ > 0) {
      __threadfence();
      __syncwarp();
      const Partial entering = FoldEarlierTiles(trails);
      if (place.before == 0) open = lane == 0 ? entering : fold_.Combine(entering, open);
    }
    if (!real) return;
    storage_.open[lane] = open;
    storage_.heads_before[lane] = heads_before + place.before;
  }

  // Back to the nearest tile with a head, which tile 0 is.
  __device__ Partial FoldEarlierTiles(const Trail<Partial>* trails) const {
    Partial later{};
    for (int end = tile_;; end -= kWarpSize) {
      const Trail<Partial> trail = trails[max(end - kWarpSize + LaneIndex(), 0)];
      const uint32_t starts = WarpBallot(trail.heads > 0);
      const Partial these = WarpShuffle(Scan(trail.partial, starts), kWarpSize - 1);
      later = end == tile_ ? these : fold_.Combine(these, later);
      if (starts != 0) return later;
    }
  }

  __device__ void Emit(void* keys_out) {
    if (storage_.warps[WarpIndex()].heads == 0) return;
    const int heads_before = storage_.heads_before[WarpIndex()];
    // The run that each head starts, or -1.
    int runs[Shape::kRows];
    int next = heads_before;
#pragma unroll
    for (int k = 0; k < Shape::kRows; ++k) {
      runs[k] = heads_[k] >> LaneIndex() & 1 ? next + WarpRank(heads_[k]) : -1;
      next += __popc(heads_[k]);
      // The warp's first head closes a run that began before the warp did.
      if (runs[k] == heads_before) {
        const Partial& open = storage_.open[WarpIndex()];
        closed_[k] = k == 0 && LaneIndex() == 0 ? open : fold_.Combine(open, closed_[k]);
      }
    }
    keys_.VisitWidth([&]<typename Key>(const Key* keys) {
      Key firsts[Shape::kRows];
#pragma unroll
      for (int k = 0; k < Shape::kRows; ++k) firsts[k] = keys[min(Row(k), rows_ - 1)];
#pragma unroll
      for (int k = 0; k < Shape::kRows; ++k) {
        if (runs[k] >= 0 && Row(k) < rows_) static_cast<Key*>(keys_out)[runs[k]] = firsts[k];
      }
    });
    fold_.Write([&]<typename Out>(Out* out) {
#pragma unroll
      for (int k = 0; k < Shape::kRows; ++k) {
        if (runs[k] > 0) out[runs[k] - 1] = static_cast<Out>(fold_.Finish(closed_[k]));
      }
    });
  }

  Storage& storage_;
  const Fold& fold_;
  const AnyColumn keys_;
  const int rows_;
  const int tile_;
  const int first_;
  // For each step of 32 rows: its heads, and the warp's part of the run before this lane's row.
  uint32_t heads_[Shape::kRows] = {};
  Partial closed_[Shape::kRows];
};

template <typename Fold>
__global__ void __launch_bounds__(ShortFoldShape::kWarps* kWarpSize, ShortFoldShape::kBlocks)
    FoldShortKernel(Fold fold, AnyColumn keys, int rows, TileLedger ledger,
                    Trail<typename Fold::Partial>* trails, void* keys_out, int64_t* total) {
  __shared__ typename TileFolder<Fold>::Storage storage;
  __shared__ int tile;
  if (WarpIndex() == 0) {
    const int claimed = gridDim.x == 1 ? 0 : ledger.Claim();
    if (LaneIndex() == 0) tile = claimed;
  }
  ledger.ZeroStaleWords();
  __syncthreads();
  TileFolder<Fold>(storage, fold, keys, rows, tile).Run(ledger, trails, keys_out, total);
}

// Queues the fold of every run of `rows` equal keys, 1 to kMostRowsInShortFold, and the copy of
// their first keys, and posts their number to the mailbox.
template <typename Fold>
absl::Status FoldShort(Workspace& workspace, AnyColumn keys, int64_t rows, void* keys_out,
                       const Fold& fold) {
  using Note = Trail<typename Fold::Partial>;
  static_assert(kMostRowsInShortFold / ShortFoldShape::kItems * sizeof(Note) <=
                Workspace::kNotepadBytes);
  auto* const trails = static_cast<Note*>(workspace.notepad());
  const int64_t tiles = CeilDiv(rows + 1, ShortFoldShape::kItems);
  return WithLedger(workspace, tiles, [&](TileLedger ledger) {
    LaunchGrid(workspace, {tiles, ShortFoldShape::kWarps}, FoldShortKernel<Fold>, fold, keys,
               static_cast<int>(rows), ledger, trails, keys_out, workspace.mailbox());
  });
}

}  // namespace warpset::internal::gpu
