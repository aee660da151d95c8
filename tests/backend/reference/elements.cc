// The element-wise operations. Integers are worked in 128 bits, and then wrapped.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

#include "warpset/tests/backend/reference/reference.h"

namespace warpset::internal::reference {
namespace {

using enum BinaryFunction;

int64_t BroadcastSize(const Columns& inputs) {
  const auto longer =
      std::ranges::find_if(inputs, [](const Column& input) { return input.size() != 1; });
  return longer == inputs.end() ? 1 : longer->size();
}

int64_t RowOf(const Column& column, int64_t index) { return column.size() == 1 ? 0 : index; }

uint64_t Wrap(DType dtype, Int128 whole) {
  return dtype == DType::kBool ? whole != 0 : static_cast<uint64_t>(whole) & BitMask(dtype);
}

bool Compare(BinaryFunction function, Number a, Number b) {
  // clang-format off
  switch (function) {
    case kEqual:     return a == b;
    case kNotEqual:  return a != b;
    case kLess:      return a < b;
    case kLessEqual: return a <= b;
    case kGreater:   return a > b;
    default:         return a >= b;
  }
  // clang-format on
}

uint64_t WholePower(Int128 base, Int128 exponent) {
  if (exponent < 0) return base * base == 1 ? WholePower(base, -exponent) : 0;
  if (exponent == 0) return 1;
  const uint64_t root = WholePower(base, exponent / 2);
  return root * root * (exponent % 2 == 0 ? 1 : static_cast<uint64_t>(base));
}

// For the functions that no library rounds correctly. CUDA's are off by at most 4 ulp.
Results WithinFiveUlp(Column column) {
  const bool is_narrow = column.dtype == DType::kFloat32;
  Expected expected = {std::move(column), /*computed=*/true};
  for (int64_t i = 0; i < expected.column.size(); ++i) {
    const Number ulp =
        std::max<Number>(std::fabs(expected.column[i]) * (is_narrow ? FLT_EPSILON : DBL_EPSILON),
                         is_narrow ? FLT_TRUE_MIN : DBL_TRUE_MIN);
    expected.slack.push_back(static_cast<double>(5 * ulp));
  }
  return std::vector{std::move(expected)};
}

bool Compares(BinaryFunction function) { return function >= kEqual && function <= kGreaterEqual; }

Int128 ApplyToWholes(BinaryFunction function, Int128 a, Int128 b) {
  // Any count from 64 up shifts every bit out, and so does a negative one.
  const int shift = b < 0 || b > 64 ? 64 : static_cast<int>(b);
  // clang-format off
  switch (function) {
    case kAdd:         return a + b;
    case kSubtract:    return a - b;
    case kMultiply:    return static_cast<uint64_t>(a) * static_cast<uint64_t>(b);
    case kFloorDivide: return b == 0 ? 0 : FloorDivide(a, b);
    case kRemainder:   return b == 0 ? 0 : a - FloorDivide(a, b) * b;
    case kPower:       return WholePower(a, b);
    case kAnd:         return a & b;
    case kOr:          return a | b;
    case kXor:         return a ^ b;
    case kShiftLeft:   return a << shift;
    default:           return a >> shift;
  }
  // clang-format on
}

// As Python's float % and //, which NumPy follows, but a zero divisor is no error.
template <typename Real>
Real ApplyToFloats(BinaryFunction function, Real a, Real b) {
  if (function == kAdd) return a + b;
  if (function == kSubtract) return a - b;
  if (function == kMultiply) return a * b;
  if (function == kPower) return static_cast<Real>(std::pow(Number{a}, Number{b}));
  if (function == kDivide || (function == kFloorDivide && b == 0)) return a / b;
  Real remainder = std::fmod(a, b);
  Real quotient = (a - remainder) / b;
  if (remainder == 0) {
    remainder = std::copysign(Real{0}, b);
  } else if (std::signbit(remainder) != std::signbit(b)) {
    remainder += b;
    quotient -= 1;
  }
  if (function == kRemainder) return remainder;
  if (quotient == 0) return std::copysign(Real{0}, a / b);
  return std::floor(quotient) + (quotient - std::floor(quotient) > Real{0.5} ? 1 : 0);
}

DType BinaryDType(BinaryFunction function, DType input) {
  if (Compares(function)) return DType::kBool;
  if (function == kDivide && !IsFloat(input)) return DType::kFloat64;
  const bool needs_numbers = function == kFloorDivide || function == kRemainder ||
                             function == kPower || function == kShiftLeft ||
                             function == kShiftRight;
  return input == DType::kBool && needs_numbers ? DType::kInt8 : input;
}

DType UnaryDType(UnaryFunction function, DType input) {
  if (function == UnaryFunction::kIsNan || function == UnaryFunction::kIsFinite)
    return DType::kBool;
  if (function < UnaryFunction::kSqrt || IsFloat(input)) return input;
  return ByteWidth(input) <= 2 ? DType::kFloat32 : DType::kFloat64;
}

uint64_t ApplyUnary(UnaryFunction function, const Column& values, int64_t row) {
  const DType dtype = UnaryDType(function, values.dtype);
  const Number x = values[row];
  // clang-format off
  switch (function) {
    case UnaryFunction::kNegative: return Encode(dtype, -x);
    case UnaryFunction::kAbs:      return Encode(dtype, std::fabs(x));
    case UnaryFunction::kInvert:   return values.bits[row] ^ BitMask(values.dtype);
    case UnaryFunction::kFloor:    return Encode(dtype, std::floor(x));
    case UnaryFunction::kCeil:     return Encode(dtype, std::ceil(x));
    case UnaryFunction::kSqrt:     return Encode(dtype, std::sqrt(static_cast<double>(x)));
    case UnaryFunction::kExp:      return Encode(dtype, std::exp(x));
    case UnaryFunction::kLog:      return Encode(dtype, std::log(x));
    case UnaryFunction::kIsNan:    return IsNan(x);
    default:                       return std::isfinite(x);
  }
  // clang-format on
}

}  // namespace

Results Expect(const Unary& op, const Columns& inputs) {
  Column results = {UnaryDType(op.function, inputs[0].dtype)};
  for (int64_t i = 0; i < inputs[0].size(); ++i) {
    results.bits.push_back(ApplyUnary(op.function, inputs[0], i));
  }
  if (op.function == UnaryFunction::kExp || op.function == UnaryFunction::kLog) {
    return WithinFiveUlp(std::move(results));
  }
  return Only(std::move(results), /*computed=*/true);
}

Results Expect(const Binary& op, const Columns& inputs) {
  const Column& left = inputs[0];
  const Column& right = inputs[1];
  const DType dtype = BinaryDType(op.function, left.dtype);
  const bool chooses = op.function == kMinimum || op.function == kMaximum;
  const auto apply = [&](int64_t i, int64_t j) -> uint64_t {
    const Number a = left[i];
    const Number b = right[j];
    if (Compares(op.function)) return Compare(op.function, a, b);
    if (chooses) {
      const bool right_wins = !IsNan(a) && (IsNan(b) || (op.function == kMinimum ? b < a : b > a));
      return right_wins ? right.bits[j] : left.bits[i];
    }
    if (dtype == DType::kFloat32) return Encode(dtype, ApplyToFloats<float>(op.function, a, b));
    if (dtype == DType::kFloat64) return Encode(dtype, ApplyToFloats<double>(op.function, a, b));
    return Wrap(dtype, ApplyToWholes(op.function, WholeAt(left, i), WholeAt(right, j)));
  };
  Column results = {dtype, std::vector<uint64_t>(BroadcastSize(inputs))};
  for (int64_t i = 0; i < results.size(); ++i)
    results.bits[i] = apply(RowOf(left, i), RowOf(right, i));
  if (op.function == kPower && IsFloat(dtype)) return WithinFiveUlp(std::move(results));
  return Only(std::move(results), /*computed=*/!chooses);
}

Results Expect(const Cast& op, const Columns& inputs) {
  const Column& values = inputs[0];
  const Number modulus = Number{1} + BitMask(op.dtype);
  const Number least = IsSigned(op.dtype) ? -modulus / 2 : 0;
  Column results = {op.dtype};
  for (int64_t i = 0; i < values.size(); ++i) {
    if (IsFloat(values.dtype) && IsInteger(op.dtype)) {
      const Number whole = std::trunc(values[i]);
      if (!(whole >= least && whole < least + modulus)) return CastDoesNotFit(i, op.dtype);
    }
    results.bits.push_back(Encode(op.dtype, values[i]));
  }
  return Only(std::move(results), /*computed=*/true);
}

Results Expect(const Where& /*op*/, const Columns& inputs) {
  Column results = {inputs[1].dtype, std::vector<uint64_t>(BroadcastSize(inputs))};
  for (int64_t i = 0; i < results.size(); ++i) {
    const Column& chosen = inputs[0].bits[RowOf(inputs[0], i)] ? inputs[1] : inputs[2];
    results.bits[i] = chosen.bits[RowOf(chosen, i)];
  }
  return Only(std::move(results));
}

}  // namespace warpset::internal::reference
