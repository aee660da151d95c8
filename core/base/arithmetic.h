#pragma once

#include "warpset/base/host_device.h"

namespace warpset::internal {

// For a count that isn't negative and a positive unit.
template <typename Count, typename Unit>
WARPSET_HOST_DEVICE constexpr Count CeilDiv(Count count, Unit unit) {
  return (count + unit - 1) / unit;
}

template <typename Count, typename Unit>
WARPSET_HOST_DEVICE constexpr Count RoundUp(Count count, Unit unit) {
  return CeilDiv(count, unit) * unit;
}

}  // namespace warpset::internal
