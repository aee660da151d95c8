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
  static constexpr int kLaneRows = 16;
  static constexpr int kRoundRows = kLaneRows * kWarpSize;
  static constexpr int kSlots = kRoundRows + kWarpSize;

 public:
  // One warp's. It turns coalesced rows into each lane's own, then results back again.
  union Storage {
    __device__ Storage() {}
    Value values[kSlots];
    Partial partials[kSlots];
  };

  // Called by a warp.
  __device__ static void Run(Storage& storage, const Fold& fold, const Selection& heads, int span,
                             SpanEnds<Partial>& ends) {
    const int lane = LaneIndex();
    const int64_t begin = heads.Begin(span);
    const int64_t end = heads.End(span);
    const int64_t heads_before = heads.offsets[span];
    const auto combine = [&](const Partial& a, const Partial& b) { return fold.Combine(a, b); };

    int heads_seen = 0;
    Partial carry{};
    for (int64_t first = begin; first < end; first += kRoundRows) {
      const auto rows = static_cast<int>(min(end - first, int64_t{kRoundRows}));
      const int my_rows = max(min(rows - lane * kLaneRows, kLaneRows), 0);
      const uint32_t my_heads =
          my_rows > 0 ? reinterpret_cast<const uint16_t*>(heads.words)[first / kLaneRows + lane]
                      : 0;
      Partial items[kLaneRows];
      Load(storage, fold, first, end - first, items);

      // The span's first row has nothing to join, head or not.
      const uint32_t starts = my_heads | (first == begin && lane == 0 ? 1 : 0);
      const uint32_t joins = LowBits(my_rows) & ~starts;
      const auto step = [&](Partial& partial, int row) {
        if (joins >> row & 1) partial = combine(partial, items[row]);
        if (starts >> row & 1) partial = items[row];
      };

      Partial trail = items[0];
      if (lane == 0 && (joins & 1)) trail = combine(carry, trail);
#pragma unroll
      for (int row = 1; row < kLaneRows; ++row) step(trail, row);
      trail = WarpSegmentedScan(trail, WarpBallot(starts != 0 || my_rows == 0), combine);

      Partial open = WarpShuffle(trail, lane - 1);
      if (lane == 0) open = carry;
      carry = WarpShuffle(trail, (rows - 1) / kLaneRows);
      if (WarpBallot(my_heads != 0) == 0) continue;

      // Each head closes the run before it.
      const PrefixSum<int> place = WarpPrefixSum(__popc(my_heads));
      int closed = place.before;
#pragma unroll
      for (int row = 0; row < kLaneRows; ++row) {
        if (my_heads >> row & 1) storage.partials[Slot(closed++)] = open;
        step(open, row);
      }
      __syncwarp();

      // The first run that a span closes began in an earlier one.
      const int skip = heads_seen == 0 ? 1 : 0;
      if (skip == 1 && lane == 0) ends.lead = storage.partials[0];
      fold.Write([&]<typename Out>(Out* out) {
        WarpStore<4>(out + (heads_before + heads_seen + skip - 1), place.total - skip, [&](int k) {
          return static_cast<Out>(fold.Finish(storage.partials[Slot(k + skip)]));
        });
      });
      __syncwarp();
      heads_seen += place.total;
    }
    if (lane == 0) ends.trail = carry;
  }

 private:
  // Padded, so that the lanes' own rows start in different banks.
  __device__ static int Slot(unsigned index) { return static_cast<int>(index + index / kLaneRows); }

  // Rows past the end repeat the last one, and are never combined.
  __device__ static void Load(Storage& storage, const Fold& fold, int64_t first, int64_t remaining,
                              Partial (&items)[kLaneRows]) {
    const int lane = LaneIndex();
    fold.Read([&](auto column) {
      const auto round = column + first;
      if (remaining < kRoundRows) {
        const auto last = static_cast<int>(remaining) - 1;
#pragma unroll 1
        for (int row = lane; row < kRoundRows; row += kWarpSize) {
          storage.values[Slot(row)] = static_cast<Value>(round[min(row, last)]);
        }
        return;
      }
      Value values[kLaneRows];
#pragma unroll
      for (int k = 0; k < kLaneRows; ++k)
        values[k] = static_cast<Value>((round + lane)[k * kWarpSize]);
      // The next round travels while this one is folded.
      if constexpr (std::is_pointer_v<decltype(column)>) {
        const int ahead = kRoundRows + lane * kLaneRows;
        if (ahead < remaining) asm volatile("prefetch.global.L2 [%0];" ::"l"(round + ahead));
      }
#pragma unroll
      for (int k = 0; k < kLaneRows; ++k)
        storage.values[Slot(lane) + k * Slot(kWarpSize)] = values[k];
    });
    __syncwarp();
#pragma unroll
    for (int k = 0; k < kLaneRows; ++k)
      items[k] = fold.Lift(storage.values[lane * Slot(kLaneRows) + k]);
    __syncwarp();
  }
};

template <typename Fold>
__global__ void __launch_bounds__(Selection::kWarpsPerBlock* kWarpSize)
    FoldSpansKernel(Fold fold, Selection heads, SpanEnds<typename Fold::Partial>* ends) {
  using Folder = SpanFolder<Fold>;
  auto& storage = SharedStorage<typename Folder::Storage[Selection::kWarpsPerBlock]>();
  const int span = Selection::WarpSpan();
  if (span < heads.spans) Folder::Run(storage[WarpIndex()], fold, heads, span, ends[span]);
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
  LaunchGrid(workspace, grid, FoldSpansKernel<Fold>, fold, heads, ends.data());
  LaunchGrid(workspace,
             {CeilDiv(heads.spans, kJoinWarps * kWarpSize), kJoinWarps,
              kJoinWarps * (sizeof(Partial) + 1)},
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
