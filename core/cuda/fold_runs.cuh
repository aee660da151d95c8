// Folds a column over runs whose heads are selected and placed.
//
// How the elements are grouped depends on their row numbers alone: a lane folds 16 neighbours
// in order, a warp scans its lanes and carries on through its span, and a second kernel joins
// the runs that cross spans. Nothing depends on timing, so float sums repeat bit for bit.
//
// A Fold has the types Value, Partial and Result, and these methods:
//
//   Read(visit)               calls visit(column), where column[row] converts to a Value
//   Lift(value) -> Partial
//   Combine(left, right)      associative; it needn't commute, and gets real elements only
//   Write(visit)              calls visit(out) with a pointer that Results convert to
//   Finish(partial) -> Result
#pragma once

#include "warpset/cuda/selection.cuh"

namespace warpset::internal::gpu {

// What a span leaves unfinished.
template <typename Partial>
struct SpanEnds {
  // Its rows before its first head, if it has both.
  Partial lead;
  // Its rows from its last head on, or all of them.
  Partial trail;
};

template <typename Fold>
class SpanFolder {
  using Value = typename Fold::Value;
  using Partial = typename Fold::Partial;
  using LaneBits = uint16_t;
  static constexpr int kLaneRows = 8 * sizeof(LaneBits);
  static constexpr int kRoundRows = kLaneRows * kWarpSize;
  static constexpr int kSlots = kRoundRows + kWarpSize;

 public:
  // One warp's. It turns coalesced rows into each lane's own, then results back again.
  union Storage {
    __device__ Storage() {}
    Value values[kSlots];
    Partial partials[kSlots];
  };

  __device__ SpanFolder(Storage& storage, const Fold& fold, const Selection& heads)
      : storage_(storage), fold_(fold), heads_(heads) {}

  // Called by a warp.
  __device__ void Run(int span, SpanEnds<Partial>& ends) const {
    const int lane = LaneIndex();
    const int64_t begin = heads_.Begin(span);
    const auto length = static_cast<int>(heads_.End(span) - begin);
    const int64_t heads_before = heads_.offsets[span];
    const auto combine = [&](const Partial& a, const Partial& b) { return fold_.Combine(a, b); };

    int heads_seen = 0;
    Partial carry{};
    // Each round's rows travel while the round before is folded.
    Round next;
#pragma unroll 1
    for (int done = -kRoundRows; done < length; done += kRoundRows) {
      const int rows = min(length - done, kRoundRows);
      const uint32_t my_heads = next.heads;
      if (done >= 0) Stage(next, begin + done, rows);
      Fetch(next, begin + done + kRoundRows, length - done - kRoundRows);
      if (done < 0) continue;

      const int my_rows = max(min(rows - lane * kLaneRows, kLaneRows), 0);
      const PrefixSum<int> place = WarpPrefixSum(__popc(my_heads));
      Partial trail = FoldLane(my_heads, my_rows, place.before);

      // Now bring in what came before each lane. The span's first has nothing.
      const bool preceded = done > 0 || lane > 0;
      if (lane == 0 && preceded && my_heads == 0) trail = combine(carry, trail);
      trail = WarpSegmentedScan(trail, WarpBallot(my_heads != 0 || my_rows == 0), combine);
      Partial before = WarpShuffle(trail, lane - 1);
      if (lane == 0) before = carry;
      carry = WarpShuffle(trail, (rows - 1) / kLaneRows);
      if (place.total == 0) continue;
      if (my_heads != 0 && preceded) {
        Partial& closed = storage_.partials[Slot(place.before)];
        closed = (my_heads & 1) != 0 ? before : combine(before, closed);
      }
      __syncwarp();

      // The first run that a span closes began in an earlier one.
      const int skip = heads_seen == 0 ? 1 : 0;
      if (skip == 1 && lane == 0) ends.lead = storage_.partials[0];
      fold_.Write([&]<typename Out>(Out* out) {
        WarpStore<2>(out + (heads_before + heads_seen + skip - 1), place.total - skip, [&](int k) {
          return static_cast<Out>(fold_.Finish(storage_.partials[Slot(k + skip)]));
        });
      });
      __syncwarp();
      heads_seen += place.total;
    }
    if (lane == 0) ends.trail = carry;
  }

 private:
  struct Round {
    // Row k * 32 + lane. Only of a whole round.
    Value values[kLaneRows] = {};
    // Of the lane's own rows.
    uint32_t heads = 0;
  };

  // Padded, so that the lanes' own rows start in different banks.
  __device__ static int Slot(unsigned index) { return static_cast<int>(index + index / kLaneRows); }

  __device__ void Fetch(Round& round, int64_t first, int rows) const {
    const int lane = LaneIndex();
    const auto* const words = reinterpret_cast<const LaneBits*>(heads_.words);
    round.heads = lane * kLaneRows < rows ? words[first / kLaneRows + lane] : 0;
    if (rows < kRoundRows) return;
    fold_.Read([&](auto column) {
      const auto mine = column + (first + lane);
#pragma unroll
      for (int k = 0; k < kLaneRows; ++k) round.values[k] = static_cast<Value>(mine[k * kWarpSize]);
    });
  }

  // Rows past the end repeat the last one, and are never combined.
  __device__ void Stage(const Round& round, int64_t first, int rows) const {
    const int lane = LaneIndex();
    if (rows == kRoundRows) {
#pragma unroll
      for (int k = 0; k < kLaneRows; ++k)
        storage_.values[Slot(lane) + k * Slot(kWarpSize)] = round.values[k];
    } else {
      fold_.Read([&](auto column) {
#pragma unroll 1
        for (int row = lane; row < kRoundRows; row += kWarpSize) {
          storage_.values[Slot(row)] = static_cast<Value>((column + first)[min(row, rows - 1)]);
        }
      });
    }
    __syncwarp();
  }

  // Folds the lane's rows by themselves. Each head closes the run before it, which goes to the
  // next slot from `closed`; the run left open is returned.
  __device__ Partial FoldLane(uint32_t heads, int rows, int closed) const {
    Value values[kLaneRows];
#pragma unroll
    for (int row = 0; row < kLaneRows; ++row)
      values[row] = storage_.values[LaneIndex() * Slot(kLaneRows) + row];
    __syncwarp();

    const uint32_t joins = LowBits(rows) & ~heads;
    Partial open = fold_.Lift(values[0]);
    closed += static_cast<int>(heads & 1);
#pragma unroll
    for (int row = 1; row < kLaneRows; ++row) {
      const Partial item = fold_.Lift(values[row]);
      if (joins >> row & 1) open = fold_.Combine(open, item);
      if (heads >> row & 1) {
        storage_.partials[Slot(closed++)] = open;
        open = item;
      }
    }
    return open;
  }

  Storage& storage_;
  const Fold& fold_;
  const Selection& heads_;
};

template <typename Fold>
__global__ void __launch_bounds__(Selection::kWarpsPerBlock* kWarpSize)
    FoldSpansKernel(Fold fold, Selection heads, SpanEnds<typename Fold::Partial>* ends) {
  using Folder = SpanFolder<Fold>;
  auto& storage = SharedStorage<typename Folder::Storage[Selection::kWarpsPerBlock]>();
  const int span = Selection::WarpSpan();
  AwaitEarlierKernels();
  if (span < heads.spans) Folder(storage[WarpIndex()], fold, heads).Run(span, ends[span]);
}

inline constexpr int kJoinWarps = 32;

// Finishes the run that each span's first head closes, and the last run. A thread takes a span,
// and a block starts as many blocks' worth of spans early as its first run reaches back.
template <typename Fold>
__global__ void __launch_bounds__(kJoinWarps* kWarpSize)
    JoinSpansKernel(Fold fold, Selection heads, const SpanEnds<typename Fold::Partial>* ends) {
  using Partial = typename Fold::Partial;
  constexpr int kSpans = kJoinWarps * kWarpSize;
  struct Storage {
    Partial trails[kJoinWarps];
    bool has_head[kJoinWarps];
  };
  auto& storage = SharedStorage<Storage>();
  const auto combine = [&](const Partial& a, const Partial& b) { return fold.Combine(a, b); };
  const int lane = LaneIndex();
  const int own = static_cast<int>(blockIdx.x) * kSpans;
  AwaitEarlierKernels();
  const int64_t heads_before = heads.offsets[own];
  if (heads_before == heads.offsets[min(own + kSpans, heads.spans)] && own + kSpans < heads.spans) {
    return;  // No run ends here.
  }
  static_assert(Selection::kMaxSpans <= kWarpSize * kSpans, "one lane looks at each block");
  const uint32_t earlier =
      WarpBallot(lane * kSpans < own && heads.offsets[lane * kSpans] < heads_before);
  const int start = (kWarpSize - 1 - __clz(static_cast<int>(earlier | 1))) * kSpans;

  Partial carry{};
  for (int first = start; first <= own; first += kSpans) {
    const int span = min(first + static_cast<int>(threadIdx.x), heads.spans - 1);
    const bool real = span == first + static_cast<int>(threadIdx.x);
    const bool has_head = heads.offsets[span + 1] > heads.offsets[span];
    const bool starts = has_head || !real || span == start;
    const SpanEnds<Partial> mine = ends[span];

    // Scan the trails: within each warp, then over the warps.
    const uint32_t lane_starts = WarpBallot(starts);
    Partial trail = threadIdx.x == 0 && !starts ? combine(carry, mine.trail) : mine.trail;
    trail = WarpSegmentedScan(trail, lane_starts, combine);
    if (lane == kWarpSize - 1) {
      storage.trails[WarpIndex()] = trail;
      storage.has_head[WarpIndex()] = lane_starts != 0;
    }
    __syncthreads();
    const Partial over_warps =
        WarpSegmentedScan(storage.trails[lane], WarpBallot(storage.has_head[lane]), combine);
    __syncthreads();
    Partial before_warp = WarpShuffle(over_warps, WarpIndex() - 1);
    if (WarpIndex() == 0) {
      before_warp = carry;
    } else if (lane_starts << (kWarpSize - 1 - lane) == 0) {
      trail = combine(before_warp, trail);
    }
    carry = WarpShuffle(over_warps, kJoinWarps - 1);
    Partial open = WarpShuffle(trail, lane - 1);
    if (lane == 0) open = before_warp;
    if (first != own || !real) continue;

    const bool closes = has_head && span > 0;
    if (closes && (heads.words[heads.Begin(span) / kWarpSize] & 1) == 0) {
      open = combine(open, mine.lead);
    }
    fold.Write([&]<typename Out>(Out* out) {
      if (closes) out[heads.offsets[span] - 1] = static_cast<Out>(fold.Finish(open));
      if (span == heads.spans - 1)
        out[heads.offsets[span + 1] - 1] = static_cast<Out>(fold.Finish(trail));
    });
  }
}

// Queues the fold of every run.
template <typename Fold>
absl::Status FoldRuns(Workspace& workspace, const Selection& heads, const Fold& fold) {
  using Partial = typename Fold::Partial;
  static_assert(sizeof(Partial) <= 32 && sizeof(typename Fold::Value) <= 32);
  WARPSET_ASSIGN_OR_RETURN(auto ends, workspace.Scratch<SpanEnds<Partial>>(heads.spans));
  Grid grid = heads.WarpPerSpan();
  grid.shared_bytes = grid.warps * sizeof(typename SpanFolder<Fold>::Storage);
  grid.early = true;
  LaunchGrid(workspace, grid, FoldSpansKernel<Fold>, fold, heads, ends.data());
  LaunchGrid(workspace,
             {.blocks = CeilDiv(heads.spans, kJoinWarps * kWarpSize),
              .warps = kJoinWarps,
              .shared_bytes = kJoinWarps * (sizeof(Partial) + 1),
              .early = true},
             JoinSpansKernel<Fold>, fold, heads, ends.data());
  return absl::OkStatus();
}

// The Fold of a column of T into one of T, accumulating in `Accumulator`.
template <typename T, typename Operator, typename Accumulator = T>
struct TypedFold {
  using Value = T;
  using Partial = Accumulator;
  using Result = T;

  const T* values;
  T* out;
  Operator combine;

  template <typename Visit>
  __device__ void Read(Visit visit) const {
    visit(values);
  }
  template <typename Visit>
  __device__ void Write(Visit visit) const {
    visit(out);
  }
  __device__ Partial Lift(const Value& value) const { return value; }
  __device__ Partial Combine(const Partial& a, const Partial& b) const { return combine(a, b); }
  __device__ Result Finish(const Partial& partial) const { return static_cast<Result>(partial); }
};

}  // namespace warpset::internal::gpu
