#pragma once

#include <atomic>
#include <cstdint>
#include <deque>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"
#include "warpset/memory/allocator.h"

namespace warpset::internal::cpu {

// The memory of the host or of this process's cgroup, whichever is less.
int64_t UsableMemoryBytes();

// Host memory. Faulting in fresh pages costs more than most operations do, so large blocks are
// kept for reuse for as long as everything held stays within `limit`, which refuses nothing.
class HostPool final : public Allocator {
 public:
  explicit HostPool(int64_t limit) : limit_(limit) {}
  ~HostPool() override;

  absl::StatusOr<void*> Allocate(int64_t bytes) override;
  void Free(void* address, int64_t bytes) noexcept override;

  // In use or kept.
  int64_t reserved_bytes() const { return reserved_; }

 private:
  struct Block {
    void* address;
    int64_t bytes;
  };

  // A kept block of exactly this size, or null.
  void* Reuse(int64_t bytes);
  // Gives kept blocks back to the system, oldest first, until at most `bytes` are reserved.
  void TrimTo(int64_t bytes);

  const int64_t limit_;
  std::atomic<int64_t> reserved_ = 0;
  absl::Mutex mutex_;
  std::deque<Block> kept_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpset::internal::cpu
