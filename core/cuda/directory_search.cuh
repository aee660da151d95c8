// Searches for many values in no order. A binary search misses the cache at each of its last ten or
// so steps. Here a directory, which the cache holds, gives a value's bucket of the keys' range, and
// where that is of ordinary size the value's place in it is guessed, mostly to within one miss.
#pragma once

#include <cstdint>
#include <type_traits>

#include "warpset/base/key_order.h"
#include "warpset/cuda/launch.cuh"
#include "warpset/cuda/search.cuh"

namespace warpset::internal::gpu {

// It reads only inside `keys`, sorted or not.
template <typename T>
class KeyDirectory {
 public:
  // `starts` has room for 2^bits + 1 entries. Keys that are streamed leave the cache first, and so
  // don't push the directory out of it.
  KeyDirectory(const T* keys, uint32_t count, uint32_t* starts, int bits, bool streams_keys)
      : keys_(keys), count_(count), starts_(starts), bits_(bits), streams_keys_(streams_keys) {}

  // Threads must set every entry before any searches.
  __device__ void SetEntry(uint32_t bucket) const {
    if (bucket > 1U << bits_) return;
    const Range range = KeyRange();
    starts_[bucket] = FirstWhere<int64_t>(0, count_, [&](int64_t index) {
      return (Rank(index) - range.least) >> range.shift >= bucket;
    });
  }

  // Which of 2^part_bits equal parts of the directory the value is in, or is nearest to.
  __device__ int PartOf(T value, int part_bits) const {
    const Range range = KeyRange();
    const uint64_t rank = KeyRank(value);
    const uint64_t bucket = rank < range.least ? 0 : (rank - range.least) >> range.shift;
    return static_cast<int>(min(bucket >> (bits_ - part_bits), (uint64_t{1} << part_bits) - 1));
  }

  // Whether the value occurs, for a bool Result, or else its place.
  template <typename Result>
  __device__ Result Answer(T value, bool right) const {
    constexpr bool kMembership = std::is_same_v<Result, bool>;
    const int64_t place = Search<kMembership>(value, right);
    return kMembership ? place == kFound : place;
  }

 private:
  static constexpr int64_t kFound = -1;
  // In a bucket over so many times the mean, the keys aren't spread evenly, and guesses are wasted.
  static constexpr int64_t kLargestGuessedBucket = 8;
  static constexpr int kMostGuesses = 5;
  // Memory is read a sector at a time, so a guess looks at all of one.
  static constexpr int kSectorKeys = 32 / sizeof(T);

  struct Range {
    uint64_t least;
    int shift;
  };

  // How many keys are less than the value, or if `right`, not greater. With `kStopsAtEqual`, it
  // gives kFound at the first sight of an equal key.
  template <bool kStopsAtEqual>
  __device__ int64_t Search(T value, bool right) const {
    const Range range = KeyRange();
    const uint64_t rank = KeyRank(value);
    if (rank < range.least) return 0;
    const uint64_t bucket = (rank - range.least) >> range.shift;
    if (bucket >> bits_ != 0) return count_;

    // The answer is from `low` to `high`.
    int64_t low = starts_[bucket];
    int64_t high = starts_[bucket + 1];
    bool is_found = false;
    const auto is_after = [&](uint64_t key) {
      if (kStopsAtEqual) is_found |= key == rank;
      return right ? key > rank : key >= rank;
    };

    const float density =
        static_cast<float>(high - low) / static_cast<float>(uint64_t{1} << range.shift);
    const auto rows_from = [&](uint64_t key) {
      return __float2ll_rz(density * static_cast<float>(static_cast<int64_t>(rank - key)));
    };
    int64_t guess = low + rows_from(range.least + (bucket << range.shift));
    int guesses = high - low <= kLargestGuessedBucket * ((count_ >> bits_) + 1) ? kMostGuesses : 0;
#pragma unroll 1
    for (; guesses > 0 && low < high && !is_found; --guesses) {
      guess = min(max(guess, low), high - 1);
      const int64_t first =
          guess - reinterpret_cast<uintptr_t>(keys_ + guess) / sizeof(T) % kSectorKeys;
      if (first < 0 || first + kSectorKeys > count_) break;
      const Registers<T, kSectorKeys> sector = LoadSector(first);
      int before = 0;
#pragma unroll
      for (int key = 0; key < kSectorKeys; ++key) before += !is_after(KeyRank(sector[key]));
      if (before > 0) low = first + before;
      if (before < kSectorKeys) high = first + before;
      guess = before == 0 ? high + rows_from(KeyRank(sector[0]))
                          : low + rows_from(KeyRank(sector[kSectorKeys - 1]));
    }
    if (!is_found)
      low = FirstWhere(low, high, [&](int64_t index) { return is_after(Rank(index)); });
    return is_found ? kFound : low;
  }

  __device__ Registers<T, kSectorKeys> LoadSector(int64_t first) const {
    const auto* const halves = reinterpret_cast<const uint4*>(keys_ + first);
    return BitCast<Registers<T, kSectorKeys>>(
        streams_keys_ ? Registers<uint4, 2>{{__ldcs(halves), __ldcs(halves + 1)}}
                      : Registers<uint4, 2>{{halves[0], halves[1]}});
  }

  __device__ uint64_t Rank(int64_t index) const { return KeyRank(keys_[index]); }
  __device__ Range KeyRange() const {
    const uint64_t least = Rank(0);
    return {least, max(64 - __clzll(static_cast<long long>(Rank(count_ - 1) - least)) - bits_, 0)};
  }

  const T* keys_;
  uint32_t count_;
  uint32_t* starts_;
  int bits_;
  bool streams_keys_;
};

template <typename T>
__global__ void __launch_bounds__(kTileThreads) MakeDirectoryKernel(KeyDirectory<T> directory) {
  directory.SetEntry(blockIdx.x * kTileThreads + threadIdx.x);
}

template <typename T, typename Result>
__global__ void __launch_bounds__(kTileThreads)
    SearchDirectoryKernel(KeyDirectory<T> directory, const T* values, int64_t length, bool right,
                          Result* results) {
  const int64_t index = int64_t{blockIdx.x} * kTileThreads + threadIdx.x;
  if (index >= length) return;
  // Read once, so it shouldn't push the directory out of the cache.
  results[index] = directory.template Answer<Result>(__ldcs(values + index), right);
}

}  // namespace warpset::internal::gpu
