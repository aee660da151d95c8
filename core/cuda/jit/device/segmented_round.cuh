// How a warp works through a span with a generated operator, a round of rows at a time. A lane
// takes some neighbours in order, and the warp scans its lanes. Generated code declares:
//
//   struct Operator {
//     using Value = Row<...>;      // A row as it is read,
//     using Partial = Row<...>;    // as it is combined,
//     using Result = Row<...>;     // and as it is written.
//     explicit Operator(const SegmentedArguments&);  // Loads the constants.
//     Partial operator()(const Partial& left, const Partial& right) const;
//   };
#pragma once

#include "warpset/cuda/block.cuh"
#include "warpset/cuda/jit/device/segmented_arguments.h"
#include "warpset/cuda/jit/device/table.cuh"

namespace warpset::internal::gpu {

// An element-wise function whose code all its uses share.
template <typename Function>
struct Called {
  template <typename... Operands>
  __device__ __noinline__ auto operator()(Operands... operands) const {
    return Function{}(operands...);
  }
};

// Aligned so that it moves in the widest accesses that its size allows.
template <typename... Fields>
struct alignas(sizeof(Tuple<Fields...>) % 16 == 0  ? 16
               : sizeof(Tuple<Fields...>) % 8 == 0 ? 8
                                                   : alignof(Tuple<Fields...>)) Row
    : Tuple<Fields...> {
  static constexpr int kRegisters = (CeilDiv(sizeof(Fields), sizeof(uint32_t)) + ...);

  template <typename Other>
  __device__ static Row From(const Other& other) {
    Row row = {};
    Row::ForEachField([&]<int kIndex, typename T>(Field<kIndex, T>) {
      Get<kIndex>(row) = static_cast<T>(Get<kIndex>(other));
    });
    return row;
  }

  // Of row `first` + `offset`. An offset that is a constant costs no instruction.
  __device__ static Row Load(const void* const* columns, int64_t first, int offset = 0) {
    Row row = {};
    Row::ForEachField([&]<int kIndex, typename T>(Field<kIndex, T>) {
      Get<kIndex>(row) = (static_cast<const T*>(columns[kIndex]) + first)[offset];
    });
    return row;
  }

  __device__ void Store(void* const* columns, int64_t first, int offset = 0) const {
    Row::ForEachField([&]<int kIndex, typename T>(Field<kIndex, T>) {
      (static_cast<T*>(columns[kIndex]) + first)[offset] = Get<kIndex>(*this);
    });
  }
};

// Whole warps call every method.
template <typename Operator>
class SpanWalker {
  using Value = typename Operator::Value;
  using Partial = typename Operator::Partial;
  using Result = typename Operator::Result;

 public:
  // As many as fit the registers twice over.
  static constexpr int kLaneRows = Partial::kRegisters <= 2   ? 16
                                   : Partial::kRegisters <= 4 ? 8
                                   : Partial::kRegisters <= 8 ? 4
                                                              : 2;
  static constexpr int kRoundRows = kLaneRows * kWarpSize;

  // The lane's share of a round.
  struct Round {
    int64_t first;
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
      round.first = begin + done;
      round.rows = min(length - done, kRoundRows);
#pragma unroll
      for (int row = 0; row < kLaneRows; ++row)
        round.values[row] = storage_.values[lane * Slot(kLaneRows) + row];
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
  __device__ Partial& partial(int index) const { return storage_.partials[Slot(index)]; }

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

  // Room for a round's results, a row each. They too take the place of its rows.
  __device__ Result& result(int row) const {
    return storage_.results[LaneIndex() * Slot(kLaneRows) + row];
  }

  __device__ void WriteResults(const Round& round) const {
    __syncwarp();
    const int lane = LaneIndex();
#pragma unroll
    for (int k = 0; k < kLaneRows; ++k) {
      const Result row = storage_.results[Slot(lane) + k * Slot(kWarpSize)];
      if (k * kWarpSize < round.rows - lane)
        row.Store(arguments_.results, round.first + lane, k * kWarpSize);
    }
  }

 private:
  // It transposes coalesced rows into each lane's own, and back.
  union Storage {
    Value values[kRoundRows + kWarpSize];
    Partial partials[kRoundRows + kWarpSize];
    Result results[kRoundRows + kWarpSize];
  };

  // Padded, so that the lanes' own rows start in different banks.
  __device__ static int Slot(unsigned index) { return static_cast<int>(index + index / kLaneRows); }

  __device__ void Stage(const Registers<Value, kLaneRows>& coalesced) const {
    __syncwarp();
#pragma unroll
    for (int k = 0; k < kLaneRows; ++k)
      storage_.values[Slot(LaneIndex()) + k * Slot(kWarpSize)] = coalesced[k];
    __syncwarp();
  }

  const SegmentedArguments& arguments_;
  const Operator& combine_;
  Storage& storage_;
};

}  // namespace warpset::internal::gpu
