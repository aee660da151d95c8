// An identifier as a back end sees it. Dtypes of one width share a type, and so their code.
#pragma once

#include <cstdint>
#include <type_traits>

#include "warpset/base/dtype.h"
#include "warpset/base/host_device.h"

namespace warpset::internal {

// Between a number and its big-endian bytes, in either direction.
WARPSET_HOST_DEVICE inline uint64_t SwapBytes(uint64_t word) {
#ifdef __CUDA_ARCH__
  const auto swap = [](uint64_t half) {
    return __byte_perm(static_cast<uint32_t>(half), 0, 0x0123);
  };
  return uint64_t{swap(word)} << 32 | swap(word >> 32);
#else
  return __builtin_bswap64(word);
#endif
}

template <int kWordCount>
struct alignas(16) WideKey {
  static constexpr int kWords = kWordCount;

  // Keys are ordered as their words are, and word 0 is the most significant.
  WARPSET_HOST_DEVICE uint64_t Word(int index) const { return SwapBytes(stored[index]); }

  // `compare` of the first words that differ, or else of the last. It reads no further than that.
  WARPSET_CALLS_EITHER_SIDE
  template <typename Compare>
  WARPSET_HOST_DEVICE bool CompareWords(const WideKey& other, Compare compare) const {
    uint64_t mine = stored[0];
    uint64_t theirs = other.stored[0];
    for (int i = 1; i < kWords && mine == theirs; ++i) {
      mine = stored[i];
      theirs = other.stored[i];
    }
    return compare(SwapBytes(mine), SwapBytes(theirs));
  }

  WARPSET_HOST_DEVICE bool operator==(const WideKey& other) const {
    uint64_t differences = 0;
    for (int i = 0; i < kWords; ++i) differences |= stored[i] ^ other.stored[i];
    return differences == 0;
  }
  WARPSET_HOST_DEVICE bool operator<(const WideKey& other) const {
    return CompareWords(other, [](uint64_t mine, uint64_t theirs) { return mine < theirs; });
  }
  WARPSET_HOST_DEVICE bool operator>(const WideKey& other) const { return other < *this; }
  WARPSET_HOST_DEVICE bool operator<=(const WideKey& other) const { return !(other < *this); }
  WARPSET_HOST_DEVICE bool operator>=(const WideKey& other) const { return !(*this < other); }

  uint64_t stored[kWords];
};

template <typename T>
concept Wide = std::is_same_v<T, WideKey<T::kWords>>;

// It is its own rank. See key_order.h.
template <int kWords>
WideKey<kWords> KeyRank(const WideKey<kWords>& key) {
  return key;
}

// As VisitDType, for an identifier's dtype.
template <typename Visitor>
decltype(auto) VisitWideKey(DType dtype, Visitor&& visit) {
  if (ByteWidth(dtype) == sizeof(WideKey<2>)) return visit(std::type_identity<WideKey<2>>{});
  return visit(std::type_identity<WideKey<4>>{});
}

// As VisitDType, for any dtype.
template <typename Visitor>
decltype(auto) VisitElement(DType dtype, Visitor&& visit) {
  return IsIdentifier(dtype) ? VisitWideKey(dtype, visit) : VisitDType(dtype, visit);
}

// As VisitNumber, for any dtype: for code that compares elements.
template <typename Visitor>
decltype(auto) VisitKey(DType dtype, Visitor&& visit) {
  return IsIdentifier(dtype) ? VisitWideKey(dtype, visit) : VisitNumber(dtype, visit);
}

// As VisitWidth, for any dtype: for code that only moves elements.
template <typename Visitor>
decltype(auto) VisitSize(DType dtype, Visitor&& visit) {
  return IsIdentifier(dtype) ? VisitWideKey(dtype, visit) : VisitWidth(dtype, visit);
}

}  // namespace warpset::internal
