// One tile of a merge, in shared memory, and each lane's walk through its part of it.
#pragma once

#include "warpset/base/key_order.h"
#include "warpset/cuda/merge_path.cuh"
#include "warpset/cuda/set_values.cuh"
#include "warpset/cuda/tile_loader.cuh"
#include "warpset/cuda/tile_shapes.cuh"
#include "warpset/ops/set_kind.h"

namespace warpset::internal::gpu {

// What lies between two cuts.
struct MergeSpan {
  template <typename Inputs>
  __device__ static MergeSpan Between(const Inputs& inputs, Cut<int64_t> begin, Cut<int64_t> end) {
    // Only unsorted input makes cuts that cross.
    if (end.a < begin.a || end.b < begin.b) end = begin;
    const Cut<int> count{static_cast<int>(end.a - begin.a), static_cast<int>(end.b - begin.b)};
    return {begin, count, TilePart::Of(inputs.a, inputs.a_length, begin.a, count.a),
            TilePart::Of(inputs.b, inputs.b_length, begin.b, count.b)};
  }

  Cut<int64_t> begin;
  Cut<int> count;
  TilePart a;
  TilePart b;
};

template <typename Key, int kSteps>
struct MergeSteps : StepBits {
  // Of a pair, A's.
  Key keys[kSteps];
  // Within the tile.
  Cut<int> start;

  // Writes the keys of the steps in `kept`, in order.
  __device__ void Write(uint32_t kept, Key* out) const {
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      if (kept >> step & 1) *out++ = keys[step];
    }
  }
};

template <typename Shape, typename Key, typename Less>
class MergeTile {
 public:
  using Inputs = SetInputs<Key, Less>;
  using Steps = MergeSteps<Key, Shape::kSteps>;

  // One key more for a pair on the tile's edge, and one because a walk reads ahead.
  struct alignas(128) Storage {
    std::byte bytes[(Shape::kItems + 2) * sizeof(Key) + 2 * TilePart::kSlack];
  };

  __device__ MergeTile(Storage& storage, const Inputs& inputs, const MergeSpan& span)
      : storage_(storage), inputs_(inputs), span_(span) {}

  template <typename Loader>
  __device__ void Load(Loader& loader) const {
    loader.Start(storage_.bytes, span_.a, span_.b);
  }

  // Called by whole warps, once the tile is loaded.
  __device__ Steps Walk() const {
    auto [start, a, b] = LaneRange();
    Steps steps;
    steps.start = start;
#pragma unroll
    for (int step = 0; step < Shape::kSteps; ++step) {
      const bool has_a = a.has_value();
      const bool has_b = b.has_value();
      const bool take_a = has_a & !(has_b & Precedes(has_a & has_b, *b, *a));
      const bool take_b = has_b & !(take_a & (!inputs_.pair_up | Precedes(has_a & has_b, *a, *b)));
      steps.keys[step] = take_a ? *a : *b;
      if (take_a) steps.took_a |= 1U << step;
      if (take_b) steps.took_b |= 1U << step;
      a.AdvanceIf(take_a);
      b.AdvanceIf(take_b);
    }
    return steps;
  }

  // The pairs in this lane's part. Called as Walk() is.
  __device__ int CountPairs() const {
    auto [start, a, b] = LaneRange();
    // A step takes one key, or two if they are a pair.
    int pairs = a.remaining() + b.remaining();
    for (; a.has_value() && b.has_value(); --pairs) {
      const bool take_b = !inputs_.less(*a, *b);
      a.AdvanceIf(!inputs_.less(*b, *a));
      b.AdvanceIf(take_b);
    }
    return pairs - a.remaining() - b.remaining();
  }

 private:
  struct LaneInputs {
    Cut<int> start;
    SharedCursor<Key> a;
    SharedCursor<Key> b;
  };

  // A user's comparator sees real keys only. Ours are cheaper to run than to branch around.
  __device__ bool Precedes(bool real, const Key& left, const Key& right) const {
    return (kOrdersByValue<Less, Key> || real) && inputs_.less(left, right);
  }

  __device__ LaneInputs LaneRange() const {
    const auto* const a = reinterpret_cast<const Key*>(storage_.bytes + span_.a.lead);
    const auto* const b =
        reinterpret_cast<const Key*>(storage_.bytes + span_.a.bytes + span_.b.lead);
    const MergeInputs<int, Key, Less> tile{
        a, b, span_.count.a, span_.count.b, inputs_.less, inputs_.pair_up};
    const int total = tile.a_length + tile.b_length;
    const int diagonal = WarpIndex() * Shape::kWarpItems + LaneIndex() * Shape::kSteps;
    const Cut<int> start = tile.CutAt(diagonal < Shape::kItems ? min(diagonal, total) : total);
    const Cut<int> end = WarpShuffle(start, min(LaneIndex() + 1, kMergingLanes));
    return {start, {a + start.a, a + end.a}, {b + start.b, b + end.b}};
  }

  Storage& storage_;
  const Inputs& inputs_;
  const MergeSpan& span_;
};

}  // namespace warpset::internal::gpu
