// What the generated operator of a fold or a scan builds on. Generated code declares:
//
//   struct Operator {
//     using Value = Row<...>;      // A row as it is read,
//     using Partial = Row<...>;    // as it is combined,
//     using Result = Row<...>;     // and as it is written.
//     explicit Operator(const OperatorArguments&);  // Loads the constants.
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

// A round of a warp's rows in shared memory. It transposes coalesced rows into each lane's own
// neighbours, and back. It is padded, so that those start in different banks.
template <typename T, int kLaneRows>
struct RoundBuffer {
  T slots[(kLaneRows + 1) * kWarpSize];

  __device__ T& operator[](int index) { return slots[Slot(index)]; }
  // Row `k` * 32 + lane.
  __device__ T& coalesced(int k) { return slots[Slot(LaneIndex()) + k * Slot(kWarpSize)]; }
  // Row lane * kLaneRows + `row`.
  __device__ T& own(int row) { return slots[LaneIndex() * Slot(kLaneRows) + row]; }

 private:
  __device__ static int Slot(unsigned index) { return static_cast<int>(index + index / kLaneRows); }
};

}  // namespace warpset::internal::gpu
