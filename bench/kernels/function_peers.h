// CUB, with the operators of function_cases.cc compiled in. See peers.h.
#pragma once

#include <cstdint>

#include "warpset/base/array_view.h"

namespace warpset::bench {

// Keys, and two columns (m, k) that stand for x * m + k. All are uint32, or all uint64.
int64_t CubComposeByKey(internal::Inputs inputs, internal::Outputs outputs);

// Running sums: uint32 keys with float32, or uint64 keys with float64.
int64_t CubScanByKey(internal::Inputs inputs, internal::Outputs outputs);

}  // namespace warpset::bench
