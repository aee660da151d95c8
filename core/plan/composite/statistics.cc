// The runs are numbered, and each statistic is a few reductions by those numbers, or a sort within
// them. A whole array is one run. To skip NaNs, their rows are filtered out, and a run that is left
// with none looks up a default. Measures of one column share their sort and their sums.
#include <limits>
#include <map>
#include <optional>
#include <utility>
#include <variant>

#include "warpset/plan/composite/array_expression.h"
#include "warpset/plan/composite/lower_composite.h"

namespace warpset::internal {
namespace {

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

ArrayExpression NotBelowZero(const ArrayExpression& x) {
  return x.With(BinaryFunction::kMaximum, x.Constant(0));
}

// One column's values, in runs.
class Runs {
 public:
  // `numbers` has each row's run: 0, then 1, and so on. `runs` has an element for each.
  Runs(const ArrayExpression& numbers, const ArrayExpression& values, const ArrayExpression& runs,
       bool skips_nan)
      : numbers_(numbers), values_(values), is_one_run_(runs.type().length.max <= 1) {
    if (skips_nan) {
      kept_ = values.IsNan().Apply(Unary{UnaryFunction::kInvert});
      const ValueIds columns =
          values.builder().Emit(Filter{}, {kept_->id(), numbers.id(), values.id()});
      numbers_ = values.Other(columns[0]);
      values_ = values.Other(columns[1]);
    }
    if (!skips_nan && !is_one_run_) return;
    gaps_ = {runs.RowNumbers().As(numbers.dtype()), numbers_.Apply(ReduceByKey{1, {}})};
    if (!is_one_run_) numbers_ = gaps_->present.Apply(SearchSorted{}, numbers_);
  }

  // One for each run.
  ValueId Take(const Measure& measure) {
    const ArrayExpression results = OfRunsWithRows(measure);
    if (!gaps_) return results.id();
    const ValueId fallback = results.Constant(MeasureOfNothing(measure, results.dtype())).id();
    return LowerComposite(Lookup{1},
                          {{gaps_->all.id(), gaps_->present.id(), results.id(), fallback}, {}},
                          results.builder())[0];
  }

 private:
  // Where a run may have no rows, the numbers of all the runs, and of those that have.
  struct Gaps {
    ArrayExpression all;
    ArrayExpression present;
  };
  struct Deviations {
    ArrayExpression count;
    ArrayExpression sum_of_squares;
  };

  ArrayExpression OfRunsWithRows(const Measure& measure) {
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
    const ArrayExpression distinct = numbers_.Other(
        numbers_.builder().Emit(ReduceByKey{2, {}}, {numbers_.id(), Sorted().id()})[0]);
    return distinct.Apply(ReduceByKey{1, {Reducer::kCount}}, distinct);
  }

  ArrayExpression Fold(Reducer reducer, const ArrayExpression& column) const {
    return numbers_.Apply(ReduceByKey{1, {reducer}}, column);
  }

  // What each row's run has, or what broadcasts as that.
  ArrayExpression ForEachRow(const ArrayExpression& of_runs) const {
    return is_one_run_ ? of_runs : of_runs[numbers_];
  }

  // Within each run.
  ArrayExpression Sorted() {
    if (!sorted_) sorted_ = is_one_run_ ? values_.Apply(Sort{}) : numbers_.Apply(Sort{2}, values_);
    return *sorted_;
  }

  // Two passes. The deviations' own sum corrects for the rounding of the mean.
  Deviations SumDeviations() const {
    const ArrayExpression x = values_.As(DType::kFloat64);
    const ArrayExpression deviations = x - ForEachRow(Fold(Reducer::kMean, x));
    const ValueId squares = (deviations * deviations).id();
    const ValueIds folds =
        x.builder().Emit(ReduceByKey{1, {Reducer::kSum, Reducer::kSum, Reducer::kCount}},
                         {numbers_.id(), deviations.id(), squares, squares});
    const ArrayExpression sum = x.Other(folds[1]);
    const ArrayExpression count = x.Other(folds[3]).As(DType::kFloat64);
    return {count, NotBelowZero(x.Other(folds[2]) - sum * sum / count)};
  }

  ArrayExpression Variance(uint32_t ddof) {
    if (!deviations_) deviations_ = SumDeviations();
    const auto& [count, sum_of_squares] = *deviations_;
    return sum_of_squares / NotBelowZero(count - count.Constant(ddof));
  }

  ArrayExpression Median() {
    const ArrayExpression sorted = Sorted();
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
    ArrayExpression is_it =
        ForEachRow(Fold(extreme, values_)).With(BinaryFunction::kEqual, values_);
    // A run's extreme is then NaN, which equals nothing.
    if (IsFloat(values_.dtype())) is_it = is_it.With(BinaryFunction::kOr, values_.IsNan());
    const ArrayExpression rows =
        kept_ ? kept_->Apply(Filter{}, kept_->RowNumbers()) : values_.RowNumbers();
    return Fold(Reducer::kMin, is_it.Apply(Where{}, rows, rows.Constant(kMaxLength)));
  }

  // Of the rows that are kept, and the runs that have any.
  ArrayExpression numbers_;
  ArrayExpression values_;
  const bool is_one_run_;
  std::optional<ArrayExpression> kept_;
  std::optional<Gaps> gaps_;
  std::optional<ArrayExpression> sorted_;
  std::optional<Deviations> deviations_;
};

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

  std::map<std::pair<ValueId, bool>, Runs> columns;
  const auto runs_of = [&](size_t measure, const ArrayExpression& numbers,
                           const ArrayExpression& runs) -> Runs& {
    const ArrayExpression values = values_of(measure);
    const bool skips = skips_rows(measure);
    return columns.try_emplace({values.id(), skips}, numbers, values, runs, skips).first->second;
  };

  ValueIds results;
  if (key_columns == 0) {
    for (size_t i = 0; i < op.measures.size(); ++i) {
      const ArrayExpression values = values_of(i);
      if (plain_reducer(i) != nullptr) {
        results.push_back(values.Apply(Reduce{*plain_reducer(i)}).id());
        continue;
      }
      const ArrayExpression zeros = values.Apply(Full{DType::kUint8, 0});
      results.push_back(runs_of(i, zeros, zeros.Constant(0)).Take(op.measures[i]));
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
    results.push_back(plain_reducer(i) != nullptr
                          ? folded[next_plain++]
                          : runs_of(i, numbers, counts).Take(op.measures[i]));
  }
  return results;
}

}  // namespace warpset::internal
