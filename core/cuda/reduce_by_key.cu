#include "warpset/cuda/kernels.h"
#include "warpset/cuda/run_heads.cuh"
#include "warpset/cuda/run_reducers.cuh"
#include "warpset/ops/run_predicates.h"

namespace warpset::internal::gpu {
namespace {

// Calls `visit` with a type that is equal where keys of `dtype` are.
template <typename Visit>
auto VisitEquality(DType dtype, Visit visit) {
  return VisitDType(dtype, [&]<typename T>(std::type_identity<T>) {
    return visit(
        std::type_identity<std::conditional_t<std::is_floating_point_v<T>, T, BitsOf<T>>>{});
  });
}

template <typename Keys, typename SameRun>
void MarkHeads(Workspace& workspace, const Selection& heads, Keys keys, SameRun same_run,
               bool add) {
  MarkRows(workspace, heads, MarkWhere<StartsRun<Keys, SameRun>>{{keys, same_run}}, add);
}

template <typename Wide>
void MarkDistantKeys(Workspace& workspace, const Selection& heads, const ReduceByKey& op,
                     const ArrayView& keys, bool add) {
  const WidenedColumn<Wide> column{{keys.data, keys.dtype}};
  const KeyDistance<Wide> distance = *op.distance.As<KeyDistance<Wide>>();
  if (op.predicate == RunPredicate::kBucket) {
    MarkHeads(workspace, heads, column, SameBucket<Wide>{distance}, add);
  } else {
    MarkHeads(workspace, heads, column, WithinGap<Wide>{distance}, add);
  }
}

// Selects and places the runs' first rows, and copies their keys if there are outputs.
absl::StatusOr<SelectionBuffer> FindRuns(Workspace& workspace, const ReduceByKey& op, Inputs inputs,
                                         Outputs outputs) {
  const int64_t rows = inputs[0].length;
  if (op.key_columns == 1 && op.predicate == RunPredicate::kEqual && !outputs.empty()) {
    return VisitEquality(inputs[0].dtype, [&]<typename Key>(std::type_identity<Key>) {
      return CompactRunHeads(workspace, inputs[0].as<Key>(), rows, KeysEqual{},
                             outputs[0].as<Key>());
    });
  }

  WARPSET_ASSIGN_OR_RETURN(auto heads, SelectionBuffer::Create(workspace, rows));
  for (int column = 0; column < op.key_columns; ++column) {
    const ArrayView& keys = inputs[column];
    const bool add = column > 0;
    if (column + 1 < op.key_columns || op.predicate == RunPredicate::kEqual) {
      VisitEquality(keys.dtype, [&]<typename Key>(std::type_identity<Key>) {
        MarkHeads(workspace, *heads, keys.as<Key>(), KeysEqual{}, add);
      });
    } else if (IsFloat(keys.dtype)) {
      MarkDistantKeys<double>(workspace, *heads, op, keys, add);
    } else if (IsSigned(keys.dtype)) {
      MarkDistantKeys<int64_t>(workspace, *heads, op, keys, add);
    } else {
      MarkDistantKeys<uint64_t>(workspace, *heads, op, keys, add);
    }
  }
  PlaceRows(workspace, *heads);
  for (int column = 0; column < op.key_columns && !outputs.empty(); ++column) {
    GatherBytes(workspace, *heads, ByteWidth(inputs[column].dtype), inputs[column].data,
                outputs[column].data);
  }
  return heads;
}

// Sum, prod, min or max.
template <typename T>
absl::Status FoldFloats(Workspace& workspace, const Selection& heads, Reducer reducer,
                        const T* values, T* out) {
  switch (reducer) {
    case Reducer::kSum:
      return FoldRuns(workspace, heads, TypedFold<T, Plus, double>{values, out, {}});
    case Reducer::kProd:
      return FoldRuns(workspace, heads, TypedFold<T, Times, double>{values, out, {}});
    case Reducer::kMin:
      return FoldRuns(workspace, heads, TypedFold<T, Minimum>{values, out, {}});
    default:
      return FoldRuns(workspace, heads, TypedFold<T, Maximum>{values, out, {}});
  }
}

absl::Status FoldIntegers(Workspace& workspace, const Selection& heads, Reducer reducer,
                          AnyColumn values, const MutableArrayView& out) {
  const auto fold = [&]<typename Operator>(Operator combine) {
    return FoldRuns(workspace, heads,
                    IntegerFold<Operator>{values, out.data, ByteWidth(out.dtype), combine});
  };
  const uint64_t sign = IsSigned(values.dtype) ? KeyRank(int64_t{0}) : 0;
  switch (reducer) {
    case Reducer::kSum:
      return fold(Plus{});
    case Reducer::kProd:
      return fold(Times{});
    case Reducer::kMin:
      return fold(FlippedMinimum{sign});
    case Reducer::kMax:
      return fold(FlippedMinimum{~sign});
    default:
      return fold(Bitwise::Of(reducer));
  }
}

absl::Status FoldColumn(Workspace& workspace, const Selection& heads, Reducer reducer,
                        const ArrayView& values, const MutableArrayView& out) {
  AnyColumn column{values.data, values.dtype};
  switch (reducer) {
    case Reducer::kCount:
      return FoldRuns(workspace, heads, CountFold{out.as<int64_t>()});
    case Reducer::kMean:
      return FoldRuns(workspace, heads, MeanFold{column, out.data});
    case Reducer::kFirst:
      GatherBytes(workspace, heads, ByteWidth(values.dtype), values.data, out.data);
      return absl::OkStatus();
    case Reducer::kLast:
      column.dtype =
          VisitWidth(values.dtype, []<typename T>(std::type_identity<T>) { return DTypeOf<T>(); });
      break;
    default:
      break;
  }
  if (column.dtype == DType::kFloat32) {
    return FoldFloats(workspace, heads, reducer, values.as<float>(), out.as<float>());
  }
  if (column.dtype == DType::kFloat64) {
    return FoldFloats(workspace, heads, reducer, values.as<double>(), out.as<double>());
  }
  return FoldIntegers(workspace, heads, reducer, column, out);
}

}  // namespace

Length Run(Workspace& workspace, const ReduceByKey& op, Inputs inputs, Outputs outputs) {
  if (inputs[0].length == 0) return 0;
  WARPSET_ASSIGN_OR_RETURN(const auto heads, FindRuns(workspace, op, inputs, outputs));
  for (size_t column = op.key_columns; column < outputs.size(); ++column) {
    WARPSET_RETURN_IF_ERROR(FoldColumn(workspace, *heads, op.reducers[column - op.key_columns],
                                       inputs[column], outputs[column]));
  }
  return AwaitTotal(workspace);
}

Length Run(Workspace& workspace, const Unique& op, Inputs inputs, Outputs outputs) {
  ReduceByKey runs;
  if (op.with_counts) runs.reducers = {Reducer::kCount};
  return Run(workspace, runs, std::array{inputs[0], inputs[0]}, outputs);
}

}  // namespace warpset::internal::gpu
