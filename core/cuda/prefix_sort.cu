// Among n well-spread keys, a few more than log2(n) top bits leave only short runs undecided. So
// the radix sort takes just those bits, and then each key ranks itself in its run. A sample says
// how many bits are enough. Runs that are long all the same are sorted apart, in full.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>

#include "warpset/cuda/hash.h"
#include "warpset/cuda/long_runs.cuh"
#include "warpset/cuda/prefix_sort.h"

namespace warpset::internal::gpu {
namespace {

constexpr int kPassBits = 8;
// The prefixes that the sample tries, each a pass longer than the last.
constexpr int kPrefixesTried = 3;
// On average, over the keys.
constexpr int kLongestUsualRun = 20;
// It must save this many keys a pass to repay the sample.
constexpr int64_t kLeastSavedKeys = int64_t{1} << 24;

// See IsInLongRun.
constexpr int kAnchorRows = 64;
constexpr int kHaloRows = 2 * kAnchorRows;
constexpr int kRunItems = 8;
constexpr int kRunWindow = kRunItems * kTileThreads;
constexpr int kRunTile = kRunWindow - kHaloRows;

// The bits from `begin` up count. Those from `prefix` up, the sign among them, are in order
// already.
struct KeyBits {
  int begin;
  int prefix;

  __device__ uint64_t PrefixOf(uint64_t key) const { return key >> prefix; }
};

struct RepeatedPrefixes {
  uint32_t counts[kPrefixesTried];
};

// Counts the samples whose prefixes an earlier one had, in a zeroed table for each length. Rows are
// drawn independently, so that the count doesn't depend on the keys' order.
__global__ void __launch_bounds__(kTileThreads)
    SamplePrefixesKernel(const uint64_t* keys, int64_t rows, int shortest_shift, uint32_t slots,
                         uint32_t* tables, RepeatedPrefixes* repeats) {
  const uint64_t key = keys[__umul64hi(Mix(blockIdx.x * kTileThreads + threadIdx.x + 1), rows)];
#pragma unroll
  for (int length = 0; length < kPrefixesTried; ++length) {
    const uint64_t hash = Mix(key >> max(shortest_shift - length * kPassBits, 0));
    const uint32_t tag = static_cast<uint32_t>(hash) | 1;
    uint32_t slot = __umulhi(static_cast<uint32_t>(hash >> 32), slots);
    uint32_t seen = 0;
    // Frequent keys would queue up at their slots.
    if (WarpRank(__match_any_sync(kAllLanes, hash)) > 0) seen = tag;
    while (seen != tag && (seen = atomicCAS(&tables[length * slots + slot], 0, tag)) != 0) {
      slot = slot + 1 < slots ? slot + 1 : 0;
    }
    const int repeated = __popc(WarpBallot(seen == tag));
    if (LaneIndex() == 0 && repeated > 0) atomicAdd(&repeats->counts[length], repeated);
  }
}

// Sorts in place the short runs that begin in the block's tile. Another block may be moving the
// keys that it sees of other runs, but that never changes the prefix at any row.
template <bool kHasValues>
__global__ void __launch_bounds__(kTileThreads)
    SortRunsKernel(uint64_t* keys, uint64_t* values, int64_t rows, KeyBits bits,
                   int64_t* has_long_runs) {
  constexpr int kRowBits = 11;
  static_assert(kRunWindow == 1 << kRowBits);
  // What orders a row within its run: the rest of its key, and then the row itself.
  __shared__ uint64_t order[kRunWindow];
  // A bit for each row that starts a run, between two words that end every search.
  __shared__ uint32_t head_storage[kRunWindow / kWarpSize + 2];
  uint32_t* const heads = head_storage + 1;

  const int64_t first = int64_t{blockIdx.x} * kRunTile;
  const int size = static_cast<int>(min(rows - first, int64_t{kRunWindow}));
  keys += first;
  const auto row_of = [](int item) { return item * kTileThreads + static_cast<int>(threadIdx.x); };
  const auto load = [&](const uint64_t* array, int offset) {
    return MakeRegisters<kRunItems>([&](int item) {
      return array[max(min(row_of(item), size - 1) + offset, first > 0 ? -1 : 0)];
    });
  };
  const auto own = load(keys, 0);
  const auto previous = load(keys, -1);
  Registers<uint64_t, kRunItems> carried = {};
  if constexpr (kHasValues) carried = load(values += first, 0);

  const uint64_t suffix = (uint64_t{1} << bits.prefix) - (uint64_t{1} << bits.begin);
  if (threadIdx.x == 0) heads[-1] = heads[kRunWindow / kWarpSize] = kAllLanes;
#pragma unroll
  for (int item = 0; item < kRunItems; ++item) {
    const int row = row_of(item);
    order[row] = (own[item] & suffix) << kRowBits | row;
    const uint32_t ballot = WarpBallot(bits.PrefixOf(own[item] ^ previous[item]) != 0 ||
                                       row >= size || (row == 0 && first == 0));
    if (LaneIndex() == 0) heads[row / kWarpSize] = ballot;
  }
  __syncthreads();

  const uint32_t up_to_lane = kAllLanes >> (kWarpSize - 1 - LaneIndex());
#pragma unroll
  for (int item = 0; item < kRunItems; ++item) {
    const int row = row_of(item);
    int low = row / kWarpSize;
    int high = low;
    uint32_t before = heads[low] & up_to_lane;
    uint32_t after = heads[low] & ~up_to_lane;
    while (before == 0) before = heads[--low];
    while (after == 0) after = heads[++high];
    const int begin = (low + 1) * kWarpSize - 1 - __clz(static_cast<int>(before));
    const int end = high * kWarpSize + __ffs(static_cast<int>(after)) - 1;
    if (row >= size || begin < 0 || begin >= kRunTile) continue;
    if (end - begin >= kHaloRows) {
      if (row == begin) *has_long_runs = 1;
      continue;
    }
    const uint64_t mine = order[row];
    int place = begin;
#pragma unroll 1
    for (int other = begin; other < end; other += 2) {
      place += order[other] < mine;
      place += other + 1 < end && order[other + 1] < mine;
    }
    if (place == row) continue;
    keys[place] = own[item];
    if constexpr (kHasValues) values[place] = carried[item];
  }
}

// Where the shortest prefix that is enough begins, if sorting by it would gain.
absl::StatusOr<std::optional<int>> ChoosePrefix(Workspace& workspace, const RadixSortJob& job) {
  const int64_t rows = job.keys.length;
  const int least_passes = CeilDiv(std::bit_width(static_cast<uint64_t>(rows)) - 3, kPassBits);
  // Sorting the runs costs about a pass.
  const auto gains = [&](int passes) {
    return (CeilDiv(job.end_bit - job.begin_bit, kPassBits) - passes - 1) * rows >= kLeastSavedKeys;
  };
  if (ByteWidth(job.keys.dtype) != sizeof(uint64_t) || !gains(least_passes)) return std::nullopt;

  // With 4√n samples, eight pairs collide for each key of the mean run.
  const auto blocks = static_cast<int>(4 * std::sqrt(static_cast<double>(rows)) / kTileThreads) + 1;
  const uint32_t slots = 4 * blocks * kTileThreads;
  WARPSET_ASSIGN_OR_RETURN(
      const auto words, workspace.ZeroedScratch<uint32_t>(kPrefixesTried * (int64_t{slots} + 1)));
  auto* const counted = reinterpret_cast<RepeatedPrefixes*>(words.data() + kPrefixesTried * slots);
  LaunchGrid(workspace, {blocks, kTileWarps}, SamplePrefixesKernel, job.keys.as<uint64_t>(), rows,
             job.end_bit - least_passes * kPassBits, slots, words.data(), counted);
  WARPSET_ASSIGN_OR_RETURN(const RepeatedPrefixes repeats, workspace.Fetch(counted));
  for (int extra = 0; extra < kPrefixesTried && gains(least_passes + extra); ++extra) {
    if (repeats.counts[extra] <= 8 * kLongestUsualRun) {
      return job.end_bit - (least_passes + extra) * kPassBits;
    }
  }
  return std::nullopt;
}

absl::Status SortLongRuns(Workspace& workspace, const RadixSortJob& job, KeyBits bits) {
  const int64_t rows = job.keys.length;
  auto* const keys = static_cast<uint64_t*>(job.sorted_keys);
  WARPSET_ASSIGN_OR_RETURN(const auto selection,
                           SelectLongRuns(workspace, {keys, rows, bits.prefix, kAnchorRows}));
  WARPSET_ASSIGN_OR_RETURN(const int64_t count, AwaitTotal(workspace));
  // The copies of more wouldn't fit in the scratch that a radix sort is allowed.
  if (count > rows / 4) return RadixSort(workspace, job);

  const bool has_values = job.values != nullptr;
  WARPSET_ASSIGN_OR_RETURN(const auto copies,
                           workspace.Scratch<uint64_t>((has_values ? 4 : 2) * count));
  const auto copy = [&](int index) { return copies.data() + index * count; };
  GatherRows(workspace, *selection, keys, copy(0));
  if (has_values) GatherRows(workspace, *selection, job.sorted_values, copy(2));
  WARPSET_RETURN_IF_ERROR(RadixSort(workspace, {.keys = {job.keys.dtype, copy(0), count},
                                                .sorted_keys = copy(1),
                                                .values = has_values ? copy(2) : nullptr,
                                                .sorted_values = has_values ? copy(3) : nullptr,
                                                .begin_bit = job.begin_bit,
                                                .end_bit = job.end_bit}));
  ScatterRows(workspace, *selection, copy(1), keys);
  if (has_values) ScatterRows(workspace, *selection, copy(3), job.sorted_values);
  return absl::OkStatus();
}

}  // namespace

absl::Status SortByPrefix(Workspace& workspace, const RadixSortJob& job) {
  WARPSET_ASSIGN_OR_RETURN(const std::optional<int> prefix, ChoosePrefix(workspace, job));
  RadixSortJob top_bits = job;
  top_bits.begin_bit = prefix.value_or(job.begin_bit);
  WARPSET_RETURN_IF_ERROR(RadixSort(workspace, top_bits));
  if (!prefix) return absl::OkStatus();

  const KeyBits bits = {job.begin_bit, *prefix};
  *workspace.mapped_words() = 0;
  LaunchGrid(workspace, {CeilDiv(job.keys.length, kRunTile), kTileWarps},
             job.values != nullptr ? SortRunsKernel<true> : SortRunsKernel<false>,
             static_cast<uint64_t*>(job.sorted_keys), job.sorted_values, job.keys.length, bits,
             workspace.mapped_words());
  WARPSET_ASSIGN_OR_RETURN(const int64_t has_long_runs, AwaitTotal(workspace));
  return has_long_runs != 0 ? SortLongRuns(workspace, job, bits) : absl::OkStatus();
}

}  // namespace warpset::internal::gpu
