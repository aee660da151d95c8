// Take, Slice and Concatenate: the operations that copy elements by position.
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "warpset/cuda/kernels.h"
#include "warpset/cuda/launch.cuh"
#include "warpset/cuda/minima.cuh"
#include "warpset/cuda/search.cuh"
#include "warpset/cuda/sets/packed_lookups.h"
#include "warpset/cuda/thread_tile.cuh"

namespace warpset::internal::gpu {
namespace {

template <typename Bits, typename Index>
__global__ void __launch_bounds__(kTileThreads)
    TakeKernel(const Bits* values, uint64_t value_count, const Index* indices, Bits* results,
               int64_t length, uint64_t* first_outside) {
  const ThreadTileOf<Bits, Index> tile(length);
  const auto wanted = tile.Load(indices);
  // An index that is still negative after this wraps to beyond any array.
  const auto positions = tile.Make([&](int item) {
    const auto index = static_cast<uint64_t>(wanted[item]);
    return std::is_signed_v<Index> && static_cast<int64_t>(index) < 0 ? index + value_count : index;
  });
  tile.Store(results, tile.Make([&](int item) {
    return positions[item] < value_count ? values[positions[item]] : Bits{};
  }));

  uint64_t outside = kNoMinimum;
  tile.ForEach([&](int item) {
    if (positions[item] >= value_count && outside == kNoMinimum) outside = tile.Index(item);
  });
  AtomicMin(first_outside, outside);
}

template <typename Bits>
__global__ void __launch_bounds__(kTileThreads)
    SliceKernel(const Bits* first, int64_t step, Bits* results, int64_t length) {
  const ThreadTileOf<Bits> tile(length);
  tile.Store(results, tile.Make([&](int item) {
    return tile.Has(item) ? first[tile.Index(item) * step] : Bits{};
  }));
}

// As many of a concatenation's parts as a kernel's arguments hold. Each begins a new tile.
struct PartBatch {
  static constexpr int kCapacity = 160;
  // A longer part repays a launch of its own, by the driver, which is quick at any alignment.
  static constexpr int64_t kMostBytes = int64_t{16} << 20;

  struct Part {
    const void* data;
    int64_t offset;
    int length;
    int first_tile;
  };

  Part parts[kCapacity];
  int count;
  int tiles;
};

template <typename Bits>
__global__ void __launch_bounds__(kTileThreads)
    ConcatenateKernel(const __grid_constant__ PartBatch batch, Bits* results) {
  using Tile = ThreadTileOf<Bits>;
  const auto block = static_cast<int>(blockIdx.x);
  const auto is_later = [&](int part) { return batch.parts[part].first_tile > block; };
  const PartBatch::Part& part = batch.parts[FirstWhere(1, batch.count, is_later) - 1];
  const Tile tile((block - part.first_tile) * Tile::kTile, part.length);
  tile.Store(results + part.offset, tile.Load(static_cast<const Bits*>(part.data)));
}

template <typename Bits>
Length ConcatenateAs(Workspace& workspace, Inputs parts, Bits* results) {
  PartBatch batch = {};
  int64_t length = 0;
  for (const ArrayView& part : parts) {
    if (part.bytes() > PartBatch::kMostBytes) {
      WARPSET_RETURN_IF_CUDA_ERROR(cudaMemcpyAsync(results + length, part.data, part.bytes(),
                                                   cudaMemcpyDeviceToDevice, workspace.stream()));
    } else if (const auto count = static_cast<int>(part.length); count > 0) {
      batch.parts[batch.count++] = {part.data, length, count, batch.tiles};
      batch.tiles += CeilDiv(count, ThreadTileOf<Bits>::kTile);
    }
    length += part.length;
    if (batch.count == PartBatch::kCapacity || (&part == &parts.back() && batch.count > 0)) {
      LaunchGrid(workspace, {batch.tiles, kTileWarps}, ConcatenateKernel<Bits>, batch, results);
      batch.count = batch.tiles = 0;
    }
  }
  return length;
}

void LaunchTake(Workspace& workspace, const ArrayView& values, const ArrayView& indices,
                const MutableArrayView& results, uint64_t* first_outside) {
  VisitSize(values.dtype, [&]<typename Bits>(std::type_identity<Bits>) {
    VisitDType(indices.dtype, [&]<typename Index>(std::type_identity<Index>) {
      if constexpr (std::is_integral_v<Index> && !std::is_same_v<Index, bool>) {
        LaunchTiles<ThreadTileOf<Bits, Index>>(
            workspace, indices.length, TakeKernel<Bits, Index>, values.as<Bits>(), values.length,
            indices.as<Index>(), results.as<Bits>(), indices.length, first_outside);
      }
    });
  });
}

}  // namespace

void TakeRows(Workspace& workspace, const ArrayView& values, const ArrayView& rows,
              const MutableArrayView& results) {
  LaunchTake(workspace, values, rows, results, nullptr);
}

Length Run(Workspace& workspace, const Take& /*op*/, Inputs inputs, Outputs outputs) {
  const ArrayView& values = inputs[0];
  const ArrayView& indices = inputs[1];
  const auto launch = [&](uint64_t* first_outside) {
    if (values.packed == nullptr)
      return LaunchTake(workspace, values, indices, outputs[0], first_outside);
    TakeFromPackedSet(workspace, values, indices, outputs[0].data, first_outside);
  };
  WARPSET_ASSIGN_OR_RETURN(const auto outside, FindMinima<1>(workspace, launch));
  if (outside[0] == kNoMinimum) return indices.length;
  return IndexOutOfRange(static_cast<int64_t>(outside[0]), values.length);
}

Length Run(Workspace& workspace, const Slice& op, Inputs inputs, Outputs outputs) {
  const Slice::Span span = op.Resolve(inputs[0].length);
  if (span.count == 0) return 0;
  VisitSize(inputs[0].dtype, [&]<typename Bits>(std::type_identity<Bits>) {
    LaunchTiles<ThreadTileOf<Bits>>(workspace, span.count, SliceKernel<Bits>,
                                    inputs[0].as<Bits>() + span.first, op.step,
                                    outputs[0].as<Bits>(), span.count);
  });
  return span.count;
}

Length Run(Workspace& workspace, const Concatenate& /*op*/, Inputs inputs, Outputs outputs) {
  return VisitSize(outputs[0].dtype, [&]<typename Bits>(std::type_identity<Bits>) {
    return ConcatenateAs(workspace, inputs, outputs[0].as<Bits>());
  });
}

int64_t ScratchBytes(const Take&, InputTypes) { return 0; }
int64_t ScratchBytes(const Slice&, InputTypes) { return 0; }
int64_t ScratchBytes(const Concatenate&, InputTypes) { return 0; }

}  // namespace warpset::internal::gpu
