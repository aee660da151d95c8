#include <cuda_runtime.h>

#include "warpset/tests/faults/faults.h"

namespace warpset::test {
namespace {

// A real sticky error: every later call in this process fails.
__global__ void Trap() { __trap(); }

}  // namespace

extern "C" cudaError_t __real_cudaMallocFromPoolAsync(void**, size_t, cudaMemPool_t, cudaStream_t);

extern "C" cudaError_t __wrap_cudaMallocFromPoolAsync(void** address, size_t bytes,
                                                      cudaMemPool_t pool, cudaStream_t stream) {
  if (DeviceShouldFault()) Trap<<<1, 1, 0, stream>>>();
  if (RefusesAllocation()) return cudaErrorMemoryAllocation;
  return __real_cudaMallocFromPoolAsync(address, bytes, pool, stream);
}

}  // namespace warpset::test
