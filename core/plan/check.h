#pragma once

#include <vector>

#include "warpset/ops/backend.h"
#include "warpset/plan/plan.h"

namespace warpset::internal {

// What can be told of a plan without touching an element. Sizes saturate, and leave out the
// sources.
struct PlanForecast {
  std::vector<ArrayType> outputs;
  // The plan can't run in less than this...
  int64_t least_bytes = 0;
  // ...and needs no more than this at once, whatever the data.
  int64_t most_bytes = 0;
  // The most that its steps read and write, in all: how a small plan is told from a bulk one.
  int64_t work_bytes = 0;
};

// Checks references, dtypes and known lengths. An error names the step and the argument.
absl::StatusOr<PlanForecast> CheckPlan(const Plan& plan, InputTypes sources,
                                       const Backend& backend);

}  // namespace warpset::internal
