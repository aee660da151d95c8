// Small pieces for working on columns whose dtype is known only at run time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "warpset/base/array_view.h"
#include "warpset/cpu/workers.h"

namespace warpset::internal::cpu {

// As VisitDType, but a bool is the uint8 0 or 1, and shares that type's code.
template <typename Visitor>
decltype(auto) VisitNumber(DType dtype, Visitor&& visit) {
  return VisitDType(dtype, [&]<typename T>(std::type_identity<T>) -> decltype(auto) {
    return visit(std::type_identity<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>>{});
  });
}

// The elements from `offset` on.
inline ArrayView From(const ArrayView& view, int64_t offset) {
  return {view.dtype, view.as<std::byte>() + offset * ByteWidth(view.dtype), view.length - offset};
}

inline MutableArrayView From(const MutableArrayView& view, int64_t offset) {
  return {view.dtype, view.as<std::byte>() + offset * ByteWidth(view.dtype), view.length - offset};
}

// Copies the first `count` elements.
void Copy(Workers& workers, const ArrayView& source, int64_t count, const MutableArrayView& target);

// Sets the first `count` elements to the low bytes of `bits`, on this thread.
void FillBits(uint64_t bits, int64_t count, const MutableArrayView& target);

// target[i] = source[rows[i]], on this thread.
void Gather(const ArrayView& source, std::span<const int64_t> rows, const MutableArrayView& target);

}  // namespace warpset::internal::cpu
