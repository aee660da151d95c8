#pragma once

#include "warpset/cuda/word_sort.h"

namespace warpset::internal::gpu {

// Sorts rows whose keys don't fit one word, given their first fields. Stable.
absl::Status SortWideKeys(Workspace& workspace, const Sort& op, SortFields first_fields,
                          Inputs inputs, Outputs outputs);

}  // namespace warpset::internal::gpu
