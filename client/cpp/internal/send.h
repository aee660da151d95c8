#pragma once

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "warpset/client/internal/connections.h"
#include "warpset/client/internal/lowering.h"

namespace warpset::internal::client {

// Runs a plan: by the unary call if it is small, else over a stream. On return, failed or not,
// nothing refers to its inputs or sinks any more. `ran` is set once results have begun to arrive,
// after which an error no longer means that nothing was stored.
absl::StatusOr<RunResult> Send(const Connections& connections, Request request, absl::Time deadline,
                               const CallOptions& options, bool& ran);

}  // namespace warpset::internal::client
