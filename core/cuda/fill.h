#pragma once

#include "warpset/cuda/workspace.h"

namespace warpset::internal::gpu {

// Queues the filling of `count` elements with copies of one on the host, of a dtype's width.
void FillElements(Workspace& workspace, void* first, int64_t count, const void* element, int width);

}  // namespace warpset::internal::gpu
