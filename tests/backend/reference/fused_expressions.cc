#include "warpset/tests/backend/reference/fused_expressions.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "warpset/base/overloaded.h"

namespace warpset::internal::reference {
namespace {

bool IsConstant(const Expression::Term& term) {
  const auto* load = std::get_if<Expression::Load>(&term.function);
  return load != nullptr && load->is_constant;
}

Binary RandomBinary(Generator& random, BinaryFunction first) {
  return {static_cast<BinaryFunction>(
      random.Between(static_cast<int>(first), static_cast<int>(BinaryFunction::kGreaterEqual)))};
}

// A constant, a new column or an earlier term.
int RandomOperand(Generator& random, ExpressionBuilder& builder, DType dtype) {
  if (random.OneIn(3)) return builder.AddConstant(dtype);
  const int term = RandomTerm(random, builder.expression());
  if (builder.dtype(term) == dtype) return term;
  return random.OneIn(2) ? builder.AddColumn(dtype) : builder.Apply(Cast{dtype}, {term});
}

int AddRandomComparison(Generator& random, ExpressionBuilder& builder) {
  const int left = RandomTerm(random, builder.expression());
  const int right = RandomOperand(random, builder, builder.dtype(left));
  return builder.Apply(RandomBinary(random, BinaryFunction::kNotEqual), {left, right});
}

// Only the functions that are exact, since a later term would magnify a difference.
void AddRandomTerm(Generator& random, ExpressionBuilder& builder) {
  const int first = RandomTerm(random, builder.expression());
  const int64_t kind = random.Between(0, 7);
  if (kind == 0) {
    const DType dtype = random.OneOf(kAllDTypes);
    if (dtype != builder.dtype(first)) builder.Apply(Cast{dtype}, {first});
    return;
  }
  if (kind == 1) {
    const int condition = AddRandomComparison(random, builder);
    builder.Apply(Where{},
                  {condition, first, RandomOperand(random, builder, builder.dtype(first))});
    return;
  }
  std::vector<int> operands = {first};
  if (kind > 3) operands.push_back(RandomOperand(random, builder, builder.dtype(first)));
  if (random.OneIn(2)) std::ranges::reverse(operands);
  Expression::Function function = Where{};
  do {
    function = RandomBinary(random, BinaryFunction::kAdd);
    if (operands.size() == 1) {
      function = Unary{static_cast<UnaryFunction>(
          random.Between(1, static_cast<int>(UnaryFunction::kIsFinite)))};
    }
  } while (!builder.Accepts(function, operands));
  builder.Apply(function, operands);
}

}  // namespace

bool ExpressionBuilder::Accepts(const Expression::Function& function,
                                const std::vector<int>& operands) const {
  return InferTerm(function, operands).ok();
}

int ExpressionBuilder::Apply(const Expression::Function& function,
                             const std::vector<int>& operands) {
  return Append({function,
                 InferTerm(function, operands).value()[0].dtype,
                 {operands.begin(), operands.end()},
                 expression_.mask});
}

void ExpressionBuilder::Keep(int term) {
  expression_.mask =
      expression_.is_filtered()
          ? Append({Binary{BinaryFunction::kAnd}, DType::kBool, {expression_.mask, term}})
          : term;
}

int ExpressionBuilder::AddLoad(DType dtype, bool is_constant) {
  return Append({Expression::Load{inputs_++, is_constant}, dtype});
}

ResultTypes ExpressionBuilder::InferTerm(const Expression::Function& function,
                                         const std::vector<int>& operands) const {
  std::vector<ArrayType> types;
  types.reserve(operands.size());
  for (const int operand : operands) types.push_back({dtype(operand), Extent::Exactly(2)});
  const Overloaded infer = {
      [](Expression::Load) -> ResultTypes { return absl::InvalidArgumentError("not a function"); },
      [&](const auto& op) { return Infer(op, types); }};
  return std::visit(infer, function);
}

int ExpressionBuilder::Append(Expression::Term term) {
  expression_.terms.push_back(std::move(term));
  return size() - 1;
}

ExpressionBuilder RandomExpression(Generator& random, int filters) {
  ExpressionBuilder builder;
  builder.AddColumn(random.OneOf(kAllDTypes));
  builder.AddColumn(random.OneIn(2) ? DType::kFloat32 : DType::kFloat64);
  for (int stage = 0; stage <= filters; ++stage) {
    if (stage > 0) builder.Keep(AddRandomComparison(random, builder));
    while (builder.size() < 20 * (stage + 1) / (filters + 1)) AddRandomTerm(random, builder);
  }
  return builder;
}

int RandomTerm(Generator& random, const Expression& expression) {
  const int64_t last = std::ssize(expression.terms) - 1;
  while (true) {
    const int64_t term = random.Between(random.Between(0, last), last);
    if (!IsConstant(expression.terms[term])) return static_cast<int>(term);
  }
}

Columns RandomInputs(Generator& random, const Expression& expression, int64_t rows, bool small) {
  Columns inputs;
  for (const Expression::Term& term : expression.terms) {
    if (!std::holds_alternative<Expression::Load>(term.function)) continue;
    const int64_t length = IsConstant(term) ? 1 : rows;
    inputs.push_back(small && term.dtype != DType::kBool
                         ? random.Uniform(term.dtype, length, 0, 100)
                         : random.Anything(term.dtype, length));
  }
  return inputs;
}

Column RandomKeys(Generator& random, DType dtype, int64_t rows, int64_t count) {
  std::vector<uint64_t> choices = {0, Encode(dtype, 1)};
  if (count > 16) choices = Generator::Extremes(dtype).bits;
  while (std::ssize(choices) < count) choices.push_back(random.Next() & BitMask(dtype));
  Column keys = {dtype, std::vector<uint64_t>(rows)};
  std::ranges::generate(keys.bits, [&] { return random.OneOf(choices); });
  return keys;
}

Column OrdinaryValues(Generator& random, DType dtype, int64_t rows) {
  if (!IsFloat(dtype)) return random.Anything(dtype, rows);
  Column values = {dtype, std::vector<uint64_t>(rows)};
  std::ranges::generate(values.bits, [&] {
    return Encode(dtype, static_cast<double>(random.Between(-500'000, 1'000'000)) / 997);
  });
  return values;
}

}  // namespace warpset::internal::reference
