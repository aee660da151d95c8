#include "warpset/plan/plan_types.h"

#include "absl/strings/str_cat.h"
#include "warpset/base/status.h"
#include "warpset/ops/arguments.h"
#include "warpset/plan/step_name.h"

namespace warpset::internal {

absl::StatusOr<PlanTypes> PlanTypes::Create(const Plan& plan, InputTypes sources) {
  for (const ArrayType& source : sources) {
    WARPSET_RETURN_IF_ERROR(ExpectKnownDType(source.dtype));
    WARPSET_RETURN_IF_ERROR(LimitLength(source.length.max, source.length.max).status());
  }
  PlanTypes types(sources);
  types.results_.reserve(plan.steps.size());
  for (const Plan::Step& step : plan.steps) {
    if (const absl::Status status = types.AddStep(plan, step); !status.ok()) {
      return WithContext(status, StepName(step));
    }
  }
  for (size_t i = 0; i < plan.outputs.size(); ++i) {
    const absl::Status status = types.CheckReference(plan, plan.outputs[i].value);
    if (!status.ok()) return WithContext(status, absl::StrCat("output ", i));
  }
  return types;
}

std::vector<ArrayType> PlanTypes::Inputs(const Plan::Step& step) const {
  std::vector<ArrayType> inputs;
  inputs.reserve(step.inputs.size());
  for (const Plan::Value input : step.inputs) inputs.push_back(of(input));
  return inputs;
}

absl::Status PlanTypes::AddStep(const Plan& plan, const Plan::Step& step) {
  for (const Plan::Value input : step.inputs) WARPSET_RETURN_IF_ERROR(CheckReference(plan, input));
  WARPSET_ASSIGN_OR_RETURN(results_.emplace_back(), InferResults(step.op, Inputs(step)));
  return absl::OkStatus();
}

absl::Status PlanTypes::CheckReference(const Plan& plan, Plan::Value value) const {
  if (value.is_source()) {
    if (value.index >= 0 && value.index < std::ssize(sources_)) return absl::OkStatus();
    return Refuse("refers to source ", value.index, ", but the plan has ", sources_.size());
  }
  if (value.step < 0 || value.step >= std::ssize(plan.steps)) {
    return Refuse("refers to step number ", value.step, ", but the plan has ", plan.steps.size());
  }
  const Plan::Step& target = plan.steps[value.step];
  if (value.step >= std::ssize(results_)) {
    return Refuse("refers to ", StepName(target),
                  ", which isn't an earlier step; list steps in the order they run, with no cycle");
  }
  const int64_t count = std::ssize(results_[value.step]);
  if (value.index >= 0 && value.index < count) return absl::OkStatus();
  return Refuse("refers to result ", value.index, " of ", StepName(target), ", which has ", count,
                "; results are numbered from 0");
}

}  // namespace warpset::internal
