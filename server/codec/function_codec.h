#pragma once

#include "absl/status/statusor.h"
#include "warpset/ops/function.h"
#include "warpset/v1/operations.pb.h"

namespace warpset::internal::server {

// Of rows of so many columns. One that is too large is refused before any of it is copied. Its
// constants are operands of its step, and so are only counted.
absl::StatusOr<TracedFunction> DecodeFunction(const v1::Function& message, int columns);

}  // namespace warpset::internal::server
