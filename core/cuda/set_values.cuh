// How value columns follow the keys of a merged tile.
#pragma once

#include "warpset/cuda/merge_path.cuh"

namespace warpset::internal::gpu {

// Where in its tile a key came from: an index into A's part, or the complement of one into B's.
using Origin = int16_t;

// Called by a warp. Copies the values of `count` keys, from the tile at `begin`, to `offset`.
// Out of line, since it is long and a kernel calls it from two places.
template <typename Values>
__device__ __noinline__ void CopyValues(const Values& values, Cut<int64_t> begin,
                                        const Origin* origins, int count, int64_t offset) {
  __builtin_assume(__isShared(origins));
  values.ForEach([&]<typename T>(const T* a, const T* b, T* out) {
    WarpStore<sizeof(T) == 8 ? 12 : 8>(out + offset, count, [&](int k) {
      const int origin = origins[k];
      return *(origin >= 0 ? a + begin.a + origin : b + begin.b + ~origin);
    });
  });
}

// Asks for the values between two cuts to be brought into L2. Only Hopper and later can.
template <typename Values>
__device__ __noinline__ void PrefetchValues([[maybe_unused]] const Values& values,
                                            [[maybe_unused]] Cut<int64_t> begin,
                                            [[maybe_unused]] Cut<int64_t> end) {
#if __CUDA_ARCH__ >= 900
  const auto prefetch = [](const void* first, const void* last) {
    const uintptr_t from = RoundUp(reinterpret_cast<uintptr_t>(first), 16);
    const uintptr_t to = reinterpret_cast<uintptr_t>(last) / 16 * 16;
    if (from >= to) return;
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(from),
                 "r"(static_cast<uint32_t>(to - from)));
  };
  values.ForEach([&]<typename T>(const T* a, const T* b, T*) {
    prefetch(a + begin.a, a + end.a);
    prefetch(b + begin.b, b + end.b);
  });
#endif
}

}  // namespace warpset::internal::gpu
