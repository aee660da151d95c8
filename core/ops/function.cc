#include "warpset/ops/function.h"

#include <algorithm>
#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "warpset/base/status.h"
#include "warpset/ops/arguments.h"

namespace warpset::internal {
namespace {

absl::Status ExpectNumbered(uint32_t number, const Expression& expression) {
  if (number < expression.terms.size()) return absl::OkStatus();
  return Refuse("refers to value ", number, ", but only ", expression.terms.size(),
                " come before it; they are numbered from 0");
}

void Append(Expression::Function function, DType dtype, std::span<const uint32_t> operands,
            Expression& expression) {
  expression.terms.push_back({function, dtype, {operands.begin(), operands.end()}});
}

absl::Status AppendChecked(const TracedFunction::Term& term, Expression& expression) {
  absl::InlinedVector<ArrayType, 3> types;
  for (const uint32_t operand : term.operands) {
    WARPSET_RETURN_IF_ERROR(ExpectNumbered(operand, expression));
    types.push_back({expression.terms[operand].dtype, Extent::Exactly(1)});
  }
  const auto append = [&](const auto& op) -> absl::Status {
    const ResultTypes result = Infer(op, types);
    if (!result.ok()) return WithContext(result.status(), Name(op));
    Append(op, result->front().dtype, term.operands, expression);
    return absl::OkStatus();
  };
  return std::visit(append, term.operation);
}

absl::Status ExpectResult(uint32_t number, int column, const Expression& expression) {
  WARPSET_RETURN_IF_ERROR(ExpectNumbered(number, expression));
  const DType given = expression.terms[column].dtype;
  const DType returned = expression.terms[number].dtype;
  if (returned == given) return absl::OkStatus();
  return Refuse("it is ", DTypeName(returned), " but its column is ", DTypeName(given),
                "; a function returns the dtypes that it is given, so cast the column first");
}

}  // namespace

int RowOperator::CountConstants() const {
  return static_cast<int>(std::ranges::count_if(expression.terms, [](const Expression::Term& term) {
    const auto* load = std::get_if<Expression::Load>(&term.function);
    return load != nullptr && load->is_constant;
  }));
}

std::string RowOperator::ToString() const {
  return absl::StrCat(expression.ToString(), "; give t", absl::StrJoin(results, ", t"));
}

absl::StatusOr<RowOperator> TracedFunction::Check(InputTypes inputs) const {
  WARPSET_RETURN_IF_ERROR(
      ExpectFunctionSize(columns, constants, std::ssize(terms), std::ssize(results)));
  if (HasIdentifiers(inputs)) return Refuse("a function takes numbers and bools, not identifiers");

  RowOperator checked;
  Expression& expression = checked.expression;
  for (int input = 0; input < 2 * columns + constants; ++input) {
    const ArrayType& type = inputs[input < columns ? input : input - columns];
    const bool is_constant = input >= 2 * columns;
    if (is_constant && (type.length.min > 1 || type.length.max < 1)) {
      return Refuse("the function's constant ", input - 2 * columns,
                    " must have one element; pass a longer array as a value column");
    }
    Append(Expression::Load{input, is_constant}, type.dtype, {}, expression);
  }
  for (size_t i = 0; i < terms.size(); ++i) {
    const absl::Status status = AppendChecked(terms[i], expression);
    if (!status.ok()) return WithContext(status, absl::StrCat("the function's term ", i));
  }
  for (int column = 0; column < columns; ++column) {
    const absl::Status status = ExpectResult(results[column], column, expression);
    if (!status.ok()) return WithContext(status, absl::StrCat("the function's result ", column));
    checked.results.push_back(static_cast<int>(results[column]));
  }
  return checked;
}

std::string TracedFunction::ToString() const {
  std::string text = absl::StrCat("columns ", columns, ", constants ", constants);
  for (int number = 2 * columns + constants; const Term& term : terms) {
    const auto* cast = std::get_if<Cast>(&term.operation);
    const auto name = [](const auto& op) { return Name(op); };
    absl::StrAppend(&text, "; t", number++, " = ",
                    cast != nullptr ? DTypeName(cast->dtype) : std::visit(name, term.operation),
                    "(t", absl::StrJoin(term.operands, ", t"), ")");
  }
  return absl::StrCat(text, "; give t", absl::StrJoin(results, ", t"));
}

absl::Status ExpectFunctionSize(int64_t columns, int64_t constants, int64_t terms,
                                int64_t results) {
  const auto expect = [](int64_t count, int limit, std::string_view what) {
    if (count <= limit) return absl::OkStatus();
    return Refuse("the function has ", count, " ", what, ", and the limit is ", limit);
  };
  if (columns < 1) return Refuse("there are no values; give at least one value column");
  if (results != columns) {
    return Refuse("the function has ", results, " results for ", columns,
                  " value columns; give one for each");
  }
  WARPSET_RETURN_IF_ERROR(expect(columns, TracedFunction::kMostColumns, "columns"));
  WARPSET_RETURN_IF_ERROR(expect(terms, TracedFunction::kMostTerms, "terms"));
  return expect(constants, TracedFunction::kMostConstants, "constants");
}

}  // namespace warpset::internal
