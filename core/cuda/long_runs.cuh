// For sorts that order words by a prefix first: the rows that too many others tie with.
#pragma once

#include "warpset/cuda/selection.cuh"

namespace warpset::internal::gpu {

// A run is long if it has two rows that are multiples of `anchor_rows`, which is a power of two. So
// a short one has under twice as many.
struct IsInLongRun {
  const uint64_t* words;
  int64_t rows;
  // Where the prefix begins.
  int shift;
  int anchor_rows;

  __device__ bool operator()(int64_t row) const {
    const uint64_t prefix = words[row] >> shift;
    const auto reaches = [&](int anchors_away) {
      const int64_t anchor = (row & -int64_t{anchor_rows}) + anchors_away * anchor_rows;
      return anchor >= 0 && anchor < rows && words[anchor] >> shift == prefix;
    };
    return (reaches(0) && (reaches(-1) || reaches(1))) || (reaches(1) && reaches(2));
  }
};

// Queues the selecting and placing of those rows.
inline absl::StatusOr<SelectionBuffer> SelectLongRuns(Workspace& workspace, IsInLongRun is_chosen) {
  WARPSET_ASSIGN_OR_RETURN(auto selection, SelectionBuffer::Create(workspace, is_chosen.rows));
  MarkRows(workspace, *selection, MarkWhere<IsInLongRun>{is_chosen});
  PlaceRows(workspace, *selection);
  return selection;
}

template <typename T>
__global__ void __launch_bounds__(Selection::kWarpsPerBlock* kWarpSize)
    ScatterRowsKernel(Selection selection, const T* packed, T* column) {
  ForEachListedRound(selection, [&](const auto& list, int64_t first, int count, int64_t offset) {
    for (int k = LaneIndex(); k < count; k += kWarpSize)
      column[first + list[k]] = packed[offset + k];
  });
}

// The inverse of GatherRows().
template <typename T>
void ScatterRows(Workspace& workspace, const Selection& selection, const T* packed, T* column) {
  LaunchGrid(workspace, WarpPerSpan(selection), ScatterRowsKernel<T>, selection, packed, column);
}

}  // namespace warpset::internal::gpu
