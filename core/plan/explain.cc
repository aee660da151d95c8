#include "warpset/plan/explain.h"

#include <variant>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "warpset/base/byte_size.h"
#include "warpset/base/overloaded.h"
#include "warpset/ops/parameters.h"

namespace warpset::internal {
namespace {

std::string ValuesText(const ValueIds& ids) {
  return absl::StrJoin(ids, ", ",
                       [](std::string* text, ValueId id) { absl::StrAppend(text, "v", id); });
}

std::string TypeText(const ArrayType& type) {
  return absl::StrCat(DTypeName(type.dtype), type.length.exact() ? "[" : "[up to ", type.length.max,
                      "]");
}

std::string OperationText(const Op& op) {
  const std::string parameters = Parameters(op);
  if (parameters.empty()) return std::string(OpName(op));
  return absl::StrCat(OpName(op), " {", parameters, "}");
}

std::string ActionText(const PhysicalPlan::Action& action) {
  using Physical = PhysicalPlan;
  const auto with_direction = [](std::string_view name, bool descending) {
    return absl::StrCat(name, descending ? " {descending}" : " {ascending}");
  };
  const Overloaded describe = {
      [](const Physical::Kernel& kernel) {
        return absl::StrCat(kernel.only_counts ? "count " : "", OperationText(*kernel.op),
                            kernel.in_pieces ? " in pieces" : "");
      },
      [](const Physical::View& view) { return "view " + OperationText(*view.op); },
      [&](const Physical::RequireOrder& check) {
        return with_direction("require_order", check.need.descending);
      },
      [&](const Physical::SortCopy& copy) {
        return with_direction("sort_unless_sorted", copy.descending);
      },
      [&](const Physical::ExamineKeys& check) {
        return with_direction("check_if_sorted", check.descending);
      },
      [](const Physical::ExamineSource&) { return std::string("check_if_distinct"); },
      [](const Physical::Pack&) { return std::string("pack_if_smaller"); },
      [](const Physical::Trim&) { return std::string("trim"); },
      [](const Physical::CheckLengths& check) {
        return "check_lengths of " + OperationText(*check.op);
      },
      [](const Physical::RefuseIf&) { return std::string("refuse_if"); },
      [](const Physical::NumbersBelow& numbers) {
        return absl::StrCat(numbers.only_counts ? "count " : "", "numbers_below");
      },
      [](const Physical::SkipIfDistinct&) { return std::string("skip_if_distinct"); },
      [](const Physical::Fuse& fuse) {
        return std::visit(Overloaded{[](const Op& op) { return "merged " + OperationText(op); },
                                     [](const FusedOp& op) { return Describe(op); }},
                          fuse.fusion.op);
      }};
  return std::visit(describe, action);
}

std::string NodeText(const PhysicalPlan& physical, const PhysicalPlan::Node& node) {
  ValueIds results = node.results;
  if (const auto* fuse = std::get_if<PhysicalPlan::Fuse>(&node.action)) {
    for (const Fusion::Binding binding : fuse->fusion.bindings) results.push_back(binding.value);
  }
  std::span<const int> steps = physical.StepsOf(node);
  // Only the first of a group's nodes lists all its steps.
  if (&node != physical.nodes.data() && node.group != Graph::kNone &&
      (&node - 1)->group == node.group) {
    steps = steps.last(1);
  }
  std::string text = absl::StrCat(ValuesText(results), results.empty() ? "" : " = ",
                                  ActionText(node.action), " (", ValuesText(node.inputs), ")  #");
  for (const int step : steps) {
    absl::StrAppend(&text, " \"", absl::CHexEscape(physical.plan->steps[step].id), "\"");
  }
  absl::StrAppend(&text, " touches ", FormatBytes(node.cost.bytes_touched), ", scratch ",
                  FormatBytes(node.cost.scratch_bytes));
  return text;
}

std::string_view UseText(Plan::Use use) {
  return use == Plan::Use::kCount ? "count" : use == Plan::Use::kStore ? "store" : "return";
}

}  // namespace

std::string Explain(const PhysicalPlan& physical, std::span<const std::string> source_names) {
  std::string text;
  for (ValueId id = 0; id < physical.source_count; ++id) {
    absl::StrAppend(&text, "v", id, " = ", source_names[id], ": ", TypeText(physical.types[id]),
                    "\n");
  }
  int fallback_nodes = 0;
  for (const PhysicalPlan::Node& node : physical.nodes) {
    absl::StrAppend(&text, fallback_nodes-- > 0 ? "    " : "", NodeText(physical, node), "\n");
    if (const int skipped = node.skippable_nodes(); skipped > 0) {
      fallback_nodes = skipped;
      absl::StrAppend(&text, "  or else:\n");
    }
  }
  for (size_t index = 0; index < physical.outputs.size(); ++index) {
    const ValueId id = physical.outputs[index];
    absl::StrAppend(&text, UseText(physical.plan->outputs[index].use), " v", id, ": ",
                    TypeText(physical.types[id]), "\n");
  }
  const PlanForecast& forecast = physical.forecast;
  absl::StrAppend(&text, "# touches ", FormatBytes(forecast.work_bytes), ", and needs from ",
                  FormatBytes(forecast.least_bytes), " to ", FormatBytes(forecast.most_bytes),
                  "\n");
  return text;
}

}  // namespace warpset::internal
