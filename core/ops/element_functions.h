// The element-wise functions, as both back ends compute them. Results and their types are
// NumPy 2's, every argument has a defined result, and a type that NumPy refuses is not callable.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "warpset/base/host_device.h"
#include "warpset/ops/folds.h"

namespace warpset::internal::element {

template <typename T>
concept Number = !std::same_as<T, bool>;

// A bool divides and shifts as an int8.
template <typename T>
using NumberOf = std::conditional_t<Number<T>, T, int8_t>;

// What arithmetic on T is done in: for an integer, a type that wraps and is never promoted.
template <typename T>
using Wrapping = std::conditional_t<std::floating_point<T>, T,
                                    std::conditional_t<sizeof(T) <= 4, uint32_t, uint64_t>>;

struct Negative {
  template <Number T>
  WARPSET_HOST_DEVICE T operator()(T x) const {
    return static_cast<T>(-static_cast<Wrapping<T>>(x));
  }
};

struct Abs {
  template <typename T>
  WARPSET_HOST_DEVICE T operator()(T x) const {
    if constexpr (std::floating_point<T>) {
      return std::fabs(x);
    } else if constexpr (std::is_signed_v<T>) {
      return x < 0 ? Negative{}(x) : x;
    } else {
      return x;
    }
  }
};

struct Invert {
  template <std::integral T>
  WARPSET_HOST_DEVICE T operator()(T x) const {
    if constexpr (Number<T>) {
      return static_cast<T>(~x);
    } else {
      return !x;
    }
  }
};

struct Floor {
  template <typename T>
  WARPSET_HOST_DEVICE T operator()(T x) const {
    if constexpr (std::floating_point<T>) x = std::floor(x);
    return x;
  }
};

struct Ceil {
  template <typename T>
  WARPSET_HOST_DEVICE T operator()(T x) const {
    if constexpr (std::floating_point<T>) x = std::ceil(x);
    return x;
  }
};

struct IsNan {
  template <typename T>
  WARPSET_HOST_DEVICE bool operator()(T x) const {
    return x != x;
  }
};

struct IsFinite {
  template <typename T>
  WARPSET_HOST_DEVICE bool operator()([[maybe_unused]] T x) const {
    if constexpr (std::floating_point<T>) {
      return std::fabs(x) < static_cast<T>(INFINITY);
    } else {
      return true;
    }
  }
};

// The narrowest float that NumPy would pick for a T, but never float16.
template <typename T>
using RealOf = std::conditional_t<std::same_as<T, float> || sizeof(T) <= 2, float, double>;

struct Sqrt {
  template <typename T>
  WARPSET_HOST_DEVICE RealOf<T> operator()(T x) const {
    return std::sqrt(static_cast<RealOf<T>>(x));
  }
};

// Exp, Log and a Power of floats aren't correctly rounded, so the back ends' last bits may differ.
struct Exp {
  template <typename T>
  WARPSET_HOST_DEVICE RealOf<T> operator()(T x) const {
    return std::exp(static_cast<RealOf<T>>(x));
  }
};

struct Log {
  template <typename T>
  WARPSET_HOST_DEVICE RealOf<T> operator()(T x) const {
    return std::log(static_cast<RealOf<T>>(x));
  }
};

// For bools, "or".
struct Add {
  template <typename T>
  WARPSET_HOST_DEVICE T operator()(T a, T b) const {
    return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
  }
};

struct Subtract {
  template <Number T>
  WARPSET_HOST_DEVICE T operator()(T a, T b) const {
    return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
  }
};

// For bools, "and".
struct Multiply {
  template <typename T>
  WARPSET_HOST_DEVICE T operator()(T a, T b) const {
    const Wrapping<T> product = static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b);
    return static_cast<T>(product);
  }
};

struct Divide {
  template <typename T, typename Real = std::conditional_t<std::same_as<T, float>, float, double>>
  WARPSET_HOST_DEVICE Real operator()(T a, T b) const {
    return static_cast<Real>(a) / static_cast<Real>(b);
  }
};

template <typename T>
struct Division {
  T quotient;
  T remainder;
};

// The quotient is floored, so the remainder has the divisor's sign.
template <std::integral T>
WARPSET_HOST_DEVICE Division<T> DivideFlooring(T a, T b) {
  if (b == 0) return {0, 0};
  if constexpr (std::is_signed_v<T>) {
    // The least value over -1 would overflow.
    if (b == -1) return {Negative{}(a), 0};
  }
  const auto quotient = static_cast<T>(a / b);
  const auto remainder = static_cast<T>(a - quotient * b);
  if constexpr (std::is_signed_v<T>) {
    if (remainder != 0 && (remainder < 0) != (b < 0)) {
      return {static_cast<T>(quotient - 1), static_cast<T>(remainder + b)};
    }
  }
  return {quotient, remainder};
}

// The quotient comes from the exact remainder: floor(1.0 / 0.1) is 10, but 0.1 fits 9 times.
template <std::floating_point T>
WARPSET_HOST_DEVICE Division<T> DivideFlooring(T a, T b) {
  const T truncated = std::fmod(a, b);
  if (b == 0) return {a / b, truncated};
  const bool borrows = truncated != 0 && (truncated < 0) != (b < 0);
  const T remainder = borrows ? truncated + b : truncated;

  // Whole, but for its rounding error.
  const T estimate = (a - truncated) / b - static_cast<T>(borrows);
  const T below = std::floor(estimate);
  const T quotient = estimate - below > T{0.5} ? below + 1 : below;
  return {estimate == 0 ? std::copysign(T{0}, a / b) : quotient,
          truncated == 0 ? std::copysign(T{0}, b) : remainder};
}

struct FloorDivide {
  template <typename T>
  WARPSET_HOST_DEVICE NumberOf<T> operator()(T a, T b) const {
    return DivideFlooring<NumberOf<T>>(a, b).quotient;
  }
};

struct Remainder {
  template <typename T>
  WARPSET_HOST_DEVICE NumberOf<T> operator()(T a, T b) const {
    return DivideFlooring<NumberOf<T>>(a, b).remainder;
  }
};

// NumPy refuses an integer's negative power. Here it is truncated, and 0 for a base of 0.
struct Power {
  template <typename T>
  WARPSET_HOST_DEVICE NumberOf<T> operator()(T base, T exponent) const {
    if constexpr (std::floating_point<T>) {
      // Libraries differ on whether these hold for a signalling NaN.
      if (exponent == 0 || base == 1) return 1;
      // The commonest power is also exact, and quick.
      return exponent == 2 ? base * base : std::pow(base, exponent);
    } else {
      if constexpr (std::is_signed_v<T>) {
        if (exponent < 0 && base != 1 && base != -1) return 0;
      }
      Wrapping<T> power = 1;
      auto square = static_cast<Wrapping<T>>(base);
      for (auto bits = static_cast<Wrapping<T>>(exponent); bits != 0; bits >>= 1) {
        if ((bits & 1) != 0) power *= square;
        square *= square;
      }
      return static_cast<NumberOf<T>>(power);
    }
  }
};

// A count that is negative, or the type's width or more, shifts every bit out.
template <std::integral T>
WARPSET_HOST_DEVICE bool ShiftsAllOut(T count) {
  return static_cast<Wrapping<T>>(count) >= 8 * sizeof(T);
}

struct ShiftLeft {
  template <std::integral T>
  WARPSET_HOST_DEVICE NumberOf<T> operator()(T x, T count) const {
    return static_cast<NumberOf<T>>(ShiftsAllOut(count) ? 0 : static_cast<Wrapping<T>>(x) << count);
  }
};

struct ShiftRight {
  template <std::integral T>
  WARPSET_HOST_DEVICE NumberOf<T> operator()(T x, T count) const {
    if constexpr (std::is_signed_v<T>) {
      return static_cast<T>(x >> (ShiftsAllOut(count) ? int{8 * sizeof(T) - 1} : count));
    } else {
      return static_cast<NumberOf<T>>(ShiftsAllOut(count) ? 0 : Wrapping<T>{x} >> count);
    }
  }
};

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and operators.
#define WARPSET_OPERATOR_FUNCTION(Name, Constraint, Result, symbol) \
  struct Name {                                                     \
    template <Constraint T>                                         \
    WARPSET_HOST_DEVICE Result operator()(T a, T b) const {         \
      return static_cast<Result>(a symbol b);                       \
    }                                                               \
  }
// NOLINTEND(bugprone-macro-parentheses)

WARPSET_OPERATOR_FUNCTION(And, std::integral, T, &);
WARPSET_OPERATOR_FUNCTION(Or, std::integral, T, |);
WARPSET_OPERATOR_FUNCTION(Xor, std::integral, T, ^);
WARPSET_OPERATOR_FUNCTION(Equal, typename, bool, ==);
WARPSET_OPERATOR_FUNCTION(NotEqual, typename, bool, !=);
WARPSET_OPERATOR_FUNCTION(Less, typename, bool, <);
WARPSET_OPERATOR_FUNCTION(LessEqual, typename, bool, <=);
WARPSET_OPERATOR_FUNCTION(Greater, typename, bool, >);
WARPSET_OPERATOR_FUNCTION(GreaterEqual, typename, bool, >=);

#undef WARPSET_OPERATOR_FUNCTION

// Integers wrap and floats truncate. What doesn't fit gives 0, and is the caller's to report.
template <typename To>
struct CastTo {
  template <typename From>
  static constexpr bool kCanFail = std::floating_point<From> && std::integral<To> && Number<To>;

  template <typename From>
  WARPSET_HOST_DEVICE static bool Fits([[maybe_unused]] From x) {
    if constexpr (kCanFail<From>) {
      // A power of two, which a float holds exactly. It may not hold To's greatest value.
      constexpr From kEnd =
          2 * static_cast<From>(uint64_t{1} << (std::numeric_limits<To>::digits - 1));
      return std::trunc(x) >= (std::is_signed_v<To> ? -kEnd : From{0}) && x < kEnd;
    } else {
      return true;
    }
  }

  template <typename From>
  WARPSET_HOST_DEVICE To operator()(From x) const {
    return Fits(x) ? static_cast<To>(x) : To{0};
  }
};

}  // namespace warpset::internal::element
