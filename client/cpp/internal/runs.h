// What the folds and the scans share.
#pragma once

#include "warpset/client/internal/messages.h"
#include "warpset/client/internal/node.h"
#include "warpset/client/operations.h"

namespace warpset::internal::client {

ResultRule ReducedFrom(size_t operand, Reduction reduction);

// A number for each row, which goes up wherever `same` is false of a key and the next.
LazyArray NumberRuns(const LazyRow& keys, const PairFunction& same);

// Each run's first key, given those numbers.
LazyRow FirstKeys(const LazyArray& numbers, const LazyRow& keys);

template <typename Message>
void SetPredicate(const KeyRuns& runs, Message& message) {
  if (runs.kind() == KeyRuns::Kind::kBucket) *message.mutable_bucket() = Encode(runs.distance());
  if (runs.kind() == KeyRuns::Kind::kGap) *message.mutable_gap() = Encode(runs.distance());
}

}  // namespace warpset::internal::client
