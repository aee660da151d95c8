#include "warpset/cuda/blocking_lookback.cuh"
#include "warpset/cuda/columns.cuh"
#include "warpset/cuda/kernels.h"
#include "warpset/cuda/selection.cuh"
#include "warpset/cuda/tile_shapes.cuh"

namespace warpset::internal::gpu {
namespace {

struct IsTrue {
  const bool* mask;
  __device__ bool operator()(int64_t row) const { return mask[row]; }
};

// Where a round is whole and aligned, a lane packs its 32 bytes by itself.
struct MaskMarker {
  const bool* mask;

  __device__ uint32_t operator()(int64_t first, int count) const {
    if (count < Selection::kRoundRows || reinterpret_cast<uintptr_t>(mask) % sizeof(uint4) != 0) {
      return MarkWhere<IsTrue>{{mask}}(first, count);
    }
    // The product gathers bits 0, 8, 16 and 24 in its top four.
    const auto pack4 = [](uint32_t bytes) { return bytes * 0x10204080U >> 28; };
    const auto pack16 = [&](uint4 bytes) {
      return pack4(bytes.x) | pack4(bytes.y) << 4 | pack4(bytes.z) << 8 | pack4(bytes.w) << 12;
    };
    const uint4* const mine = reinterpret_cast<const uint4*>(mask + first) + 2 * LaneIndex();
    return pack16(mine[0]) | pack16(mine[1]) << 16;
  }
};

constexpr int kPlaceWarps = 32;

// Each block places 1,024 spans, and sums all the counts before them for itself.
__global__ void __launch_bounds__(kPlaceWarps* kWarpSize)
    PlaceRowsKernel(Selection selection, int64_t* total) {
  using Sum = SumOverWarps<int64_t, kPlaceWarps>;
  __shared__ Sum::Storage storage[2];
  const int first = static_cast<int>(blockIdx.x * blockDim.x);
  const int span = first + static_cast<int>(threadIdx.x);

  const int64_t count = span < selection.spans ? selection.counts[span] : 0;
  int64_t earlier = 0;
#pragma unroll 8
  for (auto at = static_cast<int>(threadIdx.x); at < first; at += kPlaceWarps * kWarpSize) {
    earlier += selection.counts[at];
  }
  const PrefixSum<int64_t> in_warp = WarpPrefixSum(count);
  const int64_t offset = Sum::Sum(storage[0], WarpPrefixSum(earlier).total).total +
                         Sum::Sum(storage[1], in_warp.total).before + in_warp.before;

  if (span < selection.spans) selection.offsets[span] = offset;
  if (span == selection.spans - 1) *total = selection.offsets[span + 1] = offset + count;
}

// A whole filter in one launch. Each warp takes a round.
__global__ void __launch_bounds__(FilterShape::kWarps* kWarpSize, kResidentBlocks<FilterShape>)
    FilterKernel(const bool* mask, int64_t rows, const __grid_constant__ AnyColumns columns,
                 TilePrefixState prefixes, int64_t* total) {
  static_assert(FilterShape::kWarpItems == Selection::kRoundRows);
  __shared__ BlockingLookback<FilterShape>::Storage storage;
  __shared__ RowList<kWarpSize> lists[FilterShape::kWarps];
  RowList<kWarpSize>& list = lists[WarpIndex()];

  BlockingLookback<FilterShape> lookback(storage, prefixes, total);
  lookback.ForEachTile([&](int tile) {
    const int64_t first = int64_t{tile} * FilterShape::kItems + WarpIndex() * Selection::kRoundRows;
    const auto count = static_cast<int>(min(rows - first, int64_t{Selection::kRoundRows}));
    const uint32_t word = MaskMarker{mask}(first, count);
    const PrefixSum<int> kept = WarpPrefixSum(__popc(word));
    const int before = lookback.Publish(kept.total).before;
    list.Make(word, kept.before);
    const int64_t offset = lookback.Await() + before;
    columns.ForEach([&]<typename T>(const T* column, const T*, T* out) {
      list.Gather(column + first, kept.total, out + offset);
    });
  });
}

Length FilterAtOnce(Workspace& workspace, Inputs inputs, Outputs outputs) {
  const ArrayView& mask = inputs[0];
  AnyColumns columns;
  for (const MutableArrayView& out : outputs) {
    columns.Add(inputs[1 + columns.count].data, nullptr, out.data, out.dtype);
  }
  WARPSET_RETURN_IF_ERROR(WithPrefixState(
      workspace, CeilDiv(mask.length, FilterShape::kItems), [&](TilePrefixState prefixes) {
        LaunchGrid(workspace, BlockingLookback<FilterShape>::GridFor(workspace, prefixes),
                   FilterKernel, mask.as<bool>(), mask.length, columns, prefixes,
                   workspace.mapped_words());
      }));
  return AwaitTotal(workspace);
}

}  // namespace

void PackMask(Workspace& workspace, const bool* mask, int64_t rows, uint32_t* words) {
  if (rows == 0) return;
  Selection selection = SelectionOver(rows);
  selection.words = words;
  MarkRows(workspace, selection, MaskMarker{mask});
}

absl::StatusOr<SelectionBuffer> SelectMask(Workspace& workspace, const bool* mask, int64_t rows) {
  WARPSET_ASSIGN_OR_RETURN(auto selection, SelectionBuffer::Create(workspace, rows));
  MarkRows(workspace, *selection, MaskMarker{mask});
  PlaceRows(workspace, *selection);
  return selection;
}

void GatherColumn(Workspace& workspace, const Selection& selection, const ArrayView& column,
                  const MutableArrayView& out) {
  VisitSize(column.dtype, [&]<typename T>(std::type_identity<T>) {
    GatherRows(workspace, selection, column.as<T>(), out.as<T>());
  });
}

void PlaceRows(Workspace& workspace, const Selection& selection) {
  LaunchGrid(workspace, {CeilDiv(selection.spans, kPlaceWarps * kWarpSize), kPlaceWarps},
             PlaceRowsKernel, selection, workspace.mapped_words());
}

Length Run(Workspace& workspace, const Ballot&, Inputs inputs, Outputs outputs) {
  PackMask(workspace, inputs[0].as<bool>(), inputs[0].length, outputs[0].as<uint32_t>());
  return CeilDiv(inputs[0].length, kWarpSize);
}

Length Run(Workspace& workspace, const Filter&, Inputs inputs, Outputs outputs) {
  const ArrayView& mask = inputs[0];
  if (mask.length == 0) return 0;
  if (mask.length <= kMostRowsFilteredAtOnce && outputs.size() <= AnyColumns::kCapacity) {
    return FilterAtOnce(workspace, inputs, outputs);
  }
  WARPSET_ASSIGN_OR_RETURN(const auto selection,
                           SelectMask(workspace, mask.as<bool>(), mask.length));
  for (size_t column = 0; column < outputs.size(); ++column) {
    GatherColumn(workspace, *selection, inputs[1 + column], outputs[column]);
  }
  return AwaitTotal(workspace);
}

int64_t ScratchBytes(const Ballot&, InputTypes) { return 0; }
// A bit for each row.
int64_t ScratchBytes(const Filter&, InputTypes inputs) { return inputs[0].length.max / 8; }

}  // namespace warpset::internal::gpu
