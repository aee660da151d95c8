// Runs operations on a back end the hard way: each array starts at a random element of its
// allocation, between guard bytes that must survive.
#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "warpset/ops/backend.h"
#include "warpset/tests/support/column.h"
#include "warpset/tests/support/generator.h"

namespace warpset::internal::reference {

// The inputs' dtypes, lengths and true orders.
std::vector<ArrayType> TypesOf(const Columns& inputs);

// The results of one run, in which the inputs are declared to be of `types`.
absl::StatusOr<Columns> RunGuarded(Stream& stream, Generator& random, const Op& op,
                                   const Columns& inputs, InputTypes types);

// OK if the back end gives the reference's results, or its error: in full and counting only, and
// for a set operation, whether or not it is told that keys are distinct. Otherwise the message
// describes the case and its first difference.
absl::Status Compare(Stream& stream, Generator& random, const Op& op, const Columns& inputs);

// The same, for Stream::CheckOrder().
absl::Status CompareOrder(Stream& stream, Generator& random, const Column& keys);

}  // namespace warpset::internal::reference
