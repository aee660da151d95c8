// PackKeys and UnpackKeys. A thread holds a row's key in registers, as one long number.
#include <cstdint>
#include <type_traits>

#include "warpset/cuda/kernels.h"
#include "warpset/cuda/launch.cuh"
#include "warpset/cuda/rank_columns.cuh"

namespace warpset::internal::gpu {
namespace {

// Most significant first.
template <typename Key>
using KeyWords = Registers<uint64_t, sizeof(Key) / sizeof(uint64_t)>;

// Between a key's bytes and its words, in either direction. Only an identifier is big-endian.
template <typename Key>
__device__ KeyWords<Key> Reordered(KeyWords<Key> words) {
  if constexpr (Wide<Key>) {
    for (uint64_t& word : words.values) word = SwapBytes(word);
  }
  return words;
}

// To the right if `bits` is negative.
__device__ uint64_t ShiftedLeft(uint64_t word, int bits) {
  if (bits <= -64 || bits >= 64) return 0;
  return bits >= 0 ? word << bits : word >> -bits;
}

template <typename Key>
__global__ void __launch_bounds__(kTileThreads)
    PackKeysKernel(const __grid_constant__ RankColumns ranks, Key* keys, int64_t rows) {
  const int64_t row = int64_t{blockIdx.x} * kTileThreads + threadIdx.x;
  if (row >= rows) return;
  KeyWords<Key> words = {};
  // `end` counts from the key's top bit to the column's last.
  for (int column = 0, end = 0; column < ranks.count; ++column) {
    const uint64_t rank = ranks.columns[column][row];
    end += ranks.columns[column].bits;
    int word_end = 0;
    for (uint64_t& word : words.values) word |= ShiftedLeft(rank, (word_end += 64) - end);
  }
  keys[row] = BitCast<Key>(Reordered<Key>(words));
}

template <typename Key>
__global__ void __launch_bounds__(kTileThreads)
    UnpackKeysKernel(const Key* keys, const __grid_constant__ MutableRankColumns ranks,
                     int64_t rows) {
  const int64_t row = int64_t{blockIdx.x} * kTileThreads + threadIdx.x;
  if (row >= rows) return;
  const Key key = keys[row];
  const KeyWords<Key> words = Reordered<Key>(BitCast<KeyWords<Key>>(key));
  for (int column = 0, end = 0; column < ranks.count; ++column) {
    const int bits = ranks.columns[column].bits;
    end += bits;
    uint64_t rank = 0;
    int word_end = 0;
    for (const uint64_t word : words.values) rank |= ShiftedLeft(word, end - (word_end += 64));
    ranks.columns[column].Set(row, rank & ~uint64_t{0} >> (64 - bits));
  }
}

// Calls `launch` with a packed key's type, and a grid that has a thread for each of some rows.
template <typename Launch>
int64_t ForEachRow(DType keys, int64_t rows, Launch launch) {
  if (rows == 0) return 0;
  const Grid grid = {CeilDiv(rows, kTileThreads), kTileWarps};
  const auto visit = [&](auto type) { launch(type, grid); };
  IsIdentifier(keys) ? VisitWideKey(keys, visit) : visit(std::type_identity<uint64_t>{});
  return rows;
}

}  // namespace

Length Run(Workspace& workspace, const PackKeys& op, Inputs inputs, Outputs outputs) {
  RankColumns ranks;
  ranks.AddAll(inputs);
  const int64_t rows = inputs[0].length;
  return ForEachRow(op.dtype, rows, [&]<typename Key>(std::type_identity<Key>, Grid grid) {
    LaunchGrid(workspace, grid, PackKeysKernel<Key>, ranks, outputs[0].as<Key>(), rows);
  });
}

Length Run(Workspace& workspace, const UnpackKeys& /*op*/, Inputs inputs, Outputs outputs) {
  MutableRankColumns ranks;
  ranks.AddAll(outputs);
  const ArrayView& keys = inputs[0];
  return ForEachRow(keys.dtype, keys.length, [&]<typename Key>(std::type_identity<Key>, Grid grid) {
    LaunchGrid(workspace, grid, UnpackKeysKernel<Key>, keys.as<Key>(), ranks, keys.length);
  });
}

int64_t ScratchBytes(const PackKeys&, InputTypes) { return 0; }
int64_t ScratchBytes(const UnpackKeys&, InputTypes) { return 0; }

}  // namespace warpset::internal::gpu
