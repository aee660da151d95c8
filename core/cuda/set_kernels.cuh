// The kernels of a set operation. Which one it is, is data: a SetPolicy.
#pragma once

#include "warpset/cuda/merge_tile.cuh"
#include "warpset/cuda/tile_pipeline.cuh"

namespace warpset::internal::gpu {

template <typename Key, typename Less>
using SetInputs = MergeInputs<int64_t, Key, Less>;

// Finds the `tiles + 1` cuts around the tiles, and zeroes as many words for the next kernel.
template <typename Key, typename Less>
__global__ void CutTilesKernel(SetInputs<Key, Less> inputs, int tile_items, int tiles,
                               Cut<int64_t>* cuts, uint32_t* to_zero) {
  const int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index > tiles) return;
  to_zero[index] = 0;
  cuts[index] = inputs.CutAt(min(index * tile_items, inputs.a_length + inputs.b_length));
}

// A TilePipeline job. `Values` has empty(), and ForEach(visit), which calls visit(a, b, out)
// with the typed pointers of each value column.
template <typename ShapeType, typename Key, typename Less, typename Values>
struct SetJob {
  using Shape = ShapeType;
  using Tile = MergeSpan;
  using Merge = MergeTile<Shape, Key, Less>;

  // Where in its tile a key came from: an index into A's part, or the complement of one into B's.
  using Origin = int16_t;
  static_assert(Shape::kItems < 0x7fff);

  struct Storage {
    typename Merge::Storage input;
    Key keys[Shape::kWarps][Shape::kWarpItems];
    // Only with value columns.
    Origin origins[Shape::kWarps][Shape::kWarpItems];
  };

  struct Kept {
    typename Merge::Steps steps;
    uint32_t mask = 0;
    // The lane's place in the warp's output.
    int rank = 0;
    int count = 0;
  };

  SetInputs<Key, Less> inputs;
  SetPolicy policy;
  const Cut<int64_t>* cuts;
  Key* out;
  Values values;
  int64_t* total;

  __device__ Tile Describe(int index) const {
    return Tile::Between(inputs, cuts[index], cuts[index + 1]);
  }

  __device__ void Load(Storage& storage, const Tile& tile, WorkerLoader<Shape>& loader) const {
    Merge(storage.input, inputs, tile).Load(loader);
  }

  __device__ Kept Select(Storage& storage, const Tile& tile) const {
    const typename Merge::Steps steps = Merge(storage.input, inputs, tile).Walk();
    const uint32_t mask = steps.Kept(policy);
    const PrefixSum<int> place = WarpPrefixSum(__popc(mask));
    return {steps, mask, place.before, place.total};
  }

  // The keys go first, which frees their registers for the values.
  __device__ void Exchange(Storage& storage, const Parked<Tile>& parked, const Kept& kept) const {
    Key* const keys = storage.keys[WarpIndex()];
    WarpStore<4>(out + parked.offset, parked.count, [&](int k) { return keys[k]; });
    __syncwarp();
    if (kept.count > 0) kept.steps.Write(kept.mask, keys + kept.rank);
    if (values.empty()) return;

    Origin* const origins = storage.origins[WarpIndex()];
    if (parked.count > 0) EmitValues(origins, parked);
    __syncwarp();
    NoteOrigins(kept, origins + kept.rank);
  }

  __device__ void Finish(int64_t length) const { *total = length; }

 private:
  __device__ void EmitValues(const Origin* origins, const Parked<Tile>& parked) const {
    values.ForEach([&]<typename T>(const T* a, const T* b, T* column) {
      const Cut<int64_t> begin = parked.tile->begin;
      WarpStore(column + parked.offset, parked.count, [&](int k) {
        const int origin = origins[k];
        return *(origin >= 0 ? a + begin.a + origin : b + begin.b + ~origin);
      });
    });
  }

  __device__ static void NoteOrigins(const Kept& kept, Origin* origin) {
    const auto& steps = kept.steps;
    for (uint32_t rest = kept.mask; rest != 0; rest &= rest - 1) {
      const uint32_t step = rest & -rest;
      const bool from_a = (steps.took_a & step) != 0;
      const int earlier = __popc((from_a ? steps.took_a : steps.took_b) & (step - 1));
      *origin++ =
          static_cast<Origin>(from_a ? steps.start.a + earlier : ~(steps.start.b + earlier));
    }
  }
};

// A block that takes one tile and is done.
template <typename Shape, typename Key, typename Less>
struct SingleTile {
  using Merge = MergeTile<Shape, Key, Less>;
  using Barrier = NamedBarrier<0, Shape::kWarps>;
  using Loader = TileLoader<Shape::kWarps, Barrier>;
  using Counts = SumOverWarps<int, Shape::kWarps>;

  struct Storage {
    typename Merge::Storage input;
    typename Loader::Storage loader;
    typename Counts::Storage counts;
  };

  __device__ static Merge Load(Storage& storage, const SetInputs<Key, Less>& inputs,
                               const MergeSpan& span, bool bulk) {
    const Merge tile(storage.input, inputs, span);
    Loader loader(storage.loader, bulk);
    Barrier::Sync();
    tile.Load(loader);
    loader.Wait();
    return tile;
  }
};

// Adds each tile's pairs to `pairs`. With nothing to write, no tile depends on another.
template <typename Shape, typename Key, typename Less>
__global__ void __launch_bounds__(Shape::kWarps* kWarpSize)
    CountPairsKernel(const __grid_constant__ SetInputs<Key, Less> inputs, const Cut<int64_t>* cuts,
                     unsigned long long* pairs, bool bulk) {
  using Block = SingleTile<Shape, Key, Less>;
  auto& storage = SharedStorage<typename Block::Storage>();
  const auto span = MergeSpan::Between(inputs, cuts[blockIdx.x], cuts[blockIdx.x + 1]);
  const auto tile = Block::Load(storage, inputs, span, bulk);
  const int count = Block::Counts::Sum(storage.counts, WarpSum(tile.CountPairs())).total;
  if (threadIdx.x == 0) atomicAdd(pairs, count);
}

// The whole operation in one block and one launch, with no scratch. `out` may be null.
template <typename Shape, typename Key, typename Less>
__global__ void __launch_bounds__(Shape::kWarps* kWarpSize)
    SmallSetKernel(const __grid_constant__ SetInputs<Key, Less> inputs, SetPolicy policy, Key* out,
                   int64_t* total, bool bulk) {
  using Block = SingleTile<Shape, Key, Less>;
  auto& storage = SharedStorage<typename Block::Storage>();
  const auto span = MergeSpan::Between(inputs, {0, 0}, {inputs.a_length, inputs.b_length});
  const auto steps = Block::Load(storage, inputs, span, bulk).Walk();
  const uint32_t kept = steps.Kept(policy);
  const PrefixSum<int> in_warp = WarpPrefixSum(__popc(kept));
  const PrefixSum<int> in_block = Block::Counts::Sum(storage.counts, in_warp.total);
  if (threadIdx.x == 0) *total = in_block.total;
  if (out != nullptr) steps.Write(kept, out + in_block.before + in_warp.before);
}

// Looks up each key of A in a much longer B. Sets marks[i] to whether A's i-th is paired, or to
// the opposite, and partners[i], if wanted, to the index that its partner would have.
template <typename Key, typename Less>
__global__ void FindPartnersKernel(SetInputs<Key, Less> inputs, bool mark_paired, bool* marks,
                                   int64_t* partners) {
  const int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index >= inputs.a_length) return;
  const Key key = inputs.a[index];
  const int64_t repeats = index - RunStart(inputs.a, index, key, inputs.less);
  const int64_t partner = repeats + FirstWhere(int64_t{0}, inputs.b_length, [&](int64_t at) {
                            return !inputs.less(inputs.b[at], key);
                          });
  const bool paired = partner < inputs.b_length && !inputs.less(key, inputs.b[partner]);
  marks[index] = paired == mark_paired;
  if (partners != nullptr) partners[index] = partner;
}

}  // namespace warpset::internal::gpu
