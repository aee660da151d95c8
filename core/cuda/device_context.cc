#include "warpset/cuda/device_context.h"

#include <utility>

#include "warpset/cuda/device_pool.h"
#include "warpset/cuda/workspace.h"

namespace warpset {

struct DeviceContext::State {
  State(std::unique_ptr<internal::DevicePool> own_pool, cudaStream_t handle)
      : pool(std::move(own_pool)), stream(handle), allocator(*pool, stream) {}

  std::unique_ptr<internal::DevicePool> pool;
  internal::TrackedStream stream;
  internal::PoolAllocator allocator;
  std::unique_ptr<internal::Workspace> workspace;
};

absl::StatusOr<DeviceContext> DeviceContext::Create(cudaStream_t stream) {
  int device = 0;
  WARPSET_RETURN_IF_CUDA_ERROR(cudaGetDevice(&device));
  WARPSET_ASSIGN_OR_RETURN(auto pool, internal::DevicePool::Create(device));
  auto state = std::make_unique<State>(std::move(pool), stream);
  WARPSET_ASSIGN_OR_RETURN(state->workspace,
                           internal::Workspace::Create(state->stream, state->allocator));
  return DeviceContext(std::move(state));
}

DeviceContext::DeviceContext(std::unique_ptr<State> state) : state_(std::move(state)) {}
DeviceContext::DeviceContext(DeviceContext&&) noexcept = default;
DeviceContext& DeviceContext::operator=(DeviceContext&&) noexcept = default;
DeviceContext::~DeviceContext() = default;

cudaStream_t DeviceContext::stream() const { return state_->stream.untracked(); }
internal::Workspace& DeviceContext::internal_workspace() { return *state_->workspace; }

}  // namespace warpset
