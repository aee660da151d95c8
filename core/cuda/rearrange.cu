// The operations that copy elements, with or without a conversion, and Arange.
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "warpset/cuda/kernels.h"
#include "warpset/cuda/minima.cuh"
#include "warpset/cuda/share.cuh"
#include "warpset/ops/element_functions.h"

namespace warpset::internal::gpu {
namespace {

template <typename Bits, typename Index>
__global__ void __launch_bounds__(kShareThreads)
    TakeKernel(const Bits* values, uint64_t value_count, const Index* indices, Bits* results,
               int64_t length, uint64_t* first_outside) {
  const ShareOf<Bits, Index> share(length);
  const auto wanted = share.Load(indices);
  // An index that is still negative after this wraps to beyond any array.
  const auto positions = share.Make([&](int item) {
    const auto index = static_cast<uint64_t>(wanted[item]);
    return std::is_signed_v<Index> && static_cast<int64_t>(index) < 0 ? index + value_count : index;
  });
  share.Store(results, share.Make([&](int item) {
    return positions[item] < value_count ? values[positions[item]] : Bits{0};
  }));

  uint64_t outside = kNothingOffered;
  share.ForEach([&](int item) {
    if (positions[item] >= value_count && outside == kNothingOffered) outside = share.Index(item);
  });
  Offer(first_outside, outside);
}

template <typename Bits>
__global__ void __launch_bounds__(kShareThreads)
    SliceKernel(const Bits* first, int64_t step, Bits* results, int64_t length) {
  const ShareOf<Bits> share(length);
  share.Store(results, share.Make([&](int item) {
    return share.Has(item) ? first[share.Index(item) * step] : Bits{0};
  }));
}

// `results` may be `values`, where the two types are equally wide.
template <typename From, typename To>
__global__ void __launch_bounds__(kShareThreads)
    CastKernel(const From* values, To* results, int64_t length, uint64_t* first_misfit) {
  using Convert = element::CastTo<To>;
  const ShareOf<From, To> share(length);
  const auto x = share.Load(values);
  share.Store(results, share.Make([&](int item) { return Convert{}(x[item]); }));

  uint64_t misfit = kNothingOffered;
  share.ForEach([&](int item) {
    if (!Convert::Fits(x[item]) && misfit == kNothingOffered) misfit = share.Index(item);
  });
  Offer(first_misfit, misfit);
}

template <typename T>
__global__ void __launch_bounds__(kShareThreads)
    ArangeKernel(Widened<T> start, Widened<T> step, T* results, int64_t length) {
  const ShareOf<T> share(length);
  share.Store(results, share.Make([&](int item) {
    return static_cast<T>(start + static_cast<Widened<T>>(share.Index(item)) * step);
  }));
}

template <typename From, typename To>
absl::Status CastAs(Workspace& workspace, const ArrayView& values,
                    const MutableArrayView& results) {
  const auto launch = [&](uint64_t* first_misfit) {
    LaunchTiles<ShareOf<From, To>>(workspace, values.length, CastKernel<From, To>,
                                   values.as<From>(), results.as<To>(), values.length,
                                   first_misfit);
  };
  if constexpr (element::CastTo<To>::template kCanFail<From>) {
    WARPSET_ASSIGN_OR_RETURN(const auto misfit, FindMinima<1>(workspace, launch));
    if (misfit[0] != kNothingOffered) {
      return CastDoesNotFit(static_cast<int64_t>(misfit[0]), results.dtype);
    }
  } else {
    launch(nullptr);
  }
  return absl::OkStatus();
}

// Between integers, only a sign that is extended matters, so most pairs share a kernel.
template <typename From, typename To>
absl::Status CastSharingKernels(Workspace& workspace, const ArrayView& values,
                                const MutableArrayView& results) {
  constexpr bool kIntegers = std::is_integral_v<From> && std::is_integral_v<To>;
  constexpr bool kAsUnsigned =
      std::is_same_v<From, bool> || (kIntegers && sizeof(To) <= sizeof(From));
  using Source = std::conditional_t<kAsUnsigned, BitsOf<From>, From>;
  using Target = std::conditional_t<kIntegers && std::is_signed_v<To>, BitsOf<To>, To>;
  return CastAs<Source, Target>(workspace, values, results);
}

}  // namespace

Length Run(Workspace& workspace, const Take& /*op*/, Inputs inputs, Outputs outputs) {
  const ArrayView& values = inputs[0];
  const ArrayView& indices = inputs[1];
  const auto launch = [&](uint64_t* first_outside) {
    VisitWidth(values.dtype, [&]<typename Bits>(std::type_identity<Bits>) {
      VisitDType(indices.dtype, [&]<typename Index>(std::type_identity<Index>) {
        if constexpr (std::is_integral_v<Index> && !std::is_same_v<Index, bool>) {
          LaunchTiles<ShareOf<Bits, Index>>(workspace, indices.length, TakeKernel<Bits, Index>,
                                            values.as<Bits>(), values.length, indices.as<Index>(),
                                            outputs[0].as<Bits>(), indices.length, first_outside);
        }
      });
    });
  };
  WARPSET_ASSIGN_OR_RETURN(const auto outside, FindMinima<1>(workspace, launch));
  if (outside[0] == kNothingOffered) return indices.length;
  return IndexOutOfRange(static_cast<int64_t>(outside[0]), values.length);
}

Length Run(Workspace& workspace, const Slice& op, Inputs inputs, Outputs outputs) {
  const Slice::Span span = op.Resolve(inputs[0].length);
  if (span.count == 0) return 0;
  VisitWidth(inputs[0].dtype, [&]<typename Bits>(std::type_identity<Bits>) {
    LaunchTiles<ShareOf<Bits>>(workspace, span.count, SliceKernel<Bits>,
                               inputs[0].as<Bits>() + span.first, op.step, outputs[0].as<Bits>(),
                               span.count);
  });
  return span.count;
}

Length Run(Workspace& workspace, const Concatenate& /*op*/, Inputs inputs, Outputs outputs) {
  int64_t length = 0;
  for (const ArrayView& part : inputs) {
    if (part.length == 0) continue;
    std::byte* const target = outputs[0].as<std::byte>() + length * ByteWidth(part.dtype);
    WARPSET_RETURN_IF_CUDA_ERROR(cudaMemcpyAsync(target, part.data, part.bytes(),
                                                 cudaMemcpyDeviceToDevice, workspace.stream()));
    length += part.length;
  }
  return length;
}

Length Run(Workspace& workspace, const Cast& op, Inputs inputs, Outputs outputs) {
  WARPSET_RETURN_IF_ERROR(VisitDType(inputs[0].dtype, [&]<typename From>(std::type_identity<From>) {
    return VisitDType(op.dtype, [&]<typename To>(std::type_identity<To>) {
      return CastSharingKernels<From, To>(workspace, inputs[0], outputs[0]);
    });
  }));
  return inputs[0].length;
}

Length Run(Workspace& workspace, const Arange& op, Inputs inputs, Outputs outputs) {
  const int64_t length = inputs.empty() ? static_cast<int64_t>(op.length) : inputs[0].length;
  VisitDType(op.dtype, [&]<typename T>(std::type_identity<T>) {
    if constexpr (std::is_floating_point_v<T>) {
      LaunchTiles<ShareOf<T>>(workspace, length, ArangeKernel<T>, *op.start.As<double>(),
                              *op.step.As<double>(), outputs[0].as<T>(), length);
    } else {
      LaunchTiles<ShareOf<T>>(workspace, length, ArangeKernel<BitsOf<T>>, WrapToUint64(op.start),
                              WrapToUint64(op.step), outputs[0].as<BitsOf<T>>(), length);
    }
  });
  return length;
}

}  // namespace warpset::internal::gpu
