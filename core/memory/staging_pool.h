#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "warpset/memory/allocator.h"
#include "warpset/memory/buffer.h"

namespace warpset::internal {

// A fixed number of equal buffers for transfers to pass through, allocated once. Thread-safe.
// It must outlive its leases.
class StagingPool {
  struct Return {
    StagingPool* pool;
    void operator()(std::byte* buffer) const;
  };

 public:
  static constexpr int64_t kBufferBytes = int64_t{2} << 20;

  // One buffer, which goes back to the pool when dropped.
  using Lease = std::unique_ptr<std::byte, Return>;

  // As many buffers as fit in `bytes`, which may be none.
  static absl::StatusOr<std::unique_ptr<StagingPool>> Create(Allocator& allocator, int64_t bytes);

  // Null if every buffer is taken. It never waits, since a slow client may hold one for long.
  Lease TryAcquire();

  // Takes back a buffer that a copy is still using. Whoever next wants one asks `finished`, so
  // the buffer returns even if its last holder never calls again. `finished` must not block or
  // use the pool.
  void ReleaseWhen(Lease lease, absl::AnyInvocable<bool()> finished);

 private:
  struct Draining {
    std::byte* buffer;
    absl::AnyInvocable<bool()> finished;
  };

  explicit StagingPool(Buffer<std::byte> memory);

  const Buffer<std::byte> memory_;
  absl::Mutex mutex_;
  // A stack: the buffer last used is the likeliest to be in a cache.
  std::vector<std::byte*> free_ ABSL_GUARDED_BY(mutex_);
  std::vector<Draining> draining_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpset::internal
