// Folds of runs and of whole arrays. They use the steps `reduce` and `reduce_by_key` wherever those
// serve, since the server fuses them and older servers have them.
#include <algorithm>
#include <map>
#include <utility>

#include "warpset/client/internal/node.h"
#include "warpset/client/internal/runs.h"
#include "warpset/client/operations.h"

namespace warpset {
namespace {

using internal::client::Apply;
using internal::client::ApplyAll;
using internal::client::Operands;
using internal::client::Operation;
using internal::client::ReducedFrom;
using internal::client::ResultRule;

bool GivesRows(const Aggregation& aggregation) {
  return aggregation.reduction == Reduction::kArgmin || aggregation.reduction == Reduction::kArgmax;
}

Aggregation Simplified(const Aggregation& aggregation) {
  const bool is_any = aggregation.reduction == Reduction::kAny;
  if (aggregation.skip_nan || (!is_any && aggregation.reduction != Reduction::kAll)) {
    return aggregation;
  }
  return {Cast(aggregation.values, DType::kBool), is_any ? Reduction::kOr : Reduction::kAnd};
}

// Without its operand, which the step's writer must not keep alive: see ~Node().
v1::Measure MeasureOf(const Aggregation& aggregation, uint32_t default_ddof) {
  v1::Measure measure;
  const int code = static_cast<int>(aggregation.reduction);
  if (aggregation.reduction < Reduction::kVar) {
    measure.set_reducer(static_cast<v1::Reducer>(code));
  } else {
    measure.set_statistic(
        static_cast<v1::Statistic>(code - static_cast<int>(Reduction::kVar) + v1::STATISTIC_VAR));
  }
  measure.set_skip_nan(aggregation.skip_nan);
  if (aggregation.reduction == Reduction::kVar || aggregation.reduction == Reduction::kStd) {
    measure.set_ddof(aggregation.ddof.value_or(default_ddof));
  }
  return measure;
}

bool IsPlainReducer(const v1::Measure& measure) {
  return measure.has_reducer() && !measure.skip_nan();
}

void AddMeasure(const v1::Measure& measure, const v1::Operand& values, v1::Statistics& message) {
  v1::Measure& added = *message.add_measures();
  added = measure;
  *added.mutable_values() = values;
}

void AddMeasure(const v1::Measure& measure, const v1::Operand& values, v1::ReduceByKey& message) {
  v1::Aggregate& added = *message.add_aggregates();
  added.set_reducer(measure.reducer());
  *added.mutable_values() = values;
}

}  // namespace

KeyedColumns ReduceByKey(const std::vector<LazyArray>& keys,
                         const std::vector<Aggregation>& aggregations, const KeyRuns& runs) {
  const size_t width = keys.size();
  // Statistics would take that for a fold of the whole array.
  if (width == 0) {
    const LazyArray refusal = internal::client::Refusal("a fold by key needs a key column");
    return {{}, std::vector<LazyArray>(aggregations.size(), refusal)};
  }
  if (runs.same()) {
    const LazyArray numbers = internal::client::NumberRuns(keys, *runs.same());
    return {internal::client::FirstKeys(numbers, keys),
            ReduceByKey({numbers}, aggregations).values};
  }
  std::vector<LazyArray> operands = keys;
  std::vector<v1::Measure> measures;
  Operation operation;
  for (size_t i = 0; i < width; ++i) operation.results.push_back(ResultRule::Like(i));
  for (const Aggregation& given : aggregations) {
    const Aggregation aggregation = Simplified(given);
    operation.results.push_back(ReducedFrom(operands.size(), aggregation.reduction));
    operands.push_back(aggregation.values);
    measures.push_back(MeasureOf(aggregation, /*default_ddof=*/1));
  }
  operation.write = [measures, runs, width](Operands in, v1::Step& step) {
    const auto fill = [&](auto& message) {
      message.mutable_keys()->Add(in.begin(), in.begin() + width);
      for (size_t i = 0; i < measures.size(); ++i) AddMeasure(measures[i], in[width + i], message);
      internal::client::SetPredicate(runs, message);
    };
    if (std::ranges::all_of(measures, IsPlainReducer)) {
      fill(*step.mutable_reduce_by_key());
    } else {
      fill(*step.mutable_statistics());
    }
  };
  const std::vector<LazyArray> results = ApplyAll(operands, std::move(operation));
  return {{results.begin(), results.begin() + width}, {results.begin() + width, results.end()}};
}

KeyedColumns GroupBy(const std::vector<LazyArray>& keys,
                     const std::vector<Aggregation>& aggregations, const KeyRuns& runs) {
  if (keys.empty()) return ReduceByKey(keys, aggregations, runs);
  KeyedColumns columns = {.keys = keys};
  // Each column goes through the sort once, however many aggregations read it.
  std::map<std::pair<const void*, int>, size_t> places;
  const auto place_of = [&](const LazyArray& column) {
    const auto& [node, index] = column.value();
    return places.try_emplace({node.get(), index}, places.size()).first->second;
  };
  for (const Aggregation& aggregation : aggregations) {
    if (place_of(aggregation.values) == columns.values.size())
      columns.values.push_back(aggregation.values);
  }
  if (std::ranges::any_of(aggregations, GivesRows)) {
    columns.values.push_back(ArangeLike(keys.front(), DType::kInt64));
  }
  columns = Sort(columns);

  std::vector<Aggregation> sorted = aggregations;
  for (Aggregation& each : sorted) each.values = columns.values[place_of(each.values)];
  KeyedColumns groups = ReduceByKey(columns.keys, sorted, runs);
  for (size_t i = 0; i < sorted.size(); ++i) {
    if (!GivesRows(sorted[i])) continue;
    LazyArray& place = groups.values[i];
    const LazyArray row = Take(columns.values.back(), place);
    place = sorted[i].skip_nan ? Where(place < 0, -1, row) : row;
  }
  return groups;
}

LazyArray Reduce(const LazyArray& x, Reduction reduction) { return Reduce({x, reduction}); }

LazyArray Reduce(const Aggregation& aggregation) {
  const Aggregation simplified = Simplified(aggregation);
  const auto write = [measure = MeasureOf(simplified, /*default_ddof=*/0)](Operands in,
                                                                           v1::Step& step) {
    if (IsPlainReducer(measure)) {
      *step.mutable_reduce()->mutable_values() = in[0];
      step.mutable_reduce()->set_reducer(measure.reducer());
    } else {
      AddMeasure(measure, in[0], *step.mutable_statistics());
    }
  };
  return Apply(
      {simplified.values},
      {.results = {ReducedFrom(0, simplified.reduction)}, .max_length = 1, .write = write});
}

LazyArray Cumsum(const LazyArray& x) {
  const auto write = [](Operands in, v1::Step& step) {
    *step.mutable_cumsum()->mutable_values() = in[0];
  };
  return Apply({x}, {.results = {ReducedFrom(0, Reduction::kSum)}, .write = write});
}

}  // namespace warpset
