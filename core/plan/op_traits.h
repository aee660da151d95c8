// What the executor does for an operation besides calling the back end, and when it needn't call
// it at all. The forecast reads the same answers.
#pragma once

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "warpset/ops/op.h"

namespace warpset::internal {

// An input that the back end takes to be sorted.
struct OrderNeed {
  enum class Otherwise : uint8_t { kRefuse, kSort };

  int input = 0;
  bool descending = false;
  Otherwise otherwise = Otherwise::kRefuse;
  // Whether the step is quicker if the input is also known to be distinct.
  bool gains_from_distinct = false;
};

absl::InlinedVector<OrderNeed, 2> OrderNeeds(const Op& op);

inline bool IsSorted(Order order, bool descending) {
  return descending ? order.descending : order.ascending;
}

// Whether each result is known to equal the input of the same index, or a run of its elements,
// and so can share its memory.
bool SharesInputs(const Op& op, InputTypes inputs);

// Whether that may turn out to be so, once the inputs' order is known.
bool MayShareInputs(const Op& op);

// Whether an element can be an error, so that the operation must run even if it is only counted.
bool CanRefuseElements(const Op& op);

}  // namespace warpset::internal
