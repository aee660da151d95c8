#include "peer_resources.h"

#include <stdexcept>

namespace warpset::bench {

void Require(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

PeerResources& PeerResources::Get() {
  static PeerResources resources = [] {
    PeerResources made;
    made.allocate(std::ptrdiff_t{1} << 28);
    Require(cudaMallocHost(reinterpret_cast<void**>(&made.count), sizeof(*made.count)));
    Require(cudaStreamCreateWithFlags(&made.stream, cudaStreamNonBlocking));
    return made;
  }();
  return resources;
}

char* PeerResources::allocate(std::ptrdiff_t bytes) {
  if (static_cast<size_t>(bytes) > scratch_bytes) {
    Require(cudaFree(scratch));
    scratch_bytes = bytes;
    Require(cudaMalloc(reinterpret_cast<void**>(&scratch), scratch_bytes));
  }
  return scratch;
}

int64_t PeerResources::AwaitCount() const {
  Require(cudaStreamSynchronize(stream));
  return *count;
}

}  // namespace warpset::bench
