#pragma once

#include <cstdint>

#include "warpset/base/array_view.h"
#include "warpset/cpu/workers.h"

namespace warpset::internal::cpu {

// An element-wise loop over `count` elements of each operand.
using MapLoop = void (*)(const void* const* operands, int64_t count, void* results);

// Runs `loop` over up to three inputs, of which those of length 1 broadcast, and gives the
// result's length. Only the loop is compiled for each function and dtype.
int64_t Map(Workers& workers, MapLoop loop, Inputs inputs, const MutableArrayView& output);

}  // namespace warpset::internal::cpu
