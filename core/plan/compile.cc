#include "warpset/plan/compile.h"

#include <algorithm>
#include <utility>
#include <variant>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/numeric/int128.h"
#include "warpset/base/status.h"
#include "warpset/plan/forecast.h"
#include "warpset/plan/lower.h"
#include "warpset/plan/rewrite/rewrites.h"

namespace warpset::internal {
namespace {

bool HasLargeValues(const Graph& graph, int64_t small_bytes) {
  absl::int128 bytes = 0;
  for (const Graph::Value& value : graph.values) {
    if (!value.readers.empty()) bytes += value.type.most_bytes();
  }
  return bytes > small_bytes;
}

// Earlier rewrites gain more, and so have the first choice of steps.
void Rewrite(Graph& graph, FusionPolicy* policy) {
  if (graph.step_count() > 1) MergeEqualSteps(graph);
  if (policy != nullptr) {
    FuseTopK(graph, *policy);
    FuseGroupings(graph, *policy);
    FuseReductions(graph, *policy);
    FuseMaps(graph, *policy);
  }
  if (graph.step_count() > 1) MergeSiblings(graph);
}

bool IsAsWritten(const Graph& graph) {
  return std::ranges::all_of(
      graph.steps, [](const Graph::Step& step) { return step.is_free() == step.is_needed; });
}

PhysicalPlan LowerAndForecast(const Graph& graph, const Backend& backend, LowerOptions options) {
  PhysicalPlan physical = Lower(graph, backend, std::move(options));
  physical.forecast = Forecast(physical);
  return physical;
}

// Whether a rewritten plan needs more memory than it can count on, and more than `written()` does.
bool LacksMemory(const PhysicalPlan& rewritten, const CompileOptions& options,
                 absl::FunctionRef<PhysicalPlan()> written) {
  if (rewritten.forecast.most_bytes <= options.assured_bytes) return false;
  const int64_t peak = EssentialBytes(rewritten);
  return peak > options.assured_bytes && peak > written().forecast.most_bytes;
}

// Rewrites the graph, unless the plan as written suits the memory better. What is known of the
// sources depends on earlier requests, so no choice here may see it.
void RewriteLargePlan(Graph& graph, const PlanTypes& unordered, const Backend& backend,
                      const CompileOptions& options) {
  graph.SetTypes(unordered);
  FusionPolicy policy(backend, options.small_bytes);
  Rewrite(graph, &policy);
  if (IsAsWritten(graph)) return;
  const auto lower = [&](const Graph& each) {
    return LowerAndForecast(each, backend, {options.small_bytes});
  };
  if (LacksMemory(lower(graph), options, [&] { return lower(Graph(*graph.plan, unordered)); })) {
    graph = Graph(*graph.plan, unordered);
  }
}

// How sets are combined changes no bit of a result, so that choice may use all that is known.
PhysicalPlan LowerWithSetTrees(const Graph& graph, const Backend& backend,
                               const CompileOptions& options, bool spares_memory) {
  const auto lower = [&](std::vector<SetSteps> trees) {
    return LowerAndForecast(
        graph, backend, {options.small_bytes, options.summaries, std::move(trees), spares_memory});
  };
  std::vector<SetSteps> trees;
  if (graph.plan->optimize) trees = FindSetTrees(graph);
  if (trees.empty()) return lower({});
  PhysicalPlan physical = lower(std::move(trees));
  if (LacksMemory(physical, options, [&] { return lower({}); })) return lower({});
  return physical;
}

bool LacksRoomToUnpack(const PhysicalPlan& physical, int64_t available_bytes) {
  const auto unpacks = [](const auto& op) { return std::holds_alternative<Unpack>(*op); };
  return physical.forecast.most_bytes > available_bytes &&
         std::ranges::any_of(physical.added_ops, unpacks) &&
         EssentialBytes(physical) > available_bytes;
}

bool IsLikelierToFit(const PhysicalPlan& sparing, const PhysicalPlan& usual,
                     int64_t available_bytes) {
  if (EssentialBytes(sparing) <= available_bytes) return true;
  if (BytesIfFused(usual) <= available_bytes) return false;
  return std::pair(sparing.forecast.least_bytes, EssentialBytes(sparing)) <
         std::pair(usual.forecast.least_bytes, EssentialBytes(usual));
}

}  // namespace

absl::StatusOr<PhysicalPlan> CompilePlan(const Plan& plan, InputTypes sources,
                                         const Backend& backend, const CompileOptions& options) {
  WARPSET_ASSIGN_OR_RETURN(const PlanTypes types, PlanTypes::Create(plan, sources));
  Graph graph(plan, types);
  if (plan.optimize && HasLargeValues(graph, options.small_bytes)) {
    std::vector<ArrayType> unordered_sources;
    for (const ArrayType& source : sources)
      unordered_sources.push_back({source.dtype, source.length});
    WARPSET_ASSIGN_OR_RETURN(const PlanTypes unordered, PlanTypes::Create(plan, unordered_sources));
    RewriteLargePlan(graph, unordered, backend, options);
    graph.SetTypes(types);
  } else if (plan.optimize) {
    Rewrite(graph, /*policy=*/nullptr);
  }
  PhysicalPlan physical = LowerWithSetTrees(graph, backend, options, /*spares_memory=*/false);
  if (!LacksRoomToUnpack(physical, options.available_bytes)) return physical;
  PhysicalPlan sparing =
      LowerWithSetTrees(Graph(plan, types), backend, options, /*spares_memory=*/true);
  const bool spares = IsLikelierToFit(sparing, physical, options.available_bytes);
  return std::move(spares ? sparing : physical);
}

}  // namespace warpset::internal
