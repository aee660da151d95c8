// The kernel of a SegmentedScan, which reads each row once. A block takes a tile, a warp a round of
// that, and a lane some neighbouring rows. Their carries are joined on the way up, and each learns
// what precedes it on the way down.
#pragma once

#include "warpset/cuda/jit/device/scan_lookback.cuh"

namespace warpset::internal::gpu {

// The Key of a scan whose rows are all one segment.
struct NoKeys {};

// Called by a warp: a bit for each of the lane's own rows that starts a segment, in the round from
// `first`. Rows from the `rows`th on may have any bit.
template <typename Key, int kLaneRows>
__device__ uint32_t FindHeads(const ScanArguments& arguments, int64_t first, int rows) {
  const int lane = LaneIndex();
  uint32_t word = 0;
  if constexpr (!std::is_same_v<Key, NoKeys>) {
    const Key* const column = static_cast<const Key*>(arguments.keys) + first;
    Key above = first > 0 && rows > 0 ? column[-1] : 0;
    const auto keys = MakeRegisters<kLaneRows>(
        [&](int k) { return k * kWarpSize < rows - lane ? (column + lane)[k * kWarpSize] : 0; });
#pragma unroll
    for (int k = 0; k < kLaneRows; ++k) {
      const Key previous = WarpShuffle(lane == kWarpSize - 1 ? above : keys[k], lane - 1);
      const uint32_t ballot = WarpBallot(previous != keys[k]);
      if (k == lane * kLaneRows / kWarpSize) word = ballot;
      above = keys[k];
    }
  }
  return word >> (lane * kLaneRows % kWarpSize) | (first + lane == 0 ? 1 : 0);
}

template <typename Operator, typename Key, bool kIsExclusive>
__global__ void __launch_bounds__(ScanArguments::Warps(Operator::Partial::kRegisters) * kWarpSize)
    ScanKernel(const __grid_constant__ ScanArguments arguments) {
  using Value = typename Operator::Value;
  using Partial = typename Operator::Partial;
  using Result = typename Operator::Result;
  constexpr int kWarps = ScanArguments::Warps(Partial::kRegisters);
  constexpr int kLaneRows = LaneRows(Partial::kRegisters);
  constexpr int kRoundRows = kLaneRows * kWarpSize;
  struct Storage {
    union Round {
      RoundBuffer<Value, kLaneRows> values;
      RoundBuffer<Result, kLaneRows> results;
    } rounds[kWarps];
    Carry<Operator> carries[kWarps];
    uint32_t tile;
  };
  Storage& storage = StaticSharedStorage<Storage>();
  auto& round = storage.rounds[WarpIndex()];
  const int lane = LaneIndex();

  if (threadIdx.x == 0) storage.tile = ScanLookback<Operator>::ClaimTile(arguments);
  const Operator combine(arguments);
  __syncthreads();
  const int64_t first = (int64_t{storage.tile} * kWarps + WarpIndex()) * kRoundRows;
  const auto rows = static_cast<int>(min(arguments.rows - first, int64_t{kRoundRows}));

  const auto loaded = MakeRegisters<kLaneRows>([&](int k) {
    return k * kWarpSize < rows - lane ? Value::Load(arguments.columns, first + lane, k * kWarpSize)
                                       : Value{};
  });
  // A row past the end starts a segment, so that it is never combined.
  const uint32_t joins = ~FindHeads<Key, kLaneRows>(arguments, first, rows) &
                         LowBits(max(min(rows - lane * kLaneRows, kLaneRows), 0));
#pragma unroll
  for (int k = 0; k < kLaneRows; ++k) round.values.coalesced(k) = loaded[k];
  __syncwarp();

  Carry<Operator> of_lane = {Partial::From(round.values.own(0)), joins != LowBits(kLaneRows)};
#pragma unroll
  for (int row = 1; row < kLaneRows; ++row) {
    const Partial item = Partial::From(round.values.own(row));
    of_lane.open = joins >> row & 1 ? combine(of_lane.open, item) : item;
  }
  const Carry<Operator> through_lane = of_lane.ScanLanes(combine);
  if (lane == kWarpSize - 1) storage.carries[WarpIndex()] = through_lane;
  __syncthreads();

  if (WarpIndex() == 0) {
    const Carry<Operator> through_warp =
        (lane < kWarps ? storage.carries[lane] : Carry<Operator>{{}, true}).ScanLanes(combine);
    const Carry<Operator> before_tile = ScanLookback<Operator>::Exchange(
        arguments, storage.tile, WarpShuffle(through_warp, kWarps - 1), combine);
    const Carry<Operator> before_warp = through_warp.BeforeLane(before_tile, combine);
    if (lane < kWarps) storage.carries[lane] = before_warp;
  }
  __syncthreads();

  // The very first row is a head, so nothing is combined with what precedes it.
  Partial running = through_lane.BeforeLane(storage.carries[WarpIndex()], combine).open;
  const Result of_no_rows = kIsExclusive ? Result::Load(arguments.defaults, 0) : Result{};
  const auto values = MakeRegisters<kLaneRows>([&](int row) { return round.values.own(row); });
  __syncwarp();
#pragma unroll
  for (int row = 0; row < kLaneRows; ++row) {
    const Partial item = Partial::From(values[row]);
    const bool is_joined = (joins >> row & 1) != 0;
    if (kIsExclusive) round.results.own(row) = is_joined ? Result::From(running) : of_no_rows;
    running = is_joined ? combine(running, item) : item;
    if (!kIsExclusive) round.results.own(row) = Result::From(running);
  }
  __syncwarp();
#pragma unroll
  for (int k = 0; k < kLaneRows; ++k) {
    const Result row = round.results.coalesced(k);
    if (k * kWarpSize < rows - lane) row.Store(arguments.results, first + lane, k * kWarpSize);
  }
}

}  // namespace warpset::internal::gpu
