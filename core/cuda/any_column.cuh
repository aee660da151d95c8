// Columns whose dtype a kernel learns at run time. One instantiation serves every dtype, at the
// price of a branch that all threads take alike.
#pragma once

#include "warpset/base/dtype.h"
#include "warpset/base/wide_key.h"

namespace warpset::internal::gpu {

// Reads as a pointer to its own type.
struct AnyColumn {
  static_assert(kAllDTypes.size() == 11 && kIdentifierDTypes.size() == 3,
                "each Visit method below must handle the new dtype");

  const void* data;
  DType dtype;

  // Calls visit(pointer) if the dtype is an integer or bool.
  template <typename Visit>
  __device__ void VisitInteger(Visit visit) const {
    if (dtype == DType::kInt64 || dtype == DType::kUint64) visit(As<uint64_t>());
    if (dtype == DType::kInt32) visit(As<int32_t>());
    if (dtype == DType::kUint32) visit(As<uint32_t>());
    if (dtype == DType::kInt16) visit(As<int16_t>());
    if (dtype == DType::kUint16) visit(As<uint16_t>());
    if (dtype == DType::kInt8) visit(As<int8_t>());
    if (dtype == DType::kUint8 || dtype == DType::kBool) visit(As<uint8_t>());
  }

  // For any number, and with int64 as itself, so that a conversion to double is right.
  template <typename Visit>
  __device__ void VisitNumber(Visit visit) const {
    if (dtype == DType::kFloat64) return visit(As<double>());
    if (dtype == DType::kFloat32) return visit(As<float>());
    if (dtype == DType::kInt64) return visit(As<int64_t>());
    VisitInteger(visit);
  }

  // With the unsigned integer of a number's width.
  template <typename Visit>
  __device__ void VisitWidth(Visit visit) const {
    using enum DType;
    if (dtype == kInt64 || dtype == kUint64 || dtype == kFloat64) return visit(As<uint64_t>());
    if (dtype == kInt32 || dtype == kUint32 || dtype == kFloat32) return visit(As<uint32_t>());
    if (dtype == kInt16 || dtype == kUint16) return visit(As<uint16_t>());
    visit(As<uint8_t>());
  }

  // With a type of any dtype's size.
  template <typename Visit>
  __device__ void VisitSize(Visit visit) const {
    if (dtype == DType::kBytes32) return visit(As<WideKey<4>>());
    if (dtype == DType::kBytes16 || dtype == DType::kUuid) return visit(As<WideKey<2>>());
    VisitWidth(visit);
  }

  // With a type whose keys are equal where a number's are.
  template <typename Visit>
  __device__ void VisitEquality(Visit visit) const {
    if (dtype == DType::kFloat64) return visit(As<double>());
    if (dtype == DType::kFloat32) return visit(As<float>());
    VisitWidth(visit);
  }

  template <typename T>
  __device__ const T* As() const {
    return static_cast<const T*>(data);
  }
};

// Indexes as an array of `Number`, which is int64_t, uint64_t or double.
template <typename Number>
struct WidenedColumn {
  AnyColumn column;

  __device__ Number operator[](int64_t row) const {
    if constexpr (std::is_floating_point_v<Number>) {
      return column.dtype == DType::kFloat32 ? column.As<float>()[row] : column.As<double>()[row];
    } else {
      Number value = 0;
      column.VisitInteger([&](const auto* typed) { value = static_cast<Number>(typed[row]); });
      return value;
    }
  }
};

}  // namespace warpset::internal::gpu
