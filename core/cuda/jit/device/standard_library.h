// All that generated kernels use of the standard library, which NVRTC lacks. It stands in for each
// standard header, and compiles in a fraction of libcu++'s time.
#pragma once

using int8_t = signed char;
using int16_t = short;
using int32_t = int;
using int64_t = long;
using uint8_t = unsigned char;
using uint16_t = unsigned short;
using uint32_t = unsigned;
using uint64_t = unsigned long;
using uintptr_t = unsigned long;

#define INFINITY __int_as_float(0x7f800000)

namespace std {

enum class byte : unsigned char {};

template <bool kFirst, typename First, typename Second>
struct conditional {
  using type = First;
};
template <typename First, typename Second>
struct conditional<false, First, Second> {
  using type = Second;
};
template <bool kFirst, typename First, typename Second>
using conditional_t = typename conditional<kFirst, First, Second>::type;

template <typename A, typename B>
inline constexpr bool is_same_v = false;
template <typename T>
inline constexpr bool is_same_v<T, T> = true;

// These are asked only of numbers.
template <typename T>
inline constexpr bool is_floating_point_v = is_same_v<T, float> || is_same_v<T, double>;
template <typename T>
inline constexpr bool is_signed_v = T(-1) < T(0);
template <typename T>
struct numeric_limits {
  static constexpr int digits = 8 * sizeof(T) - is_signed_v<T>;  // Of an integer.
};

template <typename A, typename B>
concept same_as = is_same_v<A, B>;
template <typename T>
concept floating_point = is_floating_point_v<T>;
template <typename T>
concept integral = !is_floating_point_v<T>;

template <typename T>
constexpr T max(T a, T b) {
  return a < b ? b : a;
}
template <typename T>
constexpr T max(initializer_list<T> values) {
  T most = *values.begin();
  for (const T value : values) most = max(most, value);
  return most;
}

using ::ceil, ::copysign, ::exp, ::fabs, ::floor, ::fmod, ::log, ::pow, ::sqrt, ::trunc;

}  // namespace std
