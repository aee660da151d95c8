// Keys of any dtypes as columns of unsigned integers, which order as the keys do. A number is one
// such column, and an identifier has one for each of its words.
#pragma once

#include <cstdint>

#include "warpset/base/arithmetic.h"
#include "warpset/base/key_order.h"
#include "warpset/cuda/any_column.cuh"

namespace warpset::internal::gpu {

// `Void` is const for a column that is only read.
template <typename Void>
struct BasicRankColumn {
  // Of an identifier, the first row's word.
  Void* data = nullptr;
  DType dtype = DType::kBool;
  // Of a whole key. Only an identifier has several.
  uint8_t words = 1;
  uint8_t bits = 0;

  __device__ uint64_t operator[](int64_t row) const {
    if (words > 1) return SwapBytes(static_cast<const uint64_t*>(data)[row * words]);
    uint64_t rank = 0;
    AnyColumn{data, dtype}.VisitNumber([&](const auto* keys) { rank = KeyRank(keys[row]); });
    return rank;
  }

  __device__ void Set(int64_t row, uint64_t rank) const {
    if (words > 1) {
      static_cast<uint64_t*>(data)[row * words] = SwapBytes(rank);
      return;
    }
    if (dtype == DType::kBool) rank = rank != 0;
    AnyColumn{data, dtype}.VisitNumber([&]<typename T>(const T*) {
      static_cast<T*>(data)[row] = KeyOfRank<T>(static_cast<BitsOf<T>>(rank));
    });
  }
};

// Most significant first.
template <typename Void>
struct BasicRankColumns {
  // Enough for any row of 32 bytes.
  static constexpr int kCapacity = 32;

  BasicRankColumn<Void> columns[kCapacity];
  int count = 0;

  // False if there are too many.
  template <typename Views>
  bool AddAll(const Views& views) {
    for (const auto& view : views) {
      const int words = CeilDiv(ByteWidth(view.dtype), 8);
      for (int word = 0; word < words; ++word) {
        if (count == kCapacity) return false;
        columns[count++] = {view.template as<uint64_t>() + word, view.dtype,
                            static_cast<uint8_t>(words),
                            static_cast<uint8_t>(8 * ByteWidth(view.dtype) / words)};
      }
    }
    return true;
  }
};

using RankColumn = BasicRankColumn<const void>;
using RankColumns = BasicRankColumns<const void>;
using MutableRankColumns = BasicRankColumns<void>;

}  // namespace warpset::internal::gpu
