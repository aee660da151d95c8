#include "warpset/cuda/jit/table_source.h"

#include <algorithm>
#include <bit>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "warpset/base/overloaded.h"
#include "warpset/ops/element_dispatch.h"

namespace warpset::internal::gpu {
namespace {

static_assert(kMostTableInputs == Expression::kMostInputs &&
              kMostTableResults == kMostFusedResults);

// What a thread should have in flight. More only costs registers.
constexpr int kBytesPerThread = 80;
constexpr int kWidestAccess = 16;

std::string_view FunctorName(UnaryFunction function) {
#define WARPSET_CASE(Functor)     \
  case UnaryFunction::k##Functor: \
    return #Functor;
  switch (function) { WARPSET_UNARY_FUNCTIONS(WARPSET_CASE) }
#undef WARPSET_CASE
  return {};
}

std::string_view FunctorName(BinaryFunction function) {
#define WARPSET_CASE(Functor)      \
  case BinaryFunction::k##Functor: \
    return #Functor;
  switch (function) { WARPSET_BINARY_FUNCTIONS(WARPSET_CASE) }
#undef WARPSET_CASE
  return {};
}

// The terms that one method of `Rows` computes.
class Method {
 public:
  // It also checks the casts whose failures are its to find: for Evaluate(), those after the
  // filter.
  Method(const Expression& expression, std::span<const int> results, bool is_after_filter)
      : expression_(expression), is_after_filter_(is_after_filter), uses_(expression.terms.size()) {
    for (const int term : results) uses_[term] = true;
    for (int term = static_cast<int>(uses_.size()) - 1; term >= 0; --term) {
      const Expression::Term& definition = expression.terms[term];
      if (Checks(term)) uses_[term] = true;
      if (Checks(term) && IsGuarded(term)) uses_[definition.guard] = true;
      if (!uses_[term]) continue;
      for (const int operand : definition.operands) uses_[operand] = true;
    }
  }

  bool Uses(int term) const { return uses_[term]; }

  std::string Statements() const {
    std::string text;
    for (int term = 0; term < std::ssize(uses_); ++term) {
      if (!uses_[term]) continue;
      const Expression::Term& definition = expression_.terms[term];
      const std::string type = TypeName(definition.dtype);
      absl::StrAppend(&text, "      const ", type, " t", term, " = ", TermText(definition), ";\n");
      if (!Checks(term)) continue;
      absl::StrAppend(&text, "      misfit |= ",
                      IsGuarded(term) ? absl::StrCat("t", definition.guard, " & ") : "", "!CastTo<",
                      type, ">::Fits(t", definition.operands[0], ");\n");
    }
    return text;
  }

 private:
  bool Checks(int term) const {
    return expression_.CanFail(term) &&
           (expression_.terms[term].guard == expression_.mask) == is_after_filter_;
  }
  bool IsGuarded(int term) const {
    return !is_after_filter_ && expression_.terms[term].guard != Expression::kEveryRow;
  }

  const Expression& expression_;
  const bool is_after_filter_;
  std::vector<bool> uses_;
};

// A power of two.
int ItemsInFlight(int row_bytes, int least) {
  const auto items = static_cast<unsigned>(kBytesPerThread / std::max(row_bytes, 1));
  return std::clamp(static_cast<int>(std::bit_floor(items)), least, kMostItemsPerThread);
}

constexpr std::string_view kTableTemplate = R"(struct Table {
  using Values = Tuple<$0>;
  static constexpr bool kIsFiltered = $1;
  static constexpr int $2;

  template <int kItems>
  struct Rows {
$3    bool misfit = false;

    explicit Rows(const TableArguments& table) {
$4    }
    template <Stage kStage>
    void Load(const TableArguments& table, auto load) {
$5    }
    bool Keeps(int item) {
$6;
    }
    Values Evaluate(int item) {
$7      return {$8};
    }
  };
};
)";

}  // namespace

std::string TableDefinition(const Expression& expression, std::span<const int> values) {
  const Method keeps(expression, {&expression.mask, expression.is_filtered() ? 1U : 0U}, false);
  const Method evaluate(expression, values, true);

  std::string members;
  std::string constants;
  std::string columns;
  int row_bytes = 0;
  int widest = 1;
  for (int term = 0; term < std::ssize(expression.terms); ++term) {
    const DType dtype = expression.terms[term].dtype;
    const auto* load = std::get_if<Expression::Load>(&expression.terms[term].function);
    if (load == nullptr || !(keeps.Uses(term) || evaluate.Uses(term))) continue;
    const std::string type = TypeName(dtype);
    if (load->is_constant) {
      absl::SubstituteAndAppend(&members, "    $0 x$1;\n", type, load->input);
      absl::SubstituteAndAppend(&constants, "      x$1 = *Input<$0>(table, $1);\n", type,
                                load->input);
      continue;
    }
    absl::SubstituteAndAppend(&members, "    Registers<$0, kItems> x$1;\n", type, load->input);
    absl::SubstituteAndAppend(
        &columns, "      if constexpr (kLoads<kStage, $2, $3>) x$1 = load(Input<$0>(table, $1));\n",
        type, load->input, keeps.Uses(term), evaluate.Uses(term));
    row_bytes += ByteWidth(dtype);
    widest = std::max(widest, ByteWidth(dtype));
  }

  std::vector<std::string> fields;
  std::vector<std::string> results;
  for (const int term : values) {
    const DType dtype = expression.terms[term].dtype;
    fields.push_back(absl::StrCat("Field<", fields.size(), ", ", TypeName(dtype), ">"));
    results.push_back(absl::StrCat("{t", term, "}"));
    widest = std::max(widest, ByteWidth(dtype));
  }

  const int items_per_thread = ItemsInFlight(row_bytes, /*least=*/2);
  const int pack = std::min(kWidestAccess / widest, items_per_thread);
  return absl::Substitute(
      kTableTemplate, absl::StrJoin(fields, ", "), expression.is_filtered(),
      absl::StrCat("kPackSize = ", pack, ", kPacks = ", items_per_thread / pack,
                   ", kBatch = ", ItemsInFlight(row_bytes, /*least=*/1)),
      members, constants, columns,
      absl::StrCat(keeps.Statements(), "      return ",
                   expression.is_filtered() ? absl::StrCat("t", expression.mask) : "true"),
      evaluate.Statements(), absl::StrJoin(results, ", "));
}

TableArguments TableOf(const Expression& expression, Inputs inputs) {
  TableArguments table = {.inputs = {}, .rows = expression.Rows(inputs)};
  std::ranges::transform(inputs, table.inputs, &ArrayView::data);
  return table;
}

ResultColumns ColumnsOf(std::span<const Array> arrays) {
  ResultColumns results = {};
  std::ranges::transform(arrays, results.columns,
                         [](const Array& array) { return array.mutable_view().data; });
  return results;
}

std::string TermText(const Expression::Term& term, std::string_view wrapper) {
  const auto call = [&](std::string_view functor) {
    return absl::StrCat(
        wrapper.empty() ? std::string(functor) : absl::StrCat(wrapper, "<", functor, ">"), "{}(t",
        absl::StrJoin(term.operands, ", t"), ")");
  };
  const Overloaded value = {
      [](Expression::Load load) {
        return absl::StrCat("x", load.input, load.is_constant ? "" : "[item]");
      },
      [&](Unary unary) { return call(FunctorName(unary.function)); },
      [&](Binary binary) { return call(FunctorName(binary.function)); },
      [&](Cast cast) { return call(absl::StrCat("CastTo<", TypeName(cast.dtype), ">")); },
      [&](Where) {
        return absl::StrCat("t", term.operands[0], " ? t", term.operands[1], " : t",
                            term.operands[2]);
      }};
  return std::visit(value, term.function);
}

std::string TypeName(DType dtype) {
  switch (KindOf(dtype)) {
    case DTypeKind::kSigned:
    case DTypeKind::kUnsigned:
      return absl::StrCat(DTypeName(dtype), "_t");
    case DTypeKind::kFloat:
      return dtype == DType::kFloat32 ? "float" : "double";
    case DTypeKind::kIdentifier:  // No expression has one.
      return std::string(DTypeName(dtype));
    case DTypeKind::kBool:
      break;
  }
  return "bool";
}

}  // namespace warpset::internal::gpu
