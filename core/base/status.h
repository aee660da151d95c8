#pragma once

#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define WARPSET_RETURN_IF_ERROR(...)                           \
  do {                                                         \
    if (absl::Status status_ = (__VA_ARGS__); !status_.ok()) { \
      return status_;                                          \
    }                                                          \
  } while (false)

// Declares or assigns `target` from a StatusOr, or returns its error.
#define WARPSET_ASSIGN_OR_RETURN(target, ...) \
  WARPSET_ASSIGN_OR_RETURN_AS(WARPSET_JOIN(status_or_, __LINE__), target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define WARPSET_ASSIGN_OR_RETURN_AS(holder, target, ...) \
  auto holder = (__VA_ARGS__);                           \
  if (!holder.ok()) return std::move(holder).status();   \
  target = *std::move(holder)
// NOLINTEND(bugprone-macro-parentheses)

#define WARPSET_JOIN(a, b) WARPSET_JOIN_EXPANDED(a, b)
#define WARPSET_JOIN_EXPANDED(a, b) a##b

namespace warpset::internal {

// The same error, its message led by "`context`: ". OK stays OK.
absl::Status WithContext(const absl::Status& status, std::string_view context);

}  // namespace warpset::internal
