// Each function unpacks its whole operation, so a new member fails to compile until it is written.
#include "warpset/ops/parameters.h"

#include <array>
#include <cmath>
#include <optional>
#include <type_traits>
#include <variant>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace warpset::internal {
namespace {

std::string NumberText(const Scalar& number) {
  if (!std::isnan(number.As<double>().value_or(0))) return number.ToString();
  return absl::StrCat("nan(", absl::Hex(*number.Bits(DType::kFloat64)), ")");
}

template <typename T>
std::string BoundText(const std::optional<T>& bound) {
  return bound ? absl::StrCat(*bound) : "";
}

std::string_view DirectionText(bool descending) { return descending ? "descending" : "ascending"; }

template <typename Operation>
  requires std::is_empty_v<Operation>
std::string ParametersOf(const Operation&) {
  return "";
}

std::string ParametersOf(const Unary& op) {
  [[maybe_unused]] const auto& [function_in_name] = op;
  return "";
}

std::string ParametersOf(const Binary& op) {
  [[maybe_unused]] const auto& [function_in_name] = op;
  return "";
}

std::string ParametersOf(const Cast& op) {
  const auto& [dtype] = op;
  return std::string(DTypeName(dtype));
}

std::string ParametersOf(const SetOperation& op) {
  const auto& [kind_in_name, descending, value_columns] = op;
  return absl::StrCat(DirectionText(descending), ", value columns ", value_columns);
}

std::string ParametersOf(const Unique& op) {
  const auto& [with_counts] = op;
  return with_counts ? "with counts" : "";
}

std::string ParametersOf(const Fill& op) {
  const auto& [value, start, count] = op;
  return absl::StrCat(NumberText(value), " from ", start, count ? " for " : "", BoundText(count));
}

std::string ParametersOf(const Full& op) {
  const auto& [dtype, value, length] = op;
  return absl::StrCat(DTypeName(dtype), " ", NumberText(value), ", length ", length);
}

std::string ParametersOf(const Arange& op) {
  const auto& [dtype, start, step, length] = op;
  return absl::StrCat(DTypeName(dtype), " from ", NumberText(start), " by ", NumberText(step),
                      ", length ", length);
}

std::string ParametersOf(const Slice& op) {
  const auto& [start, stop, step] = op;
  return absl::StrCat(BoundText(start), ":", BoundText(stop), ":", step);
}

std::string ParametersOf(const ReduceByKey& op) {
  const auto& [key_columns, reducers, predicate, distance] = op;
  std::string text = absl::StrCat("keys ", key_columns);
  if (predicate != RunPredicate::kEqual) {
    absl::StrAppend(&text, predicate == RunPredicate::kBucket ? ", bucket " : ", gap ",
                    NumberText(distance));
  }
  for (const Reducer reducer : reducers) absl::StrAppend(&text, ", ", ReducerName(reducer));
  return text;
}

std::string ParametersOf(const Reduce& op) {
  const auto& [reducer] = op;
  return std::string(ReducerName(reducer));
}

std::string ParametersOf(const SearchSorted& op) {
  const auto& [right] = op;
  return right ? "right" : "left";
}

std::string ParametersOf(const Sort& op) {
  const auto& [key_columns, descending] = op;
  return absl::StrCat(DirectionText(descending), ", keys ", key_columns);
}

std::string ParametersOf(const Hash& op) {
  const auto& [seed] = op;
  return absl::StrCat("seed ", seed);
}

std::string ParametersOf(const PackKeys& op) {
  const auto& [dtype] = op;
  return std::string(DTypeName(dtype));
}

std::string ParametersOf(const UnpackKeys& op) {
  const auto& [dtypes] = op;
  return absl::StrJoin(dtypes, ", ",
                       [](std::string* text, DType dtype) { *text += DTypeName(dtype); });
}

std::string ParametersOf(const Join& op) {
  const auto& [allowed_rows] = op;
  return allowed_rows > 0 ? absl::StrCat("up to ", allowed_rows) : "";
}

std::string ParametersOf(const Repeat& op) {
  const auto& [allowed_rows] = op;
  return ParametersOf(Join{allowed_rows});
}

std::string ParametersOf(const Lookup& op) {
  const auto& [value_columns] = op;
  return absl::StrCat("value columns ", value_columns);
}

std::string ParametersOf(const SortMixed& op) {
  const auto& [descending] = op;
  return absl::StrJoin(descending, ", ",
                       [](std::string* text, bool each) { *text += DirectionText(each); });
}

std::string ParametersOf(const Statistics& op) {
  const auto& [runs, measures] = op;
  std::string text = ParametersOf(runs);
  for (const Measure& measure : measures) {
    [[maybe_unused]] const auto& [function_in_name, skips_nan, ddof] = measure;
    absl::StrAppend(&text, ", ", measure.name(), skips_nan ? " without NaN" : "",
                    ddof > 0 ? absl::StrCat(" ddof ", ddof) : "");
  }
  return text;
}

std::string ParametersOf(const FoldByKey& op) {
  const auto& [runs, function] = op;
  return absl::StrCat(ParametersOf(runs), ", ", function.ToString());
}

std::string ParametersOf(const Scan& op) {
  const auto& [key_columns, combine, exclusive, has_defaults] = op;
  const auto* reducer = std::get_if<Reducer>(&combine);
  return absl::StrCat("keys ", key_columns, exclusive ? ", exclusive" : "",
                      has_defaults ? " with defaults, " : ", ",
                      reducer != nullptr ? std::string(ReducerName(*reducer))
                                         : std::get<TracedFunction>(combine).ToString());
}

std::string ParametersOf(const SegmentedFold& op) {
  const auto& [combine] = op;
  return combine.ToString();
}

std::string ParametersOf(const SegmentedScan& op) {
  const auto& [combine, has_keys, exclusive] = op;
  return absl::StrCat(has_keys ? "by key, " : "", exclusive ? "exclusive, " : "",
                      combine.ToString());
}

std::string ParametersOf(const AtLeast& op) {
  const auto& [threshold] = op;
  return absl::StrCat(threshold);
}

std::string DomainText(const BlockDomain& domain) {
  return absl::StrCat(domain.listed_by.empty() ? "" : "up to ", domain.most_blocks, " blocks");
}

std::string ParametersOf(const Overlaps& op) {
  static constexpr auto kMethods = std::to_array<std::string_view>(
      {"hash tables", "bitmaps", "looking up the rows", "looking up the columns"});
  const auto& [columns, method, domain] = op;
  return absl::StrCat("columns ", columns, ", by ", kMethods[static_cast<size_t>(method)],
                      method == Overlaps::Method::kBitmaps ? " of " + DomainText(domain) : "");
}

std::string ParametersOf(const CombineBitmaps& op) {
  const auto& [program, domain, most_results_in_type] = op;
  return absl::StrCat(DomainText(domain), "; ", program.ToString());
}

std::string ParametersOf(const FilterCandidates& op) {
  const auto& [program, candidates] = op;
  return absl::StrCat("of input ", candidates, "; ", program.ToString());
}

}  // namespace

std::string Parameters(const Op& op) {
  return std::visit([](const auto& alternative) { return ParametersOf(alternative); }, op);
}

}  // namespace warpset::internal
