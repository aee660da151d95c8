#include "warpset/client/joins.h"

#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "warpset/client/internal/node.h"

namespace warpset {
namespace {

using internal::client::Apply;
using internal::client::ApplyAll;
using internal::client::kAnyLength;
using internal::client::Operands;
using internal::client::Operation;
using internal::client::Refusal;
using internal::client::ResultRule;
using internal::client::TypedOperand;

// One element with no bit set, in the dtype of `x`.
LazyArray ZeroOf(const LazyArray& x) {
  const auto expand = [](std::span<const TypedOperand> in) {
    return std::vector<LazyArray>{Full(1, Scalar::ZeroOf(in[0].dtype), in[0].dtype)};
  };
  return Apply({x}, {.results = std::vector<ResultRule>(1), .max_length = 1, .expand = expand});
}

// 0 to the largest of `used`. A negative one becomes the count, which the server refuses.
LazyArray BinsOf(const LazyArray& used, int64_t min_length) {
  const LazyArray least = Reduce(Concatenate({used, 0}), Reduction::kMin);
  const LazyArray length = Reduce(Concatenate({used, min_length - 1}), Reduction::kMax) + 1;
  return ArangeLike(Repeat(false, Where(least < 0, least, length)), DType::kInt64);
}

// `in` is the elements, and then any weights.
LazyArray CountBins(std::span<const TypedOperand> in, int64_t min_length) {
  if (!IsInteger(in[0].dtype) && in[0].dtype != DType::kBool) {
    return Refusal(absl::StrCat("Bincount takes integers, not ", DTypeName(in[0].dtype)));
  }
  KeyedArray totals = UniqueCounts(in[0].array);
  if (in.size() > 1) {
    const KeyedColumns sums = GroupBy({in[0].array}, {{Cast(in[1].array, DType::kFloat64)}});
    totals = {sums.keys.front(), sums.values};
  }
  // Far too many bins, which mustn't wrap to a negative number of them.
  if (ByteWidth(in[0].dtype) == 8) totals.keys = Minimum(totals.keys, int64_t{1} << 62);
  totals.keys = Cast(totals.keys, DType::kInt64);
  return Lookup(BinsOf(totals.keys, min_length), totals, {0}).front();
}

}  // namespace

JoinedRows Join(const LazyArray& left, const LazyArray& right) {
  const auto write = [](Operands in, v1::Step& step) {
    *step.mutable_join()->mutable_left() = in[0];
    *step.mutable_join()->mutable_right() = in[1];
  };
  const std::vector<LazyArray> rows = ApplyAll(
      {left, right}, {.alike = {{{0, 1}}},
                      .results = std::vector<ResultRule>(2, ResultRule::Fixed(DType::kInt64)),
                      .max_length = kAnyLength,
                      .write = write});
  return {rows[0], rows[1]};
}

std::vector<LazyArray> Lookup(const LazyArray& keys, const KeyedArray& table,
                              const std::vector<LazyArray>& defaults) {
  const size_t width = table.values.size();
  std::vector<LazyArray> operands = {keys, table.keys};
  if (!defaults.empty() && defaults.size() != width) {
    operands.assign(width, Refusal(absl::StrCat(width, " value columns need as many defaults, not ",
                                                defaults.size())));
    return operands;
  }
  operands.insert(operands.end(), table.values.begin(), table.values.end());

  Operation operation;
  operation.alike.push_back({{0, 1}});
  for (size_t i = 0; i < width; ++i) {
    operation.alike.push_back({{2 + i, operands.size()}});
    operation.results.push_back(ResultRule::Like(2 + i));
    operands.push_back(defaults.empty() ? ZeroOf(table.values[i]) : defaults[i]);
  }
  operation.write = [width](Operands in, v1::Step& step) {
    v1::Lookup& message = *step.mutable_lookup();
    *message.mutable_keys() = in[0];
    *message.mutable_table_keys() = in[1];
    message.mutable_values()->Add(in.begin() + 2, in.end() - width);
    message.mutable_defaults()->Add(in.end() - width, in.end());
  };
  return ApplyAll(operands, std::move(operation));
}

LazyArray Lookup(const LazyArray& keys, const LazyArray& table_keys, const LazyArray& values,
                 const std::optional<LazyArray>& default_value) {
  std::vector<LazyArray> defaults;
  if (default_value) defaults.push_back(*default_value);
  return Lookup(keys, KeyedArray{table_keys, {values}}, defaults).front();
}

std::vector<LazyArray> RepeatColumns(const std::vector<LazyArray>& columns,
                                     const LazyArray& counts) {
  std::vector<LazyArray> operands = columns;
  operands.push_back(counts);
  Operation operation;
  for (size_t i = 0; i < columns.size(); ++i) operation.results.push_back(ResultRule::Like(i));
  operation.max_length = kAnyLength;
  operation.write = [](Operands in, v1::Step& step) {
    step.mutable_repeat()->mutable_columns()->Add(in.begin(), in.end() - 1);
    *step.mutable_repeat()->mutable_counts() = in.back();
  };
  return ApplyAll(operands, std::move(operation));
}

LazyArray Repeat(const LazyArray& x, const LazyArray& counts) {
  return RepeatColumns({x}, counts).front();
}

LazyArray Bincount(const LazyArray& x, const BincountOptions& options) {
  const int64_t min_length = options.min_length;
  if (min_length < 0) {
    return Refusal(absl::StrCat("min_length is ", min_length, ", and can't be negative"));
  }
  std::vector<LazyArray> operands = {x};
  if (options.weights) operands.push_back(*options.weights);
  const auto expand = [min_length](std::span<const TypedOperand> in) {
    return std::vector<LazyArray>{CountBins(in, min_length)};
  };
  return Apply(operands,
               {.results = std::vector<ResultRule>(1), .max_length = kAnyLength, .expand = expand});
}

}  // namespace warpset
