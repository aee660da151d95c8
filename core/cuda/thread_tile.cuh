// How the kernels that stream through arrays divide them among threads.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "warpset/base/arithmetic.h"
#include "warpset/cuda/warp.cuh"

namespace warpset::internal::gpu {

inline constexpr int kTileWarps = 8;
inline constexpr int kTileThreads = kTileWarps * kWarpSize;

// An array in registers, so it may be indexed only in unrolled loops.
template <typename T, int kCount>
struct Registers {
  T values[kCount];

  __device__ T& operator[](int item) { return values[item]; }
  __device__ const T& operator[](int item) const { return values[item]; }
};

// `make(item)` for every item.
template <int kCount, typename Function>
__device__ auto MakeRegisters(Function make) {
  Registers<decltype(make(0)), kCount> items;
#pragma unroll
  for (int item = 0; item < kCount; ++item) items[item] = make(item);
  return items;
}

// An input that is either as long as the result or one element, which stands for all.
template <typename T>
struct Broadcast {
  const T* data;
  bool single;
};

// One thread's part of a block's tile: kPacks packs of kPackSize neighbouring items, with the
// packs of neighbouring threads side by side. A pack moves in one access where its array is
// aligned for that, and item by item elsewhere. Which thread gets an item never depends on an
// address.
template <int kPackItems, int kPackCount, int kThreads = kTileThreads>
class ThreadTile {
 public:
  static constexpr int kPackSize = kPackItems;
  static constexpr int kPacks = kPackCount;
  static constexpr int kItems = kPackSize * kPacks;
  static constexpr int kTile = kItems * kThreads;

  template <typename T>
  using Items = Registers<T, kItems>;

  // Of the tile from `start`, cut short at `end`.
  __device__ ThreadTile(int64_t start, int64_t end)
      : start_(start), size_(end - start < kTile ? static_cast<int>(end - start) : kTile) {}
  // Of this block's tile, in a kernel that LaunchTiles() started.
  __device__ explicit ThreadTile(int64_t length)
      : ThreadTile(int64_t{blockIdx.x} * kTile, length) {}

  // Where an item is in the array. It rises with `item`.
  __device__ int64_t Index(int item) const { return start_ + Offset(item); }
  __device__ bool Has(int item) const { return Offset(item) < size_; }

  // Items past the end are zero. So may those be whose bits in `wanted` are.
  template <typename T>
  __device__ Items<T> Load(const T* array, uint32_t wanted = ~0U) const {
    const T* const first = array + start_;
    Items<T> items;
    if constexpr (kPackSize > 1) {
      if (MovesPacks(first)) {
#pragma unroll
        for (int item = 0; item < kItems; item += kPackSize) {
          Pack<T> pack = {};
          if (wanted >> item & LowBits(kPackSize)) {
            pack = *reinterpret_cast<const Pack<T>*>(first + Offset(item));
          }
          memcpy(&items[item], &pack, sizeof(pack));
        }
        return items;
      }
    }
#pragma unroll
    for (int item = 0; item < kItems; ++item) {
      items[item] = Has(item) && (wanted >> item & 1) ? first[Offset(item)] : T{};
    }
    return items;
  }

  template <typename T>
  __device__ Items<T> Load(Broadcast<T> operand) const {
    if (!operand.single) return Load(operand.data);
    const T value = *operand.data;
    return Make([&](int) { return value; });
  }

  template <typename T>
  __device__ void Store(T* array, const Items<T>& items) const {
    T* const first = array + start_;
    if constexpr (kPackSize > 1) {
      if (MovesPacks(first)) {
#pragma unroll
        for (int item = 0; item < kItems; item += kPackSize) {
          Pack<T> pack;
          memcpy(&pack, &items[item], sizeof(pack));
          // The compiler splits a plain store of two 8-byte items back into pieces.
          __stwb(reinterpret_cast<Pack<T>*>(first + Offset(item)), pack);
        }
        return;
      }
    }
#pragma unroll
    for (int item = 0; item < kItems; ++item) {
      if (Has(item)) first[Offset(item)] = items[item];
    }
  }

  // `make(item)` for every item, past the end too.
  template <typename Function>
  __device__ static auto Make(Function make) {
    return MakeRegisters<kItems>(make);
  }

  // `visit(item)` for the items before the end, in order.
  template <typename Function>
  __device__ void ForEach(Function visit) const {
#pragma unroll
    for (int item = 0; item < kItems; ++item) {
      if (Has(item)) visit(item);
    }
  }

 private:
  template <int kBytes>
  using Word = std::conditional_t<
      kBytes == 16, uint4,
      std::conditional_t<kBytes == 8, uint2, std::conditional_t<kBytes == 4, uint32_t, uint16_t>>>;
  template <typename T>
  using Pack = Word<kPackSize * sizeof(T)>;

  __device__ static int Offset(int item) {
    const int pack = item / kPackSize * kThreads + static_cast<int>(threadIdx.x);
    return pack * kPackSize + item % kPackSize;
  }

  template <typename T>
  __device__ bool MovesPacks(const T* first) const {
    static_assert(sizeof(Pack<T>) == kPackSize * sizeof(T));
    return size_ == kTile && reinterpret_cast<uintptr_t>(first) % sizeof(Pack<T>) == 0;
  }

  int64_t start_;
  int size_;
};

// Packs of 16 bytes, or of one item. Narrow items get only one, as each takes a whole register.
template <int kWidth>
using ThreadTileOfWidth = ThreadTile<CeilDiv(16, kWidth), (kWidth >= 4 ? 2 : 1)>;

template <typename... Ts>
inline constexpr int kWidest = std::max({int{sizeof(Ts)}...});

// For a kernel that moves arrays of these types.
template <typename... Ts>
using ThreadTileOf = ThreadTileOfWidth<kWidest<Ts...>>;

// For reductions: a contiguous range of whole tiles for each of a bounded
// number of blocks. The division depends on the length alone, so float results repeat.
class BlockRanges {
 public:
  explicit BlockRanges(int64_t length)
      : length_(length),
        range_(RoundUp(CeilDiv(std::max<int64_t>(length, 1), kMaxBlocks), kGranule)) {}

  // One at least.
  int blocks() const { return static_cast<int>(CeilDiv(std::max<int64_t>(length_, 1), range_)); }

  // This block's range.
  __device__ int64_t begin() const { return blockIdx.x * range_; }
  __device__ int64_t end() const { return begin() + range_ < length_ ? begin() + range_ : length_; }

 private:
  // A multiple of every tile. No more blocks than that, so one block can combine their results.
  static constexpr int64_t kGranule = 4096;
  static constexpr int64_t kMaxBlocks = kGranule;

  int64_t length_;
  int64_t range_;
};

}  // namespace warpset::internal::gpu
