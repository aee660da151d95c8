#pragma once

#include <cstdint>
#include <string_view>
#include <type_traits>

#include "warpset/base/key_order.h"
#include "warpset/base/status.h"
#include "warpset/base/wide_key.h"
#include "warpset/ops/arguments.h"
#include "warpset/ops/signature.h"
#include "warpset/ops/traits.h"

namespace warpset::internal {

// Input: an array. Result: each element's hash, as operations.proto defines it for good.
struct Hash {
  uint64_t seed = 0;

  template <typename T>
  WARPSET_HOST_DEVICE uint64_t operator()(T element) const {
    constexpr uint64_t kGoldenRatio = 0x9e37'79b9'7f4a'7c15;
    return Scramble(WordOf(element) * kGoldenRatio + Scramble(seed + kGoldenRatio));
  }

  template <int kWords>
  WARPSET_HOST_DEVICE uint64_t operator()(WideKey<kWords> key) const {
    uint64_t hash = seed;
    for (int i = 0; i < kWords; ++i) hash = Hash{hash}(key.Word(i));
    return hash;
  }

  // SplitMix64's output function.
  WARPSET_HOST_DEVICE static uint64_t Scramble(uint64_t word) {
    word = (word ^ word >> 30) * 0xbf58'476d'1ce4'e5b9;
    word = (word ^ word >> 27) * 0x94d0'49bb'1331'11eb;
    return word ^ word >> 31;
  }

  // Equal keys give equal words.
  template <typename T>
  WARPSET_HOST_DEVICE static uint64_t WordOf(T element) {
    if constexpr (std::is_floating_point_v<T>) {
      return BitCast<uint64_t>(KeyOfRank<double>(KeyRank<double>(element)));
    } else {
      return static_cast<uint64_t>(element);
    }
  }
};

#define WARPSET_HASH_OPS(X) X(Hash)

inline std::string_view Name(const Hash&) { return "hash"; }
inline ResultTypes Infer(const Hash&, InputTypes inputs) {
  WARPSET_RETURN_IF_ERROR(ExpectInputCount(inputs, 1));
  return OneResult(DType::kUint64, inputs[0].length);
}
inline OpTraits Traits(const Hash&, InputTypes inputs) { return PlainTraits(inputs); }

}  // namespace warpset::internal
