// IsIn and SearchSorted.
#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "warpset/base/key_order.h"
#include "warpset/cuda/directory_search.cuh"
#include "warpset/cuda/kernels.h"
#include "warpset/cuda/launch.cuh"
#include "warpset/cuda/partitioned_search.cuh"
#include "warpset/cuda/sets/packed_lookups.h"
#include "warpset/cuda/thread_tile.cuh"

namespace warpset::internal::gpu {
namespace {

// Eight searches a thread, in step, hide each other's latency.
using SearchTile = ThreadTile<2, 4>;
// The most keys that a block copies to shared memory, to search them there.
constexpr int kSharedKeys = 2 * SearchTile::kTile;

// The keys that a tile's values can fall among.
struct KeyWindow {
  int64_t first;
  int64_t count;
};

// For each value, how many of `keys` come before it: the less, and if `right` the equal too.
// Reads only inside `keys`, sorted or not.
template <typename T, typename Index, int kCount>
__device__ Registers<Index, kCount> CountBefore(const T* keys, Index count,
                                                const Registers<T, kCount>& values, bool right) {
  Registers<Index, kCount> before = {};
  // Each answer is at most `count` more than `before`.
  while (count > 0) {
    const Index step = count - count / 2;
#pragma unroll
    for (int item = 0; item < kCount; ++item) {
      const T key = keys[before[item] + step - 1];
      const bool passes = right ? !Ascending{}(values[item], key) : Ascending{}(key, values[item]);
      before[item] += passes ? step : 0;
    }
    count /= 2;
  }
  return before;
}

// A thread for each tile of `values`, which are sorted in either direction.
template <typename T>
__global__ void __launch_bounds__(kTileThreads)
    FindWindowsKernel(const T* keys, int64_t key_count, const T* values, int64_t length,
                      KeyWindow* windows) {
  const int64_t tile = int64_t{blockIdx.x} * kTileThreads + threadIdx.x;
  const int64_t start = tile * SearchTile::kTile;
  if (start >= length) return;
  const int64_t end = start + SearchTile::kTile < length ? start + SearchTile::kTile : length;
  const T front = values[start];
  const T back = values[end - 1];
  const bool falls = Ascending{}(back, front);
  const Registers<T, 1> least = {falls ? back : front};
  const Registers<T, 1> greatest = {falls ? front : back};
  const int64_t first = CountBefore(keys, key_count, least, /*right=*/false)[0];
  windows[tile] = {first,
                   CountBefore(keys + first, key_count - first, greatest, /*right=*/true)[0]};
}

// Whether each value occurs, for a bool Result, or else its place in the whole array.
template <typename Result, typename T, typename Index>
__device__ SearchTile::Items<Result> SearchWindow(const T* keys, Index count, int64_t first,
                                                  const SearchTile::Items<T>& values, bool right) {
  constexpr bool kMembership = std::is_same_v<Result, bool>;
  const auto before = CountBefore(keys, count, values, !kMembership && right);
  return SearchTile::Make([&](int item) -> Result {
    if constexpr (kMembership) {
      return before[item] < count && KeysEqual{}(keys[before[item]], values[item]);
    } else {
      return first + before[item];
    }
  });
}

// Without `windows`, every tile searches all the keys.
template <typename T, typename Result>
__global__ void __launch_bounds__(kTileThreads)
    SearchKernel(const T* keys, int64_t key_count, const KeyWindow* windows, const T* values,
                 int64_t length, bool right, Result* results) {
  extern __shared__ uint64_t search_storage[];
  const SearchTile tile(length);
  const auto wanted = tile.Load(values);
  const KeyWindow window = windows != nullptr ? windows[blockIdx.x] : KeyWindow{0, key_count};
  keys += window.first;
  if (window.count > kSharedKeys) {
    tile.Store(results, SearchWindow<Result>(keys, window.count, window.first, wanted, right));
    return;
  }
  T* const near_keys = reinterpret_cast<T*>(search_storage);
  const int count = static_cast<int>(window.count);
#pragma unroll 8
  for (int i = threadIdx.x; i < count; i += kTileThreads) near_keys[i] = keys[i];
  __syncthreads();
  tile.Store(results, SearchWindow<Result>(near_keys, count, window.first, wanted, right));
}

// Of the directory for so many keys and values, or 0 if making one wouldn't pay. A larger one than
// 2^21 entries competes with the keys for the cache.
int DirectoryBits(int64_t keys, int64_t values) {
  if (keys <= kSharedKeys || values < int64_t{1} << 19) return 0;
  return std::min<int>(std::bit_width(static_cast<uint64_t>(std::min(keys / 8, values / 32))), 21);
}

// Whether the keys are far larger than the cache, and there is a value for each sector of them.
bool PaysToBin(int64_t key_bytes, int64_t values) {
  return key_bytes >= int64_t{128} << 20 && values >= key_bytes / 32;
}

int64_t DirectoryBytes(const ArrayType& keys, const ArrayType& values) {
  const int64_t length = values.length.max;
  const bool may_bin = !values.order.sorted() && !IsIdentifier(keys.dtype) &&
                       PaysToBin(std::min(keys.most_bytes(), 32 * length), length);
  return (int64_t{sizeof(uint32_t)} << DirectoryBits(keys.length.max, length)) +
         (may_bin ? length * (ByteWidth(keys.dtype) + 3) : 0);
}

// Queues nothing if there is no room for the binned values.
template <typename T, typename Result>
absl::Status SearchByBins(Workspace& workspace, KeyDirectory<T> directory, int64_t key_bytes,
                          const ArrayView& values, bool right, Result* results) {
  using Binned = BinnedValues<T>;
  // A bin has about 8 MiB of keys.
  const int bin_bits = std::clamp<int>(std::bit_width(static_cast<uint64_t>(key_bytes >> 23)), 6,
                                       Binned::kMostBinBits);
  const int64_t tiles = CeilDiv(values.length, Binned::Tile::kTile);
  const int64_t padded = tiles * Binned::Tile::kTile;
  WARPSET_ASSIGN_OR_RETURN(const auto ordered, workspace.Scratch<BitsOf<T>>(padded));
  WARPSET_ASSIGN_OR_RETURN(const auto places,
                           workspace.Scratch<uint16_t>(padded + tiles * ((1 << bin_bits) + 1)));
  const Binned binned = {tiles, bin_bits, ordered.data(), places.data(), places.data() + padded};

  LaunchGrid(workspace, {tiles, Binned::kWarps}, BinValuesKernel<T>, directory, values.as<T>(),
             values.length, binned);
  const int64_t blocks_per_bin = CeilDiv(tiles, kTileWarps * Binned::kTilesPerWarp);
  LaunchGrid(workspace, {blocks_per_bin << bin_bits, kTileWarps}, SearchBinsKernel<T, Result>,
             directory, binned, right);
  LaunchGrid(workspace, {tiles, Binned::kWarps}, CollectAnswersKernel<T, Result>, directory,
             values.as<T>(), values.length, binned, right, results);
  return absl::OkStatus();
}

template <typename T, typename Result>
absl::Status SearchDirectory(Workspace& workspace, const ArrayView& keys, const ArrayView& values,
                             int bits, bool right, Result* results) {
  constexpr int64_t kMostCachedBytes = int64_t{32} << 20;
  const int64_t key_bytes = keys.length * int64_t{sizeof(T)};
  WARPSET_ASSIGN_OR_RETURN(const auto starts, workspace.Scratch<uint32_t>((1 << bits) + 1));
  const auto directory = [&](bool streams_keys) {
    return KeyDirectory<T>(keys.as<T>(), static_cast<uint32_t>(keys.length), starts.data(), bits,
                           streams_keys);
  };
  LaunchGrid(workspace, {CeilDiv(starts.size(), kTileThreads), kTileWarps}, MakeDirectoryKernel<T>,
             directory(false));
  if (PaysToBin(key_bytes, values.length)) {
    const absl::Status status =
        SearchByBins(workspace, directory(false), key_bytes, values, right, results);
    if (!absl::IsResourceExhausted(status)) return status;
  }
  LaunchGrid(workspace, {CeilDiv(values.length, kTileThreads), kTileWarps},
             SearchDirectoryKernel<T, Result>, directory(key_bytes > kMostCachedBytes),
             values.as<T>(), values.length, right, results);
  return absl::OkStatus();
}

template <typename T, typename Result>
absl::Status SearchAs(Workspace& workspace, const ArrayView& keys, const ArrayView& values,
                      bool right, Result* results) {
  if constexpr (sizeof(T) >= sizeof(uint32_t)) {
    const int bits = DirectoryBits(keys.length, values.length);
    if (bits > 0 && !values.order.sorted() && std::in_range<uint32_t>(keys.length)) {
      return SearchDirectory<T>(workspace, keys, values, bits, right, results);
    }
  }
  const int64_t tiles = CeilDiv(values.length, SearchTile::kTile);
  const bool few_keys = keys.length <= kSharedKeys;
  Buffer<KeyWindow> windows;
  if (values.order.sorted() && tiles > 1 && !few_keys) {
    WARPSET_ASSIGN_OR_RETURN(windows, workspace.Scratch<KeyWindow>(tiles));
    const auto blocks = CeilDiv(tiles, kTileThreads);
    LaunchGrid(workspace, {blocks, kTileWarps}, FindWindowsKernel<T>, keys.as<T>(), keys.length,
               values.as<T>(), values.length, windows.data());
  }
  // Shared memory that no block would use is better left to the cache.
  const int64_t shared_keys = few_keys ? keys.length : windows.size() > 0 ? kSharedKeys : 0;
  LaunchGrid(workspace, {tiles, kTileWarps, shared_keys * sizeof(T)}, SearchKernel<T, Result>,
             keys.as<T>(), keys.length, windows.data(), values.as<T>(), values.length, right,
             results);
  return absl::OkStatus();
}

template <Wide Key, typename Result>
__global__ void __launch_bounds__(kTileThreads)
    SearchIdentifiersKernel(const Key* keys, int64_t key_count, const Key* values, int64_t length,
                            bool right, Result* results) {
  const int64_t index = int64_t{blockIdx.x} * kTileThreads + threadIdx.x;
  if (index >= length) return;
  const Key value = values[index];
  constexpr bool kMembership = std::is_same_v<Result, bool>;
  const auto value_first = [&](int64_t at) { return KeyPair<Key>{value, keys[at]}; };
  const auto key_first = [&](int64_t at) { return KeyPair<Key>{keys[at], value}; };
  const int64_t place = !kMembership && right
                            ? GuidedSearch<true>(0, key_count, value_first, Ascending{})
                            : GuidedSearch<false>(0, key_count, key_first, Ascending{});
  results[index] = kMembership ? place < key_count && keys[place] == value : place;
}

template <Wide Key, typename Result>
absl::Status SearchAs(Workspace& workspace, const ArrayView& keys, const ArrayView& values,
                      bool right, Result* results) {
  LaunchGrid(workspace, {CeilDiv(values.length, kTileThreads), kTileWarps},
             SearchIdentifiersKernel<Key, Result>, keys.as<Key>(), keys.length, values.as<Key>(),
             values.length, right, results);
  return absl::OkStatus();
}

template <typename Result>
Length Search(Workspace& workspace, const ArrayView& keys, const ArrayView& values, bool right,
              Result* results) {
  if (values.length == 0) return 0;
  WARPSET_RETURN_IF_ERROR(VisitKey(keys.dtype, [&]<typename T>(std::type_identity<T>) {
    return SearchAs<T>(workspace, keys, values, right, results);
  }));
  return values.length;
}

}  // namespace

Length Run(Workspace& workspace, const IsIn& /*op*/, Inputs inputs, Outputs outputs) {
  if (inputs[1].packed != nullptr) {
    FindInPackedSet(workspace, inputs[0], *inputs[1].packed, outputs[0].as<bool>());
    return inputs[0].length;
  }
  return Search(workspace, inputs[1], inputs[0], /*right=*/false, outputs[0].as<bool>());
}

Length Run(Workspace& workspace, const SearchSorted& op, Inputs inputs, Outputs outputs) {
  if (inputs[0].packed != nullptr) {
    SearchPackedSet(workspace, inputs[0], inputs[1], op.right, outputs[0].as<int64_t>());
    return inputs[1].length;
  }
  return Search(workspace, inputs[0], inputs[1], op.right, outputs[0].as<int64_t>());
}

int64_t ScratchBytes(const IsIn&, InputTypes inputs) {
  return DirectoryBytes(inputs[1], inputs[0]);
}
int64_t ScratchBytes(const SearchSorted&, InputTypes inputs) {
  return DirectoryBytes(inputs[0], inputs[1]);
}

}  // namespace warpset::internal::gpu
