#include "warpset/tests/backend/reference/reference.h"

#include <utility>
#include <variant>

namespace warpset::internal::reference {

Number ToNumber(const Scalar& scalar) {
  return std::visit([](auto value) -> Number { return value; }, scalar.value());
}

Int128 WholeAt(const Column& column, int64_t index) {
  const Int128 bits = column.bits[index];
  const Int128 modulus = Int128{BitMask(column.dtype)} + 1;
  return IsSigned(column.dtype) && bits >= modulus / 2 ? bits - modulus : bits;
}

Int128 FloorDivide(Int128 a, Int128 b) { return a / b - (a % b != 0 && (a < 0) != (b < 0)); }

Column Select(const Column& column, const Rows& rows) {
  Column selected = {column.dtype};
  selected.bits.reserve(rows.size());
  for (const int64_t row : rows) selected.bits.push_back(column.bits[row]);
  return selected;
}

Results Only(Column column, bool computed) {
  std::vector<Expected> results;
  results.push_back({std::move(column), computed});
  return results;
}

}  // namespace warpset::internal::reference
