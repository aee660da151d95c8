// The operations that depend on the order of keys.
#include <algorithm>
#include <iterator>
#include <numeric>
#include <utility>

#include "warpset/tests/backend/reference/reference.h"

namespace warpset::internal::reference {
namespace {

std::vector<Number> Numbers(const Column& column) {
  std::vector<Number> numbers(column.size());
  for (int64_t i = 0; i < column.size(); ++i) numbers[i] = column[i];
  return numbers;
}

Rows RowsBetween(int64_t begin, int64_t end) {
  Rows rows(end - begin);
  std::iota(rows.begin(), rows.end(), begin);
  return rows;
}

Column Joined(Column first, const Column& second) {
  first.bits.insert(first.bits.end(), second.bits.begin(), second.bits.end());
  return first;
}

// Compares rows by their keys.
auto RowOrder(const std::vector<Number>& keys, bool descending) {
  return [&keys, descending](int64_t x, int64_t y) {
    return descending ? KeyLess(keys[y], keys[x]) : KeyLess(keys[x], keys[y]);
  };
}

}  // namespace

// B's rows are numbered on from A's.
Results Expect(const SetOperation& op, const Columns& inputs) {
  const Column keys = Joined(inputs[0], inputs[1]);
  const std::vector<Number> numbers = Numbers(keys);
  const auto less = RowOrder(numbers, op.descending);
  const Rows a = RowsBetween(0, inputs[0].size());
  const Rows b = RowsBetween(inputs[0].size(), keys.size());
  Rows rows;
  rows.reserve(keys.size());
  const auto out = std::back_inserter(rows);
  switch (op.kind) {
    case SetKind::kDifference:
      std::set_difference(a.begin(), a.end(), b.begin(), b.end(), out, less);
      break;
    case SetKind::kIntersection:
      std::set_intersection(a.begin(), a.end(), b.begin(), b.end(), out, less);
      break;
    case SetKind::kUnion:
      std::set_union(a.begin(), a.end(), b.begin(), b.end(), out, less);
      break;
    case SetKind::kSymmetricDifference:
      std::set_symmetric_difference(a.begin(), a.end(), b.begin(), b.end(), out, less);
      break;
    case SetKind::kMerge:
      std::merge(a.begin(), a.end(), b.begin(), b.end(), out, less);
      break;
  }

  Results results = Only(Select(keys, rows));
  for (size_t of_a = 2; of_a < 2U + op.value_columns; ++of_a) {
    const size_t of_b = of_a + op.value_columns;
    results->push_back(
        {Select(of_b < inputs.size() ? Joined(inputs[of_a], inputs[of_b]) : inputs[of_a], rows)});
  }
  return results;
}

Results Expect(const Sort& op, const Columns& inputs) {
  Rows rows = RowsBetween(0, inputs[0].size());
  for (int column = op.key_columns - 1; column >= 0; --column) {
    const std::vector<Number> keys = Numbers(inputs[column]);
    std::stable_sort(rows.begin(), rows.end(), RowOrder(keys, op.descending));
  }
  std::vector<Expected> results;
  for (const Column& column : inputs) results.push_back({Select(column, rows)});
  return results;
}

Results Expect(const Unique& op, const Columns& inputs) {
  const Column& keys = inputs[0];
  Column firsts = {keys.dtype};
  Column counts = {DType::kInt64};
  for (int64_t i = 0; i < keys.size(); ++i) {
    if (i == 0 || !KeyEqual(keys[i - 1], keys[i])) {
      firsts.bits.push_back(keys.bits[i]);
      counts.bits.push_back(0);
    }
    ++counts.bits.back();
  }
  Results results = Only(std::move(firsts));
  if (op.with_counts) results->push_back({std::move(counts)});
  return results;
}

Results Expect(const IsIn& /*op*/, const Columns& inputs) {
  const std::vector<Number> set = Numbers(inputs[1]);
  Column found = {DType::kBool};
  for (const Number value : Numbers(inputs[0])) {
    found.bits.push_back(std::binary_search(set.begin(), set.end(), value, KeyLess));
  }
  return Only(std::move(found));
}

Results Expect(const SearchSorted& op, const Columns& inputs) {
  const std::vector<Number> sorted = Numbers(inputs[0]);
  Column places = {DType::kInt64};
  for (const Number value : Numbers(inputs[1])) {
    const auto place = op.right ? std::upper_bound(sorted.begin(), sorted.end(), value, KeyLess)
                                : std::lower_bound(sorted.begin(), sorted.end(), value, KeyLess);
    places.bits.push_back(place - sorted.begin());
  }
  return Only(std::move(places));
}

OrderReport ExpectOrder(const Column& keys) {
  OrderReport report;
  for (int64_t i = 1; i < keys.size() && !(report.first_fall && report.first_rise); ++i) {
    const Number before = keys[i - 1];
    const Number key = keys[i];
    if (!report.first_fall && KeyLess(key, before)) report.first_fall = i;
    if (!report.first_rise && KeyLess(before, key)) report.first_rise = i;
    if (KeyEqual(before, key)) report.repeats = true;
  }
  return report;
}

}  // namespace warpset::internal::reference
