// One pass over tiles that each emit an unknown number of elements, for jobs that are short or wait
// on memory's latency anyway. Unlike in the TilePipeline, a block simply waits for its tile's
// offset.
#pragma once

#include <algorithm>

#include "warpset/cuda/block.cuh"
#include "warpset/cuda/tile_ledger.cuh"

namespace warpset::internal::gpu {

// All of a block's threads call the device methods. Each tile takes them through three barriers:
// before it starts, in Publish() and in Await().
template <typename Shape>
class WaitingPass {
  using Counts = SumOverWarps<int, Shape::kWarps>;

 public:
  struct Storage {
    typename Counts::Storage counts;
    int64_t offset;
    int tile;
  };

  static Grid GridFor(const Workspace& workspace, const TileLedger& ledger) {
    return {std::min(ledger.tiles(), workspace.multiprocessors() * Shape::kBlocks), Shape::kWarps};
  }

  // The last tile posts the sum of all counts to `total`.
  __device__ WaitingPass(Storage& storage, TileLedger ledger, int64_t* total)
      : storage_(storage), ledger_(ledger), total_(total) {}

  // Calls process(tile) for each tile that the block gets, which must Publish() and then Await().
  template <typename Process>
  __device__ void ForEachTile(Process process) {
    if (threadIdx.x == kClaimer && ledger_.Has(1)) claimed_ = ledger_.ClaimAlone();
    ledger_.ZeroStaleWords();
    do {
      if (threadIdx.x == kClaimer) storage_.tile = claimed_;
      __syncthreads();
      tile_ = storage_.tile;
      if (!ledger_.Has(tile_)) return;
      process(tile_);
    } while (HasSeveralRounds());
  }

  // Takes the warp's count, and gives its place in the tile.
  __device__ PrefixSum<int> Publish(int count) {
    const PrefixSum<int> place = Counts::Sum(storage_.counts, count);
    if (threadIdx.x == 0) ledger_.Publish(tile_, place.total);
    count_ = place.total;
    return place;
  }

  // The sum of the counts before the tile.
  __device__ int64_t Await() {
    if (WarpIndex() == 0) {
      const int64_t before = ledger_.SumBefore(tile_);
      if (LaneIndex() == 0) storage_.offset = before;
      if (LaneIndex() == 0 && ledger_.IsLast(tile_)) *total_ = before + count_;
    }
    __syncthreads();
    // The claim travels while this tile is written. Any sooner, and the wait above would hold up
    // the tiles after that one.
    if (threadIdx.x == kClaimer && HasSeveralRounds()) claimed_ = ledger_.ClaimAlone();
    return storage_.offset;
  }

 private:
  static constexpr int kClaimer = 0;

  __device__ bool HasSeveralRounds() const { return ledger_.Has(static_cast<int>(gridDim.x)); }

  Storage& storage_;
  TileLedger ledger_;
  int64_t* total_;
  int claimed_ = 0;
  int tile_ = 0;
  int count_ = 0;
};

}  // namespace warpset::internal::gpu
