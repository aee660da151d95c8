// From an element-wise function's number to its functor.
#pragma once

#include <type_traits>

#include "warpset/base/wide_key.h"
#include "warpset/ops/element_functions.h"
#include "warpset/ops/elementwise.h"

// Each expands X(Functor), whose enumerator is kFunctor.
// clang-format off
#define WARPSET_UNARY_FUNCTIONS(X) \
  X(Negative) X(Abs) X(Invert) X(Floor) X(Ceil) X(IsNan) X(IsFinite) X(Sqrt) X(Exp) X(Log)
#define WARPSET_ORDER_FUNCTIONS(X) \
  X(Minimum) X(Maximum) X(Equal) X(NotEqual) X(Less) X(LessEqual) X(Greater) X(GreaterEqual)
#define WARPSET_BINARY_FUNCTIONS(X)                                    \
  X(Add) X(Subtract) X(Multiply) X(Divide) X(FloorDivide) X(Remainder) \
  X(Power) X(And) X(Or) X(Xor) X(ShiftLeft) X(ShiftRight)              \
  WARPSET_ORDER_FUNCTIONS(X)
// clang-format on

namespace warpset::internal::element {

template <typename Function, typename... Arguments, typename Visitor>
WARPSET_HOST_DEVICE bool VisitIfCallable([[maybe_unused]] Visitor& visit) {
  constexpr bool kCallable = std::is_invocable_v<Function, Arguments...>;
  if constexpr (kCallable) visit(Function{});
  return kCallable;
}

// Calls `visit(functor)` if `function` takes a T, and says whether it does:
//
//   VisitUnary<T>(function, [&](auto f) { using Result = decltype(f(T{})); ... });
template <typename T, typename Visitor>
WARPSET_HOST_DEVICE bool VisitUnary(UnaryFunction function, Visitor&& visit) {
#define WARPSET_CASE(Function)     \
  case UnaryFunction::k##Function: \
    return VisitIfCallable<Function, T>(visit);
  switch (function) { WARPSET_UNARY_FUNCTIONS(WARPSET_CASE) }
#undef WARPSET_CASE
  return false;
}

// The same, for a function of two Ts.
template <typename T, typename Visitor>
WARPSET_HOST_DEVICE bool VisitBinary(BinaryFunction function, Visitor&& visit) {
#define WARPSET_CASE(Function)      \
  case BinaryFunction::k##Function: \
    return VisitIfCallable<Function, T, T>(visit);
  switch (function) { WARPSET_BINARY_FUNCTIONS(WARPSET_CASE) }
#undef WARPSET_CASE
  return false;
}

// Identifiers have no arithmetic.
template <Wide T, typename Visitor>
WARPSET_HOST_DEVICE bool VisitBinary(BinaryFunction function, Visitor&& visit) {
#define WARPSET_CASE(Function) \
  if (function == BinaryFunction::k##Function) return VisitIfCallable<Function, T, T>(visit);
  WARPSET_ORDER_FUNCTIONS(WARPSET_CASE)
#undef WARPSET_CASE
  return false;
}

}  // namespace warpset::internal::element
