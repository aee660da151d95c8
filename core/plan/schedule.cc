#include "warpset/plan/schedule.h"

#include <algorithm>
#include <numeric>

namespace warpset::internal {

Schedule::Schedule(const Plan& plan, size_t source_count) {
  const int step_count = static_cast<int>(plan.steps.size());

  // References point backwards, so one pass from the end finds all that the outputs depend on.
  std::vector<int> wanted(step_count + 1);
  const auto want = [&](Plan::Value value) {
    if (!value.is_source()) wanted[value.step] = std::max(wanted[value.step], value.index + 1);
  };
  for (const Plan::Output& output : plan.outputs) want(output.value);
  for (int step = step_count - 1; step >= 0; --step) {
    if (wanted[step] > 0) std::ranges::for_each(plan.steps[step].inputs, want);
  }

  first_slot_.resize(wanted.size());
  std::exclusive_scan(wanted.begin(), wanted.end(), first_slot_.begin(),
                      static_cast<int>(source_count));

  readers_.resize(first_slot_.back());
  for (int step = 0; step < step_count; ++step) {
    if (!runs(step)) continue;
    for (const Plan::Value input : plan.steps[step].inputs) ++readers_[slot(input)];
  }
  for (const Plan::Output& output : plan.outputs) {
    if (output.use != Plan::Use::kCount) ++readers_[slot(output.value)];
  }
}

bool Schedule::only_counted(int step) const {
  return std::all_of(readers_.begin() + first_slot_[step], readers_.begin() + first_slot_[step + 1],
                     [](int count) { return count == 0; });
}

}  // namespace warpset::internal
