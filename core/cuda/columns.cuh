// Columns that follow the rows that a kernel keeps. Each kind has empty(), and ForEach(visit),
// which calls visit(a, b, out) with a column's typed pointers. Only a merge has a `b`.
#pragma once

#include <cstdint>

#include "warpset/base/host_device.h"
#include "warpset/cuda/any_column.cuh"

namespace warpset::internal::gpu {

struct NoColumns {
  WARPSET_HOST_DEVICE bool empty() const { return true; }
  template <typename Visit>
  __device__ void ForEach(Visit) const {}
};

// Empty if `out` is null.
template <typename T>
struct OneColumn {
  const T* a;
  const T* b;
  T* out;

  WARPSET_HOST_DEVICE bool empty() const { return out == nullptr; }
  template <typename Visit>
  __device__ void ForEach(Visit visit) const {
    if (!empty()) visit(a, b, out);
  }
};

// Their number and dtypes are known only at run time.
struct AnyColumns {
  static constexpr int kCapacity = 8;

  struct Column {
    const void* a = nullptr;
    const void* b = nullptr;
    void* out = nullptr;
    DType dtype = DType::kBool;

    template <typename Visitor>
    __device__ void Visit(Visitor visit) const {
      AnyColumn{a, dtype}.VisitSize([&]<typename T>(const T* typed) {
        visit(typed, static_cast<const T*>(b), static_cast<T*>(out));
      });
    }
  };

  Column columns[kCapacity];
  int count = 0;

  void Add(const void* a, const void* b, void* out, DType dtype) {
    columns[count++] = {a, b, out, dtype};
  }

  WARPSET_HOST_DEVICE bool empty() const { return count == 0; }
  template <typename Visit>
  __device__ void ForEach(Visit visit) const {
#pragma unroll 1
    for (int index = 0; index < count; ++index) columns[index].Visit(visit);
  }
};

}  // namespace warpset::internal::gpu
