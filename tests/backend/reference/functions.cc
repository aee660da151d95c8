// Folds and scans, a row at a time from the left.
#include <algorithm>
#include <numeric>
#include <utility>
#include <variant>

#include "warpset/base/overloaded.h"
#include "warpset/tests/backend/reference/reference.h"

namespace warpset::internal::reference {
namespace {

using RowBits = std::vector<uint64_t>;

Columns ColumnsFrom(const Columns& inputs, size_t first, size_t count) {
  return {inputs.begin() + first, inputs.begin() + first + count};
}

// Where each run starts, and then the number of rows. With no keys, there is one run.
Rows BoundsOfRuns(ReduceByKey runs, const Columns& inputs) {
  const int64_t rows = inputs[0].size();
  Rows bounds(std::min<int64_t>(rows, 1), 0);
  if (runs.key_columns > 0) {
    Columns columns = ColumnsFrom(inputs, 0, runs.key_columns);
    Column& numbers = columns.emplace_back(Column{DType::kInt64, RowBits(rows)});
    std::iota(numbers.bits.begin(), numbers.bits.end(), 0);
    runs.reducers = {Reducer::kFirst};
    const Column firsts = Expect(runs, columns)->back().column;
    bounds.assign(firsts.bits.begin(), firsts.bits.end());
  }
  bounds.push_back(rows);
  return bounds;
}

// `terms` has the left row, the right row and the constants, as columns of one element.
RowBits CombineRows(const RowOperator& combine, Columns terms) {
  for (size_t index = terms.size(); index < combine.expression.terms.size(); ++index) {
    const Expression::Term& term = combine.expression.terms[index];
    Columns operands;
    for (const int operand : term.operands) operands.push_back(terms[operand]);
    const Results result = std::visit(Overloaded{[](Expression::Load) { return Results(); },
                                                 [&](auto op) { return Expect(op, operands); }},
                                      term.function);
    terms.push_back(result.ok() ? result->front().column : Column{term.dtype, {0}});
  }
  RowBits row;
  row.reserve(combine.results.size());
  for (const int result : combine.results) row.push_back(terms[result].bits[0]);
  return row;
}

// `operands` are the columns and then the constants.
std::vector<Expected> RunningFolds(const RowOperator& combine, const Columns& operands,
                                   const Rows& bounds) {
  const int columns = combine.columns();
  Columns terms;
  std::vector<Expected> results;
  terms.reserve(columns + operands.size());
  results.reserve(columns);
  for (int i = 0; i < 2 * columns; ++i) terms.push_back({combine.dtype(i % columns), {0}});
  terms.insert(terms.end(), operands.begin() + columns, operands.end());
  for (int i = 0; i < columns; ++i) {
    results.push_back({Expect(Cast{combine.dtype(i)}, {operands[i]})->front().column, true});
  }
  for (size_t run = 1; run < bounds.size(); ++run) {
    for (int64_t row = bounds[run - 1] + 1; row < bounds[run]; ++row) {
      for (int i = 0; i < columns; ++i) {
        terms[i].bits[0] = results[i].column.bits[row - 1];
        terms[columns + i].bits[0] = results[i].column.bits[row];
      }
      const RowBits joined = CombineRows(combine, terms);
      for (int i = 0; i < columns; ++i) results[i].column.bits[row] = joined[i];
    }
  }
  return results;
}

void MakeExclusive(Expected& scan, const Rows& bounds, uint64_t of_no_rows) {
  const auto shift = [&](auto& elements, auto first) {
    if (elements.empty()) return;
    std::shift_right(elements.begin(), elements.end(), 1);
    for (size_t run = 0; run + 1 < bounds.size(); ++run) elements[bounds[run]] = first;
  };
  shift(scan.column.bits, of_no_rows);
  shift(scan.slack, 0.0);
}

// Each prefix of a run is reduced afresh, so it suits short inputs.
Expected RunningReductions(Reducer reducer, const Column& values, const Rows& bounds) {
  Expected result = {{ReducedDType(reducer, values.dtype)}};
  for (size_t run = 1; run < bounds.size(); ++run) {
    Column prefix = {values.dtype};
    for (int64_t row = bounds[run - 1]; row < bounds[run]; ++row) {
      prefix.bits.push_back(values.bits[row]);
      const Expected one = Expect(Reduce{reducer}, {prefix})->front();
      result.column.bits.push_back(one.column.bits[0]);
      result.slack.insert(result.slack.end(), one.slack.begin(), one.slack.end());
      result.computed = one.computed;
    }
  }
  return result;
}

uint64_t ReductionOfNothing(Reducer reducer, DType dtype) {
  if (reducer == Reducer::kFirst || reducer == Reducer::kLast) return 0;
  if (!PicksAnElement(reducer)) return Expect(Reduce{reducer}, {{dtype}})->front().column.bits[0];
  const bool is_min = reducer == Reducer::kMin;
  if (IsFloat(dtype)) return Encode(dtype, is_min ? INFINITY : -INFINITY);
  const uint64_t greatest = IsSigned(dtype) ? BitMask(dtype) >> 1 : BitMask(dtype);
  return is_min ? greatest : ~greatest & BitMask(dtype);
}

RowOperator Checked(const TracedFunction& function, const Columns& operands) {
  std::vector<ArrayType> types;
  for (const Column& each : operands) types.push_back({each.dtype, Extent::Exactly(each.size())});
  return function.Check(types).value();
}

Results FoldsOfRuns(const ReduceByKey& runs, const RowOperator& combine, const Columns& inputs) {
  const Rows bounds = BoundsOfRuns(runs, inputs);
  std::vector<Expected> results = *Expect(runs, ColumnsFrom(inputs, 0, runs.key_columns));
  Rows ends(bounds.begin() + 1, bounds.end());
  for (int64_t& end : ends) --end;
  const Columns operands(inputs.begin() + runs.key_columns, inputs.end());
  for (const Expected& running : RunningFolds(combine, operands, bounds)) {
    results.push_back({Select(running.column, ends), true});
  }
  return results;
}

}  // namespace

Results Expect(const SegmentedFold& op, const Columns& inputs) {
  return FoldsOfRuns({1, {}}, op.combine, inputs);
}

Results Expect(const FoldByKey& op, const Columns& inputs) {
  const Columns operands(inputs.begin() + op.runs.key_columns, inputs.end());
  return FoldsOfRuns(op.runs, Checked(op.function, operands), inputs);
}

Results Expect(const SegmentedScan& op, const Columns& inputs) {
  const int keys = op.has_keys ? 1 : 0;
  const int columns = op.combine.columns();
  const Rows bounds = BoundsOfRuns({keys, {}}, inputs);
  const Columns operands = ColumnsFrom(inputs, keys, columns + op.combine.CountConstants());
  std::vector<Expected> results = RunningFolds(op.combine, operands, bounds);
  for (int i = 0; i < columns; ++i) {
    Column& column = results[i].column;
    if (IsFloat(column.dtype)) column = Expect(Cast{operands[i].dtype}, {column})->front().column;
    if (op.exclusive) MakeExclusive(results[i], bounds, inputs.end()[i - columns].bits[0]);
  }
  return results;
}

Results Expect(const Scan& op, const Columns& inputs) {
  const int columns = op.columns();
  const Rows bounds = BoundsOfRuns({op.key_columns, {}}, inputs);
  const Columns operands(inputs.begin() + op.key_columns,
                         inputs.end() - (op.has_defaults ? columns : 0));
  const auto* reducer = std::get_if<Reducer>(&op.combine);
  std::vector<Expected> results =
      reducer != nullptr
          ? std::vector{RunningReductions(*reducer, operands[0], bounds)}
          : RunningFolds(Checked(std::get<TracedFunction>(op.combine), operands), operands, bounds);
  for (int i = 0; op.exclusive && i < columns; ++i) {
    const uint64_t usual = reducer != nullptr ? ReductionOfNothing(*reducer, operands[0].dtype) : 0;
    MakeExclusive(results[i], bounds, op.has_defaults ? inputs.end()[i - columns].bits[0] : usual);
  }
  return results;
}

}  // namespace warpset::internal::reference
