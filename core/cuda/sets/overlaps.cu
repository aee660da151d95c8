// Two methods make bitmaps whose bits line up across sets, and multiply those. Dense sets have them
// already. For sparse ones, a key's bit is its slot in a tile's hash table. The third looks keys
// up.
#include <algorithm>
#include <cstdint>
#include <vector>

#include "warpset/cuda/kernels.h"
#include "warpset/cuda/sets/bit_products.cuh"
#include "warpset/cuda/sets/bitmaps.cuh"
#include "warpset/cuda/sets/domain.cuh"
#include "warpset/cuda/sets/key_tiles.cuh"

namespace warpset::internal::gpu {
namespace {

constexpr int kPieceSide = OverlapMatrix::kPieceSide;

MatrixTarget TargetOf(const OverlapMatrix& matrix, InputRange rows, InputRange columns,
                      const MutableArrayView& results) {
  return {.results = results.as<unsigned long long>(),
          .matrix_columns = matrix.columns.count,
          .first_row = rows.first,
          .first_column = columns.first - matrix.columns.first,
          .rows = rows.count,
          .columns = columns.count,
          .is_mirrored = matrix.is_symmetric() && rows != columns};
}

constexpr int kHashedItems = 12;
constexpr int kHashingBlocks = 2;
using HashedKeys = TileKeys<kTileWarps, kHashedItems>;

struct HashingStorage {
  static constexpr int kSlots = 4096;
  // Padded, so that the lanes of a step read different banks.
  struct Bits {
    uint4 vectors[kSlots / 128 + WarpBitProducts::kStepVectors];
  };
  static_assert(kSlots == kTileWarps * WarpBitProducts::kStepVectors * 128);

  RankTable<kSlots> table;
  HashedKeys::Storage keys;
  // The rows', and unless they are the same, the columns'.
  Bits sets[2][kPieceSide];
};

// The sets are the target's rows, and then its columns unless they are the same.
__global__ void __launch_bounds__(kTileThreads, kHashingBlocks)
    OverlapTilesKernel(const __grid_constant__ PlainSets sets, const int64_t* cuts, int64_t tiles,
                       MatrixTarget target) {
  auto& storage = SharedStorage<HashingStorage>();
  const int column_side = sets.count > target.rows ? 1 : 0;
  const auto clear = [&] {
    BlockFill(storage.table, 0xff);
    for (int side = 0; side <= column_side; ++side) BlockFill(storage.sets[side], 0);
  };
  WarpBitProducts products;
  HashedKeys(storage.keys, sets)
      .ForEachBatch(cuts, tiles, clear, [&](const HashedKeys::Batch& batch) {
#pragma unroll
        for (int item = 0; item < kHashedItems; ++item) {
          if (!batch.Has(item)) continue;
          const int slot = storage.table.Insert(batch.ranks[item]);
          const int set = batch.sets[item];
          auto& bits =
              set < target.rows ? storage.sets[0][set] : storage.sets[1][set - target.rows];
          atomicOr(reinterpret_cast<uint32_t*>(&bits) + slot / 32, 1U << slot % 32);
        }
        __syncthreads();
        const int vector =
            WarpIndex() * WarpBitProducts::kStepVectors + WarpBitProducts::VectorOfLane();
        const auto vectors_of = [&](int side) {
          return WarpBitProducts::ForGroups([&](int group) {
            return storage.sets[side][WarpBitProducts::SetOfLane(group)].vectors[vector];
          });
        };
        products.AddStep(vectors_of(0), vectors_of(column_side));
      });
  products.AddTo(target);
}

absl::Status OverlapByHashTables(Workspace& workspace, Inputs inputs, InputRange rows,
                                 InputRange columns, const MatrixTarget& target) {
  std::vector<ArrayView> piece(&inputs[rows.first], &inputs[rows.first] + rows.count);
  if (rows != columns)
    piece.insert(piece.end(), &inputs[columns.first], &inputs[columns.first] + columns.count);
  const PlainSets sets(piece);
  WARPSET_ASSIGN_OR_RETURN(const TileCuts cuts,
                           CutIntoTiles(workspace, sets, HashedKeys::kCapacity));
  const int64_t resident = int64_t{workspace.multiprocessors()} * kHashingBlocks;
  LaunchGrid(workspace, {std::min(cuts.tiles, resident), kTileWarps, sizeof(HashingStorage)},
             OverlapTilesKernel, sets, cuts.cuts.data(), cuts.tiles, target);
  return absl::OkStatus();
}

struct BitmapAddress {
  const uint4* vectors;
};

// Some blocks of all the sets.
struct BitmapBatch {
  int64_t first_block;
  int64_t blocks;
  int sets;
  // For each block and set: null if it has no keys, or its own bitmap, or its entry of `expanded`.
  BitmapAddress* bitmaps;
  SharedBitmap* expanded;
};

constexpr int kExpandingWarps = 4;

__global__ void __launch_bounds__(kExpandingWarps* kWarpSize)
    FindBitmapsKernel(const SetOperand* sets, RankCodec codec, DomainPrefixes prefixes,
                      BitmapBatch batch) {
  __shared__ SharedBitmap bitmaps[kExpandingWarps];
  const int64_t entry = int64_t{blockIdx.x} * kExpandingWarps + WarpIndex();
  if (entry >= batch.blocks * batch.sets) return;
  const BlockKeys keys = sets[entry % batch.sets].KeysWithPrefix(
      codec, prefixes[batch.first_block + entry / batch.sets]);
  const void* found = keys.count == 0 ? nullptr : keys.data;
  if (found != nullptr && !keys.is_bitmap()) {
    found = &batch.expanded[entry];
    WarpWriteBitmap(keys, bitmaps[WarpIndex()], &batch.expanded[entry]);
  }
  if (LaneIndex() == 0) batch.bitmaps[entry] = {static_cast<const uint4*>(found)};
}

struct BitmapPiece {
  MatrixTarget target;
  int first_column_set;
};

// A warp takes one piece of the matrix in one block. Neighbours mostly share their rows.
__global__ void __launch_bounds__(kTileThreads, 2)
    OverlapBitmapsKernel(const BitmapPiece* pieces, int piece_count, BitmapBatch batch) {
  const int64_t task = int64_t{blockIdx.x} * kTileWarps + WarpIndex();
  if (task >= batch.blocks * piece_count) return;
  const BitmapPiece& piece = pieces[task % piece_count];
  const auto bitmaps_of = [&](int first, int count) {
    return WarpBitProducts::ForGroups([&](int group) -> const uint4* {
      const int set = WarpBitProducts::SetOfLane(group);
      return set < count ? batch.bitmaps[task / piece_count * batch.sets + first + set].vectors
                         : nullptr;
    });
  };
  const auto rows = bitmaps_of(piece.target.first_row, piece.target.rows);
  const auto columns = bitmaps_of(piece.first_column_set, piece.target.columns);

  WarpBitProducts products;
#pragma unroll 2
  for (int vector = WarpBitProducts::VectorOfLane(); vector < kBitmapBytes / int{sizeof(uint4)};
       vector += WarpBitProducts::kStepVectors) {
    const auto vectors_of = [&](const auto& bitmaps) {
      return WarpBitProducts::ForGroups([&](int group) {
        return bitmaps[group] != nullptr ? __ldg(bitmaps[group] + vector) : uint4{};
      });
    };
    products.AddStep(vectors_of(rows), vectors_of(columns));
  }
  products.AddTo(piece.target);
}

// As many as 256 MiB holds, or a quarter of what the sets would take unpacked.
int64_t BlocksPerBatch(int64_t plain_bytes, int64_t sets) {
  return std::max<int64_t>(std::min(plain_bytes / 4, int64_t{256} << 20) / kBitmapBytes / sets, 1);
}

absl::Status OverlapByBitmaps(Workspace& workspace, const Overlaps& op, Inputs inputs,
                              const MutableArrayView& results) {
  WARPSET_ASSIGN_OR_RETURN(const FoundDomain domain, FindDomain(workspace, op.domain, inputs));
  WARPSET_ASSIGN_OR_RETURN(const auto sets, UploadOperands(workspace, inputs));
  const OverlapMatrix matrix(op, inputs.size());
  std::vector<BitmapPiece> listed;
  matrix.ForEachPiece([&](InputRange rows, InputRange columns) {
    listed.push_back({TargetOf(matrix, rows, columns, results), columns.first});
  });
  WARPSET_ASSIGN_OR_RETURN(const auto pieces, DeviceTable<BitmapPiece>::Upload(workspace, listed));

  int64_t plain_bytes = 0;
  for (const ArrayView& set : inputs) plain_bytes += set.bytes();
  const int64_t most_blocks =
      std::min(BlocksPerBatch(plain_bytes, sets.size()), domain.prefixes.size);
  WARPSET_ASSIGN_OR_RETURN(const auto bitmaps,
                           workspace.Scratch<BitmapAddress>(most_blocks * sets.size()));
  WARPSET_ASSIGN_OR_RETURN(const auto expanded, workspace.Scratch<SharedBitmap>(bitmaps.size()));
  for (int64_t first = 0; first < domain.prefixes.size; first += most_blocks) {
    const BitmapBatch batch = {first, std::min(most_blocks, domain.prefixes.size - first),
                               sets.size(), bitmaps.data(), expanded.data()};
    LaunchGrid(workspace, {CeilDiv(batch.blocks * batch.sets, kExpandingWarps), kExpandingWarps},
               FindBitmapsKernel, sets.data(), RankCodec(inputs[0].dtype), domain.prefixes, batch);
    LaunchGrid(workspace, {CeilDiv(batch.blocks * pieces.size(), kTileWarps), kTileWarps},
               OverlapBitmapsKernel, pieces.data(), pieces.size(), batch);
  }
  return absl::OkStatus();
}

// `parts` warps share the keys of each pair.
__global__ void __launch_bounds__(kTileThreads)
    LookUpOverlapsKernel(const SetOperand* sets, RankCodec codec, InputRange rows,
                         InputRange columns, bool looks_up_rows, int parts,
                         unsigned long long* results) {
  const int64_t task = int64_t{blockIdx.x} * kTileWarps + WarpIndex();
  const int64_t pair = task / parts;
  if (pair >= int64_t{rows.count} * columns.count) return;
  const SetOperand& row = sets[pair / columns.count];
  const SetOperand& column = sets[columns.first + pair % columns.count];
  const SetOperand& sought = looks_up_rows ? row : column;
  const SetOperand& searched = looks_up_rows ? column : row;
  int found = 0;
  for (int64_t i = task % parts * kWarpSize + LaneIndex(); i < sought.length;
       i += parts * kWarpSize) {
    found += searched.Contains(codec, codec.RankAt(sought.keys, i));
  }
  found = WarpSum(found);
  if (LaneIndex() == 0 && found > 0) atomicAdd(results + pair, found);
}

absl::Status OverlapByLookups(Workspace& workspace, const Overlaps& op, Inputs inputs,
                              const MutableArrayView& results) {
  constexpr int64_t kMostWarps = int64_t{1} << 18;
  const OverlapMatrix matrix(op, inputs.size());
  const bool looks_up_rows = op.method == Overlaps::Method::kLookUpRows;
  const InputRange sought = looks_up_rows ? matrix.rows : matrix.columns;
  const int64_t longest =
      std::ranges::max(inputs.subspan(sought.first, sought.count), {}, &ArrayView::length).length;
  const int64_t pairs = int64_t{matrix.rows.count} * matrix.columns.count;
  const int64_t parts =
      std::max<int64_t>(std::min(CeilDiv(longest, kWarpSize), kMostWarps / pairs), 1);
  WARPSET_ASSIGN_OR_RETURN(const auto sets, UploadOperands(workspace, inputs));
  LaunchGrid(workspace, {CeilDiv(pairs * parts, kTileWarps), kTileWarps}, LookUpOverlapsKernel,
             sets.data(), RankCodec(inputs[0].dtype), matrix.rows, matrix.columns, looks_up_rows,
             static_cast<int>(parts), results.as<unsigned long long>());
  return absl::OkStatus();
}

}  // namespace

Length Run(Workspace& workspace, const Overlaps& op, Inputs inputs, Outputs outputs) {
  const OverlapMatrix matrix(op, inputs.size());
  const int64_t pairs = int64_t{matrix.rows.count} * matrix.columns.count;
  const MutableArrayView& results = outputs[0];
  WARPSET_RETURN_IF_CUDA_ERROR(
      cudaMemsetAsync(results.data, 0, pairs * sizeof(int64_t), workspace.stream()));
  absl::Status status;
  if (op.method == Overlaps::Method::kHashTables) {
    matrix.ForEachPiece([&](InputRange rows, InputRange columns) {
      if (!status.ok()) return;
      status.Update(OverlapByHashTables(workspace, inputs, rows, columns,
                                        TargetOf(matrix, rows, columns, results)));
    });
  } else if (op.method == Overlaps::Method::kBitmaps) {
    status.Update(OverlapByBitmaps(workspace, op, inputs, results));
  } else {
    status.Update(OverlapByLookups(workspace, op, inputs, results));
  }
  WARPSET_RETURN_IF_ERROR(status);
  return pairs;
}

int64_t ScratchBytes(const Overlaps& op, InputTypes inputs) {
  const int64_t sets = std::ssize(inputs);
  if (op.method == Overlaps::Method::kHashTables) {
    return CuttingScratchBytes(MostBytes(inputs) / ByteWidth(inputs[0].dtype),
                               static_cast<int>(std::min<int64_t>(sets, 2 * kPieceSide)),
                               HashedKeys::kCapacity);
  }
  const int64_t operands = DeviceTable<SetOperand>::MostBytes(sets);
  if (op.method != Overlaps::Method::kBitmaps) return operands;
  const OverlapMatrix matrix(op, inputs.size());
  const int64_t pieces =
      int64_t{CeilDiv(matrix.rows.count, kPieceSide)} * CeilDiv(matrix.columns.count, kPieceSide);
  const int64_t blocks = std::min(BlocksPerBatch(MostBytes(inputs), sets), op.domain.most_blocks);
  return operands + DomainScratchBytes(op.domain) + DeviceTable<BitmapPiece>::MostBytes(pieces) +
         blocks * sets * (sizeof(SharedBitmap) + sizeof(BitmapAddress));
}

}  // namespace warpset::internal::gpu
