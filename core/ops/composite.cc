#include "warpset/ops/composite.h"

#include <algorithm>
#include <array>

#include "absl/numeric/int128.h"
#include "warpset/base/status.h"
#include "warpset/ops/arguments.h"
#include "warpset/ops/sort.h"

namespace warpset::internal {
namespace {

// `operand` has one element, or one for each of `rows`.
absl::Status ExpectOneOrEach(std::string_view name, const ArrayType& operand, Extent rows) {
  const Extent length = operand.length;
  if (length.min <= 1 && length.max >= 1) return absl::OkStatus();
  if (length.min <= rows.max && length.max >= rows.min) return absl::OkStatus();
  return Refuse(name, " must have one element, or one for each row");
}

absl::Status ExpectMeasure(const Measure& measure, const ArrayType& values, bool is_whole) {
  using enum Statistic;
  ArrayType folded = values;
  if (!is_whole || (measure.skips_nan && IsFloat(values.dtype))) folded.length.max = 1;
  if (const auto* reducer = std::get_if<Reducer>(&measure.function)) {
    return Infer(Reduce{*reducer}, {&folded, 1}).status();
  }
  const Statistic statistic = std::get<Statistic>(measure.function);
  if (statistic == kArgmin || statistic == kArgmax) {
    if (folded.length.max > 0) return absl::OkStatus();
    return Refuse("an empty array has no ", measure.name(), "; count it first");
  }
  return statistic == kNunique ? absl::OkStatus() : ExpectArithmetic(values.dtype);
}

}  // namespace

std::string_view Measure::name() const {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"var", "median", "nunique", "argmin", "argmax", "any", "all", "std"});
  if (const auto* reducer = std::get_if<Reducer>(&function)) return ReducerName(*reducer);
  return kNames[static_cast<size_t>(std::get<Statistic>(function)) - 1];
}

DType Measure::ResultDType(DType values) const {
  if (const auto* reducer = std::get_if<Reducer>(&function)) return ReducedDType(*reducer, values);
  switch (std::get<Statistic>(function)) {
    case Statistic::kVar:
    case Statistic::kStd:
    case Statistic::kMedian:
      return ReducedDType(Reducer::kMean, values);
    case Statistic::kAny:
    case Statistic::kAll:
      return DType::kBool;
    case Statistic::kNunique:
    case Statistic::kArgmin:
    case Statistic::kArgmax:
      break;
  }
  return DType::kInt64;
}

ResultTypes Infer(const Join& op, InputTypes inputs) {
  WARPSET_RETURN_IF_ERROR(ExpectInputCount(inputs, 2));
  WARPSET_RETURN_IF_ERROR(ExpectSameDType("the left side", inputs[0], "the right side", inputs[1]));
  const int64_t left = inputs[0].length.max;
  const int64_t right = inputs[1].length.max;
  const absl::int128 pairs = absl::int128(left) * (inputs[1].order.distinct ? 1 : right);
  const Extent length = {0, static_cast<int64_t>(std::min<absl::int128>(
                                pairs, std::max({left, right, op.allowed_rows})))};
  return std::vector<ArrayType>{{DType::kInt64, length, {.ascending = true}},
                                {DType::kInt64, length}};
}

ResultTypes Infer(const Repeat& op, InputTypes inputs) {
  // A plan with room for this many is still a small one.
  constexpr int64_t kFewRows = 16'384;
  if (inputs.size() < 2) return Refuse("there is nothing to repeat; give counts and a column");
  if (!IsInteger(inputs[0].dtype)) {
    return Refuse("the counts are ", DTypeName(inputs[0].dtype), ", not integers; cast them");
  }
  const InputTypes columns = inputs.subspan(1);
  WARPSET_ASSIGN_OR_RETURN(const Extent rows,
                           SharedLength("column 0", columns[0].length, "column", columns));
  WARPSET_RETURN_IF_ERROR(ExpectOneOrEach("the counts", inputs[0], rows));
  const int64_t most = std::max({std::min(4 * rows.max, kMaxLength), kFewRows, op.allowed_rows});
  std::vector<ArrayType> results;
  results.reserve(columns.size());
  for (const ArrayType& column : columns) results.push_back({column.dtype, {0, most}});
  return results;
}

ResultTypes Infer(const Lookup& op, InputTypes inputs) {
  if (op.value_columns < 1) return Refuse("there is nothing to look up; give a column of values");
  WARPSET_RETURN_IF_ERROR(ExpectInputCount(inputs, 2 + 2 * op.value_columns));
  WARPSET_RETURN_IF_ERROR(
      ExpectSameDType("the array of keys", inputs[0], "the table's key", inputs[1]));
  const InputTypes values = inputs.subspan(2, op.value_columns);
  WARPSET_RETURN_IF_ERROR(
      SharedLength("the table's key", inputs[1].length, "value column", values).status());
  std::vector<ArrayType> results;
  for (int i = 0; i < op.value_columns; ++i) {
    const ArrayType& fallback = inputs[2 + op.value_columns + i];
    WARPSET_RETURN_IF_ERROR(
        ExpectSameDType(absl::StrCat("value column ", i), values[i], "its default", fallback));
    WARPSET_RETURN_IF_ERROR(ExpectOneOrEach("a default", fallback, inputs[0].length));
    results.push_back({values[i].dtype, inputs[0].length});
  }
  return results;
}

ResultTypes Infer(const SortMixed& op, InputTypes inputs) {
  const auto keys = static_cast<int>(op.descending.size());
  return Infer(Sort{keys, keys > 0 && op.descending[0]}, inputs);
}

ResultTypes Infer(const Statistics& op, InputTypes inputs) {
  const int keys = op.runs.key_columns;
  WARPSET_RETURN_IF_ERROR(ExpectInputCount(inputs, keys + op.measures.size()));
  std::vector<ArrayType> results;
  if (keys > 0) {
    WARPSET_RETURN_IF_ERROR(TableLength(inputs, keys, "value column").status());
    WARPSET_ASSIGN_OR_RETURN(results, Infer(op.runs, inputs.first(keys)));
  } else if (op.measures.empty() || op.runs.predicate != RunPredicate::kEqual) {
    return Refuse("with no keys, give a measure, and no bucket or gap");
  }
  const Extent length = keys > 0 ? results[0].length : Extent::Exactly(1);
  for (size_t i = 0; i < op.measures.size(); ++i) {
    const ArrayType& values = inputs[keys + i];
    const absl::Status status = ExpectMeasure(op.measures[i], values, /*is_whole=*/keys == 0);
    if (!status.ok()) return WithContext(status, absl::StrCat("value column ", i));
    results.push_back({op.measures[i].ResultDType(values.dtype), length});
  }
  return results;
}

ResultTypes Infer(const FoldByKey& op, InputTypes inputs) {
  const int keys = op.runs.key_columns;
  const int columns = op.function.columns;
  WARPSET_RETURN_IF_ERROR(ExpectInputCount(inputs, keys + columns + op.function.constants));
  WARPSET_ASSIGN_OR_RETURN(std::vector<ArrayType> results, Infer(op.runs, inputs.first(keys)));
  WARPSET_RETURN_IF_ERROR(op.function.Check(inputs.subspan(keys)).status());
  WARPSET_RETURN_IF_ERROR(TableLength(inputs.first(keys + columns), keys, "value column").status());
  for (const ArrayType& column : inputs.subspan(keys, columns)) {
    results.push_back({column.dtype, results[0].length});
  }
  return results;
}

int Scan::columns() const {
  const auto* function = std::get_if<TracedFunction>(&combine);
  return function != nullptr ? function->columns : 1;
}

ResultTypes Infer(const Scan& op, InputTypes inputs) {
  const auto* function = std::get_if<TracedFunction>(&op.combine);
  const int keys = op.key_columns;
  const int columns = op.columns();
  const int operands = columns + (function != nullptr ? function->constants : 0);
  const int defaults = op.has_defaults ? columns : 0;
  WARPSET_RETURN_IF_ERROR(ExpectInputCount(inputs, keys + operands + defaults));
  if (op.has_defaults && !op.exclusive) return Refuse("only an exclusive scan takes defaults");

  std::vector<ArrayType> results;
  if (function != nullptr) {
    WARPSET_RETURN_IF_ERROR(function->Check(inputs.subspan(keys, operands)).status());
    for (const ArrayType& column : inputs.subspan(keys, columns))
      results.push_back({column.dtype, {}});
  } else {
    const Reducer reducer = std::get<Reducer>(op.combine);
    if (reducer != Reducer::kCount) WARPSET_RETURN_IF_ERROR(ExpectArithmetic(inputs[keys].dtype));
    const ArrayType element = {inputs[keys].dtype, Extent::Exactly(1)};
    WARPSET_ASSIGN_OR_RETURN(results, Infer(Reduce{reducer}, {&element, 1}));
  }

  const InputTypes table = inputs.first(keys + columns);
  WARPSET_RETURN_IF_ERROR(
      (keys > 0 ? TableLength(table, keys, "value column")
                : SharedLength("value column 0", table[0].length, "value column", table))
          .status());
  for (ArrayType& result : results) result.length = table[0].length;
  for (int i = 0; i < defaults; ++i) {
    const ArrayType& fallback = inputs[keys + operands + i];
    WARPSET_RETURN_IF_ERROR(
        ExpectSameDType(absl::StrCat("result ", i), results[i], "its default", fallback));
    if (fallback.length.min > 1 || fallback.length.max < 1) {
      return Refuse("a default must have one element");
    }
  }
  return results;
}

}  // namespace warpset::internal
