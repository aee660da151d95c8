// The leading bits of wide keys decide nearly every comparison. So only those are sorted, in one
// word with the row's number, and rows that tie are then ranked by the rest of their keys as they
// are fetched. Long runs of ties are sorted apart, a word at a time, if any of them needs it.
#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "warpset/cuda/columns.cuh"
#include "warpset/cuda/long_runs.cuh"
#include "warpset/cuda/prefix_sort.h"
#include "warpset/cuda/rank_columns.cuh"
#include "warpset/cuda/tile_shapes.cuh"
#include "warpset/cuda/wide_sort.h"
#include "warpset/memory/array.h"

namespace warpset::internal::gpu {
namespace {

// A thread takes a row. The first and last warps only show the others their neighbours, so a short
// run is one of up to a warp's rows.
constexpr int kTieWarps = TieShape::kWarps;
constexpr int kTieTile = (kTieWarps - 2) * kWarpSize;

// Rows in the order of their keys' leading bits.
struct PartlySorted {
  // Those bits, above the row's number.
  const uint64_t* words = nullptr;
  int64_t rows;
  int row_bits;
  // The keys, of which those before `undecided` are wholly in the words.
  RankColumns keys;
  int undecided = 0;
  // All ones for a descending sort.
  uint64_t flip;
};

// How many rows of its run lie on each side of a row, or a warp's rows if there are more.
struct RunReach {
  int behind;
  int ahead;

  // `heads` points to the warp's own word, which has a bit for each row that starts a run.
  __device__ static RunReach Of(const uint32_t* heads) {
    const int lane = LaneIndex();
    const uint32_t behind = __funnelshift_l(heads[-1], heads[0], kWarpSize - 1 - lane);
    const uint32_t ahead = __brev(__funnelshift_rc(heads[0], heads[1], lane + 1));
    return {__clz(static_cast<int>(behind)), __clz(static_cast<int>(ahead))};
  }

  __device__ bool has_ties() const { return behind + ahead > 0; }
  __device__ bool is_long() const { return behind + ahead >= kWarpSize; }
};

// Copies each row to its place. Those of a long run keep their order, and if that is wrong it sets
// `has_disorder`.
__global__ void __launch_bounds__(kTieWarps* kWarpSize, kResidentBlocks<TieShape>)
    PlaceTiesKernel(const __grid_constant__ PartlySorted sorted,
                    const __grid_constant__ AnyColumns columns, int64_t* has_disorder) {
  __shared__ uint64_t ranks[kTieWarps * kWarpSize];
  __shared__ uint32_t heads[kTieWarps + 2];

  const auto thread = static_cast<int>(threadIdx.x);
  const int64_t row = int64_t{blockIdx.x} * kTieTile + thread - kWarpSize;
  const bool exists = row >= 0 && row < sorted.rows;
  const uint64_t word = exists ? sorted.words[row] : 0;
  const bool continues =
      exists && row > 0 && (word ^ sorted.words[row - 1]) >> sorted.row_bits == 0;
  const uint32_t ballot = WarpBallot(!continues);
  if (LaneIndex() == 0) heads[1 + WarpIndex()] = ballot;
  if (thread == 0) heads[0] = heads[kTieWarps + 1] = 0;
  __syncthreads();

  const auto source = static_cast<int64_t>(word & ((uint64_t{1} << sorted.row_bits) - 1));
  const RunReach run = RunReach::Of(heads + 1 + WarpIndex());
  const bool is_mine = exists && WarpIndex() > 0 && WarpIndex() < kTieWarps - 1;

  // A row is compared with the rest of a short run, but in a long one only with the row before it.
  // Bit i of `tied` stands for the i-th of them, from `behind` rows back.
  const int behind = run.is_long() ? min(run.behind, 1) : run.behind;
  const int ahead = run.is_long() ? 0 : run.ahead;
  uint32_t tied = is_mine ? (kAllLanes >> (kWarpSize - 1 - behind - ahead)) ^ (1U << behind) : 0;
  int lesser = 0;
  for (int key = sorted.undecided; key < sorted.keys.count && __syncthreads_or(tied != 0); ++key) {
    const uint64_t mine =
        exists && run.has_ties() ? sorted.keys.columns[key][source] ^ sorted.flip : 0;
    ranks[thread] = mine;
    __syncthreads();
    for (uint32_t rest = tied; rest != 0; rest &= rest - 1) {
      const int other = __ffs(static_cast<int>(rest)) - 1;
      const uint64_t theirs = ranks[thread - behind + other];
      if (theirs != mine) tied ^= 1U << other;
      lesser += theirs < mine;
    }
  }
  if (!is_mine) return;

  const int moves = lesser + __popc(tied & LowBits(behind)) - behind;
  if (run.is_long() && moves != 0) *has_disorder = 1;
  const int64_t place = row + (run.is_long() ? 0 : moves);
  columns.ForEach(
      [&]<typename T>(const T* column, const T*, T* out) { out[place] = column[source]; });
}

// Sorts as many of the keys' bits as fit beside a row's number, and describes the result.
absl::StatusOr<Buffer<uint64_t>> SortLeadingBits(Workspace& workspace, SortFields keys,
                                                 PartlySorted& sorted) {
  std::vector<SortField> fields;
  for (SortField field : keys.first(std::min<size_t>(keys.size(), kMaxSortFields - 1))) {
    const int dropped =
        std::max(TotalBits(fields) + field.bits + sorted.row_bits - kSortWordBits, 0);
    if (dropped == field.bits) break;
    if (dropped == 0) ++sorted.undecided;
    field.shift += dropped;
    field.bits -= dropped;
    fields.push_back(field);
  }
  fields.push_back({.bits = sorted.row_bits});

  WARPSET_ASSIGN_OR_RETURN(const auto unsorted, workspace.Scratch<uint64_t>(sorted.rows));
  WARPSET_ASSIGN_OR_RETURN(auto words, workspace.Scratch<uint64_t>(sorted.rows));
  const MutableArrayView packed = {DType::kUint64, unsorted.data(), sorted.rows};
  PackFields(workspace, fields, packed);
  WARPSET_RETURN_IF_ERROR(SortByPrefix(workspace, {.keys = packed.view(),
                                                   .sorted_keys = words.data(),
                                                   .begin_bit = sorted.row_bits,
                                                   .end_bit = TotalBits(fields)}));
  sorted.words = words.data();
  return words;
}

absl::Status SortByAllWords(Workspace& workspace, const Sort& op, Inputs inputs, Outputs outputs) {
  WARPSET_ASSIGN_OR_RETURN(MeasuredKeys keys,
                           MeasureKeys(workspace, op, inputs, std::numeric_limits<int>::max()));
  return SortByWords(workspace, std::move(keys.fields), inputs, outputs);
}

// Sorts the `count` selected rows of `columns` among themselves.
absl::Status SortSelectedRows(Workspace& workspace, const Sort& op, const Selection& selection,
                              int64_t count, Outputs columns) {
  std::vector<Array> copies;
  std::vector<ArrayView> unsorted;
  std::vector<MutableArrayView> sorted;
  for (const MutableArrayView& column : columns) {
    WARPSET_ASSIGN_OR_RETURN(copies.emplace_back(),
                             Array::Allocate(workspace.allocator(), column.dtype, count));
    GatherColumn(workspace, selection, column.view(), copies.back().mutable_view());
    unsorted.push_back(copies.back().view());
    WARPSET_ASSIGN_OR_RETURN(copies.emplace_back(),
                             Array::Allocate(workspace.allocator(), column.dtype, count));
    sorted.push_back(copies.back().mutable_view());
  }
  WARPSET_RETURN_IF_ERROR(SortByAllWords(workspace, op, unsorted, sorted));
  for (size_t column = 0; column < columns.size(); ++column) {
    VisitSize(columns[column].dtype, [&]<typename T>(std::type_identity<T>) {
      ScatterRows(workspace, selection, sorted[column].as<T>(), columns[column].as<T>());
    });
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status SortWideKeys(Workspace& workspace, const Sort& op, SortFields first_fields,
                          Inputs inputs, Outputs outputs) {
  const int64_t rows = inputs[0].length;
  PartlySorted sorted;
  sorted.rows = rows;
  sorted.row_bits = RowNumberBits(rows);
  sorted.flip = first_fields[0].flip;
  if (!sorted.keys.AddAll(inputs.first(op.key_columns))) {
    return SortByAllWords(workspace, op, inputs, outputs);
  }
  WARPSET_ASSIGN_OR_RETURN(Buffer<uint64_t> words,
                           SortLeadingBits(workspace, first_fields, sorted));

  *workspace.mapped_words() = 0;
  AnyColumns batch;
  int64_t row_bytes = 0;
  for (size_t column = 0; column < inputs.size(); ++column) {
    row_bytes += ByteWidth(inputs[column].dtype);
    batch.Add(inputs[column].data, nullptr, outputs[column].data, inputs[column].dtype);
    if (batch.count < AnyColumns::kCapacity && column + 1 < inputs.size()) continue;
    LaunchGrid(workspace, {CeilDiv(rows, kTieTile), kTieWarps}, PlaceTiesKernel, sorted, batch,
               workspace.mapped_words());
    batch.count = 0;
  }
  WARPSET_ASSIGN_OR_RETURN(const int64_t has_disorder, AwaitTotal(workspace));
  if (has_disorder == 0) return absl::OkStatus();

  WARPSET_ASSIGN_OR_RETURN(
      const auto long_runs,
      SelectLongRuns(workspace, {words.data(), rows, sorted.row_bits, kWarpSize / 2}));
  WARPSET_ASSIGN_OR_RETURN(const int64_t count, AwaitTotal(workspace));
  words = {};
  // The copies of more wouldn't fit in the scratch that a sort is allowed.
  return count * (row_bytes + 32) <= rows * 24
             ? SortSelectedRows(workspace, op, *long_runs, count, outputs)
             : SortByAllWords(workspace, op, inputs, outputs);
}

}  // namespace warpset::internal::gpu
