// Prints three elements that it filled on the GPU. Exits with 77 where there is none.
#include <array>
#include <cstdio>

#include "warpset/cuda/algorithms.cuh"

int main() {
  auto context = warpset::DeviceContext::Create();
  if (!context.ok()) return 77;
  std::array<int, 3> values{};
  int* memory = nullptr;
  if (cudaMalloc(&memory, sizeof(values)) != cudaSuccess ||
      !warpset::device::FillN(*context, warpset::DevicePointerCast(memory), 3, 7).ok() ||
      cudaMemcpy(values.data(), memory, sizeof(values), cudaMemcpyDefault) != cudaSuccess) {
    return 1;
  }
  for (const int value : values) std::printf("%d\n", value);
}
