// New arrays, selection and element-wise functions.
#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "warpset/client/internal/messages.h"
#include "warpset/client/internal/mixed_integers.h"
#include "warpset/client/internal/node.h"
#include "warpset/client/operations.h"

namespace warpset {
namespace {

using internal::client::Apply;
using internal::client::ApplyAll;
using internal::client::Encode;
using internal::client::Operands;
using internal::client::Operation;
using internal::client::Refusal;
using internal::client::ResultRule;
using internal::client::TypedOperand;

// The proto's sizes are unsigned, so a negative one can't be left for the server to refuse.
LazyArray Negative(std::string_view what, int64_t number) {
  return Refusal(absl::StrCat(what, " is ", number, ", and can't be negative"));
}

// A Full or an Arange, as long as the one array in `like` if there is one.
template <typename Message>
LazyArray Generate(Message message, Message* (v1::Step::*field)(), DType dtype, int64_t length,
                   const std::vector<LazyArray>& like) {
  if (length < 0) return Negative("the length", length);
  message.set_dtype(Encode(dtype));
  message.set_length(length);
  const auto write = [=](Operands in, v1::Step& step) {
    *(step.*field)() = message;
    if (!in.empty()) *(step.*field)()->mutable_like() = in[0];
  };
  return Apply(like, {.results = {ResultRule::Fixed(dtype)},
                      .max_length = like.empty() ? std::optional(length) : std::nullopt,
                      .write = write});
}

v1::Full FullOf(const Scalar& value) {
  v1::Full message;
  *message.mutable_value() = Encode(value);
  return message;
}

v1::Arange ArangeOf(const Scalar& start, const Scalar& step) {
  v1::Arange message;
  *message.mutable_start() = Encode(start);
  *message.mutable_step() = Encode(step);
  return message;
}

LazyArray FillUpTo(v1::Fill message, const LazyArray& x, const Scalar& value, int64_t start) {
  if (start < 0) return Negative("the start of a fill", start);
  *message.mutable_value() = Encode(value);
  message.set_start(start);
  const auto write = [=](Operands in, v1::Step& step) {
    *step.mutable_fill() = message;
    *step.mutable_fill()->mutable_values() = in[0];
  };
  return Apply({x}, {.results = {ResultRule::Like(0)}, .write = write});
}

LazyArray Map(v1::UnaryFunction function, const LazyArray& x,
              ResultRule result = ResultRule::Like(0)) {
  const auto write = [=](Operands in, v1::Step& step) {
    step.mutable_unary()->set_function(function);
    *step.mutable_unary()->mutable_values() = in[0];
  };
  return Apply({x}, {.results = {result}, .write = write});
}

LazyArray Zip(v1::BinaryFunction function, const LazyArray& x, const LazyArray& y,
              ResultRule result = ResultRule::Like(0),
              internal::client::Rewrite rewrite = nullptr) {
  const auto write = [=](Operands in, v1::Step& step) {
    step.mutable_binary()->set_function(function);
    *step.mutable_binary()->mutable_left() = in[0];
    *step.mutable_binary()->mutable_right() = in[1];
  };
  return Apply({x, y}, {.alike = {{.operands = {0, 1}, .exact = false}},
                        .results = {result},
                        .write = write,
                        .rewrite = rewrite});
}

ResultRule Mask() { return ResultRule::Fixed(DType::kBool); }

ResultRule Quotient() {
  return ResultRule::Like(0, [](DType dtype) { return IsFloat(dtype) ? dtype : DType::kFloat64; });
}

ResultRule Real() {
  return ResultRule::Like(0, [](DType dtype) {
    if (IsFloat(dtype) || IsIdentifier(dtype)) return dtype;
    return ByteWidth(dtype) <= 2 ? DType::kFloat32 : DType::kFloat64;
  });
}

// The server would give zeros, which nobody who writes the number means.
std::optional<LazyArray> RefuseNegativePower(std::span<const TypedOperand> operands) {
  const TypedOperand& exponent = operands[1];
  if (IsFloat(operands[0].dtype) || IsFloat(exponent.dtype) || exponent.number == nullptr ||
      exponent.number->As<uint64_t>()) {
    return std::nullopt;
  }
  return Refusal("integers have no negative powers; cast to a float dtype first");
}

// A quotient of integers is float64 anyway, so they need no common dtype.
std::optional<LazyArray> DivideMixedIntegers(std::span<const TypedOperand> operands) {
  const TypedOperand& x = operands[0];
  const TypedOperand& y = operands[1];
  if (!IsOutOfRange(x, y) && !IsOutOfRange(y, x) && !MixesSigns(x, y)) return std::nullopt;
  return Cast(x.array, DType::kFloat64) / Cast(y.array, DType::kFloat64);
}

std::optional<LazyArray> WhereNonzero(std::span<const TypedOperand> operands) {
  if (operands[0].dtype == DType::kBool) return std::nullopt;
  return Where(Cast(operands[0].array, DType::kBool), operands[1].array, operands[2].array);
}

// For the functions that NumPy doesn't have on bools.
ResultRule Numeric() {
  return ResultRule::Like(0,
                          [](DType dtype) { return dtype == DType::kBool ? DType::kInt8 : dtype; });
}

}  // namespace

LazyArray Full(int64_t length, Scalar value, DType dtype) {
  return Generate(FullOf(value), &v1::Step::mutable_full, dtype, length, {});
}
LazyArray FullLike(const LazyArray& like, Scalar value, DType dtype) {
  return Generate(FullOf(value), &v1::Step::mutable_full, dtype, 0, {like});
}
LazyArray Arange(int64_t length, DType dtype, Scalar start, Scalar step) {
  return Generate(ArangeOf(start, step), &v1::Step::mutable_arange, dtype, length, {});
}
LazyArray ArangeLike(const LazyArray& like, DType dtype, Scalar start, Scalar step) {
  return Generate(ArangeOf(start, step), &v1::Step::mutable_arange, dtype, 0, {like});
}

LazyArray Fill(const LazyArray& x, Scalar value, int64_t start, std::optional<int64_t> stop) {
  if (stop && *stop < 0) return Negative("the stop of a fill", *stop);
  v1::Fill message;
  if (stop) message.set_stop(*stop);
  return FillUpTo(std::move(message), x, value, start);
}

LazyArray FillN(const LazyArray& x, int64_t count, Scalar value, int64_t start) {
  if (count < 0) return Negative("the count of a fill", count);
  v1::Fill message;
  message.set_count(count);
  return FillUpTo(std::move(message), x, value, start);
}

LazyArray Ballot(const LazyArray& mask) {
  const auto write = [](Operands in, v1::Step& step) {
    *step.mutable_ballot()->mutable_mask() = in[0];
  };
  return Apply({mask}, {.results = {ResultRule::Fixed(DType::kUint32)}, .write = write});
}

std::vector<LazyArray> FilterColumns(const std::vector<LazyArray>& columns, const LazyArray& mask) {
  std::vector<LazyArray> operands = columns;
  operands.push_back(mask);
  Operation operation;
  for (size_t i = 0; i < columns.size(); ++i) operation.results.push_back(ResultRule::Like(i));
  operation.write = [](Operands in, v1::Step& step) {
    step.mutable_filter()->mutable_columns()->Add(in.begin(), in.end() - 1);
    *step.mutable_filter()->mutable_mask() = in.back();
  };
  return ApplyAll(operands, std::move(operation));
}

LazyArray Filter(const LazyArray& x, const LazyArray& mask) {
  return FilterColumns({x}, mask).front();
}

LazyArray Take(const LazyArray& x, const LazyArray& indices) {
  const auto write = [](Operands in, v1::Step& step) {
    *step.mutable_take()->mutable_values() = in[0];
    *step.mutable_take()->mutable_indices() = in[1];
  };
  return Apply({x, indices}, {.results = {ResultRule::Like(0)}, .write = write});
}

LazyArray Slice(const LazyArray& x, std::optional<int64_t> start, std::optional<int64_t> stop,
                int64_t step) {
  Operation operation;
  operation.results = {ResultRule::Like(0)};
  if (step > 0 && start.value_or(0) >= 0 && stop.value_or(-1) >= 0) {
    operation.max_length = std::max<int64_t>(*stop - start.value_or(0), 0);
  }
  v1::Slice message;
  if (start) message.set_start(*start);
  if (stop) message.set_stop(*stop);
  message.set_step(step);
  operation.write = [message](Operands in, v1::Step& out) {
    *out.mutable_slice() = message;
    *out.mutable_slice()->mutable_values() = in[0];
  };
  return Apply({x}, std::move(operation));
}

LazyArray Concatenate(const std::vector<LazyArray>& parts) {
  if (parts.empty()) return Refusal("there is nothing to concatenate");
  std::vector<size_t> all(parts.size());
  std::iota(all.begin(), all.end(), 0);
  const auto write = [](Operands in, v1::Step& step) {
    step.mutable_concatenate()->mutable_parts()->Add(in.begin(), in.end());
  };
  return Apply(parts, {.alike = {{all}}, .results = {ResultRule::Like(0)}, .write = write});
}

LazyArray Cast(const LazyArray& x, DType dtype) {
  const auto write = [=](Operands in, v1::Step& step) {
    *step.mutable_cast()->mutable_values() = in[0];
    step.mutable_cast()->set_dtype(Encode(dtype));
  };
  return Apply({x}, {.results = {ResultRule::Fixed(dtype)}, .write = write});
}

LazyArray Where(const LazyArray& mask, const LazyArray& if_true, const LazyArray& if_false) {
  const auto write = [](Operands in, v1::Step& step) {
    *step.mutable_where()->mutable_mask() = in[0];
    *step.mutable_where()->mutable_if_true() = in[1];
    *step.mutable_where()->mutable_if_false() = in[2];
  };
  return Apply({mask, if_true, if_false}, {.alike = {{.operands = {1, 2}, .exact = false}},
                                           .results = {ResultRule::Like(1)},
                                           .write = write,
                                           .rewrite = WhereNonzero});
}

LazyArray operator-(const LazyArray& x) { return Map(v1::UNARY_FUNCTION_NEGATIVE, x); }
LazyArray operator~(const LazyArray& x) { return Map(v1::UNARY_FUNCTION_INVERT, x); }
LazyArray Abs(const LazyArray& x) { return Map(v1::UNARY_FUNCTION_ABS, x); }
LazyArray Floor(const LazyArray& x) { return Map(v1::UNARY_FUNCTION_FLOOR, x); }
LazyArray Ceil(const LazyArray& x) { return Map(v1::UNARY_FUNCTION_CEIL, x); }
LazyArray IsNan(const LazyArray& x) { return Map(v1::UNARY_FUNCTION_IS_NAN, x, Mask()); }
LazyArray IsFinite(const LazyArray& x) { return Map(v1::UNARY_FUNCTION_IS_FINITE, x, Mask()); }
LazyArray Sqrt(const LazyArray& x) { return Map(v1::UNARY_FUNCTION_SQRT, x, Real()); }
LazyArray Exp(const LazyArray& x) { return Map(v1::UNARY_FUNCTION_EXP, x, Real()); }
LazyArray Log(const LazyArray& x) { return Map(v1::UNARY_FUNCTION_LOG, x, Real()); }

LazyArray operator+(const LazyArray& x, const LazyArray& y) {
  return Zip(v1::BINARY_FUNCTION_ADD, x, y);
}
LazyArray operator-(const LazyArray& x, const LazyArray& y) {
  return Zip(v1::BINARY_FUNCTION_SUBTRACT, x, y);
}
LazyArray operator*(const LazyArray& x, const LazyArray& y) {
  return Zip(v1::BINARY_FUNCTION_MULTIPLY, x, y);
}
LazyArray operator/(const LazyArray& x, const LazyArray& y) {
  return Zip(v1::BINARY_FUNCTION_DIVIDE, x, y, Quotient(), DivideMixedIntegers);
}
LazyArray FloorDivide(const LazyArray& x, const LazyArray& y) {
  return Zip(v1::BINARY_FUNCTION_FLOOR_DIVIDE, x, y, Numeric());
}
LazyArray operator%(const LazyArray& x, const LazyArray& y) {
  return Zip(v1::BINARY_FUNCTION_REMAINDER, x, y, Numeric());
}
LazyArray Power(const LazyArray& base, const LazyArray& exponent) {
  return Zip(v1::BINARY_FUNCTION_POWER, base, exponent, Numeric(), RefuseNegativePower);
}
LazyArray Minimum(const LazyArray& x, const LazyArray& y) {
  return Zip(v1::BINARY_FUNCTION_MINIMUM, x, y);
}
LazyArray Maximum(const LazyArray& x, const LazyArray& y) {
  return Zip(v1::BINARY_FUNCTION_MAXIMUM, x, y);
}
LazyArray operator&(const LazyArray& x, const LazyArray& y) {
  return Zip(v1::BINARY_FUNCTION_AND, x, y);
}
LazyArray operator|(const LazyArray& x, const LazyArray& y) {
  return Zip(v1::BINARY_FUNCTION_OR, x, y);
}
LazyArray operator^(const LazyArray& x, const LazyArray& y) {
  return Zip(v1::BINARY_FUNCTION_XOR, x, y);
}
LazyArray operator<<(const LazyArray& x, const LazyArray& y) {
  return Zip(v1::BINARY_FUNCTION_SHIFT_LEFT, x, y, Numeric());
}
LazyArray operator>>(const LazyArray& x, const LazyArray& y) {
  return Zip(v1::BINARY_FUNCTION_SHIFT_RIGHT, x, y, Numeric());
}

}  // namespace warpset
