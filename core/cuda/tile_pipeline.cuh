// One pass over tiles that each emit an unknown number of elements.
//
// A tile's place in the output is the sum of all earlier tiles' counts, and waiting for that
// sum is what holds a one-pass compaction back. So a block doesn't wait. It parks tile n's
// output in shared memory and goes on to tile n + 1, while one extra warp, the scout, adds up
// the counts and claims tile n + 2. By the time the space is needed again, the sum is there.
//
// Tiles are claimed from a counter, and a block waits only for tiles before one of its own,
// which running blocks hold. So the pass advances however few of its blocks are resident.
#pragma once

#include <algorithm>

#include "warpset/cuda/tile_ledger.cuh"
#include "warpset/cuda/tile_loader.cuh"

namespace warpset::internal::gpu {

template <typename Shape>
using WorkerBarrier = NamedBarrier<1, Shape::kWarps>;

template <typename Shape>
using WorkerLoader = TileLoader<Shape::kWarps, WorkerBarrier<Shape>, Shape::kEvictFirst>;

// What one warp has waiting in shared memory, and where it goes.
template <typename Tile>
struct Parked {
  // Null before the block's first tile.
  const Tile* tile;
  int64_t offset;
  int count;
};

// A Job has the types Shape, Tile, Kept and Storage, and these methods, called by whole warps:
//
//   Describe(index) -> Tile               where the tile's input is
//   Load(storage, tile, loader)           starts to copy it
//   Select(storage, tile) -> Kept         the warp's output, `count` elements, in registers
//   Exchange(storage, parked, kept)       writes out what the warp parked, and parks what it has
//                                         kept. Either may be empty.
//   Finish(total)                         by one thread only
template <typename Job>
class TilePipeline {
  using Shape = typename Job::Shape;
  using Loader = WorkerLoader<Shape>;
  using Counts = SumOverWarps<int, Shape::kWarps, WorkerBarrier<Shape>>;
  // Where the scout hands over to the workers, once a turn.
  using Handover = NamedBarrier<0, Shape::kWarps + 1>;

  static constexpr int kLastWorker = Shape::kWarps * kWarpSize - 1;

  struct Turn {
    typename Job::Tile tile;
    int64_t offset;
    int index;
  };

 public:
  struct Storage {
    // The scout writes turn n + 2 while the workers may still be emitting turn n - 2.
    Turn turns[8];
    typename Loader::Storage loader;
    typename Counts::Storage counts;
    typename Job::Storage job;

    __device__ Turn& turn(int number) { return turns[number & 7]; }
  };

  __device__ static void Scout(Storage& storage, const Job& job, TileLedger ledger) {
    const auto claim = [&] {
      Turn turn{.tile = {}, .offset = 0, .index = ledger.Claim()};
      if (ledger.Has(turn.index)) turn.tile = job.Describe(turn.index);
      return turn;
    };
    const auto hand_over = [&](int number, const Turn& turn) {
      if (LaneIndex() == 0) storage.turn(number) = turn;
      Handover::Sync();
    };
    hand_over(0, claim());
    hand_over(1, claim());

    for (int number = 0;; ++number) {
      const bool last = !ledger.Has(storage.turn(number).index);
      const Turn ahead = last ? Turn{} : claim();
      if (number > 0) {
        Turn& parked = storage.turn(number - 1);
        const int64_t offset = ledger.SumBefore(parked.index);
        if (LaneIndex() == 0) parked.offset = offset;
      }
      hand_over(number + 2, ahead);
      if (last) return;
    }
  }

  __device__ static void Work(Storage& storage, const Job& job, TileLedger ledger, bool bulk) {
    Loader loader(storage.loader, bulk);
    const auto load = [&](const Turn& turn) {
      if (ledger.Has(turn.index)) job.Load(storage.job, turn.tile, loader);
    };
    Handover::Sync();
    load(storage.turn(0));
    Handover::Sync();

    int number = 0;
    int parked_before = 0;
    int parked_count = 0;
    const auto exchange = [&](const typename Job::Kept& kept) {
      Handover::Sync();
      Parked<typename Job::Tile> parked{};
      if (number > 0) {
        const Turn& previous = storage.turn(number - 1);
        parked = {&previous.tile, previous.offset + parked_before, parked_count};
        if (ledger.IsLast(previous.index) && threadIdx.x == kLastWorker) {
          job.Finish(parked.offset + parked.count);
        }
      }
      job.Exchange(storage.job, parked, kept);
    };

    for (; ledger.Has(storage.turn(number).index); ++number) {
      const Turn& turn = storage.turn(number);
      loader.Wait();
      const typename Job::Kept kept = job.Select(storage.job, turn.tile);
      const PrefixSum<int> place = Counts::Sum(storage.counts, kept.count);
      if (threadIdx.x == kLastWorker) ledger.Publish(turn.index, place.total);
      load(storage.turn(number + 1));
      exchange(kept);
      parked_before = place.before;
      parked_count = kept.count;
    }
    exchange({});
  }
};

template <typename Job>
__global__ void __launch_bounds__((Job::Shape::kWarps + 1) * kWarpSize, Job::Shape::kBlocks)
    TilePipelineKernel(const __grid_constant__ Job job, TileLedger ledger, bool bulk) {
  using Pipeline = TilePipeline<Job>;
  auto& storage = SharedStorage<typename Pipeline::Storage>();
  AwaitEarlierKernels();
  ledger.ZeroStaleWords();
  // The shuffle tells the compiler that whole warps take each branch.
  if (WarpShuffle(WarpIndex(), 0) == Job::Shape::kWarps) {
    Pipeline::Scout(storage, job, ledger);
  } else {
    Pipeline::Work(storage, job, ledger, bulk);
  }
}

template <typename Job>
void LaunchTilePipeline(Workspace& workspace, const Job& job, TileLedger ledger) {
  using Shape = typename Job::Shape;
  static_assert(sizeof(typename TilePipeline<Job>::Storage) <= kMostSharedBytes);
  LaunchGrid(workspace,
             {.blocks = std::min(ledger.tiles(), workspace.multiprocessors() * Shape::kBlocks),
              .warps = Shape::kWarps + 1,
              .shared_bytes = sizeof(typename TilePipeline<Job>::Storage),
              .early = true},
             TilePipelineKernel<Job>, job, ledger, workspace.bulk_copies());
}

}  // namespace warpset::internal::gpu
