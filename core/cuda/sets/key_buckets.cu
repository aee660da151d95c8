#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "warpset/cuda/radix_sort.h"
#include "warpset/cuda/sets/key_buckets.cuh"

namespace warpset::internal::gpu {
namespace {

// A tile begins with the bucket that has every so-manyth key.
constexpr int kKeysBetweenCuts = 4096;
constexpr int kMostMeanBucketKeys = 2048;
static_assert(kKeysBetweenCuts + kMostMeanBucketKeys * 7 / 6 < KeyBuckets::kUsualDistinctKeys);

// A block's share of one set.
struct SetPiece {
  static constexpr int kMostKeys = 16 << 10;

  const void* keys;
  int64_t offset;
  int count;
};

__global__ void __launch_bounds__(kTileThreads)
    ScrambleKeysKernel(const SetPiece* pieces, RankCodec codec, RankScrambler scrambler,
                       uint64_t* scrambled) {
  constexpr int kBatch = 8;
  const SetPiece piece = pieces[blockIdx.x];
  for (auto first = static_cast<int>(threadIdx.x); first < piece.count;
       first += kBatch * kTileThreads) {
    const auto ranks = LoadRanks<kBatch>(codec, piece.keys, first, kTileThreads, piece.count);
#pragma unroll
    for (int item = 0; item < kBatch; ++item) {
      const int index = first + item * kTileThreads;
      if (index < piece.count) scrambled[piece.offset + index] = scrambler(ranks[item]);
    }
  }
}

__global__ void __launch_bounds__(kTileThreads)
    CutAtBucketsKernel(const uint64_t* sorted, int64_t keys, int unsorted_bits, int64_t tiles,
                       int64_t* cuts) {
  const int64_t tile = int64_t{blockIdx.x} * kTileThreads + threadIdx.x;
  if (tile == tiles) cuts[tile] = keys;
  if (tile >= tiles) return;
  const int64_t inside = tile * kKeysBetweenCuts;
  cuts[tile] = RunStart(sorted, inside, sorted[inside], [&](uint64_t a, uint64_t b) {
    return a >> unsorted_bits < b >> unsorted_bits;
  });
}

// Whole passes of the radix sort.
int BucketBits(int64_t keys) {
  return RoundUp(std::bit_width(static_cast<uint64_t>(keys / kMostMeanBucketKeys) | 1), 8);
}

}  // namespace

absl::StatusOr<KeyBuckets> SortIntoBuckets(Workspace& workspace, Inputs sets, bool in_full) {
  std::vector<SetPiece> listed;
  listed.reserve(sets.size());
  int64_t keys = 0;
  for (const ArrayView& set : sets) {
    for (int64_t first = 0; first < set.length; first += SetPiece::kMostKeys) {
      listed.push_back(
          {set.as<char>() + first * ByteWidth(set.dtype), keys + first,
           static_cast<int>(std::min<int64_t>(set.length - first, SetPiece::kMostKeys))});
    }
    keys += set.length;
  }
  const RankScrambler scrambler = {BucketBits(keys)};
  WARPSET_ASSIGN_OR_RETURN(const auto pieces, DeviceTable<SetPiece>::Upload(workspace, listed));
  WARPSET_ASSIGN_OR_RETURN(const auto scrambled, workspace.Scratch<uint64_t>(keys));
  LaunchGrid(workspace, {pieces.size(), kTileWarps}, ScrambleKeysKernel, pieces.data(),
             RankCodec(sets[0].dtype), scrambler, scrambled.data());

  const int unsorted_bits = in_full ? 0 : 64 - scrambler.bits;
  WARPSET_ASSIGN_OR_RETURN(auto sorted, workspace.Scratch<uint64_t>(keys));
  WARPSET_RETURN_IF_ERROR(RadixSort(workspace, {.keys = {DType::kUint64, scrambled.data(), keys},
                                                .sorted_keys = sorted.data(),
                                                .begin_bit = unsorted_bits,
                                                .end_bit = 64}));
  const int64_t tiles = CeilDiv(keys, kKeysBetweenCuts);
  WARPSET_ASSIGN_OR_RETURN(auto cuts, workspace.Scratch<int64_t>(tiles + 1));
  LaunchGrid(workspace, {CeilDiv(cuts.size(), kTileThreads), kTileWarps}, CutAtBucketsKernel,
             sorted.data(), keys, unsorted_bits, tiles, cuts.data());
  return KeyBuckets{scrambler, std::move(sorted), std::move(cuts)};
}

// The keys, their sorted copy, and the radix sort's own copy and counts.
int64_t BucketingScratchBytes(int64_t keys, int64_t sets) {
  return DeviceTable<SetPiece>::MostBytes(sets + keys / SetPiece::kMostKeys) +
         keys * (3 * sizeof(uint64_t) + 1);
}

}  // namespace warpset::internal::gpu
