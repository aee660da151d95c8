// Reduce and Cumsum. Each block folds a fixed stretch in a fixed order, and no block waits for
// another, so float results have the same bits on every run.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <limits>
#include <type_traits>

#include "warpset/base/key_order.h"
#include "warpset/cuda/kernels.h"
#include "warpset/cuda/share.cuh"
#include "warpset/ops/element_functions.h"

namespace warpset::internal::gpu {
namespace {

// Floats that compare alike may differ in their bits, so a float extreme remembers its place.
template <typename T>
struct Placed {
  T value;
  int64_t index;
};

// Makes Minimum or Maximum commute, by showing it the earlier value first.
template <typename Pick>
struct InOrder {
  template <typename T>
  __device__ Placed<T> operator()(Placed<T> a, Placed<T> b) const {
    const Placed<T> earlier = a.index < b.index ? a : b;
    const Placed<T> later = a.index < b.index ? b : a;
    const T picked = Pick{}(earlier.value, later.value);
    return BitCast<BitsOf<T>>(picked) == BitCast<BitsOf<T>>(earlier.value) ? earlier : later;
  }
};

template <typename State, typename T>
__device__ State Lift(T value, [[maybe_unused]] int64_t index) {
  if constexpr (std::is_same_v<State, Placed<T>>) {
    return {value, index};
  } else {
    return static_cast<State>(value);
  }
}

// The one element of a reduction's result.
struct Answer {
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
    } else if constexpr (!std::is_floating_point_v<State>) {
      *static_cast<decltype(total.value)*>(address) = total.value;
    } else if (width == sizeof(float)) {
      *static_cast<float*>(address) = static_cast<float>(total / divisor);
    } else {
      *static_cast<double*>(address) = total / divisor;
    }
  }
};

// Stores each stretch's fold in `partials` or, given none, the only stretch's in `answer`.
// `Fold` must commute.
template <typename T, typename State, typename Fold>
__global__ void __launch_bounds__(kShareThreads)
    FoldKernel(const T* values, Stretches stretches, State identity, State* partials,
               Answer answer) {
  using BlockReduce = cub::BlockReduce<State, kShareThreads>;
  __shared__ typename BlockReduce::TempStorage storage;

  State total = identity;
  for (int64_t start = stretches.begin(); start < stretches.end(); start += ShareOf<T>::kTile) {
    const ShareOf<T> share(start, stretches.end());
    const auto x = share.Load(values);
    share.ForEach(
        [&](int item) { total = Fold{}(total, Lift<State>(x[item], share.Index(item))); });
  }
  total = BlockReduce(storage).Reduce(total, Fold{});
  if (threadIdx.x != 0) return;
  if (partials != nullptr) {
    partials[blockIdx.x] = total;
  } else {
    answer.Store(total);
  }
}

// Adding it changes no bit: 0.0 would turn -0.0 into 0.0.
template <typename Sum>
constexpr Sum kNeutralSum = static_cast<Sum>(-0.0);

// `partials` holds the sum of each stretch, if there are several.
template <typename T, typename Result>
__global__ void __launch_bounds__(kShareThreads)
    CumsumKernel(const T* values, Stretches stretches, const Widened<T>* partials,
                 Result* results) {
  using Sum = Widened<T>;
  using TileShare = ShareOf<T, Result>;
  using BlockScan = cub::BlockScan<Sum, kShareThreads, cub::BLOCK_SCAN_WARP_SCANS>;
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
  for (unsigned block = threadIdx.x; block < blockIdx.x; block += kShareThreads) {
    earlier += partials[block];
  }
  sum_before(earlier);

  for (int64_t start = stretches.begin(); start < stretches.end(); start += TileShare::kTile) {
    const TileShare share(start, stretches.end());
    const auto x = share.Load(values);
    typename TileShare::template Items<Result> y;
#pragma unroll
    for (int first = 0; first < TileShare::kItems; first += TileShare::kPackSize) {
      Sum sum = kNeutralSum<Sum>;
#pragma unroll
      for (int i = 0; i < TileShare::kPackSize; ++i) sum += static_cast<Sum>(x[first + i]);
      sum = sum_before(sum);
#pragma unroll
      for (int i = 0; i < TileShare::kPackSize; ++i) {
        sum += static_cast<Sum>(x[first + i]);
        y[first + i] = static_cast<Result>(sum);
      }
    }
    share.Store(results, y);
  }
}

// Each stretch's fold, or nothing where there is only one stretch.
template <typename Fold, typename T, typename State>
absl::StatusOr<Buffer<State>> FoldStretches(Workspace& workspace, const T* values,
                                            Stretches stretches, State identity) {
  if (stretches.blocks() == 1) return Buffer<State>();
  WARPSET_ASSIGN_OR_RETURN(Buffer<State> partials, workspace.Scratch<State>(stretches.blocks()));
  LaunchGrid(workspace, {stretches.blocks(), kShareWarps}, FoldKernel<T, State, Fold>, values,
             stretches, identity, partials.data(), Answer{});
  return partials;
}

template <typename Fold, typename T, typename State>
absl::Status FoldAll(Workspace& workspace, const T* values, int64_t length, State identity,
                     Answer answer) {
  const Stretches stretches(length);
  WARPSET_ASSIGN_OR_RETURN(const Buffer<State> partials,
                           FoldStretches<Fold>(workspace, values, stretches, identity));
  if (stretches.blocks() == 1) {
    LaunchGrid(workspace, {1, kShareWarps}, FoldKernel<T, State, Fold>, values, stretches, identity,
               nullptr, answer);
  } else {
    LaunchGrid(workspace, {1, kShareWarps}, FoldKernel<State, State, Fold>, partials.data(),
               Stretches(partials.size()), identity, nullptr, answer);
  }
  return absl::OkStatus();
}

template <typename Pick, typename T>
absl::Status FindExtreme(Workspace& workspace, const T* values, int64_t length, Answer answer) {
  using Limits = std::numeric_limits<T>;
  constexpr bool kLeast = std::is_same_v<Pick, Minimum>;
  if constexpr (std::is_floating_point_v<T>) {
    const Placed<T> identity = {kLeast ? Limits::infinity() : -Limits::infinity(), kMaxLength};
    return FoldAll<InOrder<Pick>>(workspace, values, length, identity, answer);
  } else {
    using State = decltype(+T{});
    return FoldAll<Pick>(workspace, values, length, State{kLeast ? Limits::max() : Limits::min()},
                         answer);
  }
}

absl::Status CopyElement(Workspace& workspace, const void* element, Answer answer) {
  return CudaStatus(cudaMemcpyAsync(answer.address, element, answer.width, cudaMemcpyDeviceToDevice,
                                    workspace.stream()));
}

template <typename T>
absl::Status ReduceAs(Workspace& workspace, Reducer reducer, const ArrayView& input,
                      Answer answer) {
  const T* const values = input.as<T>();
  const auto* const bits = input.as<BitsOf<T>>();
  const int64_t length = input.length;
  switch (reducer) {
    case Reducer::kSum:
      return FoldAll<element::Add>(workspace, values, length, Widened<T>{0}, answer);
    case Reducer::kProd:
      return FoldAll<element::Multiply>(workspace, values, length, Widened<T>{1}, answer);
    case Reducer::kMin:
      return FindExtreme<Minimum>(workspace, values, length, answer);
    case Reducer::kMax:
      return FindExtreme<Maximum>(workspace, values, length, answer);
    case Reducer::kMean:
      answer.divisor = static_cast<double>(length);
      return FoldAll<element::Add>(workspace, values, length, 0.0, answer);
    case Reducer::kCount:
      // Folding nothing stores the identity.
      return FoldAll<element::Or>(workspace, bits, 0, static_cast<uint64_t>(length), answer);
    case Reducer::kFirst:
      return CopyElement(workspace, values, answer);
    case Reducer::kLast:
      return CopyElement(workspace, values + length - 1, answer);
    case Reducer::kAnd:
      return FoldAll<element::And>(workspace, bits, length,
                                   input.dtype == DType::kBool ? 1 : ~uint64_t{0}, answer);
    case Reducer::kOr:
      return FoldAll<element::Or>(workspace, bits, length, uint64_t{0}, answer);
    case Reducer::kXor:
      break;
  }
  return FoldAll<element::Xor>(workspace, bits, length, uint64_t{0}, answer);
}

template <typename T>
absl::Status CumsumAs(Workspace& workspace, const ArrayView& input,
                      const MutableArrayView& output) {
  using Result = std::conditional_t<std::is_floating_point_v<T>, T, uint64_t>;
  const Stretches stretches(input.length);
  WARPSET_ASSIGN_OR_RETURN(
      const Buffer<Widened<T>> partials,
      FoldStretches<element::Add>(workspace, input.as<T>(), stretches, kNeutralSum<Widened<T>>));
  LaunchGrid(workspace, {stretches.blocks(), kShareWarps}, CumsumKernel<T, Result>, input.as<T>(),
             stretches, partials.data(), output.as<Result>());
  return absl::OkStatus();
}

}  // namespace

Length Run(Workspace& workspace, const Reduce& op, Inputs inputs, Outputs outputs) {
  const Answer answer = {outputs[0].data, ByteWidth(outputs[0].dtype)};
  WARPSET_RETURN_IF_ERROR(VisitNumber(inputs[0].dtype, [&]<typename T>(std::type_identity<T>) {
    return ReduceAs<T>(workspace, op.reducer, inputs[0], answer);
  }));
  return 1;
}

Length Run(Workspace& workspace, const Cumsum& /*op*/, Inputs inputs, Outputs outputs) {
  WARPSET_RETURN_IF_ERROR(VisitNumber(inputs[0].dtype, [&]<typename T>(std::type_identity<T>) {
    return CumsumAs<T>(workspace, inputs[0], outputs[0]);
  }));
  return inputs[0].length;
}

}  // namespace warpset::internal::gpu
