#include "warpset/cuda/jit/program.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "warpset/base/status.h"

namespace warpset::internal::gpu {
namespace {

// Allows it all the shared memory that it doesn't declare itself.
absl::Status AllowAllSharedMemory(cudaKernel_t kernel, int device) {
  int bytes = 0;
  WARPSET_RETURN_IF_CUDA_ERROR(
      cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device));
  cudaFuncAttributes attributes = {};
  WARPSET_RETURN_IF_CUDA_ERROR(cudaFuncGetAttributes(&attributes, kernel));
  return CudaStatus(cudaKernelSetAttributeForDevice(
      kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
      bytes - static_cast<int>(attributes.sharedSizeBytes), device));
}

}  // namespace

Program::Program(const Target& target, std::vector<KernelSource> sources) : target_(target) {
  for (KernelSource& source : sources) kernels_.emplace_back(std::move(source));
}

Program::~Program() {
  for (const Kernel& kernel : kernels_) {
    if (kernel.library != nullptr) static_cast<void>(cudaLibraryUnload(kernel.library));
  }
}

// A failure to compile is remembered. One to load, as for want of memory, is tried again.
absl::StatusOr<cudaKernel_t> Program::Load(size_t index) {
  Kernel& kernel = kernels_.at(index);
  const absl::MutexLock lock(kernel.mutex);
  if (kernel.handle != nullptr) return kernel.handle;
  if (!kernel.binary) {
    kernel.binary = target_.compiler.Compile(kernel.source, target_.architecture);
    if (!kernel.binary->ok()) {
      target_.warn(absl::StrCat("a generated kernel didn't compile; fused steps run as written: ",
                                kernel.binary->status().message()));
    }
  }
  if (!kernel.binary->ok()) return absl::UnimplementedError(kernel.binary->status().message());

  const auto& [image, symbol] = **kernel.binary;
  WARPSET_RETURN_IF_CUDA_ERROR(cudaSetDevice(target_.device));
  if (kernel.library == nullptr) {
    WARPSET_RETURN_IF_CUDA_ERROR(cudaLibraryLoadData(&kernel.library, image.data(), nullptr,
                                                     nullptr, 0, nullptr, nullptr, 0));
  }
  cudaKernel_t handle = nullptr;
  WARPSET_RETURN_IF_CUDA_ERROR(cudaLibraryGetKernel(&handle, kernel.library, symbol.c_str()));
  WARPSET_RETURN_IF_ERROR(AllowAllSharedMemory(handle, target_.device));
  return kernel.handle = handle;
}

absl::Status Program::LaunchWith(Workspace& workspace, std::string_view name, Grid grid,
                                 void** arguments) {
  const auto kernel =
      std::ranges::find(kernels_, name, [](const Kernel& each) { return each.source.name; });
  WARPSET_ASSIGN_OR_RETURN(cudaKernel_t handle, Load(kernel - kernels_.begin()));
  workspace.LaunchLoaded(handle, shared_from_this(), grid, arguments);
  return absl::OkStatus();
}

}  // namespace warpset::internal::gpu
