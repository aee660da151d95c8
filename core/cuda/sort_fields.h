// Columns as bit fields, so that the rows of any table can be sorted as plain unsigned words.
#pragma once

#include <cstdint>
#include <span>

#include "warpset/base/array_view.h"
#include "warpset/cuda/workspace.h"

namespace warpset::internal::gpu {

// A column whose element has the code ((rank ^ flip) - least) >> shift, of `bits` bits. The rank
// is KeyRank()'s, or the element's own bits in a column that is only carried. An identifier is a
// field for each of its words.
struct SortField {
  // The type that ranks are taken as.
  DType dtype = DType::kUint64;
  Width width = Width::k8;
  // Null for the row numbers.
  const void* source = nullptr;
  // Null where the sorted column isn't wanted.
  void* target = nullptr;
  // Of a key: which of the sort's columns it is, and which word of that.
  int column = 0;
  int word = 0;

  uint64_t flip = 0;
  uint64_t least = 0;
  int shift = 0;
  // One at least.
  int bits = 0;

  // Of a key: the ranks differ in no bit from this one up.
  int end_bit = 0;
  // Whether the code gives the element back. A key that holds a NaN or -0.0 doesn't.
  bool reversible = true;
};

// A word has no more fields than this.
inline constexpr int kMaxSortFields = 16;

// Reads a word of `keys`, which isn't empty, to find the shortest codes that order as they should.
// The field has no target.
absl::StatusOr<SortField> MeasureKey(Workspace& workspace, const ArrayView& keys, int word,
                                     bool descending);

// `words` is uint32 or uint64, and the first field is its most significant. UnpackFields() may
// overwrite it with a number of the same width.
void PackFields(Workspace& workspace, std::span<const SortField> fields,
                const MutableArrayView& words);
void UnpackFields(Workspace& workspace, std::span<const SortField> fields, const ArrayView& words);

}  // namespace warpset::internal::gpu
