#pragma once

#include <cstdint>

#include "warpset/base/array_view.h"

namespace warpset::internal::cpu {

// Reads keys of any dtype as uint64s that rise in the order asked for, and are equal where the
// keys are. Code that only compares keys is thus compiled once, not for each dtype and order.
class Ranks {
 public:
  explicit Ranks(const ArrayView& keys, bool descending = false);

  int64_t size() const { return size_; }
  uint64_t operator[](int64_t index) const { return rank_(keys_, index) ^ flip_; }

  // `count` ranks from `begin`: written to `buffer`, unless the keys are their own ranks.
  const uint64_t* Load(int64_t begin, int64_t count, uint64_t* buffer) const;

 private:
  const void* keys_;
  int64_t size_;
  DType dtype_;
  uint64_t flip_;
  uint64_t (*rank_)(const void* keys, int64_t index) = nullptr;
};

}  // namespace warpset::internal::cpu
