// A thread block holds a tile of the candidates in shared memory, with a directory of their leading
// bits. Each other input's keys in the tile's range stream past, and flag the candidates that they
// find. Where an input has far more keys than that, or is packed, the candidates are looked up in
// it instead. The program then runs on the flags, a byte for each candidate.
//
// A block takes its inputs one after another, so few candidates in many sets would leave the card
// idle. Blocks then share a tile, each with a part of the inputs, and their results are
// intersected.
#include <algorithm>
#include <array>
#include <cstdint>

#include "warpset/cuda/kernels.h"
#include "warpset/cuda/sets/program.cuh"
#include "warpset/cuda/tile_shapes.cuh"

namespace warpset::internal::gpu {
namespace {

// Eight neighbouring candidates' flags. Only the lowest bit of each byte counts.
using FlagBytes = uint64_t;
constexpr FlagBytes kFlagBits = 0x0101'0101'0101'0101;
static_assert(CandidateShape::kRows == sizeof(FlagBytes));

struct FlagSlots {
  __device__ FlagBytes Load(int slot) const { return words[slot * kTileThreads]; }
  __device__ void Store(int slot, FlagBytes flags) const { words[slot * kTileThreads] = flags; }

  FlagBytes* words;
};

struct CandidateJob {
  const ProgramStep* steps;
  int step_count;
  // The step that reads the candidates.
  int own_step;
  RankCodec codec;
  const void* candidates;
  int64_t length;
  int tile_size = 0;
  int64_t tiles = 0;
  // Each has so many of the steps from `first_shared_step` on. The first also has those before.
  int parts = 0;
  int steps_per_part = 0;
  int first_shared_step;
  // For each tile and one more, where each step's plain input reaches the tile's first key.
  int64_t* cuts = nullptr;
};

__global__ void __launch_bounds__(kTileThreads)
    CutAtCandidatesKernel(const __grid_constant__ CandidateJob job) {
  const int64_t index = int64_t{blockIdx.x} * kTileThreads + threadIdx.x;
  const auto step = static_cast<int>(index / (job.tiles + 1));
  const int64_t tile = index % (job.tiles + 1);
  if (step >= job.step_count) return;
  const SetOperand& set = job.steps[step].operand;
  int64_t cut = 0;
  if (step != job.own_step && !set.is_packed()) {
    const bool is_end = tile == job.tiles;
    const uint64_t rank =
        job.codec.RankAt(job.candidates, is_end ? job.length - 1 : tile * job.tile_size);
    cut = min(LowerBoundOfRank(job.codec, set.keys, 0, set.length, rank) + is_end, set.length);
  }
  job.cuts[tile * job.step_count + step] = cut;
}

// All of a block's threads call its methods.
class IndexedCandidates {
  static constexpr int kBucketBits = 12;
  static constexpr int kBatchSteps = 64;
  // With more keys than this for each candidate, looking those up is quicker than reading them.
  static constexpr int kMostStreamedPerCandidate = 24;

  // The candidates that share some leading bits.
  struct alignas(4) Bucket {
    uint16_t begin;
    uint16_t end;
  };
  struct Range {
    const void* keys;
    int64_t count;
    SetInstruction instruction;
    bool is_packed;
  };

 public:
  struct Storage {
    uint64_t ranks[CandidateShape::kItems];
    alignas(16) Bucket buckets[1 << kBucketBits];
    // They take turns, so that one barrier is enough for an input. Each is zero between uses.
    FlagBytes flags[2][kTileThreads];
    Range ranges[kBatchSteps];
  };

  __device__ IndexedCandidates(Storage& storage, const CandidateJob& job, int64_t tile, int part)
      : storage_(storage),
        job_(job),
        tile_(tile),
        first_step_(part == 0 ? 0 : job.first_shared_step + part * job.steps_per_part),
        step_count_(min(job.first_shared_step + (part + 1) * job.steps_per_part, job.step_count) -
                    first_step_),
        thread_(static_cast<int>(threadIdx.x)),
        size_(static_cast<int>(min(int64_t{job.tile_size}, job.length - tile * job.tile_size))) {}

  // The thread's own candidates' flags, each 0 or 1.
  __device__ FlagBytes Evaluate() {
    SetMachine<FlagBytes, FlagSlots> machine = {{&SharedStorage<FlagBytes>() + thread_}, kFlagBits};
    __syncthreads();
    FindRanges(0);
    LoadCandidates();
    __syncthreads();
    Prefetch(0);
    Prefetch(1);
    ListBuckets();
    __syncthreads();
    for (int step = 0; step < step_count_; ++step) {
      if (step > 0 && step % kBatchSteps == 0) {
        __syncthreads();
        FindRanges(step);
        __syncthreads();
      }
      if (step % kBatchSteps + 2 < kBatchSteps) Prefetch(step + 2);
      const Range& range = storage_.ranges[step % kBatchSteps];
      machine.Run(range.instruction, [&] { return Read(first_step_ + step, range); });
    }
    const int own = min(max(size_ - thread_ * CandidateShape::kRows, 0), CandidateShape::kRows);
    return own == 0 ? 0 : machine.accumulator & kFlagBits >> 8 * (CandidateShape::kRows - own);
  }

 private:
  __device__ void FindRanges(int steps_done) {
    if (thread_ >= kBatchSteps || steps_done + thread_ >= step_count_) return;
    const int step = first_step_ + steps_done + thread_;
    const ProgramStep& program_step = job_.steps[step];
    const int64_t begin = job_.cuts[tile_ * job_.step_count + step];
    const int64_t end = job_.cuts[(tile_ + 1) * job_.step_count + step];
    storage_.ranges[thread_] = {KeysFrom(job_.codec, program_step.operand.keys, begin), end - begin,
                                program_step.instruction, program_step.operand.is_packed()};
  }

  __device__ void LoadCandidates() {
    const auto ranks = LoadRanks<CandidateShape::kRows>(
        job_.codec, KeysFrom(job_.codec, job_.candidates, tile_ * job_.tile_size), thread_,
        kTileThreads, size_);
    BlockFill(storage_.buckets, 0);
    storage_.flags[0][thread_] = storage_.flags[1][thread_] = 0;
#pragma unroll
    for (int item = 0; item < CandidateShape::kRows; ++item)
      storage_.ranks[thread_ + item * kTileThreads] = ranks[item];
  }

  __device__ void ListBuckets() {
    least_ = storage_.ranks[0];
    spread_ = storage_.ranks[size_ - 1] - least_;
    shift_ = max(64 - __clzll(static_cast<long long>(spread_)) - kBucketBits, 0);
    for (int i = thread_; i < size_; i += kTileThreads) {
      const int bucket = BucketOf(storage_.ranks[i]);
      const int before = i > 0 ? BucketOf(storage_.ranks[i - 1]) : -1;
      if (bucket != before) storage_.buckets[bucket].begin = static_cast<uint16_t>(i);
      if (bucket != before && i > 0) storage_.buckets[before].end = static_cast<uint16_t>(i);
      if (i == size_ - 1) storage_.buckets[bucket].end = static_cast<uint16_t>(size_);
    }
  }

  __device__ int BucketOf(uint64_t rank) const {
    return static_cast<int>((rank - least_) >> shift_);
  }
  __device__ bool IsStreamed(const Range& range) const {
    return range.count <= kMostStreamedPerCandidate * size_;
  }

  __device__ void Prefetch(int step) const {
    constexpr int kLineBytes = 128;
    if (step >= step_count_) return;
    const Range& range = storage_.ranges[step % kBatchSteps];
    if (IsStreamed(range) && thread_ * kLineBytes < range.count * ByteCount(job_.codec.width())) {
      PrefetchLine(static_cast<const char*>(range.keys) + thread_ * kLineBytes);
    }
  }

  __device__ FlagBytes Read(int step, const Range& range) {
    if (step == job_.own_step) return kFlagBits;
    if (!range.is_packed && range.count == 0) return 0;
    turn_ ^= 1;
    auto* const flags = reinterpret_cast<uint8_t*>(storage_.flags[turn_]);
    if (range.is_packed) {
      LookUp(job_.steps[step].operand, flags);
    } else if (IsStreamed(range)) {
      Stream(range.keys, static_cast<int>(range.count), flags);
    } else {
      LookUp({range.keys, range.count}, flags);
    }
    __syncthreads();
    const FlagBytes own = storage_.flags[turn_][thread_];
    storage_.flags[turn_][thread_] = 0;
    return own;
  }

  __device__ void LookUp(const SetOperand& set, uint8_t* flags) const {
    for (int i = thread_; i < size_; i += kTileThreads)
      flags[i] = set.Contains(job_.codec, storage_.ranks[i]);
  }

  __device__ void Stream(const void* keys, int count, uint8_t* flags) const {
    constexpr int kBatch = 6;
    for (int first = thread_; first < count; first += kBatch * kTileThreads) {
      const auto ranks = LoadRanks<kBatch>(job_.codec, keys, first, kTileThreads, count);
#pragma unroll
      for (int item = 0; item < kBatch; ++item) {
        if (first + item * kTileThreads < count) Flag(ranks[item], flags);
      }
    }
  }

  __device__ void Flag(uint64_t rank, uint8_t* flags) const {
    if (rank - least_ > spread_) return;
    const Bucket bucket = storage_.buckets[BucketOf(rank)];
    int place = bucket.begin;
    for (int size = bucket.end - place; size > 1; size -= size / 2) {
      if (storage_.ranks[place + size / 2] <= rank) place += size / 2;
    }
    // An empty bucket gives the first candidate, which is in another.
    if (storage_.ranks[place] == rank) flags[place] = 1;
  }

  Storage& storage_;
  const CandidateJob& job_;
  const int64_t tile_;
  const int first_step_;
  const int step_count_;
  const int thread_;
  const int size_;
  uint64_t least_ = 0;
  uint64_t spread_ = 0;
  int shift_ = 0;
  int turn_ = 0;
};

// Writes a bool for each candidate to `mask`, or if that is null, counts those that are kept. With
// several parts, it clears bools in a mask that is all true.
__global__ void __launch_bounds__(kTileThreads, kResidentBlocks<CandidateShape>)
    FlagCandidatesKernel(const __grid_constant__ CandidateJob job, FlagBytes* mask,
                         GridTotal total) {
  auto& storage = StaticSharedStorage<IndexedCandidates::Storage>();
  const auto part = static_cast<int>(blockIdx.x % job.parts);
  int64_t count = 0;
  for (int64_t tile = blockIdx.x / job.parts; tile < job.tiles; tile += gridDim.x / job.parts) {
    const FlagBytes kept = IndexedCandidates(storage, job, tile, part).Evaluate();
    count += __popcll(kept);
    const int tile_words = job.tile_size / int{sizeof(FlagBytes)};
    if (mask == nullptr || static_cast<int>(threadIdx.x) >= tile_words) continue;
    FlagBytes& word = mask[tile * tile_words + threadIdx.x];
    if (job.parts == 1) {
      word = kept;
    } else {
      atomicAnd(reinterpret_cast<unsigned long long*>(&word), kept);
    }
  }
  if (mask == nullptr) total.Add(count);
}

// Few candidates are spread thin, since a thread looks its own up one after another.
constexpr int64_t kFewestCandidateTiles = 512;
// Indexing a tile takes about as long as three steps.
constexpr int kFewestStepsPerPart = 8;

// Where the last steps begin that only take keys away, which they can do in any order.
int FirstSharedStep(const SetProgram& program) {
  using enum SetInstruction::Code;
  const auto removes_keys = [](SetInstruction step) {
    return step.reads_input() && (step.code == kAnd || step.code == kAndNot);
  };
  const auto& steps = program.instructions;
  return static_cast<int>(steps.rend() -
                          std::find_if_not(steps.rbegin(), steps.rend(), removes_keys));
}

// Fills in the job's tiles and parts, for that many blocks at once.
void ShareOut(CandidateJob& job, int64_t blocks) {
  const int shared_steps = job.step_count - job.first_shared_step;
  const int64_t most_parts = std::max(shared_steps / kFewestStepsPerPart, 1);
  job.tile_size = static_cast<int>(
      std::clamp<int64_t>(RoundUp(job.length * most_parts / kFewestCandidateTiles, kTileThreads),
                          kTileThreads, CandidateShape::kItems));
  job.tiles = CeilDiv(job.length, job.tile_size);
  job.parts = static_cast<int>(std::clamp<int64_t>(blocks / job.tiles, 1, most_parts));
  job.steps_per_part = CeilDiv(shared_steps, job.parts);
}

}  // namespace

Length Run(Workspace& workspace, const FilterCandidates& op, Inputs inputs, Outputs outputs) {
  const ArrayView& candidates = inputs[op.candidates];
  if (candidates.length == 0) return 0;
  int own_step = 0;
  for (int input = 0; input <= op.candidates; ++own_step)
    input += op.program.instructions[own_step].reads_input();

  WARPSET_ASSIGN_OR_RETURN(
      const auto steps, DeviceTable<ProgramStep>::Upload(workspace, StepsOf(op.program, inputs)));
  CandidateJob job = {.steps = steps.data(),
                      .step_count = steps.size(),
                      .own_step = own_step - 1,
                      .codec = RankCodec(candidates.dtype),
                      .candidates = candidates.data,
                      .length = candidates.length,
                      .first_shared_step = FirstSharedStep(op.program)};
  const int64_t resident = int64_t{workspace.multiprocessors()} * CandidateShape::kBlocks;
  ShareOut(job, resident);
  WARPSET_ASSIGN_OR_RETURN(const auto cuts,
                           workspace.Scratch<int64_t>((job.tiles + 1) * steps.size()));
  job.cuts = cuts.data();
  LaunchGrid(workspace, {CeilDiv(cuts.size(), kTileThreads), kTileWarps}, CutAtCandidatesKernel,
             job);

  const bool has_mask = !outputs.empty() || job.parts > 1;
  WARPSET_ASSIGN_OR_RETURN(const auto mask,
                           workspace.Scratch<FlagBytes>(
                               has_mask ? job.tiles * job.tile_size / int{sizeof(FlagBytes)} : 0));
  if (job.parts > 1) {
    WARPSET_RETURN_IF_CUDA_ERROR(cudaMemsetAsync(mask.data(), 1, mask.bytes(), workspace.stream()));
  }
  LaunchGrid(workspace,
             {std::min(job.tiles, resident) * job.parts, kTileWarps,
              op.program.slots * kTileThreads * sizeof(FlagBytes)},
             FlagCandidatesKernel, job, mask.data(), GridTotal(workspace));
  if (!has_mask) return AwaitTotal(workspace);
  const ArrayView kept = {DType::kBool, mask.data(), candidates.length};
  return Run(workspace, Filter{}, std::array{kept, candidates}, outputs);
}

int64_t ScratchBytes(const FilterCandidates& op, InputTypes inputs) {
  const int64_t length = inputs[op.candidates].length.max;
  const int64_t steps = std::ssize(op.program.instructions);
  const int64_t tiles = std::min(CeilDiv(length, kTileThreads),
                                 kFewestCandidateTiles + 2 + length / CandidateShape::kItems);
  return DeviceTable<ProgramStep>::MostBytes(steps) + (tiles + 1) * steps * sizeof(int64_t) +
         2 * length + CandidateShape::kItems;
}

}  // namespace warpset::internal::gpu
