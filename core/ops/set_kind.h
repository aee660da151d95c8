#pragma once

#include <cstdint>

#include "warpset/base/host_device.h"

namespace warpset::internal {

// Of m equal keys in A and n in B, the first min(m, n) of each side are paired off in order,
// and the rest are unpaired. Each kind says which of them it emits.
enum class SetKind : uint8_t {
  kDifference = 1,
  kIntersection,
  kUnion,
  kSymmetricDifference,
  kMerge,
};

struct SetPolicy {
  bool paired_a;
  bool unpaired_a;
  bool paired_b;
  bool unpaired_b;

  WARPSET_HOST_DEVICE constexpr bool emits_b() const { return paired_b || unpaired_b; }
};

WARPSET_HOST_DEVICE constexpr SetPolicy PolicyOf(SetKind kind) {
  return {.paired_a = kind != SetKind::kDifference && kind != SetKind::kSymmetricDifference,
          .unpaired_a = kind != SetKind::kIntersection,
          .paired_b = kind == SetKind::kMerge,
          .unpaired_b = kind != SetKind::kDifference && kind != SetKind::kIntersection};
}

// The length of the result, which the number of pairs alone decides.
WARPSET_HOST_DEVICE constexpr int64_t ResultLength(SetPolicy policy, int64_t a_length,
                                                   int64_t b_length, int64_t pairs) {
  return (policy.paired_a ? pairs : 0) + (policy.unpaired_a ? a_length - pairs : 0) +
         (policy.paired_b ? pairs : 0) + (policy.unpaired_b ? b_length - pairs : 0);
}

}  // namespace warpset::internal
