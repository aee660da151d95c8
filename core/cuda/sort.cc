// Picks a sort's method by the number of rows, and by how many bits of the keys vary.
#include <cstdint>
#include <utility>
#include <vector>

#include "warpset/base/status.h"
#include "warpset/cuda/kernels.h"
#include "warpset/cuda/small_sort.h"
#include "warpset/cuda/wide_sort.h"
#include "warpset/cuda/word_sort.h"

namespace warpset::internal::gpu {

Length Run(Workspace& workspace, const Sort& op, Inputs inputs, Outputs outputs) {
  const int64_t rows = inputs[0].length;
  if (rows == 0 || TrySmallSort(workspace, op, inputs, outputs)) return rows;

  WARPSET_ASSIGN_OR_RETURN(MeasuredKeys keys, MeasureKeys(workspace, op, inputs, kSortWordBits));
  WARPSET_RETURN_IF_ERROR(keys.whole && FitsOneWord(keys.fields)
                              ? SortByWords(workspace, std::move(keys.fields), inputs, outputs)
                              : SortWideKeys(workspace, op, keys.fields, inputs, outputs));
  return rows;
}

absl::StatusOr<std::vector<Array>> SortIntoNewArrays(Workspace& workspace, const Sort& op,
                                                     Inputs inputs) {
  std::vector<Array> sorted;
  std::vector<MutableArrayView> outputs;
  for (const ArrayView& input : inputs) {
    WARPSET_ASSIGN_OR_RETURN(sorted.emplace_back(),
                             Array::Allocate(workspace.allocator(), input.dtype, input.length));
    outputs.push_back(sorted.back().mutable_view());
  }
  WARPSET_RETURN_IF_ERROR(Run(workspace, op, inputs, outputs).status());
  return sorted;
}

// Rows are packed into one or two words, and sorting a word takes up to three copies of it.
int64_t ScratchBytes(const Sort& op, InputTypes inputs) {
  int64_t row_bytes = 0;
  for (int column = 0; column < std::ssize(inputs); ++column) {
    const DType dtype = inputs[column].dtype;
    // A float key may travel twice: as its rank, and as its own bits.
    row_bytes += (column < op.key_columns && IsFloat(dtype) ? 2 : 1) * ByteWidth(dtype);
  }
  // The result serves as one of the copies of a lone 8-byte integer.
  const bool lone_word = inputs.size() == 1 && ByteWidth(inputs[0].dtype) == 8 && row_bytes == 8;
  const int64_t copies = lone_word ? 2 : 3;
  const int64_t word_bytes = row_bytes <= 4 ? 4 : row_bytes <= 8 ? 8 : 16;
  const int64_t index_bytes = row_bytes <= 8 ? 0 : 8;
  // The radix sort's counters take less than a byte.
  return inputs[0].length.max * (copies * word_bytes + index_bytes + 1);
}

}  // namespace warpset::internal::gpu
