// Finding out whether arrays are sorted, and making them so.
#pragma once

#include <span>

#include "warpset/ops/backend.h"

namespace warpset::internal {

// Learns all of the array's order, with a pass over it unless that is known already.
absl::Status WorkOutOrder(const Array& array, Stream& stream);

// Meets the operation's OrderNeeds(): refuses an unsorted input, or puts a sorted copy in its
// place. For a sort, finds out whether there is anything to do, which costs far less than doing it.
absl::Status PrepareOrder(const Op& op, std::span<Array> inputs, Stream& stream);

}  // namespace warpset::internal
