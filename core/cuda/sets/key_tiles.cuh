// Cuts many plain sets at the same keys, into tiles that a thread block can put in a hash table.
#pragma once

#include <cstdint>

#include "warpset/cuda/hash.h"
#include "warpset/cuda/sets/operands.cuh"
#include "warpset/ops/many_sets.h"

namespace warpset::internal::gpu {

// Small enough to be a kernel's argument.
struct PlainSets {
  explicit PlainSets(Inputs inputs);

  RankCodec codec;
  int count;
  const void* keys[AtLeast::kMostTiledSets] = {};
  int64_t lengths[AtLeast::kMostTiledSets] = {};
};

struct TileCuts {
  int64_t tiles;
  // For each tile and one more, where it begins in each set.
  Buffer<int64_t> cuts;
};

// The cuts come from a sample. They aim at four fifths of `capacity` keys in a tile, and leave a
// few tiles with more than all of it.
absl::StatusOr<TileCuts> CutIntoTiles(Workspace& workspace, const PlainSets& sets, int capacity);
int64_t CuttingScratchBytes(int64_t keys, int sets, int capacity);

// Hands each of a block's threads up to kItems keys of a tile at a time. All must call its methods.
template <int kWarps, int kItems>
class TileKeys {
  static constexpr int kThreads = kWarps * kWarpSize;
  static constexpr int kSets = AtLeast::kMostTiledSets;
  using Counts = SumOverWarps<int, kWarps>;
  static_assert(kThreads >= kSets);

 public:
  static constexpr int kCapacity = kThreads * kItems;

  struct Storage {
    // The keys are numbered set by set. Key i of set s is at origins[s] + i widths.
    uintptr_t origins[kSets];
    int starts[kSets];
    typename Counts::Storage counts;
    uint32_t longest;
    uint64_t pivot;
  };

  struct Batch {
    __device__ bool Has(int item) const {
      return static_cast<int>(threadIdx.x) + item * kThreads < total;
    }

    Registers<uint64_t, kItems> ranks;
    Registers<int, kItems> sets;
    int total;
  };

  __device__ TileKeys(Storage& storage, const PlainSets& sets) : storage_(storage), sets_(sets) {}

  // Calls process(batch) until the block's share of the tiles is done. Equal keys are in one batch.
  // Before each call all threads pass a barrier, and before that, call prepare().
  template <typename Prepare, typename Process>
  __device__ void ForEachBatch(const int64_t* cuts, int64_t tiles, Prepare prepare,
                               Process process) const {
    const auto set = static_cast<int>(threadIdx.x);
    const bool has_set = set < sets_.count;
    const void* const keys = has_set ? sets_.keys[set] : nullptr;
    for (int64_t tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
      int64_t next = has_set ? cuts[tile * sets_.count + set] : 0;
      const int64_t end = has_set ? cuts[(tile + 1) * sets_.count + set] : 0;
      do {
        prepare();
        auto count = static_cast<int>(end - next);
        PrefixSum<int> place = Place(count);
        for (; place.total > kCapacity; place = Place(count)) count = Shorten(keys, next, count);
        if (set < kSets) {
          storage_.starts[set] = place.before;
          storage_.origins[set] = reinterpret_cast<uintptr_t>(keys) +
                                  (next - place.before) * ByteCount(sets_.codec.width());
        }
        __syncthreads();
        process(Load(place.total));
        next += count;
      } while (__syncthreads_or(next < end) != 0);
    }
  }

 private:
  __device__ PrefixSum<int> Place(int count) const {
    const PrefixSum<int> in_warp = WarpPrefixSum(count);
    const PrefixSum<int> of_warps = Counts::Sum(storage_.counts, in_warp.total);
    return {of_warps.before + in_warp.before, of_warps.total};
  }

  // Ends the batch at a key in the middle of its longest set.
  __device__ int Shorten(const void* keys, int64_t next, int count) const {
    const uint32_t bid = count * kThreads + threadIdx.x;
    if (threadIdx.x == 0) storage_.longest = 0;
    __syncthreads();
    if (count > 0) atomicMax(&storage_.longest, bid);
    __syncthreads();
    if (bid == storage_.longest) storage_.pivot = sets_.codec.RankAt(keys, next + count / 2);
    __syncthreads();
    const uint64_t pivot = storage_.pivot;
    return FirstWhere(0, count, [&](int i) { return sets_.codec.RankAt(keys, next + i) >= pivot; });
  }

  __device__ Batch Load(int total) const {
    Batch batch;
    batch.total = total;
    const auto number = [](int item) { return static_cast<int>(threadIdx.x) + item * kThreads; };
    batch.sets = MakeRegisters<kItems>([&](int item) {
      int set = 0;
      if (!batch.Has(item)) return set;
#pragma unroll
      for (int stride = kSets / 2; stride > 0; stride /= 2) {
        if (storage_.starts[set + stride] <= number(item)) set += stride;
      }
      return set;
    });
    batch.ranks = LoadRanks<kItems>(
        sets_.codec, [&](int item) { return batch.Has(item); },
        [&](int item, auto typed) {
          return reinterpret_cast<decltype(typed)>(storage_.origins[batch.sets[item]]) +
                 number(item);
        });
    return batch;
  }

  Storage& storage_;
  const PlainSets& sets_;
};

// Gives each distinct rank a slot of its own, by double hashing in shared memory.
template <int kSlotCount>
struct alignas(16) RankTable {
  static constexpr int kSlots = kSlotCount;
  // Slot 0 is kept for this rank, so that in the others it can mean "free".
  static constexpr unsigned long long kFree = ~0ULL;

  __device__ int Insert(uint64_t rank) {
    if (rank == kFree) return 0;
    const auto hash = static_cast<uint32_t>(Mix(rank));
    const uint32_t stride = hash >> 16 | 1;
    for (uint32_t slot = hash % kSlots;; slot = (slot + stride) % kSlots) {
      if (slot == 0) continue;
      const uint64_t found = atomicCAS(&ranks[slot], kFree, rank);
      if (found == kFree || found == rank) return static_cast<int>(slot);
    }
  }

  unsigned long long ranks[kSlots];
};

}  // namespace warpset::internal::gpu
