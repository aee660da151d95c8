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
};

template <typename Bits>
inline constexpr bool kIsTotal<FlippedLess<Bits>> = true;

namespace {

// Value columns whose number and widths are known only at run time.
struct AnyValues {
  static constexpr int kCapacity = 8;

  struct Column {
    const void* a;
    const void* b;
    void* out;
    int width;

    template <typename T>
    WARPSET_HOST_DEVICE TypedValues<T> As() const {
      return {static_cast<const T*>(a), static_cast<const T*>(b), static_cast<T*>(out)};
    }
  };

  Column columns[kCapacity];
  int count;

  WARPSET_HOST_DEVICE bool empty() const { return count == 0; }

  template <typename Visit>
  __device__ void ForEach(Visit visit) const {
#pragma unroll 1
    for (int index = 0; index < count; ++index) {
      const Column& column = columns[index];
      if (column.width == 8) column.As<uint64_t>().ForEach(visit);
      if (column.width == 4) column.As<uint32_t>().ForEach(visit);
      if (column.width == 2) column.As<uint16_t>().ForEach(visit);
      if (column.width == 1) column.As<uint8_t>().ForEach(visit);
    }
  }

  void Gather(Workspace& workspace, const Selection& selection, const int64_t* indirection) const {
    for (const Column& column : std::span(columns, count)) {
      GatherBytes(workspace, selection, column.width, column.a, column.out, indirection);
    }
  }
};

// As many of the operation's value columns as fit, from `first` on.
AnyValues ValuesFrom(int first, const SetOperation& op, Inputs inputs, Outputs outputs) {
  AnyValues values{};
  values.count = outputs.empty() ? 0 : std::min(op.value_columns - first, AnyValues::kCapacity);
  for (int index = 0; index < values.count; ++index) {
    const int column = first + index;
    values.columns[index] = {
        .a = inputs[2 + column].data,
        .b = PolicyOf(op.kind).emits_b() ? inputs[2 + op.value_columns + column].data : nullptr,
        .out = outputs[1 + column].data,
        .width = ByteWidth(inputs[2 + column].dtype)};
  }
  return values;
}

template <typename Key, typename Less>
Length Combine(Workspace& workspace, const SetOperation& op, Inputs inputs, Outputs outputs,
               Less less) {
  for (int first = 0;; first += AnyValues::kCapacity) {
    Length length =
        SetAlgorithm(workspace, op.kind, inputs[0].as<Key>(), inputs[0].length, inputs[1].as<Key>(),
                     inputs[1].length, less, outputs.empty() ? nullptr : outputs[0].as<Key>(),
                     ValuesFrom(first, op, inputs, outputs))
            .Run();
    if (!length.ok() || outputs.empty() || first + AnyValues::kCapacity >= op.value_columns) {
      return length;
    }
  }
}

}  // namespace

Length Run(Workspace& workspace, const SetOperation& op, Inputs inputs, Outputs outputs) {
  return VisitDType(inputs[0].dtype, [&]<typename T>(std::type_identity<T>) -> Length {
    if constexpr (std::is_floating_point_v<T>) {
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

}  // namespace warpset::internal::gpu
