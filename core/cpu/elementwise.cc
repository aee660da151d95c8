#include "warpset/cpu/elementwise.h"

#include <type_traits>

#include "warpset/base/wide_key.h"
#include "warpset/cpu/columns.h"
#include "warpset/cpu/operations.h"
#include "warpset/ops/element_dispatch.h"
#include "warpset/ops/folds.h"

namespace warpset::internal::cpu {
namespace {

template <typename Function, typename T>
void UnaryLoop(const void* const* operands, int64_t count, void* __restrict results) {
  const auto* const x = static_cast<const T*>(operands[0]);
  auto* const y = static_cast<std::invoke_result_t<Function, T>*>(results);
  for (int64_t i = 0; i < count; ++i) y[i] = Function{}(x[i]);
}

template <typename Function, typename T>
void BinaryLoop(const void* const* operands, int64_t count, void* __restrict results) {
  const auto* const left = static_cast<const T*>(operands[0]);
  const auto* const right = static_cast<const T*>(operands[1]);
  auto* const y = static_cast<std::invoke_result_t<Function, T, T>*>(results);
  for (int64_t i = 0; i < count; ++i) y[i] = Function{}(left[i], right[i]);
}

template <typename T>
void WhereLoop(const void* const* operands, int64_t count, void* __restrict results) {
  const auto* const mask = static_cast<const uint8_t*>(operands[0]);
  const auto* const if_true = static_cast<const T*>(operands[1]);
  const auto* const if_false = static_cast<const T*>(operands[2]);
  auto* const y = static_cast<T*>(results);
  for (int64_t i = 0; i < count; ++i) {
    if constexpr (Wide<T>) {
      y[i] = (mask[i] != 0 ? if_true : if_false)[i];
    } else {
      y[i] = if_false[i] ^ ((if_false[i] ^ if_true[i]) & -T{mask[i]});
    }
  }
}

template <typename To, typename T>
int64_t FindMisfit(const void* values, int64_t count) {
  int64_t i = 0;
  while (i < count && element::CastTo<To>::Fits(static_cast<const T*>(values)[i])) ++i;
  return i;
}

}  // namespace

MapLoop LoopFor(const Unary& op, DType dtype) {
  MapLoop loop = nullptr;
  VisitDType(dtype, [&]<typename T>(std::type_identity<T>) {
    element::VisitUnary<T>(op.function, [&]<typename F>(F) { loop = UnaryLoop<F, T>; });
  });
  return loop;
}

MapLoop LoopFor(const Binary& op, DType dtype) {
  MapLoop loop = nullptr;
  VisitElement(dtype, [&]<typename T>(std::type_identity<T>) {
    element::VisitBinary<T>(op.function, [&]<typename F>(F) { loop = BinaryLoop<F, T>; });
  });
  return loop;
}

MapLoop LoopFor(const Cast& op, DType dtype) {
  return VisitDType(dtype, [&]<typename T>(std::type_identity<T>) {
    return VisitDType(op.dtype, []<typename To>(std::type_identity<To>) -> MapLoop {
      // Wrapping gives the same bits whether the result is signed or not.
      constexpr bool kWraps = std::is_integral_v<T> && IsSigned(DTypeOf<To>());
      return UnaryLoop<element::CastTo<std::conditional_t<kWraps, BitsOf<To>, To>>, T>;
    });
  });
}

MapLoop LoopFor(const Where& /*op*/, DType dtype) {
  return VisitSize(dtype,
                   []<typename T>(std::type_identity<T>) -> MapLoop { return WhereLoop<T>; });
}

MisfitLoop MisfitLoopFor(const Cast& op, DType dtype) {
  MisfitLoop loop = nullptr;
  VisitDType(dtype, [&]<typename T>(std::type_identity<T>) {
    VisitDType(op.dtype, [&]<typename To>(std::type_identity<To>) {
      if constexpr (element::CastTo<To>::template kCanFail<T>) loop = FindMisfit<To, T>;
    });
  });
  return loop;
}

Length Run(Context context, const Unary& op, Inputs inputs, Outputs outputs) {
  return Map(context.workers, LoopFor(op, inputs[0].dtype), inputs, outputs[0]);
}

Length Run(Context context, const Binary& op, Inputs inputs, Outputs outputs) {
  return Map(context.workers, LoopFor(op, inputs[0].dtype), inputs, outputs[0]);
}

Length Run(Context context, const Cast& op, Inputs inputs, Outputs outputs) {
  if (IsIdentifier(op.dtype)) return Run(context, Concatenate{}, inputs, outputs);
  if (const MisfitLoop find_misfit = MisfitLoopFor(op, inputs[0].dtype)) {
    FirstPosition misfit;
    context.workers.ForEachTile(inputs[0].length, [&](Tile tile) {
      const int64_t index = find_misfit(From(inputs[0], tile.begin).data, tile.size);
      if (index < tile.size) misfit.Report(tile.begin + index);
    });
    if (misfit.get()) return CastDoesNotFit(*misfit.get(), op.dtype);
  }
  return Map(context.workers, LoopFor(op, inputs[0].dtype), inputs, outputs[0]);
}

Length Run(Context context, const Where& op, Inputs inputs, Outputs outputs) {
  return Map(context.workers, LoopFor(op, inputs[1].dtype), inputs, outputs[0]);
}

int64_t ScratchBytes(int, const Unary&, InputTypes) { return 0; }
int64_t ScratchBytes(int, const Binary&, InputTypes) { return 0; }
int64_t ScratchBytes(int, const Cast&, InputTypes) { return 0; }
int64_t ScratchBytes(int, const Where&, InputTypes) { return 0; }

}  // namespace warpset::internal::cpu
