// A thread block takes one block of keys at a time, and runs the program with a bit for each key.
// Bitmaps go from memory to registers. Lists are first scattered into a bitmap in shared memory.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "warpset/cuda/blocking_lookback.cuh"
#include "warpset/cuda/kernels.h"
#include "warpset/cuda/sets/bitmaps.cuh"
#include "warpset/cuda/sets/domain.cuh"
#include "warpset/cuda/sets/program.cuh"
#include "warpset/cuda/tile_shapes.cuh"

namespace warpset::internal::gpu {
namespace {

// A thread's part of a bitmap: two vectors of four words. A warp has 256 neighbouring words.
struct BitmapPart {
  static constexpr int kWords = kBitmapWords / kTileThreads;
  static constexpr int kWarpWords = kWords * kWarpSize;

  __device__ static int FirstVector() { return WarpIndex() * 2 * kWarpSize + LaneIndex(); }
  __device__ static BitmapPart Load(const void* bitmap) {
    const uint4* const vectors = static_cast<const uint4*>(bitmap) + FirstVector();
    const uint4 a = vectors[0];
    const uint4 b = vectors[kWarpSize];
    return {{a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w}};
  }
  __device__ void Store(SharedBitmap& bitmap) const {
    uint4* const vectors = reinterpret_cast<uint4*>(bitmap.words) + FirstVector();
    vectors[0] = {words[0], words[1], words[2], words[3]};
    vectors[kWarpSize] = {words[4], words[5], words[6], words[7]};
  }

  template <typename Function>
  __device__ static BitmapPart Make(Function word) {
    return {MakeRegisters<kWords>(word)};
  }
  __device__ BitmapPart operator~() const {
    return Make([&](int i) { return ~words[i]; });
  }
  __device__ BitmapPart operator|(const BitmapPart& x) const {
    return Make([&](int i) { return words[i] | x.words[i]; });
  }
  __device__ BitmapPart operator&(const BitmapPart& x) const {
    return Make([&](int i) { return words[i] & x.words[i]; });
  }
  __device__ BitmapPart operator^(const BitmapPart& x) const {
    return Make([&](int i) { return words[i] ^ x.words[i]; });
  }

  __device__ int Count() const {
    int count = 0;
#pragma unroll
    for (int i = 0; i < kWords; ++i) count += __popc(words[i]);
    return count;
  }

  Registers<uint32_t, kWords> words;
};

struct BitmapSlots {
  __device__ BitmapPart Load(int slot) const { return BitmapPart::Load(&bitmaps[slot]); }
  __device__ void Store(int slot, const BitmapPart& part) const { part.Store(bitmaps[slot]); }

  SharedBitmap* bitmaps;
};

struct BitmapJob {
  // A short program comes with the launch. Uploading it would take three more calls to the driver,
  // which small requests queue for.
  static constexpr int kMostOwnSteps = 12;

  __device__ const ProgramStep* steps() const {
    return step_count <= kMostOwnSteps ? own_steps : uploaded_steps;
  }

  int step_count;
  RankCodec codec;
  DomainPrefixes prefixes;
  const ProgramStep* uploaded_steps = nullptr;
  ProgramStep own_steps[kMostOwnSteps] = {};
};

// All of a block's threads call its methods. Its slots are the block's dynamic shared memory.
class BlockEvaluator {
  // Two threads find each step's keys.
  static constexpr int kBatchSteps = 96;
  // How many steps ahead keys are brought to the cache.
  static constexpr int kLookahead = 3;

 public:
  struct Storage {
    // All zero between lists.
    SharedBitmap scattered;
    BlockKeys keys[kBatchSteps];
    SetInstruction instructions[kBatchSteps];
  };

  __device__ BlockEvaluator(Storage& storage, const BitmapJob& job) : storage_(storage), job_(job) {
    BitmapPart{}.Store(storage.scattered);
  }

  __device__ BitmapPart Evaluate(uint64_t prefix) const {
    SetMachine<BitmapPart, BitmapSlots> machine = {{&SharedStorage<SharedBitmap>()}};
    for (int first = 0; first < job_.step_count; first += kBatchSteps) {
      const int count = min(kBatchSteps, job_.step_count - first);
      __syncthreads();
      if (WarpIndex() * kWarpSize < 2 * count) FindKeys(first, count, prefix);
      __syncthreads();
      for (int step = 1; step < min(kLookahead, count); ++step) Prefetch(storage_.keys[step]);
      for (int step = 0; step < count; ++step) {
        if (step + kLookahead < count) Prefetch(storage_.keys[step + kLookahead]);
        machine.Run(storage_.instructions[step], [&] { return Read(storage_.keys[step]); });
      }
    }
    return machine.accumulator;
  }

 private:
  __device__ void FindKeys(int first, int count, uint64_t prefix) const {
    const auto index = static_cast<int>(threadIdx.x / 2);
    const ProgramStep step = index < count ? job_.steps()[first + index] : ProgramStep{};
    const BlockKeys keys = step.operand.KeysWithPrefix(job_.codec, prefix);
    if (index >= count || threadIdx.x % 2 != 0) return;
    storage_.keys[index] = keys;
    storage_.instructions[index] = step.instruction;
  }

  __device__ static void Prefetch(BlockKeys keys) {
    constexpr int kLineUnits = 64;
    const int units = keys.is_bitmap() ? kMostListedKeys : keys.count * keys.stride;
    const int unit = static_cast<int>(threadIdx.x) * kLineUnits;
    if (unit < units) PrefetchLine(keys.data + unit);
  }

  __device__ BitmapPart Read(BlockKeys keys) const {
    if (keys.is_bitmap()) return BitmapPart::Load(keys.data);
    if (keys.count == 0) return {};
    ScatterList(keys, storage_.scattered, static_cast<int>(threadIdx.x), kTileThreads);
    __syncthreads();
    const BitmapPart part = BitmapPart::Load(&storage_.scattered);
    BitmapPart{}.Store(storage_.scattered);
    __syncthreads();
    return part;
  }

  Storage& storage_;
  const BitmapJob& job_;
};

__global__ void __launch_bounds__(kTileThreads, kResidentBlocks<BitmapShape>)
    CountBitmapsKernel(const __grid_constant__ BitmapJob job, GridTotal total) {
  auto& storage = StaticSharedStorage<BlockEvaluator::Storage>();
  const BlockEvaluator evaluator(storage, job);
  int64_t count = 0;
  for (int64_t block = blockIdx.x; block < job.prefixes.size; block += gridDim.x) {
    count += evaluator.Evaluate(job.prefixes[block]).Count();
  }
  total.Add(count);
}

// The slots are no longer needed once a block is evaluated.
struct BitmapOutputStorage {
  SharedBitmap result;
  WarpBitmapReader::Storage readers[kTileWarps];
};

__global__ void __launch_bounds__(kTileThreads, kResidentBlocks<BitmapShape>)
    CombineBitmapsKernel(const __grid_constant__ BitmapJob job, TilePrefixState offsets,
                         int64_t* total, MutableArrayView results) {
  auto& storage = StaticSharedStorage<BlockEvaluator::Storage>();
  __shared__ BlockingLookback<BitmapShape>::Storage lookback_storage;
  auto& output = SharedStorage<BitmapOutputStorage>();
  const BlockEvaluator evaluator(storage, job);
  const WarpBitmapReader reader(output.readers[WarpIndex()], job.codec, results.data,
                                results.length);
  BlockingLookback<BitmapShape> lookback(lookback_storage, offsets, total);
  lookback.ForEachTile([&](int block) {
    const uint64_t prefix = job.prefixes[block];
    const BitmapPart part = evaluator.Evaluate(prefix);
    const int before = lookback.Publish(WarpSum(part.Count())).before;
    part.Store(output.result);
    const int64_t index = lookback.Await() + before;
    const int first_word = WarpIndex() * BitmapPart::kWarpWords;
    reader.Write(output.result.words, first_word, first_word + BitmapPart::kWarpWords, prefix,
                 index);
  });
}

}  // namespace

Length Run(Workspace& workspace, const CombineBitmaps& op, Inputs inputs, Outputs outputs) {
  WARPSET_ASSIGN_OR_RETURN(const FoundDomain domain, FindDomain(workspace, op.domain, inputs));
  const int64_t blocks = domain.prefixes.size;
  if (blocks == 0) return 0;
  const std::vector<ProgramStep> steps = StepsOf(op.program, inputs);
  BitmapJob job = {static_cast<int>(steps.size()), RankCodec(inputs[0].dtype), domain.prefixes};
  DeviceTable<ProgramStep> uploaded;
  if (job.step_count <= BitmapJob::kMostOwnSteps) {
    std::ranges::copy(steps, job.own_steps);
  } else {
    WARPSET_ASSIGN_OR_RETURN(uploaded, DeviceTable<ProgramStep>::Upload(workspace, steps));
    job.uploaded_steps = uploaded.data();
  }
  const size_t slot_bytes = op.program.slots * sizeof(SharedBitmap);
  static_assert(SetProgram::kMostSlots * sizeof(SharedBitmap) + sizeof(BlockEvaluator::Storage) +
                    sizeof(BlockingLookback<BitmapShape>::Storage) <=
                kMostSharedBytes);

  if (outputs.empty()) {
    const int64_t resident = int64_t{workspace.multiprocessors()} * BitmapShape::kBlocks;
    LaunchGrid(workspace, {std::min(blocks, resident), kTileWarps, slot_bytes}, CountBitmapsKernel,
               job, GridTotal(workspace));
    return AwaitTotal(workspace);
  }
  WARPSET_RETURN_IF_ERROR(WithPrefixState(workspace, blocks, [&](TilePrefixState offsets) {
    Grid grid = BlockingLookback<BitmapShape>::GridFor(workspace, offsets);
    grid.shared_bytes = std::max(slot_bytes, sizeof(BitmapOutputStorage));
    LaunchGrid(workspace, grid, CombineBitmapsKernel, job, offsets, workspace.mapped_words(),
               outputs[0]);
  }));
  return AwaitTotal(workspace);
}

int64_t ScratchBytes(const CombineBitmaps& op, InputTypes /*inputs*/) {
  return DomainScratchBytes(op.domain) +
         DeviceTable<ProgramStep>::MostBytes(std::ssize(op.program.instructions)) +
         TilePrefixState::Words(op.domain.most_blocks) * sizeof(uint32_t);
}

}  // namespace warpset::internal::gpu
