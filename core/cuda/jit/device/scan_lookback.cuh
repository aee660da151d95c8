// A decoupled look-back whose grouping of operands doesn't depend on timing, so that float sums
// repeat. Tiles are the leaves of a tree with 32 children to a node. What precedes a tile is then
// its earlier siblings, its parent's, and so on, and the last leaf under a node publishes that
// node.
#pragma once

#include "warpset/cuda/jit/device/row.cuh"

namespace warpset::internal::gpu {

// Of some neighbouring rows: the segment that they leave open, and whether it starts in them.
template <typename Operator>
struct Carry {
  typename Operator::Partial open;
  bool has_head;

  __device__ Carry After(const Carry& earlier, const Operator& combine) const {
    return has_head ? *this : Carry{combine(earlier.open, open), earlier.has_head};
  }

  // Called by a warp: of this lane's rows and all earlier lanes'.
  __device__ Carry ScanLanes(const Operator& combine) const {
    const uint32_t heads = WarpBallot(has_head);
    const auto by_reference = [&](const auto& left, const auto& right) {
      return combine(left, right);
    };
    return {WarpSegmentedScan(open, heads, by_reference),
            heads << (kWarpSize - 1 - LaneIndex()) != 0};
  }

  // Called by a warp, on what ScanLanes() gave: of all that precedes this lane's rows.
  __device__ Carry BeforeLane(const Carry& before_warp, const Operator& combine) const {
    const Carry previous = WarpShuffle(*this, LaneIndex() - 1);
    return LaneIndex() == 0 ? before_warp : previous.After(before_warp, combine);
  }
};

// For a grid of one block to a tile.
template <typename Operator>
class ScanLookback {
  using Partial = typename Operator::Partial;

 public:
  // Called by one thread. Earlier tiles then have blocks that are running, so every wait ends.
  __device__ static uint32_t ClaimTile(const ScanArguments& arguments) {
    return atomicInc(reinterpret_cast<uint32_t*>(arguments.state), ~0U);
  }

  // Called by a warp. Publishes the tile's carry, and gives that of the rows before it, if any.
  __device__ static Carry<Operator> Exchange(const ScanArguments& arguments, uint32_t tile,
                                             const Carry<Operator>& own, const Operator& combine) {
    Node* level = reinterpret_cast<Node*>(arguments.state + 1);
    uint32_t nodes = gridDim.x;
    Carry<Operator> before = {};
    bool has_before = false;
    bool is_last_leaf = true;
#pragma unroll 1
    for (uint32_t node = tile;; node /= kWarpSize) {
      if (is_last_leaf && LaneIndex() == 0) {
        level[node].Publish(has_before ? own.After(before, combine) : own);
      }
      if (node == 0) return before;
      const int earlier = node % kWarpSize;
      if (earlier > 0 && !before.has_head) {
        if (node == tile) __nanosleep(kPauseNanoseconds);
        const Carry<Operator> siblings = Await(level + node - earlier, earlier, combine);
        before = has_before ? before.After(siblings, combine) : siblings;
        has_before = true;
      }
      is_last_leaf &= earlier == kWarpSize - 1;
      // A node exists only if all its children do.
      level += nodes;
      nodes /= kWarpSize;
    }
  }

 private:
  // Neighbouring tiles are seldom ready sooner, and polling slows their loads.
  static constexpr int kPauseNanoseconds = 2000;

  // Each word has half a word of the carry beside the flags, so that neither side needs a fence.
  struct Node {
    static constexpr uint64_t kIsPublished = uint64_t{1} << 32;
    static constexpr uint64_t kHasHead = uint64_t{1} << 33;

    volatile uint64_t words[Partial::kRegisters];

    __device__ void Publish(const Carry<Operator>& carry) {
      const uint64_t flags = kIsPublished | (carry.has_head ? kHasHead : 0);
      int word = 0;
      Partial::ForEachField([&]<int kIndex, typename T>(Field<kIndex, T>) {
        uint32_t halves[CeilDiv(sizeof(T), sizeof(uint32_t))] = {};
        memcpy(halves, &Get<kIndex>(carry.open), sizeof(T));
        for (const uint32_t half : halves) words[word++] = flags | half;
      });
    }

    // Says whether all of it was there.
    __device__ bool Read(Carry<Operator>& carry) const {
      uint64_t flags = kIsPublished | kHasHead;
      int word = 0;
      Partial::ForEachField([&]<int kIndex, typename T>(Field<kIndex, T>) {
        uint32_t halves[CeilDiv(sizeof(T), sizeof(uint32_t))];
        for (uint32_t& half : halves) {
          const uint64_t seen = words[word++];
          half = static_cast<uint32_t>(seen);
          flags &= seen;
        }
        memcpy(&Get<kIndex>(carry.open), halves, sizeof(T));
      });
      carry.has_head = (flags & kHasHead) != 0;
      return (flags & kIsPublished) != 0;
    }
  };

  // The carry of `count` nodes. It waits only for those from the last head on.
  __device__ static Carry<Operator> Await(const Node* nodes, int count, const Operator& combine) {
    const int lane = LaneIndex();
    Carry<Operator> carry = {};
    bool is_missing = lane < count;
    uint32_t heads = 0;
    while (true) {
      if (is_missing) is_missing = !nodes[lane].Read(carry);
      heads = WarpBallot(carry.has_head);
      if (WarpBallot(is_missing) <= heads) break;
      __nanosleep(kPauseNanoseconds);
    }

    // The other lanes' carries are never combined.
    carry.has_head = heads >> lane != 0 || lane >= count;
    return WarpShuffle(carry.ScanLanes(combine), count - 1);
  }
};

}  // namespace warpset::internal::gpu
