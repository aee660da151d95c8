// Sets, plain or packed, as the kernels on many sets see them.
#pragma once

#include <cstdint>
#include <vector>

#include "warpset/base/array_view.h"
#include "warpset/base/rank_codec.h"
#include "warpset/cuda/block.cuh"
#include "warpset/cuda/launch.cuh"
#include "warpset/cuda/search.cuh"
#include "warpset/cuda/thread_tile.cuh"

namespace warpset::internal::gpu {

// The first index in [low, high) at which the keys' rank is `rank` or more, or `high`.
__device__ inline int64_t LowerBoundOfRank(RankCodec codec, const void* keys, int64_t low,
                                           int64_t high, uint64_t rank) {
  const auto keys_at = [&](int64_t at) { return KeyPair<uint64_t>{codec.RankAt(keys, at), rank}; };
  return GuidedSearch<false>(low, high, keys_at, Ascending{});
}

// The ranks at address(item), for the items that `has`. All loads start before any is used.
template <int kCount, typename Has, typename Address>
__device__ Registers<uint64_t, kCount> LoadRanks(RankCodec codec, Has has, Address address) {
  Registers<uint64_t, kCount> ranks = {};
  VisitBits(codec.width(), [&](auto zero) {
#pragma unroll
    for (int item = 0; item < kCount; ++item) {
      if (has(item)) ranks[item] = *address(item, static_cast<const decltype(zero)*>(nullptr));
    }
  });
#pragma unroll
  for (int item = 0; item < kCount; ++item) ranks[item] = codec.Rank(ranks[item]);
  return ranks;
}

// Of the keys at first, first + stride and so on, as far as `count`.
template <int kCount>
__device__ Registers<uint64_t, kCount> LoadRanks(RankCodec codec, const void* keys, int first,
                                                 int stride, int count) {
  return LoadRanks<kCount>(
      codec, [&](int item) { return first + item * stride < count; },
      [&](int item, auto typed) {
        return static_cast<decltype(typed)>(keys) + first + item * stride;
      });
}

__device__ inline const void* KeysFrom(RankCodec codec, const void* keys, int64_t index) {
  return static_cast<const char*>(keys) + index * ByteCount(codec.width());
}

// Asks for the cache line to be brought to L2.
__device__ inline void PrefetchLine(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
}

struct SetOperand {
  static SetOperand Of(const ArrayView& set) {
    return {set.data, set.length, set.packed != nullptr ? *set.packed : PackedSet{}};
  }

  __device__ bool is_packed() const { return packed.directory != nullptr; }

  __device__ bool Contains(RankCodec codec, uint64_t rank) const {
    if (is_packed()) return packed.Contains(rank);
    const int64_t index = LowerBoundOfRank(codec, keys, 0, length, rank);
    return index < length && codec.RankAt(keys, index) == rank;
  }

  // Neighbouring lanes, an even one and the next, call it with one operand, and each searches for
  // one end of the block. The whole warp must call it.
  __device__ BlockKeys KeysWithPrefix(RankCodec codec, uint64_t prefix) const {
    const int side = LaneIndex() % 2;
    BlockKeys block;
    int64_t bound = length;
    if (is_packed()) {
      block = packed.KeysWithPrefix(prefix);
    } else if (prefix + side <= PrefixRange{}.last) {
      bound = LowerBoundOfRank(codec, keys, 0, length, (prefix + side) << kBlockBits);
    }
    const int64_t other = WarpShuffle(bound, LaneIndex() ^ 1);
    return is_packed() ? block : codec.AsList(keys, min(bound, other), max(bound, other));
  }

  const void* keys = nullptr;
  int64_t length = 0;
  PackedSet packed = {};
};

// A sum over a whole grid, for AwaitTotal().
class GridTotal {
 public:
  explicit GridTotal(const Workspace& workspace)
      : sum_(workspace.grid_sum()), ticket_(workspace.ticket()), total_(workspace.mapped_words()) {}

  // Every thread calls it, once.
  __device__ void Add(int64_t value) const {
    const int64_t of_warp = WarpReduce(value, [](int64_t a, int64_t b) { return a + b; });
    if (LaneIndex() == 0 && of_warp != 0) atomicAdd(sum_, of_warp);
    if (IsLastBlock(ticket_) && threadIdx.x == 0) {
      *total_ = static_cast<int64_t>(atomicExch(sum_, 0));
    }
  }

 private:
  unsigned long long* sum_;
  uint32_t* ticket_;
  int64_t* total_;
};

// A copy of a table in scratch memory.
template <typename Row>
class DeviceTable {
 public:
  static absl::StatusOr<DeviceTable> Upload(Workspace& workspace, const std::vector<Row>& rows) {
    DeviceTable table;
    WARPSET_ASSIGN_OR_RETURN(table.rows_, workspace.Scratch<Row>(std::ssize(rows)));
    // A copy from pageable memory has read it by the time that it returns.
    WARPSET_RETURN_IF_CUDA_ERROR(cudaMemcpyAsync(table.rows_.data(), rows.data(),
                                                 table.rows_.bytes(), cudaMemcpyHostToDevice,
                                                 workspace.stream()));
    return table;
  }
  static int64_t MostBytes(int64_t rows) { return rows * sizeof(Row); }

  const Row* data() const { return rows_.data(); }
  int size() const { return static_cast<int>(rows_.size()); }

 private:
  Buffer<Row> rows_;
};

inline absl::StatusOr<DeviceTable<SetOperand>> UploadOperands(Workspace& workspace, Inputs sets) {
  std::vector<SetOperand> operands;
  operands.reserve(sets.size());
  for (const ArrayView& set : sets) operands.push_back(SetOperand::Of(set));
  return DeviceTable<SetOperand>::Upload(workspace, operands);
}

}  // namespace warpset::internal::gpu
