// IsIn and SearchSorted, and CheckOrder, which tells when they may be used.
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "warpset/base/key_order.h"
#include "warpset/cuda/kernels.h"
#include "warpset/cuda/minima.cuh"
#include "warpset/cuda/share.cuh"

namespace warpset::internal::gpu {
namespace {

// Eight searches a thread, in step, hide each other's latency.
using SearchShare = Share<2, 4>;
// The most keys that a block copies to shared memory, to search them there.
constexpr int kSharedKeys = 2 * SearchShare::kTile;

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
__global__ void __launch_bounds__(kShareThreads)
    FindWindowsKernel(const T* keys, int64_t key_count, const T* values, int64_t length,
                      KeyWindow* windows) {
  const int64_t tile = int64_t{blockIdx.x} * kShareThreads + threadIdx.x;
  const int64_t start = tile * SearchShare::kTile;
  if (start >= length) return;
  const int64_t end = start + SearchShare::kTile < length ? start + SearchShare::kTile : length;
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
__device__ SearchShare::Items<Result> SearchWindow(const T* keys, Index count, int64_t first,
                                                   const SearchShare::Items<T>& values,
                                                   bool right) {
  constexpr bool kMembership = std::is_same_v<Result, bool>;
  const auto before = CountBefore(keys, count, values, !kMembership && right);
  return SearchShare::Make([&](int item) -> Result {
    if constexpr (kMembership) {
      return before[item] < count && KeysEqual{}(keys[before[item]], values[item]);
    } else {
      return first + before[item];
    }
  });
}

// Without `windows`, every tile searches all the keys.
template <typename T, typename Result>
__global__ void __launch_bounds__(kShareThreads)
    SearchKernel(const T* keys, int64_t key_count, const KeyWindow* windows, const T* values,
                 int64_t length, bool right, Result* results) {
  extern __shared__ uint64_t search_storage[];
  const SearchShare share(length);
  const auto wanted = share.Load(values);
  const KeyWindow window = windows != nullptr ? windows[blockIdx.x] : KeyWindow{0, key_count};
  keys += window.first;
  if (window.count > kSharedKeys) {
    share.Store(results, SearchWindow<Result>(keys, window.count, window.first, wanted, right));
    return;
  }
  T* const near_keys = reinterpret_cast<T*>(search_storage);
  const int count = static_cast<int>(window.count);
#pragma unroll 8
  for (int i = threadIdx.x; i < count; i += kShareThreads) near_keys[i] = keys[i];
  __syncthreads();
  share.Store(results, SearchWindow<Result>(near_keys, count, window.first, wanted, right));
}

template <typename T, typename Result>
absl::Status SearchAs(Workspace& workspace, const ArrayView& keys, const ArrayView& values,
                      bool right, Result* results) {
  const int64_t tiles = CeilDiv(values.length, SearchShare::kTile);
  const bool few_keys = keys.length <= kSharedKeys;
  Buffer<KeyWindow> windows;
  if (values.order.sorted() && tiles > 1 && !few_keys) {
    WARPSET_ASSIGN_OR_RETURN(windows, workspace.Scratch<KeyWindow>(tiles));
    const auto blocks = CeilDiv(tiles, kShareThreads);
    LaunchGrid(workspace, {blocks, kShareWarps}, FindWindowsKernel<T>, keys.as<T>(), keys.length,
               values.as<T>(), values.length, windows.data());
  }
  // Shared memory that no block would use is better left to the cache.
  const int64_t shared_keys = few_keys ? keys.length : windows.size() > 0 ? kSharedKeys : 0;
  LaunchGrid(workspace, {tiles, kShareWarps, shared_keys * sizeof(T)}, SearchKernel<T, Result>,
             keys.as<T>(), keys.length, windows.data(), values.as<T>(), values.length, right,
             results);
  return absl::OkStatus();
}

template <typename Result>
Length Search(Workspace& workspace, const ArrayView& keys, const ArrayView& values, bool right,
              Result* results) {
  if (values.length == 0) return 0;
  WARPSET_RETURN_IF_ERROR(VisitNumber(keys.dtype, [&]<typename T>(std::type_identity<T>) {
    return SearchAs<T>(workspace, keys, values, right, results);
  }));
  return values.length;
}

enum OrderFinding { kFirstFall, kFirstRise, kFirstRepeat, kOrderFindings };

template <typename T>
__global__ void __launch_bounds__(kShareThreads)
    CheckOrderKernel(const T* keys, Stretches stretches, uint64_t* minima) {
  using TileShare = ShareOf<T>;
  uint64_t fall = kNothingOffered;
  uint64_t rise = kNothingOffered;
  uint64_t repeat = kNothingOffered;
  // After a fall and a rise, nothing that a thread could find later matters.
  for (int64_t start = stretches.begin();
       start < stretches.end() && (fall == kNothingOffered || rise == kNothingOffered);
       start += TileShare::kTile) {
    const TileShare share(start, stretches.end());
    const auto x = share.Load(keys);
    const auto previous = share.Make([&](int item) {
      if (item % TileShare::kPackSize != 0) return x[item - 1];
      return share.Has(item) && share.Index(item) > 0 ? keys[share.Index(item) - 1] : x[item];
    });

    // A bit for each item. The array's first has no neighbour to equal.
    unsigned falls = 0;
    unsigned rises = 0;
    unsigned pairs = 0;
    share.ForEach([&](int item) {
      pairs |= 1u << item;
      if (Ascending{}(x[item], previous[item])) falls |= 1u << item;
      if (Ascending{}(previous[item], x[item])) rises |= 1u << item;
    });
    if (share.Index(0) == 0) pairs &= ~1u;

    const auto note_first = [&](uint64_t& first, unsigned items) {
      if (items != 0 && first == kNothingOffered) first = share.Index(__ffs(items) - 1);
    };
    note_first(fall, falls);
    note_first(rise, rises);
    note_first(repeat, pairs & ~(falls | rises));
  }
  WarpOffer(minima + kFirstFall, fall);
  WarpOffer(minima + kFirstRise, rise);
  WarpOffer(minima + kFirstRepeat, repeat);
}

}  // namespace

Length Run(Workspace& workspace, const IsIn& /*op*/, Inputs inputs, Outputs outputs) {
  return Search(workspace, inputs[1], inputs[0], /*right=*/false, outputs[0].as<bool>());
}

Length Run(Workspace& workspace, const SearchSorted& op, Inputs inputs, Outputs outputs) {
  return Search(workspace, inputs[0], inputs[1], op.right, outputs[0].as<int64_t>());
}

absl::StatusOr<OrderReport> CheckOrder(Workspace& workspace, const ArrayView& keys) {
  if (keys.length < 2) return OrderReport{};
  const auto launch = [&](uint64_t* minima) {
    const Stretches stretches(keys.length);
    VisitNumber(keys.dtype, [&]<typename T>(std::type_identity<T>) {
      LaunchGrid(workspace, {stretches.blocks(), kShareWarps}, CheckOrderKernel<T>, keys.as<T>(),
                 stretches, minima);
    });
  };
  WARPSET_ASSIGN_OR_RETURN(const auto minima, FindMinima<kOrderFindings>(workspace, launch));
  const auto found = [&](OrderFinding finding) {
    return minima[finding] == kNothingOffered ? std::nullopt
                                              : std::optional<int64_t>(minima[finding]);
  };
  return OrderReport{found(kFirstFall), found(kFirstRise), found(kFirstRepeat).has_value()};
}

}  // namespace warpset::internal::gpu
