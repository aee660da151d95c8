#include "warpset/ops/sort.h"

#include "warpset/base/status.h"
#include "warpset/ops/arguments.h"

namespace warpset::internal {

ResultTypes Infer(const Sort& op, InputTypes inputs) {
  WARPSET_RETURN_IF_ERROR(ExpectKeyColumns(inputs, op.key_columns));
  WARPSET_ASSIGN_OR_RETURN(const Extent rows, TableLength(inputs, op.key_columns, "column"));
  std::vector<ArrayType> results;
  results.reserve(inputs.size());
  for (const ArrayType& column : inputs) results.push_back({column.dtype, rows});
  results[0].order = {.ascending = !op.descending,
                      .descending = op.descending,
                      .distinct = inputs[0].order.distinct};
  return results;
}

}  // namespace warpset::internal
