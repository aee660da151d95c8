#include "warpset/ops/segmented.h"

#include "warpset/base/status.h"
#include "warpset/ops/arguments.h"
#include "warpset/ops/reduce.h"

namespace warpset::internal {

ResultTypes Infer(const SegmentedFold& op, InputTypes inputs) {
  WARPSET_RETURN_IF_ERROR(
      ExpectInputCount(inputs, 1 + op.combine.columns() + op.combine.CountConstants()));
  WARPSET_ASSIGN_OR_RETURN(std::vector<ArrayType> results,
                           Infer(ReduceByKey{1, {}}, inputs.first(1)));
  for (int column = 0; column < op.combine.columns(); ++column) {
    results.push_back({op.combine.dtype(column), results[0].length});
  }
  return results;
}

ResultTypes Infer(const SegmentedScan& op, InputTypes inputs) {
  const int columns_and_defaults = op.combine.columns() * (op.exclusive ? 2 : 1);
  WARPSET_RETURN_IF_ERROR(ExpectInputCount(
      inputs, (op.has_keys ? 1 : 0) + columns_and_defaults + op.combine.CountConstants()));
  std::vector<ArrayType> results;
  for (int index = 0; const ArrayType& column : op.Columns(inputs)) {
    const DType wide = op.combine.dtype(index++);
    results.push_back({IsFloat(column.dtype) ? column.dtype : wide, inputs[0].length});
  }
  return results;
}

}  // namespace warpset::internal
