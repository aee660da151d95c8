#pragma once

#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "warpset/plan/plan.h"

namespace warpset::internal {

// For errors, with the client's text escaped: step "fresh" (set_difference).
inline std::string StepName(const Plan::Step& step) {
  return absl::StrCat("step \"", absl::CHexEscape(step.id), "\" (", OpName(step.op), ")");
}

}  // namespace warpset::internal
