#include "warpset/ops/elementwise.h"

#include <array>

#include "warpset/base/status.h"
#include "warpset/ops/arguments.h"

namespace warpset::internal {
namespace {

absl::Status UnknownFunction(int function) {
  return Refuse("function ", function, " is unknown; set it to one that the API lists");
}

absl::Status NoBitsInFloats(DType dtype) {
  return Refuse("works on integers and bools, not on ", DTypeName(dtype),
                "; cast to an integer dtype first");
}

absl::StatusOr<DType> BinaryResultDType(BinaryFunction function, DType dtype) {
  using enum BinaryFunction;
  const bool compares = function >= kEqual && function <= kGreaterEqual;
  if (function != kMinimum && function != kMaximum && !compares) {
    WARPSET_RETURN_IF_ERROR(ExpectArithmetic(dtype));
  }
  const DType as_number = dtype == DType::kBool ? DType::kInt8 : dtype;
  switch (function) {
    case kAdd:
    case kMultiply:
    case kMinimum:
    case kMaximum:
      return dtype;
    case kSubtract:
      if (dtype == DType::kBool) return Refuse("bools can't be subtracted; use xor, or cast them");
      return dtype;
    case kDivide:
      return IsFloat(dtype) ? dtype : DType::kFloat64;
    case kFloorDivide:
    case kRemainder:
    case kPower:
      return as_number;
    case kAnd:
    case kOr:
    case kXor:
      if (IsFloat(dtype)) return NoBitsInFloats(dtype);
      return dtype;
    case kShiftLeft:
    case kShiftRight:
      if (IsFloat(dtype)) return NoBitsInFloats(dtype);
      return as_number;
    case kEqual:
    case kNotEqual:
    case kLess:
    case kLessEqual:
    case kGreater:
    case kGreaterEqual:
      return DType::kBool;
  }
  return UnknownFunction(static_cast<int>(function));
}

// What was probably meant, if the operands' lengths differ.
std::string_view SetCallLike(BinaryFunction function) {
  using enum BinaryFunction;
  if (function == kSubtract) return "setdiff1d";
  if (function == kAnd) return "intersect1d";
  if (function == kOr) return "union1d";
  return function == kXor ? "setxor1d" : "";
}

// Whether `to` holds every value of `from` exactly.
bool CastIsLossless(DType from, DType to) {
  if (from == to || from == DType::kBool || IsIdentifier(from)) return true;
  if (ByteWidth(to) <= ByteWidth(from)) return false;
  return IsFloat(to) || IsUnsigned(from) || (IsSigned(from) && IsSigned(to));
}

Order OrderAfterCast(const ArrayType& values, DType to) {
  if (CastIsLossless(values.dtype, to)) return values.order;
  // Rounding and truncation keep the order. Wrapping, and testing for zero, don't.
  const bool rounds = IsFloat(to) || (IsFloat(values.dtype) && IsInteger(to));
  return rounds ? WithTies(values.order) : Order{};
}

}  // namespace

std::string_view Name(const Unary& op) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"unary", "negative", "abs", "invert", "floor", "ceil",
                                       "isnan", "isfinite", "sqrt", "exp", "log"});
  const auto index = static_cast<size_t>(op.function);
  return kNames[index < kNames.size() ? index : 0];
}

std::string_view Name(const Binary& op) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"binary",  "add",       "subtract", "multiply",   "divide",  "floor_divide",  "remainder",
       "minimum", "maximum",   "and",      "or",         "xor",     "shift_left",    "shift_right",
       "equal",   "not_equal", "less",     "less_equal", "greater", "greater_equal", "power"});
  const auto index = static_cast<size_t>(op.function);
  return kNames[index < kNames.size() ? index : 0];
}

ResultTypes Infer(const Unary& op, InputTypes inputs) {
  using enum UnaryFunction;
  WARPSET_RETURN_IF_ERROR(ExpectInputCount(inputs, 1));
  const auto [dtype, length, order] = inputs[0];
  WARPSET_RETURN_IF_ERROR(ExpectArithmetic(dtype));
  switch (op.function) {
    case kNegative:
      if (dtype == DType::kBool) return Refuse("bools have no negative; use invert, or cast them");
      return OneResult(dtype, length);
    case kAbs:
      return OneResult(dtype, length, IsSigned(dtype) || IsFloat(dtype) ? Order{} : order);
    case kInvert:
      if (IsFloat(dtype)) return NoBitsInFloats(dtype);
      return OneResult(dtype, length, Reversed(order));
    case kFloor:
    case kCeil:
      return OneResult(dtype, length, IsFloat(dtype) ? WithTies(order) : order);
    case kIsNan:
    case kIsFinite:
      return OneResult(DType::kBool, length);
    case kSqrt:
    case kExp:
    case kLog:
      if (IsFloat(dtype)) return OneResult(dtype, length);
      return OneResult(ByteWidth(dtype) <= 2 ? DType::kFloat32 : DType::kFloat64, length);
  }
  return UnknownFunction(static_cast<int>(op.function));
}

ResultTypes Infer(const Binary& op, InputTypes inputs) {
  WARPSET_RETURN_IF_ERROR(ExpectInputCount(inputs, 2));
  WARPSET_RETURN_IF_ERROR(
      ExpectSameDType("the left operand", inputs[0], "the right operand", inputs[1]));
  WARPSET_ASSIGN_OR_RETURN(const DType dtype, BinaryResultDType(op.function, inputs[0].dtype));
  const absl::StatusOr<Extent> length = BroadcastLength(inputs);
  if (length.ok()) return OneResult(dtype, *length);
  const std::string_view call = SetCallLike(op.function);
  if (call.empty()) return length.status();
  return Refuse(length.status().message(), "; it goes element by element, so for sets use ", call);
}

ResultTypes Infer(const Cast& op, InputTypes inputs) {
  WARPSET_RETURN_IF_ERROR(ExpectInputCount(inputs, 1));
  WARPSET_RETURN_IF_ERROR(ExpectKnownDType(op.dtype));
  if (!CanCast(inputs[0].dtype, op.dtype)) {
    return Refuse(DTypeName(inputs[0].dtype), " can't be cast to ", DTypeName(op.dtype),
                  "; of the identifiers, only uuid and bytes16 become each other");
  }
  return OneResult(op.dtype, inputs[0].length, OrderAfterCast(inputs[0], op.dtype));
}

ResultTypes Infer(const Where&, InputTypes inputs) {
  WARPSET_RETURN_IF_ERROR(ExpectInputCount(inputs, 3));
  WARPSET_RETURN_IF_ERROR(ExpectMask(inputs[0]));
  WARPSET_RETURN_IF_ERROR(ExpectSameDType("if_true", inputs[1], "if_false", inputs[2]));
  WARPSET_ASSIGN_OR_RETURN(const Extent length, BroadcastLength(inputs));
  return OneResult(inputs[1].dtype, length);
}

OpTraits Traits(const Cast& op, InputTypes inputs) {
  const bool keeps_bytes = op.dtype == inputs[0].dtype || IsIdentifier(op.dtype);
  return {.order_needs = {},
          .sharing = keeps_bytes ? Sharing::kAlways : Sharing::kNever,
          .refuses_elements = IsFloat(inputs[0].dtype) && IsInteger(op.dtype),
          .bytes_read = MostBytes(inputs)};
}

absl::Status CastDoesNotFit(int64_t position, DType dtype) {
  return Refuse("the value at index ", position, " is NaN or doesn't fit in ", DTypeName(dtype),
                "; filter such values out, or clamp them, before the cast");
}

}  // namespace warpset::internal
