#include "warpset/client/functions.h"

#include <span>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "warpset/client/internal/node.h"
#include "warpset/client/internal/runs.h"
#include "warpset/client/internal/trace.h"
#include "warpset/client/rows.h"

namespace warpset {
namespace {

using internal::client::Adopted;
using internal::client::Apply;
using internal::client::ApplyAll;
using internal::client::NumberRuns;
using internal::client::Operands;
using internal::client::Operation;
using internal::client::Refusal;
using internal::client::ResultRule;
using internal::client::Trace;
using internal::client::TypedOperand;

// The first `count` of `all`, which loses them.
template <typename T>
std::span<T> TakeFirst(std::span<T>& all, size_t count) {
  return std::exchange(all, all.subspan(count)).first(count);
}

LazyRow Joined(LazyRow first, const LazyRow& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// A fold or a scan, whose operands are the keys, the defaults, the values and what a function
// captures.
struct FoldShape {
  size_t keys;
  size_t defaults;
  size_t values;

  template <typename Message>
  void Write(Operands in, Message& message) const {
    const auto add = [&](size_t count, auto* field) {
      for (const v1::Operand& operand : TakeFirst(in, count)) *field->Add() = operand;
    };
    add(keys, message.mutable_keys());
    if constexpr (requires { message.defaults(); }) add(defaults, message.mutable_defaults());
    add(values, message.mutable_values());
    for (int i = 0; const v1::Operand& operand : in) {
      *message.mutable_function()->mutable_constants(i++) = operand;
    }
  }
};

// `message` lacks only its operands and its function. A fold also gives its keys.
template <typename Message>
LazyRow ApplyFunction(const Message& message, Message* (v1::Step::*field)(), bool gives_keys,
                      const LazyRow& keys, const LazyRow& defaults, const LazyRow& values,
                      const PairFunction& op) {
  const FoldShape shape = {keys.size(), defaults.size(), values.size()};
  const size_t first_value = shape.keys + shape.defaults;
  Operation operation;
  for (size_t i = 0; gives_keys && i < shape.keys; ++i) {
    operation.results.push_back(ResultRule::Like(i));
  }
  for (size_t i = 0; i < shape.values; ++i) {
    operation.results.push_back(ResultRule::Like(first_value + i));
  }
  if (values.empty()) return LazyRow(operation.results.size(), Refusal("a fold needs values"));

  LazyRow operands = Joined(Joined(keys, defaults), values);
  const Trace trace(op, shape.values, operands);
  operation.expand = [=, results = operation.results](std::span<const TypedOperand> in) {
    absl::StatusOr<v1::Function> typed = trace.WithDTypes(in.subspan(first_value));
    if (!typed.ok()) return LazyRow(results.size(), Refusal(std::string(typed.status().message())));
    LazyRow arrays;
    for (const TypedOperand& operand : in) arrays.push_back(operand.array);
    for (size_t i = 0; i < shape.defaults; ++i) {
      arrays[shape.keys + i] = Adopted(arrays[shape.keys + i], in[first_value + i].dtype);
    }
    const auto write = [=, function = *std::move(typed)](Operands sent, v1::Step& step) {
      Message& written = *(step.*field)() = message;
      *written.mutable_function() = function;
      shape.Write(sent, written);
    };
    return ApplyAll(arrays, {.results = results, .write = write});
  };
  return ApplyAll(operands, std::move(operation));
}

// Empty if they are in order.
std::string ErrorIn(const ScanOptions& options, size_t columns) {
  if (options.same && options.by.empty()) return "`same` compares keys, so give those as `by`";
  if (options.defaults.empty() || options.defaults.size() == columns) return "";
  return absl::StrCat(columns, " columns need as many defaults, not ", options.defaults.size());
}

LazyRow KeysOf(const ScanOptions& options) {
  return options.same ? LazyRow{NumberRuns(options.by, *options.same)} : options.by;
}

KeyedColumns UnderKey(const LazyArray& x, const KeyFunction& key) { return {key(x), {x}}; }

// One key needs no packing.
template <typename Call>
LazyArray CombineByKey(const LazyArray& a, const LazyArray& b, const KeyFunction& key, Call call) {
  const KeyedColumns left = UnderKey(a, key);
  const KeyedColumns right = UnderKey(b, key);
  if (left.keys.size() != 1 || right.keys.size() != 1) return call(left, right).values.front();
  return call(KeyedArray{left.keys[0], {a}}, KeyedArray{right.keys[0], {b}}).values.front();
}

}  // namespace

KeyedColumns FoldByKey(const std::vector<LazyArray>& keys, const LazyRow& values,
                       const PairFunction& op, const KeyRuns& runs) {
  if (runs.same()) {
    const LazyArray numbers = NumberRuns(keys, *runs.same());
    return {internal::client::FirstKeys(numbers, keys), FoldByKey({numbers}, values, op).values};
  }
  v1::FoldByKey message;
  internal::client::SetPredicate(runs, message);
  const LazyRow results = ApplyFunction(message, &v1::Step::mutable_fold_by_key,
                                        /*gives_keys=*/true, keys, {}, values, op);
  const auto middle = results.begin() + keys.size();
  return {{results.begin(), middle}, {middle, results.end()}};
}

LazyRow ScanColumns(const LazyRow& values, const PairFunction& op, const ScanOptions& options) {
  if (const std::string error = ErrorIn(options, values.size()); !error.empty()) {
    return LazyRow(values.size(), Refusal(error));
  }
  v1::Scan message;
  message.set_exclusive(options.exclusive);
  return ApplyFunction(message, &v1::Step::mutable_scan, /*gives_keys=*/false, KeysOf(options),
                       options.defaults, values, op);
}

LazyArray Scan(const LazyArray& values, const PairFunction& op, const ScanOptions& options) {
  return ScanColumns({values}, op, options).front();
}

LazyArray Scan(const LazyArray& values, Reduction reduction, const ScanOptions& options) {
  if (const std::string error = ErrorIn(options, 1); !error.empty()) return Refusal(error);
  if (reduction > Reduction::kXor) return Refusal("a scan takes the reductions up to kXor");
  LazyRow operands = KeysOf(options);
  const FoldShape shape = {operands.size(), options.defaults.size(), 1};
  const ResultRule rule = internal::client::ReducedFrom(shape.keys + shape.defaults, reduction);
  for (const LazyArray& given : options.defaults) {
    const auto adopt = [rule](std::span<const TypedOperand> in) {
      const DType dtype = rule.fixed.value_or(in[1].dtype);
      return LazyRow{Adopted(in[0].array, rule.derive != nullptr ? rule.derive(dtype) : dtype)};
    };
    operands.push_back(Apply({given, values}, {.results = {rule}, .expand = adopt}));
  }
  operands.push_back(values);
  const auto write = [=, exclusive = options.exclusive](Operands in, v1::Step& step) {
    step.mutable_scan()->set_reducer(static_cast<v1::Reducer>(reduction));
    step.mutable_scan()->set_exclusive(exclusive);
    shape.Write(in, *step.mutable_scan());
  };
  return Apply(operands, {.results = {rule}, .write = write});
}

LazyArray Sort(const LazyArray& x, const KeyFunction& key, SortOrder order) {
  return Sort(UnderKey(x, key), order).values.front();
}

LazyArray SetDifference(const LazyArray& a, const LazyArray& b, const KeyFunction& key,
                        SortOrder order) {
  return CombineByKey(
      a, b, key, [=](const auto& x, const auto& y) { return SetDifference(x, y.keys, order); });
}
LazyArray SetIntersection(const LazyArray& a, const LazyArray& b, const KeyFunction& key,
                          SortOrder order) {
  return CombineByKey(
      a, b, key, [=](const auto& x, const auto& y) { return SetIntersection(x, y.keys, order); });
}
LazyArray SetUnion(const LazyArray& a, const LazyArray& b, const KeyFunction& key,
                   SortOrder order) {
  return CombineByKey(a, b, key,
                      [=](const auto& x, const auto& y) { return SetUnion(x, y, order); });
}
LazyArray SetSymmetricDifference(const LazyArray& a, const LazyArray& b, const KeyFunction& key,
                                 SortOrder order) {
  return CombineByKey(
      a, b, key, [=](const auto& x, const auto& y) { return SetSymmetricDifference(x, y, order); });
}
LazyArray Merge(const LazyArray& a, const LazyArray& b, const KeyFunction& key, SortOrder order) {
  return CombineByKey(a, b, key, [=](const auto& x, const auto& y) { return Merge(x, y, order); });
}

}  // namespace warpset
