#pragma once

#include <cuda_runtime_api.h>

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "warpset/cuda/jit/nvrtc.h"
#include "warpset/cuda/workspace.h"

namespace warpset::internal::gpu {

// The generated kernels of one shape of operation. Each is compiled and loaded by the first thread
// that wants it, and others wait for that one alone. Thread-safe.
class Program : public std::enable_shared_from_this<Program> {
 public:
  struct Target {
    Nvrtc compiler;
    int device;
    // 90 for sm_90.
    int architecture;
    // Told, on any thread, of a kernel that doesn't compile.
    std::function<void(std::string_view)> warn;
  };

  // `target` must outlive every call.
  Program(const Target& target, std::vector<KernelSource> sources);
  ~Program();

  size_t size() const { return kernels_.size(); }
  // UNIMPLEMENTED if it doesn't compile.
  absl::StatusOr<cudaKernel_t> Load(size_t index);

  // Queues the kernel of that name, whose one parameter is an `Arguments`.
  template <typename Arguments>
  absl::Status Launch(Workspace& workspace, std::string_view name, Grid grid, Arguments arguments) {
    void* address = &arguments;
    return LaunchWith(workspace, name, grid, &address);
  }

 private:
  struct Kernel {
    explicit Kernel(KernelSource text) : source(std::move(text)) {}

    const KernelSource source;
    // Held while it compiles and loads, and guards the rest.
    absl::Mutex mutex;
    std::optional<absl::StatusOr<Nvrtc::Binary>> binary;
    cudaLibrary_t library = nullptr;
    cudaKernel_t handle = nullptr;
  };

  absl::Status LaunchWith(Workspace& workspace, std::string_view name, Grid grid, void** arguments);

  const Target& target_;
  std::deque<Kernel> kernels_;
};

}  // namespace warpset::internal::gpu
