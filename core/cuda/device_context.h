#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "absl/status/statusor.h"

namespace warpset {

namespace internal {
class Workspace;
}

// Where the device algorithms run: a stream, and a pool for their scratch. Make one and keep
// it. It is used by one thread at a time, with its device current.
class DeviceContext {
 public:
  // On the current device. `stream` must outlive the context.
  static absl::StatusOr<DeviceContext> Create(cudaStream_t stream = nullptr);

  DeviceContext(DeviceContext&&) noexcept;
  DeviceContext& operator=(DeviceContext&&) noexcept;
  ~DeviceContext();

  cudaStream_t stream() const;

  // Not part of the API.
  internal::Workspace& internal_workspace();

 private:
  struct State;
  explicit DeviceContext(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace warpset
