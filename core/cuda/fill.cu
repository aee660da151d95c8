#include <algorithm>

#include "warpset/cuda/block.cuh"
#include "warpset/cuda/fill.h"
#include "warpset/cuda/kernels.h"
#include "warpset/cuda/launch.cuh"

namespace warpset::internal::gpu {
namespace {

constexpr int kFillWarps = 8;
constexpr int kFillVectors = 4;
constexpr int kFillBlockBytes = kFillWarps * kWarpSize * kFillVectors * sizeof(uint4);

// What the bytes become, by their addresses modulo its size, which every element's divides.
struct FillPattern {
  alignas(uint4) uint8_t bytes[sizeof(Bytes32)];
};

// Blocks take aligned ranges of memory, whatever the range's own alignment, so only the two
// vectors at its ends are partial.
__global__ void __launch_bounds__(kFillWarps* kWarpSize)
    FillKernel(uintptr_t begin, uintptr_t end, const __grid_constant__ FillPattern pattern) {
  // Chosen by its address, since a branch would split each store into two of half sectors.
  const uint4 mine = reinterpret_cast<const uint4*>(pattern.bytes)[threadIdx.x % 2];
  const uintptr_t block_begin = (begin / kFillBlockBytes + blockIdx.x) * kFillBlockBytes;
#pragma unroll
  for (int vector = 0; vector < kFillVectors; ++vector) {
    const uintptr_t at = block_begin + (vector * blockDim.x + threadIdx.x) * sizeof(uint4);
    if (at >= begin && at + sizeof(uint4) <= end) {
      *reinterpret_cast<uint4*>(at) = mine;
      continue;
    }
#pragma unroll 1
    for (uintptr_t byte = max(at, begin); byte < min(at + sizeof(uint4), end); ++byte) {
      *reinterpret_cast<uint8_t*>(byte) = pattern.bytes[byte % sizeof(pattern)];
    }
  }
}

void FillWithScalar(Workspace& workspace, void* first, int64_t count, DType dtype,
                    const Scalar& value) {
  const uint64_t bits = value.Bits(dtype).value_or(0);
  const void* const element =
      IsIdentifier(dtype) ? value.bytes().data() : static_cast<const void*>(&bits);
  FillElements(workspace, first, count, element, ByteWidth(dtype));
}

}  // namespace

void FillElements(Workspace& workspace, void* first, int64_t count, const void* element,
                  int width) {
  if (count == 0) return;
  const auto begin = reinterpret_cast<uintptr_t>(first);
  FillPattern pattern;
  for (size_t byte = 0; byte < sizeof(pattern); ++byte) {
    pattern.bytes[(begin + byte) % sizeof(pattern)] =
        static_cast<const uint8_t*>(element)[byte % width];
  }
  const int64_t bytes = count * width;
  const int64_t blocks =
      CeilDiv(static_cast<int64_t>(begin % kFillBlockBytes) + bytes, kFillBlockBytes);
  LaunchGrid(workspace, {blocks, kFillWarps}, FillKernel, begin, begin + bytes, pattern);
}

Length Run(Workspace& workspace, const Full& op, Inputs inputs, Outputs outputs) {
  const int64_t length = inputs.empty() ? static_cast<int64_t>(op.length) : inputs[0].length;
  FillWithScalar(workspace, outputs[0].data, length, op.dtype, op.value);
  return length;
}

Length Run(Workspace& workspace, const Fill& op, Inputs inputs, Outputs outputs) {
  const ArrayView& source = inputs[0];
  const int width = ByteWidth(source.dtype);
  const auto start = static_cast<int64_t>(op.start);
  const auto count = static_cast<int64_t>(op.count.value_or(source.length - start));
  std::byte* const target = outputs[0].as<std::byte>();

  for (const auto& [from, to] : {std::pair{int64_t{0}, start}, {start + count, source.length}}) {
    if (from == to) continue;
    WARPSET_RETURN_IF_CUDA_ERROR(
        cudaMemcpyAsync(target + from * width, source.as<std::byte>() + from * width,
                        (to - from) * width, cudaMemcpyDeviceToDevice, workspace.stream()));
  }
  FillWithScalar(workspace, target + start * width, count, source.dtype, op.value);
  return source.length;
}

int64_t ScratchBytes(const Full&, InputTypes) { return 0; }
int64_t ScratchBytes(const Fill&, InputTypes) { return 0; }

}  // namespace warpset::internal::gpu
