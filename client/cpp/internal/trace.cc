// The function's graph is lowered as a plan of its own, so that it is typed as any expression is.
// That plan's steps then become terms.
#include "warpset/client/internal/trace.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "warpset/base/status.h"
#include "warpset/client/internal/graph_walk.h"
#include "warpset/client/internal/lowering.h"

namespace warpset::internal::client {
namespace {

LazyArray NumberedValue(size_t number) { return LazyArray::Resident(absl::StrCat(number)); }

bool IsNumber(const Value& value) { return std::holds_alternative<Constant>(value.node->kind); }

// Numbers a plan's values as a Function does. Equal literals share a constant.
class FunctionWriter {
 public:
  // The plan's resident arrays are named by their numbers.
  FunctionWriter(size_t arguments, size_t captured) : arguments_(arguments) {
    for (size_t i = 0; i < arguments + captured; ++i) residents_[absl::StrCat(i)] = i;
    for (size_t i = 0; i < captured; ++i) function_.add_constants();
  }

  absl::StatusOr<v1::Function> Write(const v1::Plan& plan) && {
    for (const v1::Step& step : plan.steps()) {
      if (const std::optional<uint32_t> number = Add(step)) steps_[step.id()] = *number;
    }
    for (const v1::Output& output : plan.outputs()) function_.add_results(NumberOf(output.value()));
    if (reads_other_step_) {
      return absl::InvalidArgumentError(
          "a function sees one row at a time, so it can use only operators and element-wise calls "
          "such as Where");
    }
    const auto place = [&](uint32_t& number) {
      if (number >= kFirstTerm) number += arguments_ + function_.constants_size() - kFirstTerm;
    };
    for (v1::FunctionTerm& term : *function_.mutable_terms()) {
      std::ranges::for_each(*term.mutable_operands(), place);
    }
    std::ranges::for_each(*function_.mutable_results(), place);
    return std::move(function_);
  }

 private:
  // Until the constants have been counted.
  static constexpr uint32_t kFirstTerm = 1U << 31;

  // Empty unless the step is element-wise.
  std::optional<uint32_t> Add(const v1::Step& step) {
    v1::FunctionTerm term;
    const auto read = [&](const auto&... operands) {
      (term.add_operands(NumberOf(operands)), ...);
    };
    if (step.has_unary()) {
      term.set_unary(step.unary().function());
      read(step.unary().values());
    } else if (step.has_binary()) {
      term.set_binary(step.binary().function());
      read(step.binary().left(), step.binary().right());
    } else if (step.has_cast()) {
      term.set_cast(step.cast().dtype());
      read(step.cast().values());
    } else if (step.has_where()) {
      term.mutable_where();
      read(step.where().mask(), step.where().if_true(), step.where().if_false());
    } else if (step.has_full()) {
      return NumberOf(ElementOf(step.full()));
    } else {
      return std::nullopt;
    }
    *function_.add_terms() = std::move(term);
    return kFirstTerm + function_.terms_size() - 1;
  }

  // A comparison whose answer is certain is a `full`.
  static v1::Operand ElementOf(const v1::Full& full) {
    v1::Operand operand;
    v1::Literal& literal = *operand.mutable_literal();
    const v1::Scalar& value = full.value();
    literal.set_dtype(full.dtype());
    if (value.has_bool_value()) literal.add_bools(value.bool_value());
    if (value.has_int_value()) literal.add_ints(value.int_value());
    if (value.has_uint_value()) literal.add_uints(value.uint_value());
    if (value.has_float_value()) literal.add_floats(value.float_value());
    return operand;
  }

  uint32_t NumberOf(const v1::Operand& operand) {
    if (operand.has_resident()) return residents_.at(operand.resident().name());
    if (operand.has_step()) {
      reads_other_step_ |= !steps_.contains(operand.step().id());
      return steps_[operand.step().id()];
    }
    const auto [entry, is_new] =
        literals_.try_emplace(operand.SerializeAsString(), arguments_ + function_.constants_size());
    if (is_new) *function_.add_constants() = operand;
    return entry->second;
  }

  using Numbers = absl::flat_hash_map<std::string, uint32_t>;

  const uint32_t arguments_;
  v1::Function function_;
  Numbers residents_;
  Numbers literals_;
  Numbers steps_;
  bool reads_other_step_ = false;
};

}  // namespace

LazyRow RefuseRow(const LazyRow& row) {
  const LazyArray refusal = Refusal(
      absl::StrCat("a function of ", row.size(), " columns takes LazyRows, not LazyArrays"));
  return LazyRow(std::max<size_t>(row.size(), 1), refusal);
}

LazyArray Adopted(const LazyArray& element, DType dtype) {
  return Where(true, element, Full(1, Scalar::ZeroOf(dtype), dtype));
}

Trace::Trace(const PairFunction& function, size_t columns, LazyRow& operands) : columns_(columns) {
  // A copy of each node that depends on an argument.
  absl::flat_hash_map<const Node*, std::shared_ptr<const Node>> copies;
  LazyRow arguments;
  for (size_t i = 0; i < 2 * columns; ++i) {
    arguments.push_back(Refusal("a function's argument has no elements outside that function"));
    copies[arguments.back().value().node.get()] = NumberedValue(i).value().node;
  }
  const auto middle = arguments.begin() + columns;
  const LazyRow returned = function({arguments.begin(), middle}, {middle, arguments.end()});

  absl::flat_hash_map<std::pair<const Node*, int>, size_t> captured;
  const auto varies = [&](const Value& value) { return copies.contains(value.node.get()); };
  const auto copy = [&](const Value& value) {
    if (varies(value)) return Value{copies.at(value.node.get()), value.index};
    if (IsNumber(value)) return value;
    const auto [entry, is_new] =
        captured.try_emplace({value.node.get(), value.index}, 2 * columns + captured.size());
    if (is_new) operands.emplace_back(value);
    return NumberedValue(entry->second).value();
  };
  GraphWalk walk;
  Nodes order;
  for (const LazyArray& result : returned) walk.AppendInPostOrder(result, order);
  for (const Node* node : order) {
    if (std::ranges::none_of(node->operands, varies)) continue;
    std::vector<Value> inputs = node->operands;
    std::ranges::transform(inputs, inputs.begin(), copy);
    copies[node] = std::make_shared<const Node>(node->kind, std::move(inputs));
  }
  for (const LazyArray& result : returned) results_.emplace_back(copy(result.value()));
}

absl::StatusOr<v1::Function> Trace::WithDTypes(std::span<const TypedOperand> operands) const {
  if (results_.size() != columns_) {
    return absl::InvalidArgumentError(
        absl::StrCat("the function returns ", results_.size(), " values for rows of ", columns_));
  }
  Catalog catalog;
  for (size_t i = 0; i < columns_ + operands.size(); ++i) {
    catalog[absl::StrCat(i)].dtype = operands[i < columns_ ? i : i - columns_].dtype;
  }
  std::vector<RunOutput> outputs;
  for (size_t column = 0; const LazyArray& result : results_) {
    const DType dtype = operands[column++].dtype;
    outputs.push_back(
        RunOutput::Return(IsNumber(result.value()) ? Adopted(result, dtype) : result));
  }
  WARPSET_ASSIGN_OR_RETURN(const Lowered body, Lower(outputs, catalog));
  return FunctionWriter(2 * columns_, operands.size() - columns_).Write(body.request.plan);
}

}  // namespace warpset::internal::client
