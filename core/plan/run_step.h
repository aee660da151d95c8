// Runs one operation on arrays, doing no more than its results need.
#pragma once

#include <vector>

#include "warpset/ops/backend.h"

namespace warpset::internal {

struct StepResults {
  // With exact lengths.
  std::vector<ArrayType> types;
  // May be empty if the results are only counted.
  std::vector<Array> arrays;
  // Whether the arrays are the inputs, or parts of them.
  bool shared = false;
};

// The inputs' number and dtypes must have been accepted by InferResults(). Their lengths and
// order are checked here.
absl::StatusOr<StepResults> RunStep(const Op& op, std::vector<Array> inputs, bool only_counted,
                                    Stream& stream);

// The same elements and known order, in an allocation of just their size.
absl::StatusOr<Array> CopyArray(const Array& array, Stream& stream);

}  // namespace warpset::internal
