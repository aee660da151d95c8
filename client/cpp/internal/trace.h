// Turns a user's function into a Function message.
#pragma once

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "warpset/client/callables.h"
#include "warpset/client/internal/node.h"

namespace warpset::internal::client {

// What a function of two rows computes, whatever their dtypes.
class Trace {
 public:
  // Calls the function once. Appends to `operands` the arrays that it reads beside its arguments.
  Trace(const PairFunction& function, size_t columns, LazyRow& operands);

  // `operands` are the columns, and then those that were appended, for which the first of the
  // function's constants are left blank.
  absl::StatusOr<v1::Function> WithDTypes(std::span<const TypedOperand> operands) const;

 private:
  size_t columns_;
  // They read value i of the function as the resident array that is named i.
  LazyRow results_;
};

// An array of one element in that dtype, as far as it would be widened beside such an array.
LazyArray Adopted(const LazyArray& element, DType dtype);

}  // namespace warpset::internal::client
