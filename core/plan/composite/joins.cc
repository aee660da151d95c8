// A join or a lookup sorts the right side, unless it is sorted, and searches it for the left. Where
// the right side has repeats, a join is then a repeat: each row of the result searches the running
// sum of the counts for the row that it comes from, so the work is even however they are spread.
#include <algorithm>
#include <cstdint>

#include "warpset/plan/composite/array_expression.h"
#include "warpset/plan/composite/lower_composite.h"

namespace warpset::internal {
namespace {

// For a step of `total` rows that is only counted.
ValueIds CountedResults(const CompositeStep& step, const ArrayExpression& total) {
  NodeBuilder& builder = total.builder();
  ValueIds results;
  for (const ArrayType& type : step.results) results.push_back(builder.AddValue(type));
  builder.AddNode(PhysicalPlan::NumbersBelow{true}, {total.id()}, results, {0, 0});
  return results;
}

// The numbers of the step's rows.
ArrayExpression NumberResults(const CompositeStep& step, const ArrayExpression& total) {
  NodeBuilder& builder = total.builder();
  const ArrayType type = {
      DType::kInt64, step.results[0].length, {.ascending = true, .distinct = true}};
  const ValueId numbers = builder.AddValue(type);
  builder.AddNode(PhysicalPlan::NumbersBelow{false}, {total.id()}, {numbers},
                  {type.most_bytes(), 0});
  return total.Other(numbers);
}

// The float64 sum of counts of up to `most` each.
ArrayExpression TotalOf(const ArrayExpression& counts, int64_t most) {
  const bool may_wrap = counts.type().length.max > INT64_MAX / std::max<int64_t>(most, 1);
  return (may_wrap ? counts.As(DType::kFloat64) : counts).Apply(Reduce{}).As(DType::kFloat64);
}

}  // namespace

ValueIds LowerComposite(const Join&, const CompositeStep& step, NodeBuilder& builder) {
  const ArrayExpression left(builder, step.inputs[0]);
  const ArrayExpression right(builder, step.inputs[1]);
  ValueIds sorted = {right.id()};
  if (!right.type().order.ascending) {
    if (!step.only_counts) sorted.push_back(right.RowNumbers().id());
    sorted = builder.Emit(Sort{}, sorted);
  }
  const ArrayExpression keys = right.Other(sorted[0]);
  const int64_t most_matches = keys.type().length.max;
  if (step.only_counts) {
    const ArrayExpression stops = keys.Apply(SearchSorted{.right = true}, left);
    return CountedResults(step, TotalOf(stops - keys.Apply(SearchSorted{}, left), most_matches));
  }

  const ValueId is_matched = left.Apply(IsIn{}, keys).id();
  const ValueIds matched = builder.Emit(Filter{}, {is_matched, left.RowNumbers().id(), left.id()});
  const ArrayExpression rows = left.Other(matched[0]);
  const ArrayExpression wanted = left.Other(matched[1]);
  const ArrayExpression starts = keys.Apply(SearchSorted{}, wanted);
  ValueIds results = builder.UnlessDistinct(keys.id(), {rows.id(), starts.id()}, [&] {
    const ArrayExpression stops = keys.Apply(SearchSorted{.right = true}, wanted);
    const ArrayExpression counts = stops - starts;
    const ArrayExpression pairs = NumberResults(step, TotalOf(counts, most_matches));
    const ArrayExpression ends = counts.Apply(Cumsum{});
    const ArrayExpression sources = ends.RunOf(pairs);
    const ArrayExpression places = (stops - ends)[sources] + pairs;
    return ValueIds{rows[sources].id(), places.id()};
  });
  if (sorted.size() > 1) results[1] = right.Other(sorted[1])[right.Other(results[1])].id();
  return results;
}

ValueIds LowerComposite(const Repeat&, const CompositeStep& step, NodeBuilder& builder) {
  ArrayExpression counts(builder, step.inputs[0]);
  if (IsSigned(counts.dtype())) {
    const ArrayExpression is_negative = counts.With(BinaryFunction::kLess, counts.Constant(0));
    builder.AddNode(PhysicalPlan::RefuseIf{"a count is negative, or an element of a bincount"},
                    {is_negative.Apply(Reduce{Reducer::kOr}).id()}, {}, {0, 0});
  }
  if (counts.type().length.min <= 1) {
    counts = counts.Other(step.inputs[1]).Apply(Full{counts.dtype(), 0}) + counts;
  }
  // An integer sum could wrap.
  const ArrayExpression total = counts.As(DType::kFloat64).Apply(Reduce{});
  if (step.only_counts) return CountedResults(step, total);

  const ArrayExpression numbers = NumberResults(step, total);
  const ArrayExpression rows = counts.Apply(Cumsum{}).As(DType::kInt64).RunOf(numbers);
  ValueIds results;
  for (size_t i = 1; i < step.inputs.size(); ++i)
    results.push_back(rows.Other(step.inputs[i])[rows].id());
  return results;
}

ValueIds LowerComposite(const Lookup& op, const CompositeStep& step, NodeBuilder& builder) {
  const ArrayExpression keys(builder, step.inputs[0]);
  const ValueIds table =
      builder.Emit(Sort{}, {step.inputs.begin() + 1, step.inputs.end() - op.value_columns});
  const ArrayExpression table_keys = keys.Other(table[0]);
  ArrayExpression places = table_keys.Apply(SearchSorted{}, keys);

  // A place can be past the last row. Where there may be no row to use instead, one is added.
  const Extent rows = table_keys.type().length;
  const bool has_last_row = rows.exact() && rows.max > 0;
  if (has_last_row) places = places.With(BinaryFunction::kMinimum, places.Constant(rows.max - 1));
  // NaNs are equal only as keys.
  const ArrayExpression is_found = has_last_row && !IsFloat(keys.dtype())
                                       ? table_keys[places].With(BinaryFunction::kEqual, keys)
                                       : keys.Apply(IsIn{}, table_keys);
  ValueIds results;
  for (int i = 0; i < op.value_columns; ++i) {
    ArrayExpression values = keys.Other(table[1 + i]);
    if (!has_last_row)
      values = values.Apply(Concatenate{}, values.Constant(Scalar::ZeroOf(values.dtype())));
    const ArrayExpression fallback = keys.Other(step.inputs[2 + op.value_columns + i]);
    results.push_back(is_found.Apply(Where{}, values[places], fallback).id());
  }
  return results;
}

}  // namespace warpset::internal
