#pragma once

#include <cstdint>
#include <optional>

#include "warpset/base/array_view.h"

namespace warpset::internal {

// What one pass over an array's neighbours finds.
struct OrderReport {
  // The first index whose key is less than the one before it, and the first that is greater.
  std::optional<int64_t> first_fall = {};
  std::optional<int64_t> first_rise = {};
  // Whether two neighbours are equal. Unspecified once there is both a fall and a rise.
  bool repeats = false;

  Order order() const {
    return {.ascending = !first_fall,
            .descending = !first_rise,
            .distinct = !repeats && !(first_fall && first_rise)};
  }
};

}  // namespace warpset::internal
