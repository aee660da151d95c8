// CUB's radix sort, for the few types that every sort is packed into: each is slow to compile.
#pragma once

#include "warpset/base/array_view.h"
#include "warpset/cuda/workspace.h"

namespace warpset::internal::gpu {

struct RadixSortJob {
  // uint32 or uint64; or int32 or int64, if there are no values.
  ArrayView keys;
  void* sorted_keys = nullptr;
  // Optional.
  const uint64_t* values = nullptr;
  uint64_t* sorted_values = nullptr;
  // Only these bits of a key count.
  int begin_bit = 0;
  int end_bit = 0;
};

// Ascending and stable. No two of the arrays may overlap. Its scratch is about their inputs' size.
absl::Status RadixSort(Workspace& workspace, const RadixSortJob& job);

}  // namespace warpset::internal::gpu
