#include <cstdint>
#include <optional>

#include "warpset/base/key_order.h"
#include "warpset/cuda/kernels.h"
#include "warpset/cuda/launch.cuh"
#include "warpset/cuda/minima.cuh"
#include "warpset/cuda/thread_tile.cuh"

namespace warpset::internal::gpu {
namespace {

enum OrderFinding { kFirstFall, kFirstRise, kFirstRepeat, kOrderFindings };

template <typename T>
__global__ void __launch_bounds__(kTileThreads)
    CheckOrderKernel(const T* keys, BlockRanges ranges, uint64_t* minima) {
  using Tile = ThreadTileOf<T>;
  uint64_t fall = kNoMinimum;
  uint64_t rise = kNoMinimum;
  uint64_t repeat = kNoMinimum;
  // After a fall and a rise, nothing that a thread could find later matters.
  for (int64_t start = ranges.begin();
       start < ranges.end() && (fall == kNoMinimum || rise == kNoMinimum); start += Tile::kTile) {
    const Tile tile(start, ranges.end());
    const auto x = tile.Load(keys);
    const auto previous = tile.Make([&](int item) {
      if (item % Tile::kPackSize > 0) return x[item - 1];
      return tile.Has(item) && tile.Index(item) > 0 ? keys[tile.Index(item) - 1] : x[item];
    });

    // A bit for each item. The array's first has no neighbour to equal.
    unsigned falls = 0;
    unsigned rises = 0;
    unsigned pairs = 0;
    tile.ForEach([&](int item) {
      pairs |= 1u << item;
      if (Ascending{}(x[item], previous[item])) falls |= 1u << item;
      if (Ascending{}(previous[item], x[item])) rises |= 1u << item;
    });
    if (tile.Index(0) == 0) pairs &= ~1u;

    const auto note_first = [&](uint64_t& first, unsigned items) {
      if (items != 0 && first == kNoMinimum) first = tile.Index(__ffs(items) - 1);
    };
    note_first(fall, falls);
    note_first(rise, rises);
    note_first(repeat, pairs & ~(falls | rises));
  }
  WarpAtomicMin(minima + kFirstFall, fall);
  WarpAtomicMin(minima + kFirstRise, rise);
  WarpAtomicMin(minima + kFirstRepeat, repeat);
}

}  // namespace

absl::StatusOr<OrderReport> CheckOrder(Workspace& workspace, const ArrayView& keys) {
  if (keys.length < 2) return OrderReport{};
  const auto launch = [&](uint64_t* minima) {
    const BlockRanges ranges(keys.length);
    VisitKey(keys.dtype, [&]<typename T>(std::type_identity<T>) {
      LaunchGrid(workspace, {ranges.blocks(), kTileWarps}, CheckOrderKernel<T>, keys.as<T>(),
                 ranges, minima);
    });
  };
  WARPSET_ASSIGN_OR_RETURN(const auto minima, FindMinima<kOrderFindings>(workspace, launch));
  const auto found = [&](OrderFinding finding) {
    return minima[finding] == kNoMinimum ? std::nullopt : std::optional<int64_t>(minima[finding]);
  };
  return OrderReport{found(kFirstFall), found(kFirstRise), found(kFirstRepeat).has_value()};
}

}  // namespace warpset::internal::gpu
