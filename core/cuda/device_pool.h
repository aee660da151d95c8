#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "warpset/cuda/tracked_stream.h"
#include "warpset/memory/allocator.h"

namespace warpset::internal {

// A stream-ordered pool of one device's memory. It keeps what is freed, so that a warm
// allocation takes about a microsecond. Thread-safe.
class DevicePool {
 public:
  static absl::StatusOr<std::unique_ptr<DevicePool>> Create(int device);
  DevicePool(const DevicePool&) = delete;
  DevicePool& operator=(const DevicePool&) = delete;
  ~DevicePool();

  int device() const { return device_; }
  cudaMemPool_t handle() const { return handle_; }

  // From now on, whenever a stream is waited for, the pool gives back what is free and well beyond
  // this.
  absl::Status KeepUpTo(int64_t bytes);

  // Bytes held from the device, in use or not.
  int64_t reserved_bytes() const;

 private:
  DevicePool(int device, cudaMemPool_t handle) : device_(device), handle_(handle) {}

  const int device_;
  cudaMemPool_t handle_;
};

// Allocates and frees in the order of `stream`, which must outlive it, as must the pool.
// Any thread may free at any time, provided that no other stream is still using the memory.
// Both calls make the pool's device the thread's current one.
class PoolAllocator final : public Allocator {
 public:
  PoolAllocator(DevicePool& pool, TrackedStream& stream) : pool_(pool), stream_(stream) {}

  absl::StatusOr<void*> Allocate(int64_t bytes) override;
  void Free(void* address, int64_t bytes) noexcept override;

 private:
  DevicePool& pool_;
  TrackedStream& stream_;
};

// Page-locked host memory, which the device copies at the speed of the bus. Allocating is slow.
class PinnedAllocator final : public Allocator {
 public:
  absl::StatusOr<void*> Allocate(int64_t bytes) override;
  void Free(void* address, int64_t bytes) noexcept override;
};

}  // namespace warpset::internal
