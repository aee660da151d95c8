#include "warpset/cuda/device_pool.h"

#include <limits>

#include "warpset/base/status.h"
#include "warpset/cuda/workspace.h"
#include "warpset/memory/budget.h"

namespace warpset::internal {
namespace {

absl::Status DeviceIsFull(int64_t needed) {
  size_t free = 0;
  size_t total = 0;
  WARPSET_RETURN_IF_CUDA_ERROR(cudaMemGetInfo(&free, &total));
  return WithContext(OutOfMemory(needed, static_cast<int64_t>(free), static_cast<int64_t>(total)),
                     "the GPU itself is full, perhaps of another process's data");
}

}  // namespace

absl::StatusOr<std::unique_ptr<DevicePool>> DevicePool::Create(int device) {
  WARPSET_RETURN_IF_CUDA_ERROR(cudaSetDevice(device));
  cudaMemPoolProps properties = {};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = device;
  cudaMemPool_t handle = nullptr;
  WARPSET_RETURN_IF_CUDA_ERROR(cudaMemPoolCreate(&handle, &properties));
  std::unique_ptr<DevicePool> pool(new DevicePool(device, handle));

  uint64_t keep_bytes = std::numeric_limits<uint64_t>::max();
  WARPSET_RETURN_IF_CUDA_ERROR(
      cudaMemPoolSetAttribute(handle, cudaMemPoolAttrReleaseThreshold, &keep_bytes));
  // A free may be queued behind another request's long kernel. Reusing that memory would make
  // this request wait for the kernel too.
  int wait_for_frees = 0;
  WARPSET_RETURN_IF_CUDA_ERROR(
      cudaMemPoolSetAttribute(handle, cudaMemPoolReuseAllowInternalDependencies, &wait_for_frees));
  return pool;
}

DevicePool::~DevicePool() { static_cast<void>(cudaMemPoolDestroy(handle_)); }

absl::Status DevicePool::KeepUpTo(int64_t bytes) {
  // The driver takes memory 32 MiB at a time, and a pool in full use shouldn't give back the last.
  uint64_t threshold = bytes + (int64_t{64} << 20);
  return CudaStatus(cudaMemPoolSetAttribute(handle_, cudaMemPoolAttrReleaseThreshold, &threshold));
}

int64_t DevicePool::reserved_bytes() const {
  uint64_t bytes = 0;
  static_cast<void>(cudaSetDevice(device_));
  static_cast<void>(cudaMemPoolGetAttribute(handle_, cudaMemPoolAttrReservedMemCurrent, &bytes));
  return static_cast<int64_t>(bytes);
}

absl::StatusOr<void*> PoolAllocator::Allocate(int64_t bytes) {
  cudaStream_t stream = stream_.ForWork();
  WARPSET_RETURN_IF_CUDA_ERROR(cudaSetDevice(pool_.device()));
  void* address = nullptr;
  const auto allocate = [&] {
    return CudaStatus(cudaMallocFromPoolAsync(&address, bytes, pool_.handle(), stream));
  };
  absl::Status status = allocate();
  if (absl::IsResourceExhausted(status)) {
    // The room may be in frees that any stream has queued, or in pieces that are each too small.
    WARPSET_RETURN_IF_CUDA_ERROR(cudaDeviceSynchronize());
    WARPSET_RETURN_IF_CUDA_ERROR(cudaMemPoolTrimTo(pool_.handle(), 0));
    status = allocate();
  }
  if (absl::IsResourceExhausted(status)) return DeviceIsFull(bytes);
  if (!status.ok()) return status;
  return address;
}

// These fail only on a device that has faulted, which the next work on it reports. Nobody
// needs to wait for a free.
void PoolAllocator::Free(void* address, int64_t /*bytes*/) noexcept {
  static_cast<void>(cudaSetDevice(pool_.device()));
  static_cast<void>(cudaFreeAsync(address, stream_.untracked()));
}

absl::StatusOr<void*> PinnedAllocator::Allocate(int64_t bytes) {
  void* address = nullptr;
  WARPSET_RETURN_IF_CUDA_ERROR(cudaMallocHost(&address, bytes));
  return address;
}

void PinnedAllocator::Free(void* address, int64_t /*bytes*/) noexcept {
  static_cast<void>(cudaFreeHost(address));
}

}  // namespace warpset::internal
