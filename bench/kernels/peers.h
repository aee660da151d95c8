// Thrust and CUB, at their best: scratch is preallocated, and a count comes back through pinned
// memory where they let it. Each call returns once its result is whole.
#pragma once

#include <cstdint>
#include <string>

#include "warpset/base/array_view.h"
#include "warpset/ops/set_kind.h"

namespace warpset::bench {

std::string PeerVersion();

// `inputs` and `outputs` are laid out as for the operation of ours. Keys are uint32 or uint64,
// ascending, with at most one 8-byte value column; a difference also takes float32, float64
// and descending uint64.
int64_t ThrustSetOperation(internal::SetKind kind, bool descending, internal::Inputs inputs,
                           internal::Outputs outputs);

// A difference or an intersection of ascending identifiers, as structs.
int64_t ThrustIdentifierSetOperation(internal::SetKind kind, internal::Inputs inputs,
                                     internal::Outputs outputs);

// The distinct 16-byte identifiers, in order.
int64_t ThrustAsSet(internal::Inputs inputs, internal::Outputs outputs);

// Of uint64.
int64_t CubSort(const internal::ArrayView& keys, void* sorted);

// One call for each value column: uint32 keys with float32, or uint64 keys with float64.
int64_t CubSumByKey(internal::Inputs inputs, internal::Outputs outputs);

// A mask and a uint32 column.
int64_t CubSelect(internal::Inputs inputs, internal::Outputs outputs);

}  // namespace warpset::bench
