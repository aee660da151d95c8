#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace warpset::bench {

// Throws on an error.
void Require(cudaError_t error);

// What the peers would otherwise allocate in each call. It serves as Thrust's allocator: a call
// takes one block, and the untimed first call of a case grows it if need be.
struct PeerResources {
  using value_type = char;

  static PeerResources& Get();

  char* allocate(std::ptrdiff_t bytes);
  void deallocate(char*, size_t) {}
  int64_t AwaitCount() const;

  char* scratch = nullptr;
  size_t scratch_bytes = 0;
  // Pinned.
  int* count = nullptr;
  cudaStream_t stream = nullptr;
};

}  // namespace warpset::bench
