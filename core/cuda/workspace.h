#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <cstring>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "warpset/cuda/tracked_stream.h"
#include "warpset/memory/buffer.h"

namespace warpset::internal {

// RESOURCE_EXHAUSTED for a failed allocation, and INTERNAL for any other error.
absl::Status CudaStatus(cudaError_t error);

#define WARPSET_RETURN_IF_CUDA_ERROR(...) \
  WARPSET_RETURN_IF_ERROR(::warpset::internal::CudaStatus(__VA_ARGS__))

struct Grid {
  int64_t blocks;
  int warps;
  size_t shared_bytes = 0;
  // For a kernel that begins with AwaitEarlierKernels(), which hides the cost of its launch.
  bool early = false;
};

// What a kernel's launcher needs besides its arguments: a stream, scratch memory, and a way to
// get a few words back to the host. Used by one thread at a time, on the current device.
class Workspace {
 public:
  static constexpr int kMappedWords = 64;
  static constexpr int kZeroedWords = 16 << 10;

  // `scratch` must be ordered on `stream`, and both must outlive the workspace.
  static absl::StatusOr<std::unique_ptr<Workspace>> Create(TrackedStream& stream,
                                                           Allocator& scratch,
                                                           bool allow_bulk_copies = true);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  // For queueing work, which Finish() will then wait for.
  cudaStream_t stream() { return stream_.ForWork(); }
  int multiprocessors() const { return multiprocessors_; }
  // For one block.
  int max_shared_bytes() const { return max_shared_bytes_; }
  Allocator& allocator() const { return scratch_; }
  // Whether kernels may use Hopper's copy engine.
  bool bulk_copies() const { return bulk_copies_; }

  // It may be dropped as soon as the last kernel that uses it has been launched.
  template <typename T>
  absl::StatusOr<Buffer<T>> Scratch(int64_t size) {
    return Buffer<T>::Allocate(scratch_, size);
  }
  template <typename T>
  absl::StatusOr<Buffer<T>> ZeroedScratch(int64_t size) {
    WARPSET_ASSIGN_OR_RETURN(Buffer<T> buffer, Scratch<T>(size));
    WARPSET_RETURN_IF_CUDA_ERROR(cudaMemsetAsync(buffer.data(), 0, buffer.bytes(), stream()));
    return buffer;
  }

  // Pinned words that kernels write, with plain stores, and the host reads after Finish().
  // That saves a copy for each count.
  int64_t* mapped_words() const { return mapped_words_; }

  // Two areas of kZeroedWords take turns, which saves a small pass the launch that would clear
  // its counters. The next kernel may use `count` words of `fresh`, and must zero `stale`.
  struct Words {
    uint32_t* first = nullptr;
    int count = 0;
  };
  struct ZeroedWords {
    uint32_t* fresh;
    Words stale;
  };
  ZeroedWords TakeZeroedWords(int count);

  // Words that are zero between kernels: one for IsLastBlock(), and one to add up a total in.
  uint32_t* ticket() const { return zeroed_memory() + 2 * kZeroedWords; }
  unsigned long long* grid_sum() const {
    return reinterpret_cast<unsigned long long*>(ticket()) + 1;
  }

  // Queues a kernel, unless a launch has failed: it would read what that one never wrote.
  // On Hopper, an `early` one may start before the kernel ahead of it has ended.
  void Launch(const void* kernel, Grid grid, void** arguments);
  // The same for a kernel that was loaded at run time, and may use all of a block's shared memory.
  // `owner` keeps it loaded, and is held until Finish().
  void LaunchLoaded(cudaKernel_t kernel, std::shared_ptr<const void> owner, Grid grid,
                    void** arguments);
  // The first failed launch since the last call, after which launches work again.
  absl::Status TakeLaunchError();

  // Waits for the stream, and reports a failed launch or kernel.
  absl::Status Finish();

  // As Stream::SetCancellation().
  void SetCancellation(const absl::FunctionRef<absl::Status()>* check) { check_cancelled_ = check; }
  // Finishes, since queued work can't be cancelled, and then asks whether to go on.
  absl::Status CheckCancelled();

  // Finishes, and gives the value that is then at this device address.
  template <typename T>
  absl::StatusOr<T> Fetch(const T* address) {
    static_assert(sizeof(T) <= kMappedWords * sizeof(int64_t));
    WARPSET_RETURN_IF_CUDA_ERROR(
        cudaMemcpyAsync(mapped_words_, address, sizeof(T), cudaMemcpyDeviceToHost, stream()));
    WARPSET_RETURN_IF_ERROR(Finish());
    T value;
    std::memcpy(&value, mapped_words_, sizeof(T));
    return value;
  }

 private:
  Workspace(TrackedStream& stream, Allocator& scratch) : stream_(stream), scratch_(scratch) {}

  // Asking the driver about a kernel costs as much as launching it.
  struct KnownKernel {
    const void* address;
    // Code for older cards can run on Hopper, but its AwaitEarlierKernels() does nothing.
    bool can_start_early;
  };

  // On first sight, also allows the kernel all of a block's shared memory.
  cudaError_t Prepare(KnownKernel& kernel);
  void Queue(const void* kernel, Grid grid, void** arguments);
  uint32_t* zeroed_memory() const;
  cudaError_t ClearZeroedWords();

  TrackedStream& stream_;
  Allocator& scratch_;
  const absl::FunctionRef<absl::Status()>* check_cancelled_ = nullptr;
  int64_t* mapped_words_ = nullptr;
  ZeroedWords zeroed_{};
  std::vector<KnownKernel> known_kernels_;
  std::vector<std::shared_ptr<const void>> loaded_kernels_;
  cudaError_t launch_error_ = cudaSuccess;
  int multiprocessors_ = 0;
  int max_shared_bytes_ = 0;
  bool bulk_copies_ = false;
};

}  // namespace warpset::internal
