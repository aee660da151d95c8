// Unary, Binary and Where. A kernel serves every function with its types, and picks one between
// its loads and its stores.
#include <cstdint>
#include <type_traits>

#include "warpset/cuda/kernels.h"
#include "warpset/cuda/launch.cuh"
#include "warpset/cuda/thread_tile.cuh"
#include "warpset/ops/element_dispatch.h"

namespace warpset::internal::gpu {
namespace {

template <typename T, typename Result>
__global__ void __launch_bounds__(kTileThreads)
    UnaryKernel(UnaryFunction function, const T* values, Result* results, int64_t length) {
  const ThreadTileOf<T, Result> tile(length);
  const auto x = tile.Load(values);
  auto y = tile.Make([](int) { return Result{}; });
  element::VisitUnary<T>(function, [&](auto f) {
    if constexpr (std::is_same_v<decltype(f(T{})), Result>) {
      y = tile.Make([&](int item) { return f(x[item]); });
    }
  });
  tile.Store(results, y);
}

template <typename T, typename Result>
__global__ void __launch_bounds__(kTileThreads)
    BinaryKernel(BinaryFunction function, Broadcast<T> left, Broadcast<T> right, Result* results,
                 int64_t length) {
  const ThreadTileOf<T, Result> tile(length);
  const auto a = tile.Load(left);
  const auto b = tile.Load(right);
  auto y = tile.Make([](int) { return Result{}; });
  element::VisitBinary<T>(function, [&](auto f) {
    if constexpr (std::is_same_v<decltype(f(T{}, T{})), Result>) {
      y = tile.Make([&](int item) { return f(a[item], b[item]); });
    }
  });
  tile.Store(results, y);
}

template <typename Bits>
__global__ void __launch_bounds__(kTileThreads)
    WhereKernel(Broadcast<uint8_t> mask, Broadcast<Bits> if_true, Broadcast<Bits> if_false,
                Bits* results, int64_t length) {
  const ThreadTileOf<Bits> tile(length);
  const auto chosen = tile.Load(mask);
  const auto a = tile.Load(if_true);
  const auto b = tile.Load(if_false);
  tile.Store(results, tile.Make([&](int item) { return chosen[item] ? a[item] : b[item]; }));
}

template <typename T>
Broadcast<T> BroadcastOf(const ArrayView& view) {
  return {view.as<T>(), view.length == 1};
}

int64_t BroadcastLength(Inputs inputs) {
  for (const ArrayView& input : inputs) {
    if (input.length != 1) return input.length;
  }
  return 1;
}

template <typename T, typename Result>
void LaunchUnary(Workspace& workspace, Unary op, Inputs inputs, Outputs outputs) {
  const int64_t length = inputs[0].length;
  LaunchTiles<ThreadTileOf<T, Result>>(workspace, length, UnaryKernel<T, Result>, op.function,
                                       inputs[0].as<T>(), outputs[0].as<Result>(), length);
}

template <typename T, typename Result>
void LaunchBinary(Workspace& workspace, Binary op, Inputs inputs, Outputs outputs) {
  const int64_t length = BroadcastLength(inputs);
  LaunchTiles<ThreadTileOf<T, Result>>(workspace, length, BinaryKernel<T, Result>, op.function,
                                       BroadcastOf<T>(inputs[0]), BroadcastOf<T>(inputs[1]),
                                       outputs[0].as<Result>(), length);
}

}  // namespace

Length Run(Workspace& workspace, const Unary& op, Inputs inputs, Outputs outputs) {
  VisitDType(inputs[0].dtype, [&]<typename T>(std::type_identity<T>) {
    if (outputs[0].dtype == DType::kBool) {
      LaunchUnary<T, bool>(workspace, op, inputs, outputs);
    } else if (IsFloat(outputs[0].dtype)) {
      LaunchUnary<T, element::RealOf<T>>(workspace, op, inputs, outputs);
    } else {
      LaunchUnary<T, T>(workspace, op, inputs, outputs);
    }
  });
  return inputs[0].length;
}

Length Run(Workspace& workspace, const Binary& op, Inputs inputs, Outputs outputs) {
  VisitElement(inputs[0].dtype, [&]<typename T>(std::type_identity<T>) {
    if (outputs[0].dtype == DType::kBool) {
      LaunchBinary<T, bool>(workspace, op, inputs, outputs);
    } else if constexpr (Wide<T>) {
      LaunchBinary<T, T>(workspace, op, inputs, outputs);
    } else if (op.function == BinaryFunction::kDivide) {
      LaunchBinary<T, std::invoke_result_t<element::Divide, T, T>>(workspace, op, inputs, outputs);
    } else {
      LaunchBinary<T, element::NumberOf<T>>(workspace, op, inputs, outputs);
    }
  });
  return BroadcastLength(inputs);
}

Length Run(Workspace& workspace, const Where& /*op*/, Inputs inputs, Outputs outputs) {
  const int64_t length = BroadcastLength(inputs);
  VisitSize(inputs[1].dtype, [&]<typename Bits>(std::type_identity<Bits>) {
    LaunchTiles<ThreadTileOf<Bits>>(workspace, length, WhereKernel<Bits>,
                                    BroadcastOf<uint8_t>(inputs[0]), BroadcastOf<Bits>(inputs[1]),
                                    BroadcastOf<Bits>(inputs[2]), outputs[0].as<Bits>(), length);
  });
  return length;
}

int64_t ScratchBytes(const Unary&, InputTypes) { return 0; }
int64_t ScratchBytes(const Binary&, InputTypes) { return 0; }
int64_t ScratchBytes(const Where&, InputTypes) { return 0; }

}  // namespace warpset::internal::gpu
