#pragma once

#include <cuda_runtime_api.h>

namespace warpset::internal {

// A CUDA stream that knows when there is nothing to wait for. Even on an idle stream a wait takes
// the driver's locks, and a small request would make five. It doesn't own the stream. Used by one
// thread at a time, though any may ask for untracked().
class TrackedStream {
 public:
  explicit TrackedStream(cudaStream_t handle) : handle_(handle) {}

  // For queueing work that Synchronize() must wait for.
  cudaStream_t ForWork() {
    idle_ = false;
    return handle_;
  }
  cudaStream_t untracked() const { return handle_; }

  bool idle() const { return idle_; }

  // After a failure the stream is never idle, so every later call reports it too.
  cudaError_t Synchronize() {
    const cudaError_t error = idle_ ? cudaSuccess : cudaStreamSynchronize(handle_);
    idle_ = error == cudaSuccess;
    return error;
  }

 private:
  cudaStream_t handle_;
  bool idle_ = true;
};

}  // namespace warpset::internal
