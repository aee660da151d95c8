#include "warpset/cuda/jit/segmented_source.h"

#include <string>
#include <variant>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "warpset/cuda/jit/table_source.h"

namespace warpset::internal::gpu {
namespace {

// A kernel has some 50 calls of its operator, and copies of a long one take minutes to compile. So
// past this size the operator is called, and it calls its own long terms. An addition has size 1.
constexpr int kMostInlinedSize = 32;
constexpr int kLongTermSize = 16;
constexpr int kQuotientSize = 4;

int CodeSize(const Expression::Term& term) {
  if (const auto* unary = std::get_if<Unary>(&term.function)) {
    using enum UnaryFunction;
    if (unary->function == kExp || unary->function == kLog) return kLongTermSize;
    if (unary->function == kSqrt) return kQuotientSize;
  } else if (const auto* binary = std::get_if<Binary>(&term.function)) {
    using enum BinaryFunction;
    if (binary->function == kFloorDivide || binary->function == kRemainder) {
      return IsFloat(term.dtype) ? 4 * kLongTermSize : kLongTermSize;
    }
    if (binary->function == kPower) return kLongTermSize;
    if (binary->function == kDivide) return kQuotientSize;
  }
  return std::holds_alternative<Expression::Load>(term.function) ? 0 : 1;
}

constexpr std::string_view kOperatorTemplate = R"(struct Operator {
  using Value = $0;
  using Partial = $1;
  using Result = $2;

$3
  explicit Operator(const OperatorArguments& arguments) {
$4  }
  $5Partial operator()(const Partial& left, const Partial& right) const {
$6    return {{{t$7}}};
  }
};
)";

template <typename DTypeOfColumn>
std::string RowType(int columns, DTypeOfColumn dtype_of) {
  std::vector<std::string> fields;
  fields.reserve(columns);
  for (int column = 0; column < columns; ++column) {
    fields.push_back(absl::StrCat("Field<", column, ", ", TypeName(dtype_of(column)), ">"));
  }
  return absl::StrCat("Row<", absl::StrJoin(fields, ", "), ">");
}

std::string PartialType(const RowOperator& combine) {
  return RowType(combine.columns(), [&](int column) { return combine.dtype(column); });
}

std::string RowType(InputTypes columns) {
  return RowType(static_cast<int>(columns.size()), [&](int i) { return columns[i].dtype; });
}

std::string OperatorDefinition(const RowOperator& combine, std::string_view value_type,
                               std::string_view result_type) {
  const int columns = combine.columns();
  std::string members;
  std::string loads;
  std::string statements;
  int size = 0;
  for (const Expression::Term& term : combine.expression.terms) size += CodeSize(term);
  const bool is_called = size > kMostInlinedSize;
  for (int index = 0; const Expression::Term& term : combine.expression.terms) {
    const std::string type = TypeName(term.dtype);
    std::string value =
        TermText(term, is_called && CodeSize(term) >= kLongTermSize ? "Called" : "");
    if (index < 2 * columns) {
      value = absl::Substitute("Get<$0>($1)", index % columns, index < columns ? "left" : "right");
    } else if (std::holds_alternative<Expression::Load>(term.function)) {
      absl::SubstituteAndAppend(&members, "  $0 $1;\n", type, value);
      absl::SubstituteAndAppend(&loads,
                                "    $1 = *static_cast<const $0*>(arguments.constants[$2]);\n",
                                type, value, index - 2 * columns);
    }
    absl::SubstituteAndAppend(&statements, "    const $0 t$1 = $2;\n", type, index++, value);
  }
  return absl::Substitute(kOperatorTemplate, value_type, PartialType(combine), result_type, members,
                          loads, is_called ? "__noinline__ " : "", statements,
                          absl::StrJoin(combine.results, "}, {t"));
}

}  // namespace

std::vector<KernelSource> KernelsOf(const SegmentedFold& op) {
  const std::string row = PartialType(op.combine);
  const std::string definition = OperatorDefinition(op.combine, row, row);
  return {{"segmented.cuh", definition, "FoldSegmentsKernel<Operator>"},
          {"segmented.cuh", definition, "ScanCarriesKernel<Operator>"},
          {"segmented.cuh", definition, "FinishSegmentsKernel<Operator>"}};
}

std::vector<KernelSource> KernelsOf(const SegmentedScan& op, InputTypes inputs) {
  const std::string definition =
      OperatorDefinition(op.combine, RowType(op.Columns(inputs)), RowType(*Infer(op, inputs)));
  const std::string_view key = !op.has_keys                      ? "NoKeys"
                               : ByteWidth(inputs[0].dtype) == 4 ? "uint32_t"
                                                                 : "uint64_t";
  return {{"scan.cuh", absl::StrCat(definition, "using Key = ", key, ";\n"),
           op.exclusive ? "ScanKernel<Operator, Key, true>" : "ScanKernel<Operator, Key, false>"}};
}

}  // namespace warpset::internal::gpu
