// How a warp works through a span with a generated operator, a round of rows at a time. A lane
// takes some neighbours in order, and the warp scans its lanes.
#pragma once

#include "warpset/cuda/jit/device/row.cuh"

namespace warpset::internal::gpu {

// Whole warps call every method.
template <typename Operator>
class SpanWalker {
  using Value = typename Operator::Value;
  using Partial = typename Operator::Partial;
  using Result = typename Operator::Result;

 public:
  static constexpr int kLaneRows = LaneRows(Partial::kRegisters);
  static constexpr int kRoundRows = kLaneRows * kWarpSize;

  // The lane's share of a round.
  struct Round {
    // Of the whole round.
    int rows;
    Registers<Value, kLaneRows> values;
    // A bit for each row that starts a segment, and for each other row that exists.
    uint32_t heads;
    uint32_t joins;
  };

  __device__ SpanWalker(const SegmentedArguments& arguments, const Operator& combine)
      : arguments_(arguments),
        combine_(combine),
        storage_(StaticSharedStorage<Storage[Selection::kWarpsPerBlock]>()[WarpIndex()]) {}

  // Calls visit(round) for the rows from `begin`, a multiple of a round. Each round is loaded while
  // the one before is visited.
  template <typename Visit>
  __device__ void ForEachRound(int64_t begin, int64_t end, Visit visit) const {
    const int lane = LaneIndex();
    const auto length = static_cast<int>(end - begin);
    Registers<Value, kLaneRows> next = {};
    uint32_t next_word = 0;
#pragma unroll 1
    for (int done = -kRoundRows; done < length; done += kRoundRows) {
      const uint32_t word = next_word;
      if (done >= 0) Stage(next);
      const int64_t ahead = begin + done + kRoundRows;
      const int remaining = length - done - kRoundRows;
      next_word = lane * kLaneRows < remaining
                      ? arguments_.heads.words[(ahead + lane * kLaneRows) / kWarpSize]
                      : 0;
#pragma unroll
      for (int k = 0; k < kLaneRows; ++k) {
        if (k * kWarpSize < remaining - lane)
          next[k] = Value::Load(arguments_.columns, ahead + lane, k * kWarpSize);
      }
      if (done < 0) continue;

      Round round;
      round.rows = min(length - done, kRoundRows);
#pragma unroll
      for (int row = 0; row < kLaneRows; ++row) round.values[row] = storage_.values.own(row);
      __syncwarp();
      round.heads = word >> (lane * kLaneRows % kWarpSize) & LowBits(kLaneRows);
      round.joins = LowBits(max(min(round.rows - lane * kLaneRows, kLaneRows), 0)) & ~round.heads;
      visit(round);
    }
  }

  // Folds the lane's rows by themselves, and gives the segment that they leave open. Calls
  // close(partial) at each head but one in its first row.
  template <typename Close>
  __device__ Partial FoldLane(const Round& round, Close close) const {
    Partial open = Partial::From(round.values[0]);
#pragma unroll
    for (int row = 1; row < kLaneRows; ++row) {
      const Partial item = Partial::From(round.values[row]);
      if (round.joins >> row & 1) open = combine_(open, item);
      if (round.heads >> row & 1) {
        close(open);
        open = item;
      }
    }
    return open;
  }

  // Takes what FoldLane() gave, and gives the segment that is open before the lane. `open` is the
  // one that the round begins in, if it `continues` one, and becomes the one that it ends in.
  __device__ Partial JoinLanes(const Round& round, Partial trailing, bool continues,
                               Partial& open) const {
    const int lane = LaneIndex();
    if (lane == 0 && continues && round.heads == 0) trailing = combine_(open, trailing);
    trailing = WarpSegmentedScan(
        trailing, WarpBallot(round.heads != 0 || round.joins == 0),
        [&](const Partial& left, const Partial& right) { return combine_(left, right); });
    Partial before = WarpShuffle(trailing, lane - 1);
    if (lane == 0) before = open;
    open = WarpShuffle(trailing, (round.rows - 1) / kLaneRows);
    return before;
  }

  // Room for a round's partial results. They take the place of its rows.
  __device__ Partial& partial(int index) const { return storage_.partials[index]; }

  // Writes partial(k) to row `first` + k of the results, for k from `begin` to `end`. Lanes line up
  // with the results, so that stores fill whole sectors.
  __device__ void Write(int64_t first, int begin, int end) const {
    __syncwarp();
    const int skew = static_cast<int>((first + begin) % kWarpSize);
#pragma unroll 2
    for (int k = begin - skew + LaneIndex(); k < end; k += kWarpSize) {
      if (k >= begin) Result::From(partial(k)).Store(arguments_.results, first, k);
    }
  }

 private:
  union Storage {
    RoundBuffer<Value, kLaneRows> values;
    RoundBuffer<Partial, kLaneRows> partials;
  };

  __device__ void Stage(const Registers<Value, kLaneRows>& coalesced) const {
    __syncwarp();
#pragma unroll
    for (int k = 0; k < kLaneRows; ++k) storage_.values.coalesced(k) = coalesced[k];
    __syncwarp();
  }

  const SegmentedArguments& arguments_;
  const Operator& combine_;
  Storage& storage_;
};

}  // namespace warpset::internal::gpu
