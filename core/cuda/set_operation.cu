#include <algorithm>

#include "warpset/cuda/kernels.h"
#include "warpset/cuda/set_algorithm.cuh"

namespace warpset::internal::gpu {

// One comparator for all integer keys of a width: flipping the sign bit orders signed keys,
// and flipping every bit reverses the order.
template <typename Bits>
struct FlippedLess {
  Bits flip;
  __device__ bool operator()(Bits a, Bits b) const {
    return static_cast<Bits>(a ^ flip) < static_cast<Bits>(b ^ flip);
  }
  template <Wide Key>
  __device__ bool operator()(const Key& a, const Key& b) const {
    return a.CompareWords(b, *this);
  }
};

template <typename Bits>
inline constexpr bool kIsTotal<FlippedLess<Bits>> = true;

namespace {

// As many of the operation's value columns as fit, from `first` on.
AnyColumns ValuesFrom(int first, const SetOperation& op, Inputs inputs, Outputs outputs) {
  AnyColumns values;
  const int last = outputs.empty() ? 0 : std::min(op.value_columns, first + AnyColumns::kCapacity);
  for (int column = first; column < last; ++column) {
    const ArrayView& a = inputs[2 + column];
    values.Add(a.data,
               PolicyOf(op.kind).emits_b() ? inputs[2 + op.value_columns + column].data : nullptr,
               outputs[1 + column].data, a.dtype);
  }
  return values;
}

template <typename Key, typename Less>
Length Combine(Workspace& workspace, const SetOperation& op, Inputs inputs, Outputs outputs,
               Less less) {
  for (int first = 0;; first += AnyColumns::kCapacity) {
    Length length =
        SetAlgorithm(workspace, op.kind, inputs[0].as<Key>(), inputs[0].length, inputs[1].as<Key>(),
                     inputs[1].length, less, outputs.empty() ? nullptr : outputs[0].as<Key>(),
                     ValuesFrom(first, op, inputs, outputs))
            .Run();
    if (!length.ok() || outputs.empty() || first + AnyColumns::kCapacity >= op.value_columns) {
      return length;
    }
  }
}

}  // namespace

Length Run(Workspace& workspace, const SetOperation& op, Inputs inputs, Outputs outputs) {
  return VisitElement(inputs[0].dtype, [&]<typename T>(std::type_identity<T>) -> Length {
    if constexpr (Wide<T>) {
      return Combine<T>(workspace, op, inputs, outputs,
                        FlippedLess<uint64_t>{op.descending ? ~uint64_t{0} : 0});
    } else if constexpr (std::is_floating_point_v<T>) {
      return op.descending ? Combine<T>(workspace, op, inputs, outputs, Descending{})
                           : Combine<T>(workspace, op, inputs, outputs, Ascending{});
    } else {
      // A 4-byte merge has the least time for each step, so its commonest case doesn't flip.
      if constexpr (std::is_same_v<T, uint32_t>) {
        if (!op.descending) return Combine<T>(workspace, op, inputs, outputs, Ascending{});
      }
      const BitsOf<T> sign = KeyRank(T{0});
      const auto flip = static_cast<BitsOf<T>>(op.descending ? ~sign : sign);
      return Combine<BitsOf<T>>(workspace, op, inputs, outputs, FlippedLess<BitsOf<T>>{flip});
    }
  });
}

// The trace that value columns are gathered by. Wide keys have shorter steps, and so more of it.
int64_t ScratchBytes(const SetOperation& op, InputTypes inputs) {
  const int64_t rows = inputs[0].length.max + inputs[1].length.max;
  return op.value_columns == 0 ? 0 : rows * std::max(ByteWidth(inputs[0].dtype), 8) / 16;
}

}  // namespace warpset::internal::gpu
