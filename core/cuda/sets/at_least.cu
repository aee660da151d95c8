// Counts each tile's keys in a hash table. The thread whose key brings a count to the threshold
// keeps that key, so the table is never read through. The keys that are kept are then sorted.
#include <algorithm>
#include <cstdint>
#include <limits>

#include "warpset/cuda/kernels.h"
#include "warpset/cuda/sets/key_buckets.cuh"
#include "warpset/cuda/sets/key_tiles.cuh"

namespace warpset::internal::gpu {
namespace {

constexpr int kCountingWarps = 16;
constexpr int kCountingThreads = kCountingWarps * kWarpSize;
constexpr int kCountingBlocks = 2;
constexpr int kCountedItems = 12;
using CountedKeys = TileKeys<kCountingWarps, kCountedItems>;
using CountedRanks = Registers<uint64_t, kCountedItems>;

// In shared memory. A `Count` must hold the number of sets.
template <typename Count>
struct KeyCounts {
  static constexpr int kSlots = 8192;
  static constexpr int kCountsPerWord = sizeof(uint32_t) / sizeof(Count);

  __device__ void Clear() {
    BlockFill(table, 0xff);
    BlockFill(words, 0);
  }

  // Gives the count before.
  __device__ uint32_t Add(uint64_t rank) {
    const int slot = table.Insert(rank);
    const int shift = 32 / kCountsPerWord * (slot % kCountsPerWord);
    return static_cast<Count>(atomicAdd(&words[slot / kCountsPerWord], 1U << shift) >> shift);
  }

  RankTable<kSlots> table;
  uint32_t words[kSlots / kCountsPerWord];
};

struct CountingTotals {
  unsigned long long kept;
  bool overflowed;
};

// Lists the keys that reach the threshold, in no order. All of a block's threads call its methods.
struct KeptKeys {
  // `keeps` has a bit for each of the thread's items.
  template <typename RankOf>
  __device__ void Add(uint32_t keeps, RankOf rank_of) {
    const int of_warp = WarpSum(__popc(keeps));
    count += of_warp;
    if (keys == nullptr) return;
    auto next = static_cast<int64_t>(BlockReserve(&totals->kept, of_warp));
#pragma unroll
    for (int item = 0; item < kCountedItems; ++item) {
      const bool is_kept = (keeps >> item & 1) != 0;
      const uint32_t ballot = WarpBallot(is_kept);
      if (is_kept) codec.Store(keys, next + WarpRank(ballot), rank_of(item));
      next += __popc(ballot);
    }
  }

  __device__ void Finish() const {
    if (keys == nullptr && LaneIndex() == 0) atomicAdd(&totals->kept, count);
  }

  RankCodec codec;
  uint32_t threshold;
  // Null if they are only counted.
  void* keys;
  CountingTotals* totals;
  int64_t count = 0;
};

struct TileCountingStorage {
  KeyCounts<uint8_t> counts;
  CountedKeys::Storage keys;
};
static_assert(AtLeast::kMostTiledSets <= std::numeric_limits<uint8_t>::max());

__global__ void __launch_bounds__(kCountingThreads, kCountingBlocks)
    CountTilesKernel(const __grid_constant__ PlainSets sets, const int64_t* cuts, int64_t tiles,
                     KeptKeys kept) {
  auto& storage = SharedStorage<TileCountingStorage>();
  const auto clear = [&] { storage.counts.Clear(); };
  CountedKeys(storage.keys, sets)
      .ForEachBatch(cuts, tiles, clear, [&](const CountedKeys::Batch& batch) {
        uint32_t keeps = 0;
#pragma unroll
        for (int item = 0; item < kCountedItems; ++item) {
          if (!batch.Has(item)) continue;
          keeps |= uint32_t{storage.counts.Add(batch.ranks[item]) + 1 == kept.threshold} << item;
        }
        kept.Add(keeps, [&](int item) { return batch.ranks[item]; });
      });
  kept.Finish();
}

struct BucketCountingStorage {
  KeyCounts<uint16_t> counts;
  typename SumOverWarps<int, kCountingWarps>::Storage new_keys;
};
static_assert(kMostSets <= std::numeric_limits<uint16_t>::max() &&
              sizeof(BucketCountingStorage) <= kMostSharedBytes);

// Frequent keys can make a tile any length, so it goes in batches that are sure to fit the table.
__global__ void __launch_bounds__(kCountingThreads, kCountingBlocks)
    CountBucketsKernel(const uint64_t* scrambled, RankScrambler scrambler, const int64_t* cuts,
                       int64_t tiles, KeptKeys kept) {
  constexpr int kMostTableKeys = KeyBuckets::kUsualDistinctKeys + 2 * kCountingThreads;
  static_assert(kMostTableKeys < KeyCounts<uint16_t>::kSlots);
  auto& storage = SharedStorage<BucketCountingStorage>();
  const auto number = [](int item) {
    return static_cast<int>(threadIdx.x) + item * kCountingThreads;
  };
  for (int64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    int64_t next = cuts[tile];
    const int64_t end = cuts[tile + 1];
    if (next < end) storage.counts.Clear();
    for (int distinct = 0; next < end;) {
      if (distinct > KeyBuckets::kUsualDistinctKeys) {
        kept.totals->overflowed = true;
        return;
      }
      const auto size = static_cast<int>(
          min(end - next, int64_t{min(kMostTableKeys - distinct, CountedKeys::kCapacity)}));
      const CountedRanks ranks = MakeRegisters<kCountedItems>(
          [&](int item) { return number(item) < size ? scrambled[next + number(item)] : 0; });
      __syncthreads();
      uint32_t keeps = 0;
      int new_keys = 0;
#pragma unroll
      for (int item = 0; item < kCountedItems; ++item) {
        if (number(item) >= size) continue;
        const uint32_t before = storage.counts.Add(ranks[item]);
        new_keys += before == 0;
        keeps |= uint32_t{before + 1 == kept.threshold} << item;
      }
      distinct += SumOverWarps<int, kCountingWarps>::Sum(storage.new_keys, WarpSum(new_keys)).total;
      kept.Add(keeps, [&](int item) { return scrambler(ranks[item]); });
      next += size;
    }
  }
  kept.Finish();
}

Grid CountingGrid(const Workspace& workspace, int64_t tiles, size_t shared_bytes) {
  return {std::min(tiles, int64_t{workspace.multiprocessors()} * kCountingBlocks), kCountingWarps,
          shared_bytes};
}

Length CountInTiles(Workspace& workspace, Inputs inputs, const KeptKeys& kept) {
  const PlainSets sets(inputs);
  WARPSET_ASSIGN_OR_RETURN(const TileCuts cuts,
                           CutIntoTiles(workspace, sets, CountedKeys::kCapacity));
  LaunchGrid(workspace, CountingGrid(workspace, cuts.tiles, sizeof(TileCountingStorage)),
             CountTilesKernel, sets, cuts.cuts.data(), cuts.tiles, kept);
  return workspace.Fetch(&kept.totals->kept);
}

Length CountInBuckets(Workspace& workspace, Inputs inputs, const KeptKeys& kept,
                      bool sorts_in_full = false) {
  {
    WARPSET_ASSIGN_OR_RETURN(const KeyBuckets buckets,
                             SortIntoBuckets(workspace, inputs, sorts_in_full));
    LaunchGrid(workspace, CountingGrid(workspace, buckets.tiles(), sizeof(BucketCountingStorage)),
               CountBucketsKernel, buckets.scrambled_ranks.data(), buckets.scrambler,
               buckets.cuts.data(), buckets.tiles(), kept);
  }
  WARPSET_ASSIGN_OR_RETURN(const CountingTotals totals, workspace.Fetch(kept.totals));
  if (!totals.overflowed) return totals.kept;
  WARPSET_RETURN_IF_CUDA_ERROR(cudaMemsetAsync(kept.totals, 0, sizeof(totals), workspace.stream()));
  return CountInBuckets(workspace, inputs, kept, /*sorts_in_full=*/true);
}

}  // namespace

Length Run(Workspace& workspace, const AtLeast& op, Inputs inputs, Outputs outputs) {
  if (std::ranges::all_of(inputs, [](const ArrayView& set) { return set.length == 0; })) return 0;
  WARPSET_ASSIGN_OR_RETURN(const auto totals, workspace.ZeroedScratch<CountingTotals>(1));
  WARPSET_ASSIGN_OR_RETURN(const auto keys,
                           workspace.Scratch<char>(outputs.empty() ? 0 : outputs[0].bytes()));
  const KeptKeys kept = {RankCodec(inputs[0].dtype), static_cast<uint32_t>(op.threshold),
                         keys.data(), totals.data()};
  WARPSET_ASSIGN_OR_RETURN(const int64_t length, inputs.size() <= AtLeast::kMostTiledSets
                                                     ? CountInTiles(workspace, inputs, kept)
                                                     : CountInBuckets(workspace, inputs, kept));
  if (outputs.empty() || length == 0) return length;
  const ArrayView unsorted = {inputs[0].dtype, keys.data(), length};
  return Run(workspace, Sort{}, {&unsorted, 1}, outputs);
}

int64_t ScratchBytes(const AtLeast& op, InputTypes inputs) {
  const ArrayType kept = {inputs[0].dtype, Infer(op, inputs)->front().length};
  const int64_t keys = MostBytes(inputs) / ByteWidth(kept.dtype);
  const auto sets = static_cast<int>(inputs.size());
  const int64_t counting = sets <= AtLeast::kMostTiledSets
                               ? CuttingScratchBytes(keys, sets, CountedKeys::kCapacity)
                               : BucketingScratchBytes(keys, sets);
  return kept.most_bytes() + std::max(counting, ScratchBytes(Sort{}, {&kept, 1}));
}

}  // namespace warpset::internal::gpu
