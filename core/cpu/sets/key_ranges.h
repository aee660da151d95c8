#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "warpset/base/array_view.h"

namespace warpset::internal::cpu {

// Cuts up to kMostSets plain sets at the same keys, into ranges that fit a core's cache.
class KeyRanges {
 public:
  // No range has more keys, in all the sets together.
  static constexpr int64_t kMostKeys = int64_t{1} << 16;

  // `sets` must outlive it.
  explicit KeyRanges(Inputs sets);

  int64_t size() const { return std::ssize(splitters_) + 1; }

  // Writes the ranks of one set's keys in one range to the front of `ranks`, and gives their
  // number.
  int64_t Load(int64_t range, int set, uint64_t* ranks) const;

 private:
  Inputs sets_;
  // The least rank of each range but the first.
  std::vector<uint64_t> splitters_;
};

}  // namespace warpset::internal::cpu
