// Associative functions, whose results don't depend on how their operands are grouped.
#pragma once

#include <cstdint>
#include <vector>

#include "warpset/ops/function.h"

namespace warpset::internal {

inline TracedFunction FunctionOf(BinaryFunction function) {
  return {1, 0, {{Binary{function}, {0, 1}}}, {2}};
}

// Of integers (m, k), which stand for x * m + k. It doesn't commute.
inline TracedFunction ComposeAffineMaps() {
  const Binary times = {BinaryFunction::kMultiply};
  return {2, 0, {{times, {0, 2}}, {times, {1, 2}}, {Binary{}, {5, 3}}}, {4, 6}};
}

// Of any dtypes, with a constant of the first: the right row, unless it starts with the constant.
inline TracedFunction LastRowWithout(int columns) {
  const uint32_t width = columns;
  TracedFunction function = {
      columns, 1, {{Binary{BinaryFunction::kEqual}, {width, 2 * width}}}, {}};
  for (uint32_t column = 0; column < width; ++column) {
    function.terms.push_back({Where{}, {2 * width + 1, column, width + column}});
    function.results.push_back(2 * width + 2 + column);
  }
  return function;
}

// The product of square matrices of integers, row by row.
inline TracedFunction MultiplyMatrices(uint32_t side) {
  const uint32_t columns = side * side;
  TracedFunction function = {static_cast<int>(columns), 0, {}, {}};
  const auto add = [&](BinaryFunction operation, uint32_t left, uint32_t right) {
    function.terms.push_back({Binary{operation}, {left, right}});
    return 2 * columns + static_cast<uint32_t>(function.terms.size()) - 1;
  };
  for (uint32_t cell = 0; cell < columns; ++cell) {
    uint32_t sum = 0;
    for (uint32_t k = 0; k < side; ++k) {
      const uint32_t product =
          add(BinaryFunction::kMultiply, cell / side * side + k, columns + k * side + cell % side);
      sum = k == 0 ? product : add(BinaryFunction::kAdd, sum, product);
    }
    function.results.push_back(sum);
  }
  return function;
}

// For columns, and then constants, of these dtypes.
inline RowOperator OperatorOn(const TracedFunction& function, const std::vector<DType>& dtypes) {
  std::vector<ArrayType> types;
  types.reserve(dtypes.size());
  for (const DType dtype : dtypes) types.push_back({dtype, Extent::Exactly(1)});
  return function.Check(types).value();
}

}  // namespace warpset::internal
