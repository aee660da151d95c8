// Reduce and Cumsum. Each block folds a fixed range in a fixed order, and no block waits for
// another, so float results have the same bits on every run.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <limits>
#include <type_traits>

#include "warpset/base/key_order.h"
#include "warpset/cuda/fill.h"
#include "warpset/cuda/in_order.cuh"
#include "warpset/cuda/kernels.h"
#include "warpset/cuda/launch.cuh"
#include "warpset/cuda/thread_tile.cuh"
#include "warpset/ops/element_functions.h"

namespace warpset::internal::gpu {
namespace {

template <typename State, typename T>
__device__ State Lift(T value, [[maybe_unused]] int64_t index) {
  if constexpr (std::is_same_v<State, Indexed<T>>) {
    return {value, index};
  } else {
    return static_cast<State>(value);
  }
}

// The one element of a reduction's result.
struct ScalarResult {
  void* address;
  int width;
  // Makes a sum a mean.
  double divisor = 1;

  template <typename State>
  __device__ void Store(State total) const {
    if constexpr (std::is_integral_v<State>) {
      for (int byte = 0; byte < width; ++byte) {
        static_cast<uint8_t*>(address)[byte] = static_cast<uint8_t>(total >> 8 * byte);
      }
    } else if constexpr (Wide<State>) {
      *static_cast<State*>(address) = total;
    } else if constexpr (!std::is_floating_point_v<State>) {
      *static_cast<decltype(total.value)*>(address) = total.value;
    } else if (width == sizeof(float)) {
      *static_cast<float*>(address) = static_cast<float>(total / divisor);
    } else {
      *static_cast<double*>(address) = total / divisor;
    }
  }
};

// Stores each range's fold in `partials` or, given none, the only range's in `result`.
// `Fold` must commute.
template <typename T, typename State, typename Fold>
__global__ void __launch_bounds__(kTileThreads)
    FoldKernel(const T* values, BlockRanges ranges, State identity, State* partials,
               ScalarResult result) {
  using BlockReduce = cub::BlockReduce<State, kTileThreads>;
  __shared__ typename BlockReduce::TempStorage storage;

  State total = identity;
  for (int64_t start = ranges.begin(); start < ranges.end(); start += ThreadTileOf<T>::kTile) {
    const ThreadTileOf<T> tile(start, ranges.end());
    const auto x = tile.Load(values);
    tile.ForEach([&](int item) { total = Fold{}(total, Lift<State>(x[item], tile.Index(item))); });
  }
  total = BlockReduce(storage).Reduce(total, Fold{});
  if (threadIdx.x != 0) return;
  if (partials != nullptr) {
    partials[blockIdx.x] = total;
  } else {
    result.Store(total);
  }
}

// Adding it changes no bit: 0.0 would turn -0.0 into 0.0.
template <typename Sum>
constexpr Sum kNeutralSum = static_cast<Sum>(-0.0);

// `partials` holds the sum of each range, if there are several.
template <typename T, typename Result>
__global__ void __launch_bounds__(kTileThreads)
    CumsumKernel(const T* values, BlockRanges ranges, const Widened<T>* partials, Result* results) {
  using Sum = Widened<T>;
  using Tile = ThreadTileOf<T, Result>;
  using BlockScan = cub::BlockScan<Sum, kTileThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename BlockScan::TempStorage storage;

  // The sum of all that the block has scanned so far, the same in every thread.
  Sum carry = kNeutralSum<Sum>;
  const auto sum_before = [&](Sum own) {
    Sum before;
    Sum total;
    BlockScan(storage).ExclusiveScan(own, before, carry, element::Add{}, total);
    __syncthreads();
    carry += total;
    return before;
  };

  Sum earlier = kNeutralSum<Sum>;
  for (unsigned block = threadIdx.x; block < blockIdx.x; block += kTileThreads) {
    earlier += partials[block];
  }
  sum_before(earlier);

  for (int64_t start = ranges.begin(); start < ranges.end(); start += Tile::kTile) {
    const Tile tile(start, ranges.end());
    const auto x = tile.Load(values);
    typename Tile::template Items<Result> y;
#pragma unroll
    for (int first = 0; first < Tile::kItems; first += Tile::kPackSize) {
      Sum sum = kNeutralSum<Sum>;
#pragma unroll
      for (int i = 0; i < Tile::kPackSize; ++i) sum += static_cast<Sum>(x[first + i]);
      sum = sum_before(sum);
#pragma unroll
      for (int i = 0; i < Tile::kPackSize; ++i) {
        sum += static_cast<Sum>(x[first + i]);
        y[first + i] = static_cast<Result>(sum);
      }
    }
    tile.Store(results, y);
  }
}

// Each range's fold, or nothing where there is only one range.
template <typename Fold, typename T, typename State>
absl::StatusOr<Buffer<State>> FoldRanges(Workspace& workspace, const T* values, BlockRanges ranges,
                                         State identity) {
  if (ranges.blocks() == 1) return Buffer<State>();
  WARPSET_ASSIGN_OR_RETURN(Buffer<State> partials, workspace.Scratch<State>(ranges.blocks()));
  LaunchGrid(workspace, {ranges.blocks(), kTileWarps}, FoldKernel<T, State, Fold>, values, ranges,
             identity, partials.data(), ScalarResult{});
  return partials;
}

template <typename Fold, typename T, typename State>
absl::Status FoldAll(Workspace& workspace, const T* values, int64_t length, State identity,
                     ScalarResult result) {
  const BlockRanges ranges(length);
  WARPSET_ASSIGN_OR_RETURN(const Buffer<State> partials,
                           FoldRanges<Fold>(workspace, values, ranges, identity));
  if (ranges.blocks() == 1) {
    LaunchGrid(workspace, {1, kTileWarps}, FoldKernel<T, State, Fold>, values, ranges, identity,
               nullptr, result);
  } else {
    LaunchGrid(workspace, {1, kTileWarps}, FoldKernel<State, State, Fold>, partials.data(),
               BlockRanges(partials.size()), identity, nullptr, result);
  }
  return absl::OkStatus();
}

template <typename Pick, typename T>
absl::Status FindExtreme(Workspace& workspace, const T* values, int64_t length,
                         ScalarResult result) {
  using Limits = std::numeric_limits<T>;
  constexpr bool kLeast = std::is_same_v<Pick, Minimum>;
  if constexpr (std::is_floating_point_v<T>) {
    const Indexed<T> identity = {kLeast ? Limits::infinity() : -Limits::infinity(), kMaxLength};
    return FoldAll<InOrder<Pick>>(workspace, values, length, identity, result);
  } else if constexpr (Wide<T>) {
    T identity;
    std::memset(&identity, kLeast ? 0xff : 0, sizeof(T));
    return FoldAll<Pick>(workspace, values, length, identity, result);
  } else {
    using State = decltype(+T{});
    return FoldAll<Pick>(workspace, values, length, State{kLeast ? Limits::max() : Limits::min()},
                         result);
  }
}

absl::Status CopyElement(Workspace& workspace, const void* element, ScalarResult result) {
  return CudaStatus(cudaMemcpyAsync(result.address, element, result.width, cudaMemcpyDeviceToDevice,
                                    workspace.stream()));
}

// For the reducers that PicksAnElement().
template <typename T>
absl::Status PickAs(Workspace& workspace, Reducer reducer, const ArrayView& input,
                    ScalarResult result) {
  const T* const values = input.as<T>();
  const int64_t length = input.length;
  if (reducer == Reducer::kMin) return FindExtreme<Minimum>(workspace, values, length, result);
  if (reducer == Reducer::kMax) return FindExtreme<Maximum>(workspace, values, length, result);
  return CopyElement(workspace, values + (reducer == Reducer::kFirst ? 0 : length - 1), result);
}

absl::Status ReduceArray(Workspace& workspace, Reducer reducer, const ArrayView& input,
                         ScalarResult result) {
  const int64_t length = input.length;
  const auto fold_numbers = [&]<typename Fold>(Fold, int identity) {
    return VisitNumber(input.dtype, [&]<typename T>(std::type_identity<T>) {
      return FoldAll<Fold>(workspace, input.as<T>(), length, static_cast<Widened<T>>(identity),
                           result);
    });
  };
  const auto fold_bits = [&]<typename Fold>(Fold, uint64_t identity) {
    return VisitWidth(input.dtype, [&]<typename Bits>(std::type_identity<Bits>) {
      return FoldAll<Fold>(workspace, input.as<Bits>(), length, identity, result);
    });
  };
  switch (reducer) {
    case Reducer::kSum:
      return fold_numbers(element::Add{}, 0);
    case Reducer::kProd:
      return fold_numbers(element::Multiply{}, 1);
    case Reducer::kMin:
    case Reducer::kMax:
    case Reducer::kFirst:
    case Reducer::kLast:
      return VisitKey(input.dtype, [&]<typename T>(std::type_identity<T>) {
        return PickAs<T>(workspace, reducer, input, result);
      });
    case Reducer::kMean:
      result.divisor = static_cast<double>(length);
      return VisitNumber(input.dtype, [&]<typename T>(std::type_identity<T>) {
        return FoldAll<element::Add>(workspace, input.as<T>(), length, 0.0, result);
      });
    case Reducer::kCount:
      FillElements(workspace, result.address, 1, &length, sizeof(length));
      return absl::OkStatus();
    case Reducer::kAnd:
      return fold_bits(element::And{}, input.dtype == DType::kBool ? 1 : ~uint64_t{0});
    case Reducer::kOr:
      return fold_bits(element::Or{}, 0);
    case Reducer::kXor:
      break;
  }
  return fold_bits(element::Xor{}, 0);
}

template <typename T>
absl::Status CumsumAs(Workspace& workspace, const ArrayView& input,
                      const MutableArrayView& output) {
  using Result = std::conditional_t<std::is_floating_point_v<T>, T, uint64_t>;
  const BlockRanges ranges(input.length);
  WARPSET_ASSIGN_OR_RETURN(
      const Buffer<Widened<T>> partials,
      FoldRanges<element::Add>(workspace, input.as<T>(), ranges, kNeutralSum<Widened<T>>));
  LaunchGrid(workspace, {ranges.blocks(), kTileWarps}, CumsumKernel<T, Result>, input.as<T>(),
             ranges, partials.data(), output.as<Result>());
  return absl::OkStatus();
}

}  // namespace

Length Run(Workspace& workspace, const Reduce& op, Inputs inputs, Outputs outputs) {
  const ScalarResult result = {outputs[0].data, ByteWidth(outputs[0].dtype)};
  WARPSET_RETURN_IF_ERROR(ReduceArray(workspace, op.reducer, inputs[0], result));
  return 1;
}

Length Run(Workspace& workspace, const Cumsum& /*op*/, Inputs inputs, Outputs outputs) {
  WARPSET_RETURN_IF_ERROR(VisitNumber(inputs[0].dtype, [&]<typename T>(std::type_identity<T>) {
    return CumsumAs<T>(workspace, inputs[0], outputs[0]);
  }));
  return inputs[0].length;
}

int64_t ScratchBytes(const Reduce&, InputTypes) { return 0; }
int64_t ScratchBytes(const Cumsum&, InputTypes) { return 0; }

}  // namespace warpset::internal::gpu
