#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "warpset/tests/backend/reference/reference.h"

namespace warpset::internal::reference {
namespace {

constexpr Number kNan = std::numeric_limits<Number>::quiet_NaN();

Column Int64Column(const Rows& rows) { return {DType::kInt64, {rows.begin(), rows.end()}}; }

Rows AllRows(const Column& column) {
  Rows rows(column.size());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

Results SelectEach(const Columns& columns, size_t first, const Rows& rows) {
  std::vector<Expected> results;
  for (size_t i = first; i < columns.size(); ++i) results.push_back({Select(columns[i], rows)});
  return results;
}

Number VarianceOf(const std::vector<Number>& values, int64_t ddof) {
  const Number mean = std::accumulate(values.begin(), values.end(), Number{0}) / values.size();
  Number squares = 0;
  for (const Number value : values) squares += (value - mean) * (value - mean);
  return squares / std::max<int64_t>(std::ssize(values) - ddof, 0);
}

Number StatisticOf(const Measure& measure, const Column& column, const Rows& rows) {
  std::vector<Number> values;
  for (const int64_t row : rows) values.push_back(column[row]);
  std::vector<Number> sorted = values;
  std::ranges::sort(sorted, KeyLess);
  const auto row_of = [&](auto extreme) -> Number {
    const auto nan = std::ranges::find_if(values, IsNan);
    return rows.empty() ? -1 : rows[(nan != values.end() ? nan : extreme) - values.begin()];
  };
  const size_t count = values.size();
  switch (std::get<Statistic>(measure.function)) {
    case Statistic::kVar:
      return VarianceOf(values, measure.ddof);
    case Statistic::kStd:
      return std::sqrt(VarianceOf(values, measure.ddof));
    case Statistic::kMedian:
      return count == 0 || IsNan(sorted.back()) ? kNan
                                                : (sorted[(count - 1) / 2] + sorted[count / 2]) / 2;
    case Statistic::kNunique:
      return std::unique(sorted.begin(), sorted.end(), KeyEqual) - sorted.begin();
    case Statistic::kArgmin:
      return row_of(std::ranges::min_element(values));
    case Statistic::kArgmax:
      return row_of(std::ranges::max_element(values));
    case Statistic::kAny:
      return std::ranges::count(values, 0) < std::ssize(values);
    case Statistic::kAll:
      break;
  }
  return std::ranges::count(values, 0) == 0;
}

Number MeasureOf(const Measure& measure, const Column& column, Rows rows) {
  if (measure.skips_nan) std::erase_if(rows, [&](int64_t row) { return IsNan(column[row]); });
  const auto* reducer = std::get_if<Reducer>(&measure.function);
  if (reducer == nullptr) return StatisticOf(measure, column, rows);
  if (rows.empty() && PicksAnElement(*reducer)) return kNan;
  return Expect(Reduce{*reducer}, {Select(column, rows)}).value()[0].column[0];
}

}  // namespace

Results Expect(const Join&, const Columns& inputs) {
  Rows left;
  Rows right;
  for (const int64_t i : AllRows(inputs[0])) {
    for (int64_t j = 0; j < inputs[1].size(); ++j) {
      if (!KeyEqual(inputs[0][i], inputs[1][j])) continue;
      left.push_back(i);
      right.push_back(j);
    }
  }
  return std::vector<Expected>{{Int64Column(left)}, {Int64Column(right)}};
}

Results Expect(const Repeat&, const Columns& inputs) {
  const Column& counts = inputs[0];
  for (const int64_t i : AllRows(counts)) {
    if (counts[i] < 0) return absl::InvalidArgumentError("a count is negative");
  }
  Rows rows;
  for (const int64_t i : AllRows(inputs[1])) {
    rows.insert(rows.end(), static_cast<size_t>(counts[counts.size() == 1 ? 0 : i]), i);
  }
  return SelectEach(inputs, 1, rows);
}

Results Expect(const Lookup& op, const Columns& inputs) {
  std::vector<Expected> results;
  for (int column = 0; column < op.value_columns; ++column) {
    const Column& values = inputs[2 + column];
    const Column& fallback = inputs[2 + op.value_columns + column];
    Column result = {values.dtype};
    for (const int64_t i : AllRows(inputs[0])) {
      int64_t row = 0;
      while (row < values.size() && !KeyEqual(inputs[0][i], inputs[1][row])) ++row;
      result.bits.push_back(row < values.size() ? values.bits[row]
                                                : fallback.bits[fallback.size() == 1 ? 0 : i]);
    }
    results.push_back({result});
  }
  return results;
}

Results Expect(const SortMixed& op, const Columns& inputs) {
  Rows rows = AllRows(inputs[0]);
  std::ranges::stable_sort(rows, [&](int64_t a, int64_t b) {
    for (size_t key = 0; key < op.descending.size(); ++key) {
      if (KeyEqual(inputs[key][a], inputs[key][b])) continue;
      return KeyLess(inputs[key][a], inputs[key][b]) != op.descending[key];
    }
    return false;
  });
  return SelectEach(inputs, 0, rows);
}

Results Expect(const Statistics& op, const Columns& inputs) {
  const int keys = op.runs.key_columns;
  std::vector<Expected> results;
  Column lengths;
  if (keys > 0) {
    ReduceByKey count = op.runs;
    count.reducers = {Reducer::kCount};
    Columns columns(inputs.begin(), inputs.begin() + keys);
    columns.push_back(inputs[0]);
    results = Expect(count, columns).value();
    lengths = results.back().column;
    results.pop_back();
  }
  for (size_t i = 0; i < op.measures.size(); ++i) {
    const Column& values = inputs[keys + i];
    if (keys == 0) lengths = Int64Column({values.size()});
    Expected result = {{op.measures[i].ResultDType(values.dtype)}, /*computed=*/true};
    const Rows rows = AllRows(values);
    auto next = rows.begin();
    for (const uint64_t length : lengths.bits) {
      const auto begin = std::exchange(next, next + length);
      result.column.bits.push_back(
          Encode(result.column.dtype, MeasureOf(op.measures[i], values, {begin, next})));
    }
    results.push_back(result);
  }
  return results;
}

}  // namespace warpset::internal::reference
