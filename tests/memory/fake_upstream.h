#pragma once

#include <atomic>
#include <cstdint>
#include <new>

#include "warpset/memory/allocator.h"

namespace warpset::internal {

// Host memory that is counted, and refused on demand.
class FakeUpstream final : public Allocator {
 public:
  absl::StatusOr<void*> Allocate(int64_t bytes) override {
    if (failing_) return absl::ResourceExhaustedError("the upstream is dry");
    outstanding_ += bytes;
    return operator new(bytes, std::align_val_t{kAlignment});
  }
  void Free(void* address, int64_t bytes) noexcept override {
    outstanding_ -= bytes;
    operator delete(address, std::align_val_t{kAlignment});
  }

  void set_failing(bool failing) { failing_ = failing; }
  int64_t outstanding() const { return outstanding_; }

 private:
  std::atomic<bool> failing_ = false;
  std::atomic<int64_t> outstanding_ = 0;
};

}  // namespace warpset::internal
