#pragma once

#include "warpset/cuda/workspace.h"

namespace warpset::internal::gpu {

// Queues the filling of `count` elements of `width` bytes, which is 1, 2, 4 or 8, with the low
// bytes of `bits`.
void FillElements(Workspace& workspace, void* first, int64_t count, int width, uint64_t bits);

}  // namespace warpset::internal::gpu
