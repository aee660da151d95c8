#include "warpset/cuda/fold_tiles.cuh"
#include "warpset/cuda/kernels.h"
#include "warpset/cuda/run_heads.cuh"
#include "warpset/cuda/run_reducers.cuh"
#include "warpset/ops/run_predicates.h"

namespace warpset::internal::gpu {
namespace {

// Calls `visit` with a type that is equal where keys of `dtype` are.
template <typename Visit>
auto VisitEquality(DType dtype, Visit visit) {
  if (dtype == DType::kFloat32) return visit(std::type_identity<float>{});
  if (dtype == DType::kFloat64) return visit(std::type_identity<double>{});
  return VisitSize(dtype, visit);
}

template <typename Keys, typename SameRun>
void MarkHeads(Workspace& workspace, const Selection& heads, Keys keys, SameRun same_run,
               bool add) {
  MarkRows(workspace, heads, MarkWhere<StartsRun<Keys, SameRun>>{{keys, same_run}}, add);
}

template <typename Number>
void MarkDistantKeys(Workspace& workspace, const Selection& heads, const ReduceByKey& op,
                     const ArrayView& keys, bool add) {
  const WidenedColumn<Number> column{{keys.data, keys.dtype}};
  const KeyDistance<Number> distance = *op.distance.As<KeyDistance<Number>>();
  if (op.predicate == RunPredicate::kBucket) {
    MarkHeads(workspace, heads, column, SameBucket<Number>{distance}, add);
  } else {
    MarkHeads(workspace, heads, column, WithinGap<Number>{distance}, add);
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
    GatherColumn(workspace, *heads, inputs[column], outputs[column]);
  }
  return heads;
}

// Calls `visit` with the Fold that counts, or that reduces numbers. `first` is a gather instead.
template <typename Visit>
absl::Status VisitFold(Reducer reducer, const ArrayView& values, const MutableArrayView& out,
                       Visit visit) {
  const auto of_integers = [&]<typename Operator>(DType dtype, Operator combine) {
    return visit(
        IntegerFold<Operator>{{values.data, dtype}, out.data, WidthOf(out.dtype), combine});
  };
  const auto of_numbers = [&]<typename Operator>(Operator, auto for_integers) {
    const auto of_floats = [&]<typename T>(T) {
      constexpr bool kPicks =
          std::is_same_v<Operator, Minimum> || std::is_same_v<Operator, Maximum>;
      using Accumulator = std::conditional_t<kPicks, T, double>;
      return visit(TypedFold<T, Operator, Accumulator>{values.as<T>(), out.as<T>(), {}});
    };
    if (values.dtype == DType::kFloat32) return of_floats(float{});
    if (values.dtype == DType::kFloat64) return of_floats(double{});
    return of_integers(values.dtype, for_integers);
  };
  const uint64_t sign = IsSigned(values.dtype) ? KeyRank(int64_t{0}) : 0;
  switch (reducer) {
    case Reducer::kSum:
      return of_numbers(Plus{}, Plus{});
    case Reducer::kProd:
      return of_numbers(Times{}, Times{});
    case Reducer::kMin:
      return of_numbers(Minimum{}, FlippedMinimum{sign});
    case Reducer::kMax:
      return of_numbers(Maximum{}, FlippedMinimum{~sign});
    case Reducer::kMean:
      return visit(MeanFold{{values.data, values.dtype}, out.data});
    case Reducer::kCount:
      return visit(CountFold{out.as<int64_t>()});
    case Reducer::kLast:
    case Reducer::kAnd:
    case Reducer::kOr:
    case Reducer::kXor:
      return of_integers(
          VisitWidth(values.dtype, []<typename T>(std::type_identity<T>) { return DTypeOf<T>(); }),
          Bitwise::Of(reducer));
    case Reducer::kFirst:
      break;
  }
  return absl::InternalError("the first of a run is gathered, not folded");
}

absl::Status ReduceRuns(Workspace& workspace, const Selection& heads, Reducer reducer,
                        const ArrayView& values, const MutableArrayView& out) {
  if (reducer == Reducer::kFirst) {
    GatherColumn(workspace, heads, values, out);
    return absl::OkStatus();
  }
  const auto fold_runs = [&](const auto& fold) { return FoldRuns(workspace, heads, fold); };
  if (!IsIdentifier(out.dtype)) return VisitFold(reducer, values, out, fold_runs);
  return VisitWideKey(out.dtype, [&]<typename Key>(std::type_identity<Key>) {
    return fold_runs(TypedFold<Key, PickIdentifier>{values.as<Key>(), out.as<Key>(), {reducer}});
  });
}

bool FitsOneLaunch(const ReduceByKey& op, Inputs inputs, Outputs outputs) {
  const auto bytes = [](const ArrayView& column) {
    return column.length * std::max(ByteWidth(column.dtype), 4);
  };
  return op.key_columns == 1 && outputs.size() == 2 && op.predicate == RunPredicate::kEqual &&
         op.reducers[0] != Reducer::kFirst && !HasIdentifiers(inputs) &&
         bytes(inputs[0]) + bytes(inputs[1]) <= kMostBytesFoldedAtOnce;
}

}  // namespace

Length Run(Workspace& workspace, const ReduceByKey& op, Inputs inputs, Outputs outputs) {
  const ArrayView& keys = inputs[0];
  if (keys.length == 0) return 0;
  if (FitsOneLaunch(op, inputs, outputs)) {
    WARPSET_RETURN_IF_ERROR(VisitFold(op.reducers[0], inputs[1], outputs[1], [&](const auto& fold) {
      return FoldTiles(workspace, {keys.data, keys.dtype}, keys.length, outputs[0].data, fold);
    }));
    return AwaitTotal(workspace);
  }

  WARPSET_ASSIGN_OR_RETURN(const auto heads, FindRuns(workspace, op, inputs, outputs));
  // Any number of reducers may read one long column, so memory doesn't bound the time.
  const int64_t columns_between_checks = CeilDiv(int64_t{1} << 32, keys.length);
  for (int column = op.key_columns; column < std::ssize(outputs); ++column) {
    WARPSET_RETURN_IF_ERROR(ReduceRuns(workspace, *heads, op.reducers[column - op.key_columns],
                                       inputs[column], outputs[column]));
    if (column % columns_between_checks == 0) WARPSET_RETURN_IF_ERROR(workspace.CheckCancelled());
  }
  return AwaitTotal(workspace);
}

Length Run(Workspace& workspace, const Unique& op, Inputs inputs, Outputs outputs) {
  ReduceByKey runs;
  if (op.with_counts) runs.reducers = {Reducer::kCount};
  return Run(workspace, runs, std::array{inputs[0], inputs[0]}, outputs);
}

// A bit for each row, and the partial results at the ends of spans, take under a byte a row.
int64_t ScratchBytes(const ReduceByKey&, InputTypes inputs) { return inputs[0].length.max; }
int64_t ScratchBytes(const Unique&, InputTypes inputs) { return inputs[0].length.max; }

}  // namespace warpset::internal::gpu
