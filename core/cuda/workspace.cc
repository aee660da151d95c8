#include "warpset/cuda/workspace.h"

#include "absl/strings/str_cat.h"

namespace warpset::internal {

absl::Status CudaStatus(cudaError_t error) {
  if (error == cudaSuccess) return absl::OkStatus();
  // The runtime remembers the error for this thread, and would pin it on its next launch.
  static_cast<void>(cudaGetLastError());
  return {error == cudaErrorMemoryAllocation ? absl::StatusCode::kResourceExhausted
                                             : absl::StatusCode::kInternal,
          absl::StrCat("CUDA: ", cudaGetErrorString(error), " (", cudaGetErrorName(error), ")")};
}

absl::StatusOr<std::unique_ptr<Workspace>> Workspace::Create(cudaStream_t stream,
                                                             Allocator& scratch,
                                                             bool allow_bulk_copies) {
  std::unique_ptr<Workspace> workspace(new Workspace(stream, scratch));
  int device = 0;
  int major = 0;
  WARPSET_RETURN_IF_CUDA_ERROR(cudaGetDevice(&device));
  WARPSET_RETURN_IF_CUDA_ERROR(
      cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device));
  WARPSET_RETURN_IF_CUDA_ERROR(
      cudaDeviceGetAttribute(&workspace->multiprocessors_, cudaDevAttrMultiProcessorCount, device));
  WARPSET_RETURN_IF_CUDA_ERROR(cudaDeviceGetAttribute(
      &workspace->max_shared_bytes_, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  workspace->bulk_copies_ = allow_bulk_copies && major >= 9;

  void* mailbox = nullptr;
  WARPSET_RETURN_IF_CUDA_ERROR(
      cudaHostAlloc(&mailbox, kMailboxWords * sizeof(int64_t), cudaHostAllocMapped));
  workspace->mailbox_ = static_cast<int64_t*>(mailbox);
  return workspace;
}

Workspace::~Workspace() { static_cast<void>(cudaFreeHost(mailbox_)); }

absl::Status Workspace::Finish() const {
  const cudaError_t launch = cudaGetLastError();
  const cudaError_t run = cudaStreamSynchronize(stream_);
  return CudaStatus(launch != cudaSuccess ? launch : run);
}

}  // namespace warpset::internal
