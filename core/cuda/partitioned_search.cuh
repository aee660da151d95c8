// Searches keys that are far larger than the cache, for many values in no order. Each tile of
// values is ordered by bins, which are equal parts of the keys' range. The bins are then searched
// one after another, so that the keys in use stay in the cache, and are read from memory once.
#pragma once

#include <cstdint>

#include "warpset/cuda/block.cuh"
#include "warpset/cuda/directory_search.cuh"

namespace warpset::internal::gpu {

template <typename T>
struct BinnedValues {
  static constexpr int kWarps = 16;
  static constexpr int kThreads = kWarps * kWarpSize;
  using Tile = ThreadTile<1, 8, kThreads>;
  // A thread keeps each bin's start, and one more the last bin's end.
  static constexpr int kMostBinBits = 8;
  // A warp searches one bin's values in so many tiles.
  static constexpr int kTilesPerWarp = 8;

  int64_t tiles;
  int bin_bits;
  // For whole tiles. A value is replaced by its answer.
  BitsOf<T>* values;
  // Where in its tile each value went.
  uint16_t* places;
  // For each bin, and then for the end, where it starts in each tile. All are 0 for a tile that
  // isn't binned.
  uint16_t* starts;

  __device__ uint16_t& start(int bin, int64_t tile) const { return starts[bin * tiles + tile]; }
  __device__ bool is_binned(int64_t tile) const { return start(1 << bin_bits, tile) != 0; }
};

// A tile with many values in one bin is left alone, since a single warp would search them all.
template <typename T>
__global__ void __launch_bounds__(BinnedValues<T>::kThreads)
    BinValuesKernel(KeyDirectory<T> directory, const T* values, int64_t length,
                    BinnedValues<T> binned) {
  using Binned = BinnedValues<T>;
  using Tile = typename Binned::Tile;
  using Sums = SumOverWarps<int, Binned::kWarps>;
  __shared__ T ordered[Tile::kTile];
  __shared__ int starts[Binned::kThreads];
  __shared__ typename Sums::Storage sums;

  const auto thread = static_cast<int>(threadIdx.x);
  const int64_t first = int64_t{blockIdx.x} * Tile::kTile;
  const auto mine = Tile(length).Load(values);
  const auto bin_of = [&](T value) { return directory.PartOf(value, binned.bin_bits); };
  starts[thread] = 0;
  const bool is_skewed =
      __syncthreads_count(bin_of(mine[0]) == bin_of(values[first])) > Binned::kThreads / 8;
  if (is_skewed) {
    if (thread <= 1 << binned.bin_bits) binned.start(thread, blockIdx.x) = 0;
    return;
  }

  const auto ranks =
      Tile::Make([&](int item) { return atomicAdd(&starts[bin_of(mine[item])], 1); });
  __syncthreads();
  const PrefixSum<int> in_warp = WarpPrefixSum(starts[thread]);
  starts[thread] = Sums::Sum(sums, in_warp.total).before + in_warp.before;
  if (thread <= 1 << binned.bin_bits) binned.start(thread, blockIdx.x) = starts[thread];
  __syncthreads();
#pragma unroll
  for (int item = 0; item < Tile::kItems; ++item) {
    const int place = starts[bin_of(mine[item])] + ranks[item];
    ordered[place] = mine[item];
    binned.places[first + item * Binned::kThreads + thread] = place;
  }
  __syncthreads();
#pragma unroll
  for (int place = thread; place < Tile::kTile; place += Binned::kThreads) {
    binned.values[first + place] = BitCast<BitsOf<T>>(ordered[place]);
  }
}

// Blocks start in the order of their bins.
template <typename T, typename Result>
__global__ void __launch_bounds__(kTileThreads)
    SearchBinsKernel(KeyDirectory<T> directory, BinnedValues<T> binned, bool right) {
  using Binned = BinnedValues<T>;
  const uint32_t blocks_per_bin = gridDim.x >> binned.bin_bits;
  const auto bin = static_cast<int>(blockIdx.x / blocks_per_bin);
  const int64_t first_tile =
      (int64_t{blockIdx.x % blocks_per_bin} * kTileWarps + WarpIndex()) * Binned::kTilesPerWarp;

  // The first lanes each look at one tile, and then all lanes share those tiles' values evenly.
  const int64_t tile = first_tile + LaneIndex();
  const bool has_tile = LaneIndex() < Binned::kTilesPerWarp && tile < binned.tiles;
  const int start = has_tile ? binned.start(bin, tile) : 0;
  const PrefixSum<int> sum = WarpPrefixSum(has_tile ? binned.start(bin + 1, tile) - start : 0);
  for (int round = 0; round < sum.total; round += kWarpSize) {
    const int index = round + LaneIndex();
    int owner = 0;
#pragma unroll
    for (int step = Binned::kTilesPerWarp / 2; step > 0; step /= 2) {
      if (WarpShuffle(sum.before, owner + step) <= index) owner += step;
    }
    const int place = WarpShuffle(start - sum.before, owner) + index;
    if (index >= sum.total) continue;
    BitsOf<T>* const value = binned.values + (first_tile + owner) * Binned::Tile::kTile + place;
    const Result answer = directory.template Answer<Result>(BitCast<T>(__ldcs(value)), right);
    __stcs(value, static_cast<BitsOf<T>>(answer));
  }
}

// Puts the answers in the values' order, and searches the tiles that weren't binned.
template <typename T, typename Result>
__global__ void __launch_bounds__(BinnedValues<T>::kThreads)
    CollectAnswersKernel(KeyDirectory<T> directory, const T* values, int64_t length,
                         BinnedValues<T> binned, bool right, Result* results) {
  using Tile = typename BinnedValues<T>::Tile;
  __shared__ uint32_t answers[Tile::kTile];
  const int64_t first = int64_t{blockIdx.x} * Tile::kTile;
  if (!binned.is_binned(blockIdx.x)) {
    const int64_t end = min(first + Tile::kTile, length);
    for (int64_t index = first + threadIdx.x; index < end; index += blockDim.x) {
      results[index] = directory.template Answer<Result>(__ldcs(values + index), right);
    }
    return;
  }

  const Tile whole(first, first + Tile::kTile);
  const auto places = whole.Load(binned.places);
  const auto found = whole.Load(binned.values);
  whole.ForEach([&](int item) { answers[whole.Index(item) - first] = found[item]; });
  __syncthreads();
  Tile(length).Store(
      results, Tile::Make([&](int item) { return static_cast<Result>(answers[places[item]]); }));
}

}  // namespace warpset::internal::gpu
