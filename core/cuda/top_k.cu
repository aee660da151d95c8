// A sample gives a threshold that a few more than the wanted rows pass. One pass finds those, and
// they alone are sorted. If too few pass after all, or too many, it declines.
#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "warpset/base/key_order.h"
#include "warpset/cuda/block.cuh"
#include "warpset/cuda/columns.cuh"
#include "warpset/cuda/hash.h"
#include "warpset/cuda/kernels.h"
#include "warpset/cuda/launch.cuh"
#include "warpset/cuda/small_sort.h"

namespace warpset::internal::gpu {
namespace {

// The sample is dealt out to so many blocks, each of which finds the best of its part.
constexpr int kSampleBlocks = 256;
constexpr int kSampleThreads = 1024;
// For a larger share of the rows than one in so many, it gains too little.
constexpr int64_t kRowsPerWantedRow = 32;

// A row's place in the order: the least is the best. No two are equal.
struct Standing {
  uint64_t rank;
  uint64_t row;

  __device__ bool operator<(Standing other) const {
    return rank < other.rank || (rank == other.rank && row < other.row);
  }
};

struct TopOrder {
  // Each is all ones or zero.
  uint64_t rank_flip;
  uint64_t row_flip;

  template <typename T>
  __device__ Standing Of(T key, int64_t row) const {
    return {KeyRank(key) ^ rank_flip, row ^ row_flip};
  }
};

// It starts as zeros.
struct TopState {
  Standing threshold;
  unsigned long long candidates;
  Standing winners[kSampleBlocks];
};

struct TopSample {
  RowSample rows;
  // Which of the blocks' winners is the threshold, from 0.
  int place;
  // Whether all rows that tie with it pass, because later keys decide among them.
  bool passes_ties;
  // How many rows may pass.
  int64_t capacity;
};

// The number of wanted rows in the sample is Poisson. If it is more than `place`, too few rows
// pass.
TopSample PlanSample(const TopK& op, int64_t rows) {
  constexpr double kRisk = 1e-5;
  const int64_t samples = std::min({int64_t{kSampleBlocks} * kSampleThreads,
                                    std::max<int64_t>(rows / 16, 4 * kSampleBlocks),
                                    kRowsPerWantedRow * rows / op.count});
  const double mean = static_cast<double>(op.count * samples) / static_cast<double>(rows);
  int place = 0;
  double chance = std::exp(-mean);
  double risk = 1 - chance;
  while (risk > kRisk && place < op.count - 1) {
    chance *= mean / ++place;
    risk -= chance;
  }
  return {{samples, rows},
          place,
          op.sort.key_columns > 1,
          std::min(rows / 2, (2 * place + 32) * (rows / samples))};
}

// Neighbouring stretches go to different blocks, so that a trend doesn't put all the best in one.
template <typename T>
__global__ void __launch_bounds__(kSampleThreads)
    FindThresholdKernel(const T* keys, TopOrder order, TopSample sample, TopState* state,
                        uint32_t* ticket) {
  __shared__ Standing standings[kSampleBlocks];
  const auto better = [](Standing a, Standing b) { return b < a ? b : a; };
  const auto index = static_cast<int>(threadIdx.x * kSampleBlocks + blockIdx.x);
  const int64_t row = sample.rows[index < sample.rows.count() ? index : blockIdx.x];
  Standing mine = WarpReduce(order.Of(keys[row], row), better);
  if (LaneIndex() == 0) standings[WarpIndex()] = mine;
  __syncthreads();
  if (WarpIndex() == 0) mine = WarpReduce(standings[LaneIndex()], better);
  if (threadIdx.x == 0) state->winners[blockIdx.x] = mine;
  if (!IsLastBlock(ticket)) return;

  if (threadIdx.x < kSampleBlocks) standings[threadIdx.x] = state->winners[threadIdx.x];
  __syncthreads();
  // Four threads count for each winner.
  constexpr int kParts = kSampleThreads / kSampleBlocks;
  mine = standings[threadIdx.x / kParts];
  int place = 0;
  for (int other = threadIdx.x % kParts; other < kSampleBlocks; other += kParts) {
    place += standings[other] < mine;
  }
  for (int distance = 1; distance < kParts; distance *= 2) {
    place += WarpShuffle(place, LaneIndex() ^ distance);
  }
  if (place == sample.place && threadIdx.x % kParts == 0) {
    state->threshold = {mine.rank, sample.passes_ties ? ~uint64_t{0} : mine.row};
  }
}

// Few blocks, each with many loads in flight.
template <typename T>
using CandidateTile = ThreadTile<16 / sizeof(T), sizeof(T)>;

// Lists the rows that pass in no order, each XORed with `list_flip`.
template <typename T>
__global__ void __launch_bounds__(kTileThreads)
    FindCandidatesKernel(const T* keys, int64_t rows, TopOrder order, TopState* state,
                         uint64_t capacity, uint64_t list_flip, uint64_t* list) {
  const Standing threshold = {__ldg(&state->threshold.rank), __ldg(&state->threshold.row)};
  const CandidateTile<T> tile(rows);
  const auto x = tile.Load(keys);
  uint32_t passed = 0;
  const auto reaches = [&](int item) {
    return (KeyRank(x[item]) ^ order.rank_flip) <= threshold.rank;
  };
  bool any_reaches = false;
#pragma unroll
  for (int item = 0; item < tile.kItems; ++item) any_reaches |= reaches(item);
  if (any_reaches) {
    tile.ForEach([&](int item) {
      passed |= uint32_t{!(threshold < order.Of(x[item], tile.Index(item)))} << item;
    });
  }
  if (!__syncthreads_or(passed != 0)) return;

  const PrefixSum<int> in_warp = WarpPrefixSum(__popc(passed));
  uint64_t place = BlockReserve(&state->candidates, in_warp.total) + in_warp.before;
  for (; passed != 0 && place < capacity; passed &= passed - 1) {
    list[place++] = tile.Index(__ffs(static_cast<int>(passed)) - 1) ^ list_flip;
  }
}

// Of the rows in `list`, each XORed with `first`, or without a list the rows from `first`.
__global__ void __launch_bounds__(kTileThreads)
    CopyRowsKernel(const uint64_t* list, uint64_t first, int64_t count,
                   const __grid_constant__ AnyColumns columns) {
  const int64_t index = int64_t{blockIdx.x} * kTileThreads + threadIdx.x;
  if (index >= count) return;
  const uint64_t row = list != nullptr ? list[index] ^ first : first + index;
  columns.ForEach([&]<typename T>(const T* column, const T*, T* out) { out[index] = column[row]; });
}

absl::StatusOr<std::vector<Array>> CopyRows(Workspace& workspace, Inputs columns,
                                            const uint64_t* list, uint64_t first, int64_t count) {
  std::vector<Array> copies;
  AnyColumns batch;
  for (const ArrayView& column : columns) {
    WARPSET_ASSIGN_OR_RETURN(copies.emplace_back(),
                             Array::Allocate(workspace.allocator(), column.dtype, count));
    batch.Add(column.data, nullptr, copies.back().mutable_view().data, column.dtype);
    if (batch.count < AnyColumns::kCapacity && copies.size() < columns.size()) continue;
    LaunchGrid(workspace, {CeilDiv(count, kTileThreads), kTileWarps}, CopyRowsKernel, list, first,
               count, batch);
    batch.count = 0;
  }
  return copies;
}

// Their rows, as a key column that breaks ties as a stable sort does. Empty if it declines.
absl::StatusOr<std::optional<Array>> FindCandidates(Workspace& workspace, const TopK& op,
                                                    const ArrayView& keys, uint64_t list_flip) {
  const TopSample sample = PlanSample(op, keys.length);
  const uint64_t row_flip = op.from_end ? ~uint64_t{0} : 0;
  const TopOrder order = {list_flip ^ row_flip, row_flip};
  WARPSET_ASSIGN_OR_RETURN(const auto state, workspace.ZeroedScratch<TopState>(1));
  WARPSET_ASSIGN_OR_RETURN(const Array list,
                           Array::Allocate(workspace.allocator(), DType::kUint64, sample.capacity));
  VisitNumber(keys.dtype, [&]<typename T>(std::type_identity<T>) {
    LaunchGrid(workspace, {kSampleBlocks, kSampleThreads / kWarpSize}, FindThresholdKernel<T>,
               keys.as<T>(), order, sample, state.data(), workspace.ticket());
    LaunchTiles<CandidateTile<T>>(workspace, keys.length, FindCandidatesKernel<T>, keys.as<T>(),
                                  keys.length, order, state.data(), sample.capacity, list_flip,
                                  list.mutable_view().as<uint64_t>());
  });
  WARPSET_ASSIGN_OR_RETURN(const int64_t count, workspace.Fetch(&state.data()->candidates));
  if (count < op.count || count > sample.capacity) return std::nullopt;
  return list.Subarray(0, count);
}

// Sorts the listed rows, or all of them.
absl::StatusOr<std::vector<Array>> SortCandidates(Workspace& workspace, Sort sort, Inputs inputs,
                                                  const std::optional<Array>& list,
                                                  uint64_t list_flip) {
  if (!list) return SortIntoNewArrays(workspace, sort, inputs);
  WARPSET_ASSIGN_OR_RETURN(
      const std::vector<Array> candidates,
      CopyRows(workspace, inputs, list->view().as<uint64_t>(), list_flip, list->length()));
  std::vector<ArrayView> columns = ViewsOf(candidates);
  const int keys = sort.key_columns++;
  columns.insert(columns.begin() + keys, list->view());
  WARPSET_ASSIGN_OR_RETURN(std::vector<Array> sorted, SortIntoNewArrays(workspace, sort, columns));
  sorted.erase(sorted.begin() + keys);
  return sorted;
}

}  // namespace

FusedOutcome Run(Workspace& workspace, const TopK& op, Inputs inputs) {
  const int64_t rows = inputs[0].length;
  const uint64_t list_flip = op.sort.descending ? ~uint64_t{0} : 0;
  std::optional<Array> list;
  if (rows > kMostSmallSortRows) {
    if (op.count > rows / kRowsPerWantedRow) return std::nullopt;
    WARPSET_ASSIGN_OR_RETURN(list, FindCandidates(workspace, op, inputs[0], list_flip));
    if (!list) return std::nullopt;
  }
  WARPSET_ASSIGN_OR_RETURN(const std::vector<Array> sorted,
                           SortCandidates(workspace, op.sort, inputs, list, list_flip));
  const int64_t count = std::min(op.count, rows);
  const int64_t first = op.from_end ? sorted[0].length() - count : 0;
  WARPSET_ASSIGN_OR_RETURN(std::vector<Array> top,
                           CopyRows(workspace, ViewsOf(sorted), nullptr, first, count));
  return FusedResults{std::move(top), rows};
}

int64_t ScratchBytes(const TopK& op, InputTypes inputs) {
  // PlanSample() allows no more candidates than this.
  const int64_t rows = inputs[0].length.max;
  const int64_t count = std::min(op.count, rows / kRowsPerWantedRow);
  const int64_t candidates = std::min(rows, kMostSmallSortRows + 8 * count + rows / 1024);
  std::vector<ArrayType> columns(inputs.begin(), inputs.end());
  columns.push_back({DType::kUint64, {}});
  for (ArrayType& column : columns) column.length = {0, candidates};
  return 2 * MostBytes(columns) + ScratchBytes(Sort{op.sort.key_columns + 1}, columns);
}

}  // namespace warpset::internal::gpu
