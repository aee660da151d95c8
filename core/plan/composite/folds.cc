// A fold or a scan is one segmented operation, whose keys are one column of 4-byte or 8-byte
// integers. Narrower integers are widened, and any other runs are numbered first. A reducer becomes
// a function of one term.
#include <limits>
#include <optional>
#include <type_traits>
#include <variant>

#include "warpset/plan/composite/array_expression.h"
#include "warpset/plan/composite/lower_composite.h"

namespace warpset::internal {
namespace {

struct Segments {
  ArrayExpression keys;
  // The first keys of each run, unless they are those of the segments.
  ValueIds first_keys = {};
};

Segments SegmentsOf(ReduceByKey runs, const ValueIds& inputs, NodeBuilder& builder) {
  const ArrayExpression first(builder, inputs[0]);
  const DType dtype = first.dtype();
  if (runs.key_columns == 1 && runs.predicate == RunPredicate::kEqual &&
      (IsInteger(dtype) || dtype == DType::kBool)) {
    return {ByteWidth(dtype) < 4 ? first.As(DType::kInt32) : first};
  }
  ValueIds columns(inputs.begin(), inputs.begin() + runs.key_columns);
  columns.push_back(first.id());
  runs.reducers = {Reducer::kCount};
  columns = builder.Emit(runs, columns);
  const ArrayExpression ends = first.Other(columns.back()).Apply(Cumsum{});
  columns.pop_back();
  return {ends.RunOf(first.RowNumbers()), columns};
}

// The step was checked, and its lengths will be again.
RowOperator Typed(const TracedFunction& function, std::vector<ArrayType> operands) {
  for (ArrayType& operand : operands) operand.length = Extent::Exactly(1);
  return function.Check(operands).value();
}

// Of any reducer but a mean or a count.
RowOperator OperatorOf(Reducer reducer, DType values) {
  const bool widens = reducer == Reducer::kSum || reducer == Reducer::kProd;
  const DType dtype = widens && IsFloat(values) ? DType::kFloat64 : ReducedDType(reducer, values);
  const auto giving = [&](uint32_t result, std::vector<TracedFunction::Term> terms = {}) {
    return Typed({1, 0, std::move(terms), {result}}, {{dtype, {}}});
  };
  const auto applying = [&](BinaryFunction function) {
    return giving(2, {{Binary{function}, {0, 1}}});
  };
  // clang-format off
  switch (reducer) {
    case Reducer::kProd:  return applying(BinaryFunction::kMultiply);
    case Reducer::kMin:   return applying(BinaryFunction::kMinimum);
    case Reducer::kMax:   return applying(BinaryFunction::kMaximum);
    case Reducer::kAnd:   return applying(BinaryFunction::kAnd);
    case Reducer::kOr:    return applying(BinaryFunction::kOr);
    case Reducer::kXor:   return applying(BinaryFunction::kXor);
    case Reducer::kFirst: return giving(0);
    case Reducer::kLast:  return giving(1);
    default:              return applying(BinaryFunction::kAdd);
  }
  // clang-format on
}

// Zero, where the reducer has none. `dtype` is its result's.
Scalar IdentityOf(Reducer reducer, DType dtype) {
  return VisitDType(dtype, [&]<typename T>(std::type_identity<T>) -> Scalar {
    using Limits = std::numeric_limits<T>;
    if (reducer == Reducer::kProd) return 1;
    if (reducer == Reducer::kAnd) return static_cast<T>(-1);
    if constexpr (Limits::has_infinity) {
      if (reducer == Reducer::kMin) return Limits::infinity();
      if (reducer == Reducer::kMax) return -Limits::infinity();
    }
    return reducer == Reducer::kMin   ? Limits::max()
           : reducer == Reducer::kMax ? Limits::min()
                                      : T{};
  });
}

class Scanner {
 public:
  Scanner(const Scan& op, const ValueIds& inputs, NodeBuilder& builder)
      : builder_(builder), exclusive_(op.exclusive) {
    if (op.key_columns > 0) keys_ = SegmentsOf({op.key_columns, {}}, inputs, builder).keys.id();
  }

  // `operands` are the columns and the constants. Without `defaults`, those are `reducer`'s.
  ValueIds Run(const RowOperator& combine, ValueIds operands, ValueIds defaults,
               Reducer reducer = Reducer::kFirst) const {
    for (int column = 0; exclusive_ && std::ssize(defaults) < combine.columns(); ++column) {
      const ArrayExpression values(builder_, operands[column]);
      const DType dtype = ReducedDType(reducer, values.dtype());
      defaults.push_back(values.Constant(dtype, IdentityOf(reducer, dtype)).id());
    }
    if (keys_) operands.insert(operands.begin(), *keys_);
    operands.insert(operands.end(), defaults.begin(), defaults.end());
    return builder_.Emit(SegmentedScan{combine, keys_.has_value(), exclusive_}, operands);
  }

  ArrayExpression Run(Reducer reducer, const ArrayExpression& values,
                      const ValueIds& defaults = {}) const {
    if (reducer == Reducer::kCount) {
      return Run(Reducer::kSum, values.Apply(Full{DType::kInt8, 1}), defaults);
    }
    if (reducer == Reducer::kMean) return Mean(values, defaults);
    return values.Other(
        Run(OperatorOf(reducer, values.dtype()), {values.id()}, defaults, reducer)[0]);
  }

 private:
  ArrayExpression Mean(const ArrayExpression& values, const ValueIds& defaults) const {
    const ArrayExpression counts = Run(Reducer::kCount, values).As(DType::kFloat64);
    const ArrayExpression means = (Run(Reducer::kSum, values.As(DType::kFloat64)) / counts)
                                      .As(ReducedDType(Reducer::kMean, values.dtype()));
    if (defaults.empty()) return means;
    return counts.As(DType::kBool).Apply(Where{}, means, means.Other(defaults[0]));
  }

  NodeBuilder& builder_;
  const bool exclusive_;
  std::optional<ValueId> keys_;
};

}  // namespace

ValueIds LowerComposite(const FoldByKey& op, const CompositeStep& step, NodeBuilder& builder) {
  if (step.only_counts) {
    ReduceByKey firsts = op.runs;
    firsts.reducers.assign(op.function.columns, Reducer::kFirst);
    return builder.Emit(firsts, {step.inputs.begin(), step.inputs.end() - op.function.constants},
                        /*only_counts=*/true);
  }
  const Segments segments = SegmentsOf(op.runs, step.inputs, builder);
  ValueIds inputs(step.inputs.begin() + op.runs.key_columns, step.inputs.end());
  const SegmentedFold fold = {Typed(op.function, builder.TypesOf(inputs))};
  inputs.insert(inputs.begin(), segments.keys.id());
  const ValueIds folded = builder.Emit(fold, inputs);

  ValueIds results = segments.first_keys;
  if (results.empty()) results = {segments.keys.Other(folded[0]).As(step.results[0].dtype).id()};
  results.insert(results.end(), folded.begin() + 1, folded.end());
  return results;
}

ValueIds LowerComposite(const Scan& op, const CompositeStep& step, NodeBuilder& builder) {
  const Scanner scanner(op, step.inputs, builder);
  const auto end = step.inputs.end() - (op.has_defaults ? op.columns() : 0);
  const ValueIds operands(step.inputs.begin() + op.key_columns, end);
  const ValueIds defaults(end, step.inputs.end());
  if (const auto* reducer = std::get_if<Reducer>(&op.combine)) {
    return {scanner.Run(*reducer, {builder, operands[0]}, defaults).id()};
  }
  const auto& function = std::get<TracedFunction>(op.combine);
  return scanner.Run(Typed(function, builder.TypesOf(operands)), operands, defaults);
}

}  // namespace warpset::internal
