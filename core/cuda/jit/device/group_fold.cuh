// Folds records into groups, in a block's shared memory. What doesn't fit there goes to the grid's
// table, where an atomic costs some thirty times as much.
#pragma once

#include "warpset/cuda/jit/device/group_emit.cuh"

namespace warpset::internal::gpu {

// All of a block's threads call each method.
template <typename Grouping>
class BlockGroups {
 public:
  __device__ BlockGroups(const FoldArguments& fold, int replica_bits)
      : fold_(fold), table_(SharedWords(), fold.buckets, replica_bits) {
    const uint32_t pairs = table_.slots() / 2 * (Grouping::kWords + 2 * Grouping::kWideWords);
#pragma unroll 1
    for (uint32_t pair = threadIdx.x; pair < pairs; pair += blockDim.x) {
      (&SharedStorage<uint64_t>())[pair] = 0;
    }
    __syncthreads();
  }

  // Adds the records whose bits in `wanted` are set. Unrolling is quicker, but slow to compile, so
  // otherwise the records move up through their registers.
  template <bool kUnrolled, int kCount>
  __device__ void Add(Registers<Record<Grouping>, kCount> records, uint32_t wanted) {
#pragma unroll(kUnrolled ? kCount : 1)
    for (int turn = 0; turn < kCount; ++turn) {
      AddIf((wanted >> turn & 1) != 0, records[0]);
#pragma unroll
      for (int item = 1; item < kCount; ++item) records[item - 1] = records[item];
    }
  }

  // One of these two ends the work. This one is for keys that other blocks have too.
  __device__ void MergeIntoGridTable() {
    __syncthreads();
#pragma unroll 1
    for (uint32_t from = threadIdx.x; from < table_.slots(); from += blockDim.x) {
      if (!table_.IsTaken(from)) continue;
      InGridTable(fold_, table_.KeyAt(from),
                  [&](auto state, TableSlot slot) { state.Merge(slot, table_[from]); });
    }
  }
  // With one replica, a key that was spilled is in the grid's table alone.
  __device__ void Emit() {
    __syncthreads();
    EmitGroups<Grouping>(fold_, table_, 0, table_.slots());
  }

 private:
  using Table = GroupTable<Grouping>;
  static constexpr int kBlockProbes = 24;

  __device__ void AddIf(bool is_wanted, const Record<Grouping>& record) {
    uint32_t index = 0;
    if (is_wanted) index = table_.Insert(record.key(), kBlockProbes);
    // Lanes that needed more probes catch up here, or each would do the atomics by itself.
    __syncwarp();
    if (!is_wanted) return;
    if (index == Table::kNoSlot) return Spill(fold_, record);
    Grouping::ForEachState([&](auto state) { state.Add(table_[index], record, fold_); });
  }

  // Calls update(state, slot) for each state of the key's slot, unless the table is full.
  __device__ static void InGridTable(const FoldArguments& fold, typename Grouping::Key key,
                                     auto update) {
    if (Peek(fold.report->table_is_full) != 0) return;
    const Table grid(fold.table_words, fold.table_slots);
    const uint32_t index = grid.Insert(key, kGridProbes);
    if (index == Table::kNoSlot) {
      fold.report->table_is_full = 1;
    } else {
      Grouping::ForEachState([&](auto state) { update(state, grid[index]); });
    }
  }

  __device__ __noinline__ static void Spill(const FoldArguments& fold, Record<Grouping> record) {
    __builtin_assume(__isGlobal(fold.table_words));
    InGridTable(fold, record.key(),
                [&](auto state, TableSlot slot) { state.Add(slot, record, fold); });
  }

  const FoldArguments& fold_;
  const Table table_;
};

// For few groups: each block folds its share of the table's rows as it reads them.
template <typename Table, typename Grouping>
__global__ void __launch_bounds__(kGroupWarps* kWarpSize, 1)
    FoldRowsKernel(const __grid_constant__ FoldRowsArguments arguments) {
  using Tile = TileOf<Table, kGroupWarps * kWarpSize>;
  const TableArguments& table = arguments.table;
  typename Table::template Rows<Tile::kItems> rows(table);
  BlockGroups<Grouping> groups(arguments.fold, arguments.replica_bits);

  int kept_rows = 0;
  bool declines = false;
#pragma unroll 1
  for (int64_t start = int64_t{blockIdx.x} * Tile::kTile; start < table.rows;
       start += int64_t{gridDim.x} * Tile::kTile) {
    const bool eagerly = !Table::kIsFiltered || arguments.loads_eagerly;
    const uint32_t kept = LoadKeptRows(table, Tile(start, table.rows), eagerly, rows);
    kept_rows += __popc(kept);
    const auto records = Tile::Make([&](int item) {
      return kept >> item & 1 ? Record<Grouping>::Of(rows.Evaluate(item), declines)
                              : Record<Grouping>{};
    });
    groups.template Add<(Tile::kItems <= 4 && Grouping::kWords <= 7)>(records, kept);
  }

  GroupReport& report = *arguments.fold.report;
  if (declines || rows.misfit) report.declines = 1;
  BlockReserve(&report.kept_rows, WarpSum(kept_rows));
  groups.MergeIntoGridTable();
}

// For many groups: a block for each partition. A bin has only a few records in each batch, so a
// warp takes 32 batches at a time, and deals their records out to its lanes. Neighbouring batches
// go to different warps, since a second partitioning leaves a bin's records in clumps of them.
template <typename Grouping>
__global__ void __launch_bounds__(kGroupWarps* kWarpSize, 1)
    FoldPartitionsKernel(const __grid_constant__ FoldPartitionsArguments arguments) {
  constexpr int kThreads = kGroupWarps * kWarpSize;
  constexpr int kWords = Grouping::kRecordWords;
  constexpr int kInFlight = Record<Grouping>::kInFlight;
  const Batches& batches = arguments.batches;
  const Partition partition = arguments.partitions[blockIdx.x];
  const uint32_t begin = partition.first_batch + WarpIndex();
  const uint32_t end = partition.end_batch;
  const int lane_batch = LaneIndex() * kGroupWarps;

  const auto load_range = [&](uint32_t first) {
    if (first + lane_batch >= end) return int2{0, 0};
    const uint16_t* starts = batches.StartsOf(first + lane_batch);
    return int2{starts[partition.first_bin], starts[partition.end_bin]};
  };
  int2 next_range = load_range(begin);
  BlockGroups<Grouping> groups(arguments.fold, /*replica_bits=*/0);

#pragma unroll 1
  for (uint32_t first = begin; first < end; first += kThreads) {
    const int2 range = next_range;
    next_range = load_range(first + kThreads);
    const PrefixSum<int> place = WarpPrefixSum(range.y - range.x);
    const uint32_t* const records = batches.RecordsOf(first);
    const int origin = lane_batch * batches.words_per_batch + (range.x - place.before) * kWords;

#pragma unroll 1
    for (int start = 0; start < place.total; start += kInFlight * kWarpSize) {
      const auto number = [&](int item) { return start + item * kWarpSize + LaneIndex(); };
      const auto loaded = MakeRegisters<kInFlight>([&](int item) {
        // A number past the end repeats the last record, so that no load waits behind a branch.
        const int record = min(number(item), place.total - 1);
        int batch = 0;
#pragma unroll
        for (int step = kWarpSize / 2; step > 0; step /= 2) {
          if (WarpShuffle(place.before, batch + step) <= record) batch += step;
        }
        const int word = WarpShuffle(origin, batch) + record * kWords;
        return *reinterpret_cast<const Record<Grouping>*>(records + word);
      });
      uint32_t wanted = 0;
#pragma unroll
      for (int item = 0; item < kInFlight; ++item)
        wanted |= uint32_t{number(item) < place.total} << item;
      groups.template Add<false>(loaded, wanted);
    }
  }
  partition.is_shared ? groups.MergeIntoGridTable() : groups.Emit();
}

}  // namespace warpset::internal::gpu
