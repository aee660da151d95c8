#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "warpset/cuda/device_pool.h"
#include "warpset/cuda/workspace.h"
#include "warpset/memory/budget.h"
#include "warpset/memory/staging_pool.h"
#include "warpset/ops/backend.h"

namespace warpset::internal {

namespace gpu {
class ProgramCache;
}

// Every call that reaches the driver makes the stream's device the thread's current one.
class CudaStream final : public Stream {
 public:
  // What the streams of one back end share. It must outlive them.
  struct Context {
    DevicePool& pool;
    Budget& budget;
    StagingPool& staging;
    // Null without a compiler.
    gpu::ProgramCache* programs;
    bool bulk_copies;
    // Told, on any thread, of an error after which the device can run nothing more.
    std::function<void(const absl::Status&)> on_fault;
  };

  static absl::StatusOr<std::unique_ptr<CudaStream>> Create(const Context& context,
                                                            Priority priority);
  ~CudaStream() override;

  Allocator& allocator() override { return allocator_; }
  absl::StatusOr<int64_t> Start(const Op& op, Inputs inputs, Outputs outputs) override;
  FusedOutcome Start(const FusedOp& op, Inputs inputs) override;
  void Prefetch(const FusedOp& op) override;
  absl::StatusOr<OrderReport> CheckOrder(const ArrayView& keys) override;
  absl::StatusOr<std::optional<Array>> Pack(const Array& set) override;
  absl::Status Write(const Array& target, int64_t byte_offset, const absl::Cord& bytes) override;
  absl::StatusOr<absl::Cord> Read(const Array& source, int64_t byte_offset,
                                  int64_t byte_count) override;
  absl::Status Synchronize() override;
  void SetCancellation(const absl::FunctionRef<absl::Status()>* check) override {
    workspace_->SetCancellation(check);
  }
  Stopwatch& stopwatch() override { return *stopwatch_; }

 private:
  CudaStream(const Context& context, cudaStream_t stream);

  absl::Status SelectDevice();
  // Adds the error of a launch. After any error it waits, so that a fault is recorded at once.
  template <typename T>
  absl::StatusOr<T> Started(absl::StatusOr<T> result);
  // Null if the transfer should go through pageable memory.
  StagingPool::Lease Stage(int64_t bytes) const;
  // These start to copy at most one staging buffer's worth.
  absl::Status WriteStaged(std::byte* target, const absl::Cord& bytes, StagingPool::Lease buffer);
  absl::Status WritePageable(std::byte* target, const absl::Cord& bytes);
  absl::Status CopyToHost(void* target, const void* source, int64_t bytes);

  const Context& context_;
  TrackedStream stream_;
  PoolAllocator pool_allocator_;
  BudgetedAllocator allocator_;
  std::unique_ptr<Workspace> workspace_;
  std::unique_ptr<Stopwatch> stopwatch_;
  // The sources of pageable copies, which CUDA may read until the next synchronization.
  std::vector<std::vector<char>> pageable_;
  int64_t pageable_bytes_ = 0;
};

}  // namespace warpset::internal
