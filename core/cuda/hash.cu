#include <cstdint>
#include <type_traits>

#include "warpset/cuda/kernels.h"
#include "warpset/cuda/launch.cuh"
#include "warpset/cuda/thread_tile.cuh"

namespace warpset::internal::gpu {
namespace {

template <typename T>
__global__ void __launch_bounds__(kTileThreads)
    HashKernel(Hash hash, const T* values, uint64_t* results, int64_t length) {
  const ThreadTileOf<T, uint64_t> tile(length);
  const auto x = tile.Load(values);
  tile.Store(results, tile.Make([&](int item) { return hash(x[item]); }));
}

}  // namespace

Length Run(Workspace& workspace, const Hash& op, Inputs inputs, Outputs outputs) {
  const ArrayView& values = inputs[0];
  VisitKey(values.dtype, [&]<typename T>(std::type_identity<T>) {
    LaunchTiles<ThreadTileOf<T, uint64_t>>(workspace, values.length, HashKernel<T>, op,
                                           values.as<T>(), outputs[0].as<uint64_t>(),
                                           values.length);
  });
  return values.length;
}

int64_t ScratchBytes(const Hash&, InputTypes) { return 0; }

}  // namespace warpset::internal::gpu
