// The language of `warpset eval`.
#pragma once

#include <string_view>

#include "absl/status/statusor.h"
#include "warpset/client/lazy_array.h"

namespace warpset::internal::cli {

inline constexpr int kMaxNesting = 100;

// Names of resident arrays, each taken as a set, joined by `|`, `&`, `^` and ` - `. Repeats of one
// operator associate left, and mixing them needs parentheses. An error gives the column.
absl::StatusOr<LazyArray> ParseSetExpression(std::string_view text);

// Applies one of those operators to two sorted multisets.
LazyArray ApplySetOperator(char symbol, const LazyArray& a, const LazyArray& b);

}  // namespace warpset::internal::cli
