// A warp for each row counts the rows that come before it. That is quadratic, but a radix sort of
// so few rows spends far longer on its launches.
#include "warpset/cuda/columns.cuh"
#include "warpset/cuda/launch.cuh"
#include "warpset/cuda/rank_columns.cuh"
#include "warpset/cuda/small_sort.h"

namespace warpset::internal::gpu {
namespace {

constexpr int kSmallSortWarps = 32;

struct SmallSortKeys {
  RankColumns ranks;
  // All ones for a descending sort.
  uint64_t flip;

  __device__ uint64_t Rank(int key, int row) const { return ranks.columns[key][row] ^ flip; }

  // For rows whose first keys are equal.
  __device__ bool BreaksTieBefore(int other, int row) const {
#pragma unroll 1
    for (int key = 1; key < ranks.count; ++key) {
      const uint64_t theirs = Rank(key, other);
      const uint64_t mine = Rank(key, row);
      if (theirs != mine) return theirs < mine;
    }
    return other < row;
  }
};

__global__ void __launch_bounds__(kSmallSortWarps* kWarpSize)
    SmallSortKernel(const __grid_constant__ SmallSortKeys keys, int rows,
                    const __grid_constant__ AnyColumns columns) {
  __shared__ uint64_t ranks[kMostSmallSortRows];
  for (auto row = static_cast<int>(threadIdx.x); row < rows; row += kSmallSortWarps * kWarpSize) {
    ranks[row] = keys.Rank(0, row);
  }
  __syncthreads();

  const int row = static_cast<int>(blockIdx.x) * kSmallSortWarps + WarpIndex();
  if (row >= rows) return;
  const uint64_t mine = ranks[row];
  int before = 0;
#pragma unroll 4
  for (int other = LaneIndex(); other < rows; other += kWarpSize) {
    const uint64_t theirs = ranks[other];
    before += theirs == mine ? keys.BreaksTieBefore(other, row) : theirs < mine;
  }
  before = WarpSum(before);

  if (LaneIndex() >= columns.count) return;
  columns.columns[LaneIndex()].Visit(
      [&]<typename T>(const T* column, const T*, T* out) { out[before] = column[row]; });
}

}  // namespace

bool TrySmallSort(Workspace& workspace, const Sort& op, Inputs inputs, Outputs outputs) {
  const int64_t rows = inputs[0].length;
  if (rows > kMostSmallSortRows || inputs.size() > AnyColumns::kCapacity) return false;
  SmallSortKeys keys;
  keys.flip = op.descending ? ~uint64_t{0} : 0;
  if (!keys.ranks.AddAll(inputs.first(op.key_columns))) return false;
  AnyColumns columns;
  for (const ArrayView& input : inputs) {
    columns.Add(input.data, nullptr, outputs[columns.count].data, input.dtype);
  }
  LaunchGrid(workspace, {CeilDiv(rows, kSmallSortWarps), kSmallSortWarps}, SmallSortKernel, keys,
             static_cast<int>(rows), columns);
  return true;
}

}  // namespace warpset::internal::gpu
