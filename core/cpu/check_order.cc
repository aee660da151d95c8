#include <algorithm>
#include <array>
#include <atomic>
#include <functional>

#include "warpset/cpu/operations.h"
#include "warpset/cpu/ranks.h"

namespace warpset::internal::cpu {

OrderReport CheckOrder(Workers& workers, const ArrayView& keys) {
  const Ranks ranks(keys);
  FirstPosition fall;
  FirstPosition rise;
  std::atomic<bool> repeats = false;
  // The tiles are of pairs of neighbours.
  workers.ForEachTile(std::max<int64_t>(keys.length - 1, 0), [&](Tile tile) {
    if (fall.IsBefore(tile.begin) && rise.IsBefore(tile.begin)) return;
    std::array<uint64_t, kTileSize + 1> buffer;
    const uint64_t* const first = ranks.Load(tile.begin, tile.size + 1, buffer.data());
    int64_t falls = 0;
    int64_t rises = 0;
    for (int64_t i = 0; i < tile.size; ++i) {
      falls += first[i] > first[i + 1];
      rises += first[i] < first[i + 1];
    }
    const auto position = [&](auto differs) {
      return tile.begin + 1 + (std::adjacent_find(first, first + tile.size + 1, differs) - first);
    };
    if (falls > 0) fall.Report(position(std::greater()));
    if (rises > 0) rise.Report(position(std::less()));
    if (falls + rises < tile.size) repeats = true;
  });
  return {.first_fall = fall.get(), .first_rise = rise.get(), .repeats = repeats};
}

}  // namespace warpset::internal::cpu
