#include "warpset/memory/staging_pool.h"

#include <utility>

#include "warpset/base/status.h"

namespace warpset::internal {

absl::StatusOr<std::unique_ptr<StagingPool>> StagingPool::Create(Allocator& allocator,
                                                                 int64_t bytes) {
  WARPSET_ASSIGN_OR_RETURN(Buffer<std::byte> memory,
                           Buffer<std::byte>::Allocate(allocator, bytes - bytes % kBufferBytes));
  return std::unique_ptr<StagingPool>(new StagingPool(std::move(memory)));
}

StagingPool::StagingPool(Buffer<std::byte> memory) : memory_(std::move(memory)) {
  for (int64_t offset = 0; offset < memory_.bytes(); offset += kBufferBytes) {
    free_.push_back(memory_.data() + offset);
  }
}

StagingPool::Lease StagingPool::TryAcquire() {
  const absl::MutexLock lock(mutex_);
  for (Draining& draining : std::exchange(draining_, {})) {
    if (draining.finished()) {
      free_.push_back(draining.buffer);
    } else {
      draining_.push_back(std::move(draining));
    }
  }
  if (free_.empty()) return nullptr;
  std::byte* const buffer = free_.back();
  free_.pop_back();
  return {buffer, Return{this}};
}

void StagingPool::ReleaseWhen(Lease lease, absl::AnyInvocable<bool()> finished) {
  const absl::MutexLock lock(mutex_);
  draining_.push_back({lease.release(), std::move(finished)});
}

void StagingPool::Return::operator()(std::byte* buffer) const {
  const absl::MutexLock lock(pool->mutex_);
  pool->free_.push_back(buffer);
}

}  // namespace warpset::internal
