#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "warpset/cuda/kernels.h"
#include "warpset/cuda/sets/key_tiles.cuh"

namespace warpset::internal::gpu {
namespace {

struct Sampling {
  // Each of k sets miscounts a tile's keys with a variance of stride^2 / 6. This stride makes the
  // room that is left in a tile three standard deviations.
  Sampling(int sets, int capacity)
      : stride(static_cast<int>(capacity / 15.0 / std::sqrt(sets / 6.0))),
        samples_per_tile(capacity * 4 / 5 / stride) {}

  int stride;
  int samples_per_tile;
};

struct SampleStarts {
  uint32_t of_set[AtLeast::kMostTiledSets + 1];
};

// Sets that are alike would give the same samples, but each begins at an offset of its own.
WARPSET_HOST_DEVICE int FirstSampled(int set, int stride) {
  return static_cast<int>(Mix(set + 1) % stride);
}

__global__ void __launch_bounds__(kTileThreads)
    SampleSetsKernel(const __grid_constant__ PlainSets sets,
                     const __grid_constant__ SampleStarts starts, int stride, uint64_t* samples) {
  const uint32_t sample = blockIdx.x * kTileThreads + threadIdx.x;
  const int set = FirstWhere(0, sets.count, [&](int i) { return starts.of_set[i + 1] > sample; });
  if (set == sets.count) return;
  const int64_t index = int64_t{sample - starts.of_set[set]} * stride + FirstSampled(set, stride);
  samples[sample] = sets.codec.RankAt(sets.keys[set], index);
}

__global__ void __launch_bounds__(kTileThreads)
    CutAtSamplesKernel(const __grid_constant__ PlainSets sets, const uint64_t* samples,
                       int samples_per_tile, int64_t tiles, int64_t* cuts) {
  const int64_t index = int64_t{blockIdx.x} * kTileThreads + threadIdx.x;
  const auto set = static_cast<int>(index / (tiles + 1));
  const int64_t tile = index % (tiles + 1);
  if (set >= sets.count) return;
  int64_t cut = tile == 0 ? 0 : sets.lengths[set];
  if (tile > 0 && tile < tiles) {
    cut = LowerBoundOfRank(sets.codec, sets.keys[set], 0, cut, samples[tile * samples_per_tile]);
  }
  cuts[tile * sets.count + set] = cut;
}

}  // namespace

PlainSets::PlainSets(Inputs inputs)
    : codec(inputs[0].dtype), count(static_cast<int>(inputs.size())) {
  std::ranges::transform(inputs, keys, &ArrayView::data);
  std::ranges::transform(inputs, lengths, &ArrayView::length);
}

absl::StatusOr<TileCuts> CutIntoTiles(Workspace& workspace, const PlainSets& sets, int capacity) {
  const auto [stride, samples_per_tile] = Sampling(sets.count, capacity);
  SampleStarts starts = {};
  for (int set = 0; set < sets.count; ++set) {
    const int64_t sampled = std::max<int64_t>(sets.lengths[set] - FirstSampled(set, stride), 0);
    starts.of_set[set + 1] = starts.of_set[set] + CeilDiv(sampled, stride);
  }
  const int64_t sample_count = starts.of_set[sets.count];
  const int64_t tiles = std::max<int64_t>(CeilDiv(sample_count, samples_per_tile), 1);

  std::vector<Array> sorted(1);
  if (tiles > 1) {
    WARPSET_ASSIGN_OR_RETURN(const auto samples, workspace.Scratch<uint64_t>(sample_count));
    LaunchGrid(workspace, {CeilDiv(sample_count, kTileThreads), kTileWarps}, SampleSetsKernel, sets,
               starts, stride, samples.data());
    const ArrayView unsorted = {DType::kUint64, samples.data(), sample_count};
    WARPSET_ASSIGN_OR_RETURN(sorted, SortIntoNewArrays(workspace, Sort{}, {&unsorted, 1}));
  }
  WARPSET_ASSIGN_OR_RETURN(auto cuts, workspace.Scratch<int64_t>((tiles + 1) * sets.count));
  LaunchGrid(workspace, {CeilDiv(cuts.size(), kTileThreads), kTileWarps}, CutAtSamplesKernel, sets,
             sorted[0].view().as<uint64_t>(), samples_per_tile, tiles, cuts.data());
  return TileCuts{tiles, std::move(cuts)};
}

int64_t CuttingScratchBytes(int64_t keys, int sets, int capacity) {
  const auto [stride, samples_per_tile] = Sampling(sets, capacity);
  const ArrayType samples = {DType::kUint64, Extent::Exactly(keys / stride + sets)};
  return 2 * samples.most_bytes() + ScratchBytes(Sort{}, {&samples, 1}) +
         (samples.length.max / samples_per_tile + 2) * sets * sizeof(int64_t);
}

}  // namespace warpset::internal::gpu
