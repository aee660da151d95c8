#include "warpset/cuda/workspace.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace warpset::internal {
namespace {

// Both areas, the ticket and the sum.
constexpr size_t kZeroedBytes =
    2 * Workspace::kZeroedWords * sizeof(uint32_t) + 2 * sizeof(uint64_t);
constexpr unsigned kThreadsPerWarp = 32;

}  // namespace

absl::Status CudaStatus(cudaError_t error) {
  if (error == cudaSuccess) return absl::OkStatus();
  // The runtime remembers the error for this thread, and would pin it on its next launch.
  static_cast<void>(cudaGetLastError());
  return {error == cudaErrorMemoryAllocation ? absl::StatusCode::kResourceExhausted
                                             : absl::StatusCode::kInternal,
          absl::StrCat("CUDA: ", cudaGetErrorString(error), " (", cudaGetErrorName(error), ")")};
}

absl::StatusOr<std::unique_ptr<Workspace>> Workspace::Create(TrackedStream& stream,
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

  void* mapped = nullptr;
  WARPSET_RETURN_IF_CUDA_ERROR(
      cudaHostAlloc(&mapped, kMappedWords * sizeof(int64_t), cudaHostAllocMapped));
  workspace->mapped_words_ = static_cast<int64_t*>(mapped);

  void* memory = nullptr;
  WARPSET_RETURN_IF_CUDA_ERROR(cudaMalloc(&memory, kZeroedBytes));
  auto* const words = static_cast<uint32_t*>(memory);
  workspace->zeroed_ = {words, {words + kZeroedWords, 0}};
  WARPSET_RETURN_IF_CUDA_ERROR(workspace->ClearZeroedWords());
  return workspace;
}

Workspace::~Workspace() {
  static_cast<void>(cudaFreeHost(mapped_words_));
  static_cast<void>(cudaFree(zeroed_memory()));
}

Workspace::ZeroedWords Workspace::TakeZeroedWords(int count) {
  return std::exchange(zeroed_, {zeroed_.stale.first, {zeroed_.fresh, count}});
}

uint32_t* Workspace::zeroed_memory() const { return std::min(zeroed_.fresh, zeroed_.stale.first); }

cudaError_t Workspace::ClearZeroedWords() {
  return cudaMemsetAsync(zeroed_memory(), 0, kZeroedBytes, stream());
}

cudaError_t Workspace::Prepare(KnownKernel& kernel) {
  const auto known = std::ranges::find(known_kernels_, kernel.address, &KnownKernel::address);
  if (known != known_kernels_.end()) {
    kernel = *known;
    return cudaSuccess;
  }
  cudaFuncAttributes attributes = {};
  cudaError_t error = cudaFuncGetAttributes(&attributes, kernel.address);
  if (error != cudaSuccess) return error;
  // Always the card's limit, since other threads launch the same kernel with other sizes.
  error = cudaFuncSetAttribute(kernel.address, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               max_shared_bytes_ - static_cast<int>(attributes.sharedSizeBytes));
  kernel.can_start_early = bulk_copies_ && attributes.ptxVersion >= 90;
  if (error == cudaSuccess) known_kernels_.push_back(kernel);
  return error;
}

void Workspace::Launch(const void* kernel, Grid grid, void** arguments) {
  // A kernel gets 48 KiB without asking, of which its static shared memory takes up to 40.
  constexpr size_t kSharedBytesWithoutAsking = size_t{8} << 10;
  KnownKernel known = {.address = kernel, .can_start_early = false};
  if (launch_error_ == cudaSuccess &&
      (grid.early || grid.shared_bytes > kSharedBytesWithoutAsking)) {
    launch_error_ = Prepare(known);
  }
  grid.early = grid.early && known.can_start_early;
  Queue(kernel, grid, arguments);
}

void Workspace::LaunchLoaded(cudaKernel_t kernel, std::shared_ptr<const void> owner, Grid grid,
                             void** arguments) {
  loaded_kernels_.push_back(std::move(owner));
  Queue(kernel, grid, arguments);
}

void Workspace::Queue(const void* kernel, Grid grid, void** arguments) {
  if (launch_error_ != cudaSuccess) return;
  cudaLaunchAttribute overlap = {};
  overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config = {.gridDim = static_cast<unsigned>(grid.blocks),
                                     .blockDim = grid.warps * kThreadsPerWarp,
                                     .dynamicSmemBytes = grid.shared_bytes,
                                     .stream = stream(),
                                     .attrs = &overlap,
                                     .numAttrs = grid.early ? 1U : 0U};
  launch_error_ = cudaLaunchKernelExC(&config, kernel, arguments);
}

absl::Status Workspace::TakeLaunchError() {
  // The kernel that didn't run may have been the one to zero them.
  if (launch_error_ != cudaSuccess) static_cast<void>(ClearZeroedWords());
  return CudaStatus(std::exchange(launch_error_, cudaSuccess));
}

absl::Status Workspace::CheckCancelled() {
  if (check_cancelled_ == nullptr) return absl::OkStatus();
  WARPSET_RETURN_IF_ERROR(Finish());
  return (*check_cancelled_)();
}

absl::Status Workspace::Finish() {
  absl::Status status = TakeLaunchError();
  status.Update(CudaStatus(stream_.Synchronize()));
  loaded_kernels_.clear();
  return status;
}

}  // namespace warpset::internal
