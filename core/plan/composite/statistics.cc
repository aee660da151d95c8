// The runs are numbered, and each statistic is a few reductions by those numbers, or a sort within
// them. A whole array is one run. To skip NaNs, their rows are filtered out, and a run that is left
// with none looks up a default.
#include <limits>
#include <optional>
#include <variant>

#include "warpset/plan/composite/array_expression.h"
#include "warpset/plan/composite/lower_composite.h"

namespace warpset::internal {
namespace {

// Values in runs, of which none is empty.
class Runs {
 public:
  // `numbers` has each row's run: 0, then 1, and so on. `rows` has what argmin gives for each row,
  // if that isn't its place.
  Runs(const ArrayExpression& numbers, const ArrayExpression& values,
       std::optional<ArrayExpression> rows)
      : numbers_(numbers), values_(values), rows_(rows) {}

  // One for each run.
  ArrayExpression Take(const Measure& measure) const {
    if (const auto* reducer = std::get_if<Reducer>(&measure.function))
      return Fold(*reducer, values_);
    const DType dtype = measure.ResultDType(values_.dtype());
    switch (std::get<Statistic>(measure.function)) {
      case Statistic::kVar:
        return Variance(measure.ddof).As(dtype);
      case Statistic::kStd:
        return Variance(measure.ddof).Apply(Unary{UnaryFunction::kSqrt}).As(dtype);
      case Statistic::kMedian:
        return Median().As(dtype);
      case Statistic::kArgmin:
        return RowOf(Reducer::kMin);
      case Statistic::kArgmax:
        return RowOf(Reducer::kMax);
      case Statistic::kAny:
        return Fold(Reducer::kOr, values_.As(dtype));
      case Statistic::kAll:
        return Fold(Reducer::kAnd, values_.As(dtype));
      case Statistic::kNunique:
        break;
    }
    NodeBuilder& builder = numbers_.builder();
    const ArrayExpression distinct = numbers_.Other(
        builder.Emit(ReduceByKey{2, {}}, builder.Emit(Sort{2}, {numbers_.id(), values_.id()}))[0]);
    return distinct.Apply(ReduceByKey{1, {Reducer::kCount}}, distinct);
  }

 private:
  ArrayExpression Fold(Reducer reducer, const ArrayExpression& column) const {
    return numbers_.Apply(ReduceByKey{1, {reducer}}, column);
  }

  // Two passes. The deviations' own sum corrects for the rounding of the mean.
  ArrayExpression Variance(uint32_t ddof) const {
    const ArrayExpression x = values_.As(DType::kFloat64);
    const ArrayExpression deviations = x - Fold(Reducer::kMean, x)[numbers_];
    const ValueId squares = (deviations * deviations).id();
    const ValueIds folds =
        x.builder().Emit(ReduceByKey{1, {Reducer::kSum, Reducer::kSum, Reducer::kCount}},
                         {numbers_.id(), deviations.id(), squares, squares});
    const ArrayExpression sum = x.Other(folds[1]);
    const ArrayExpression count = x.Other(folds[3]).As(DType::kFloat64);
    const ArrayExpression zero = x.Constant(0);
    const ArrayExpression spread =
        (x.Other(folds[2]) - sum * sum / count).With(BinaryFunction::kMaximum, zero);
    return spread / (count - x.Constant(ddof)).With(BinaryFunction::kMaximum, zero);
  }

  ArrayExpression Median() const {
    const ArrayExpression sorted = numbers_.Apply(Sort{2}, values_);
    const ArrayExpression counts = Fold(Reducer::kCount, numbers_);
    const ArrayExpression one = counts.Constant(1);
    const ArrayExpression last = counts.Apply(Cumsum{}) - one;
    const auto halfway_back = [&](const ArrayExpression& rows) {
      return sorted[last - rows.With(BinaryFunction::kShiftRight, one)].As(DType::kFloat64);
    };
    const ArrayExpression low = halfway_back(counts);
    const ArrayExpression high = halfway_back(counts - one);
    // Their sum could overflow where they are one element.
    const ArrayExpression middle =
        low.With(BinaryFunction::kEqual, high).Apply(Where{}, low, (low + high) / low.Constant(2));
    if (!IsFloat(values_.dtype())) return middle;
    const ArrayExpression greatest = sorted[last].As(DType::kFloat64);
    return greatest.IsNan().Apply(Where{}, greatest, middle);
  }

  ArrayExpression RowOf(Reducer extreme) const {
    ArrayExpression is_it = Fold(extreme, values_)[numbers_].With(BinaryFunction::kEqual, values_);
    // A run's extreme is then NaN, which equals nothing.
    if (IsFloat(values_.dtype())) is_it = is_it.With(BinaryFunction::kOr, values_.IsNan());
    const ArrayExpression rows = rows_ ? *rows_ : values_.RowNumbers();
    return Fold(Reducer::kMin, is_it.Apply(Where{}, rows, rows.Constant(kMaxLength)));
  }

  ArrayExpression numbers_;
  ArrayExpression values_;
  std::optional<ArrayExpression> rows_;
};

bool GivesARow(const Measure& measure) {
  const auto* statistic = std::get_if<Statistic>(&measure.function);
  return statistic != nullptr &&
         (*statistic == Statistic::kArgmin || *statistic == Statistic::kArgmax);
}

// `dtype` is the result's.
Scalar MeasureOfNothing(const Measure& measure, DType dtype) {
  using Function = decltype(measure.function);
  if (measure.function == Function(Reducer::kProd) || measure.function == Function(Statistic::kAll))
    return 1;
  if (GivesARow(measure)) return -1;
  if (!IsFloat(dtype) || measure.function == Function(Reducer::kSum)) return 0;
  return std::numeric_limits<double>::quiet_NaN();
}

// `all_runs` has the number of each run that gets a result, with or without rows.
ValueId MeasureRuns(const Measure& measure, ArrayExpression numbers, ArrayExpression values,
                    const ArrayExpression& all_runs) {
  NodeBuilder& builder = values.builder();
  std::optional<ArrayExpression> rows;
  if (measure.skips_nan && IsFloat(values.dtype())) {
    ValueIds columns = {values.IsNan().Apply(Unary{UnaryFunction::kInvert}).id(), numbers.id(),
                        values.id()};
    if (GivesARow(measure)) columns.push_back(values.RowNumbers().id());
    columns = builder.Emit(Filter{}, columns);
    numbers = values.Other(columns[0]);
    values = values.Other(columns[1]);
    if (GivesARow(measure)) rows = values.Other(columns[2]);
  }
  const ArrayExpression present = numbers.Apply(ReduceByKey{1, {}});
  // Closes the gaps that runs without rows have left.
  if (all_runs.type().length.max > 1) numbers = present.Apply(SearchSorted{}, numbers);
  const ArrayExpression results = Runs(numbers, values, rows).Take(measure);
  const ValueId fallback = results.Constant(MeasureOfNothing(measure, results.dtype())).id();
  return LowerComposite(Lookup{1}, {{all_runs.id(), present.id(), results.id(), fallback}, {}},
                        builder)[0];
}

}  // namespace

ValueIds LowerComposite(const Statistics& op, const CompositeStep& step, NodeBuilder& builder) {
  const int key_columns = op.runs.key_columns;
  const auto values_of = [&](size_t measure) {
    return ArrayExpression(builder, step.inputs[key_columns + measure]);
  };
  const auto skips_rows = [&](size_t measure) {
    return op.measures[measure].skips_nan && IsFloat(values_of(measure).dtype());
  };
  const auto plain_reducer = [&](size_t measure) {
    return skips_rows(measure) ? nullptr : std::get_if<Reducer>(&op.measures[measure].function);
  };

  ValueIds results;
  if (key_columns == 0) {
    for (size_t i = 0; i < op.measures.size(); ++i) {
      const ArrayExpression values = values_of(i);
      results.push_back(plain_reducer(i) != nullptr
                            ? values.Apply(Reduce{*plain_reducer(i)}).id()
                            : MeasureRuns(op.measures[i], values.Apply(Full{DType::kUint8, 0}),
                                          values, values.Constant(DType::kUint8, 0)));
    }
    return results;
  }

  // One reduction gives the keys, the runs' lengths, and every plain reducer.
  ReduceByKey plain = op.runs;
  plain.reducers = {Reducer::kCount};
  ValueIds inputs(step.inputs.begin(), step.inputs.begin() + key_columns);
  inputs.push_back(inputs[0]);
  for (size_t i = 0; i < op.measures.size(); ++i) {
    if (plain_reducer(i) == nullptr) continue;
    plain.reducers.push_back(*plain_reducer(i));
    inputs.push_back(values_of(i).id());
  }
  const ValueIds folded = builder.Emit(plain, inputs);
  const ArrayExpression counts(builder, folded[key_columns]);
  const ArrayExpression numbers =
      counts.Apply(Cumsum{}).RunOf(counts.Other(inputs[0]).RowNumbers());

  results.assign(folded.begin(), folded.begin() + key_columns);
  for (size_t i = 0, next_plain = key_columns + 1; i < op.measures.size(); ++i) {
    if (plain_reducer(i) != nullptr) {
      results.push_back(folded[next_plain++]);
    } else if (skips_rows(i)) {
      results.push_back(MeasureRuns(op.measures[i], numbers, values_of(i), counts.RowNumbers()));
    } else {
      results.push_back(Runs(numbers, values_of(i), std::nullopt).Take(op.measures[i]).id());
    }
  }
  return results;
}

}  // namespace warpset::internal
