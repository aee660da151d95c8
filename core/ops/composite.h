// Steps that no back end runs. Lowering (plan/composite) makes each of other operations.
// operations.proto says what they give.
#pragma once

#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

#include "warpset/ops/function.h"
#include "warpset/ops/reduce.h"
#include "warpset/ops/signature.h"
#include "warpset/ops/traits.h"

namespace warpset::internal {

// Inputs: the left keys, then the right.
//
// Its worst case is far beyond its usual one, so a plan makes room for as many pairs as its longer
// side has rows, or `allowed_rows` if that is more. If there are more still, the run stops, and
// gives their number (PlanOutcome::Outgrown).
struct Join {
  int64_t allowed_rows = 0;
};

// Inputs: the counts, then the columns. It has room for a few times its rows, or as Join has.
struct Repeat {
  int64_t allowed_rows = 0;
};

// Inputs: the keys, the table's keys, its value columns, and then a default for each.
struct Lookup {
  int value_columns = 0;
};

// Inputs: a key column for each direction, then columns to carry.
struct SortMixed {
  std::vector<bool> descending;
};

// The numbers match warpset.v1.Statistic.
enum class Statistic : uint8_t { kVar = 1, kMedian, kNunique, kArgmin, kArgmax, kAny, kAll, kStd };

struct Measure {
  std::variant<Reducer, Statistic> function;
  bool skips_nan = false;
  uint32_t ddof = 0;

  std::string_view name() const;
  DType ResultDType(DType values) const;
};

// Inputs: the key columns, if any, then a column for each measure. Results: as ReduceByKey's.
struct Statistics {
  // With no reducers.
  ReduceByKey runs;
  std::vector<Measure> measures;
};

// Inputs: the key columns, the function's columns and its constants. Results: as ReduceByKey's.
struct FoldByKey {
  // With no reducers.
  ReduceByKey runs;
  TracedFunction function;
};

// Inputs: the key columns, if any; one column for a reducer, or the function's columns and its
// constants; and then a default for each column, or none.
struct Scan {
  int key_columns = 0;
  std::variant<Reducer, TracedFunction> combine;
  bool exclusive = false;
  bool has_defaults = false;

  int columns() const;
};

#define WARPSET_COMPOSITE_OPS(X) \
  X(Join) X(Repeat) X(Lookup) X(SortMixed) X(Statistics) X(FoldByKey) X(Scan)
using CompositeOp = std::variant<Join, Repeat, Lookup, SortMixed, Statistics, FoldByKey, Scan>;

inline std::string_view Name(const Join&) { return "join"; }
inline std::string_view Name(const Repeat&) { return "repeat"; }
inline std::string_view Name(const Lookup&) { return "lookup"; }
inline std::string_view Name(const SortMixed&) { return "sort_mixed"; }
inline std::string_view Name(const Statistics&) { return "statistics"; }
inline std::string_view Name(const FoldByKey&) { return "fold_by_key"; }
inline std::string_view Name(const Scan&) { return "scan"; }

ResultTypes Infer(const Join& op, InputTypes inputs);
ResultTypes Infer(const Repeat& op, InputTypes inputs);
ResultTypes Infer(const Lookup& op, InputTypes inputs);
ResultTypes Infer(const SortMixed& op, InputTypes inputs);
ResultTypes Infer(const Statistics& op, InputTypes inputs);
ResultTypes Infer(const FoldByKey& op, InputTypes inputs);
ResultTypes Infer(const Scan& op, InputTypes inputs);

// The nodes that they become have traits of their own.
inline OpTraits Traits(const CompositeOp&, InputTypes inputs) { return PlainTraits(inputs); }

}  // namespace warpset::internal
