// A user's own functions of lazy arrays. Each is called while an expression is built, on arrays
// that stand for its arguments, and computes with the element-wise operations.
#pragma once

#include <concepts>
#include <functional>
#include <utility>
#include <vector>

#include "warpset/client/lazy_array.h"

namespace warpset {

// An array for each column.
using LazyRow = std::vector<LazyArray>;

namespace internal::client {

inline LazyRow AsRow(LazyRow row) { return row; }
inline LazyRow AsRow(const LazyArray& column) { return {column}; }

// For a function of single columns that is given rows of another width.
LazyRow RefuseRow(const LazyRow& row);

}  // namespace internal::client

// A callable of two LazyArrays, or of two LazyRows, the earlier row first. It returns either kind.
// A generic lambda gets LazyArrays.
class PairFunction {
 public:
  template <typename F>
    requires std::invocable<F&, const LazyArray&, const LazyArray&> ||
             std::invocable<F&, const LazyRow&, const LazyRow&>
  PairFunction(F function)  // NOLINT(google-explicit-constructor): stands in for a lambda.
      : call_([function](const LazyRow& left, const LazyRow& right) mutable {
          if constexpr (std::invocable<F&, const LazyArray&, const LazyArray&>) {
            if (left.size() != 1) return internal::client::RefuseRow(left);
            return internal::client::AsRow(function(left[0], right[0]));
          } else {
            return internal::client::AsRow(function(left, right));
          }
        }) {}

  LazyRow operator()(const LazyRow& left, const LazyRow& right) const { return call_(left, right); }

 private:
  std::function<LazyRow(const LazyRow&, const LazyRow&)> call_;
};

// A callable that gives what to compare in place of an element: a LazyArray, or a LazyRow.
class KeyFunction {
 public:
  template <std::invocable<const LazyArray&> F>
  KeyFunction(F function)  // NOLINT(google-explicit-constructor): stands in for a lambda.
      : call_([function](const LazyArray& x) mutable {
          return internal::client::AsRow(function(x));
        }) {}

  LazyRow operator()(const LazyArray& x) const { return call_(x); }

 private:
  std::function<LazyRow(const LazyArray&)> call_;
};

}  // namespace warpset
