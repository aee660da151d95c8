#pragma once

#include <cstdint>

#include "absl/status/statusor.h"

namespace warpset::internal {

// A source of uninitialised memory, aligned to kAlignment. Thread-safe. It must outlive
// everything that it has handed out.
class Allocator {
 public:
  static constexpr int64_t kAlignment = 256;

  Allocator() = default;
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  virtual ~Allocator() = default;

  // `bytes` is positive. Running out is RESOURCE_EXHAUSTED.
  virtual absl::StatusOr<void*> Allocate(int64_t bytes) = 0;
  virtual void Free(void* address, int64_t bytes) noexcept = 0;
};

}  // namespace warpset::internal
