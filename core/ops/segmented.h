// Folds and scans with any associative operator. Only lowering makes them.
//
// A segment is a run of equal keys, which are integers of 4 or 8 bytes. Operands stay in order,
// and how they are grouped depends on their row numbers and segments alone.
#pragma once

#include <string_view>

#include "warpset/ops/function.h"
#include "warpset/ops/signature.h"
#include "warpset/ops/traits.h"

namespace warpset::internal {

// Inputs: the keys, the operator's columns and its constants.
// Results: each segment's key, and its fold of each column.
struct SegmentedFold {
  RowOperator combine;
};

// Inputs: the keys if it has any, the columns, the constants, and if it is exclusive, one element
// for each result, which the first row of each segment gets. Results: one for each column.
//
// A column may be narrower than the operator's. It is widened, and a float result rounded back.
struct SegmentedScan {
  RowOperator combine;
  bool has_keys = true;
  bool exclusive = false;

  // Of either kind of inputs.
  template <typename Span>
  Span Columns(Span inputs) const {
    return inputs.subspan(has_keys ? 1 : 0, combine.columns());
  }
  template <typename Span>
  Span Constants(Span inputs) const {
    return inputs.subspan((has_keys ? 1 : 0) + combine.columns(), combine.CountConstants());
  }
  template <typename Span>
  Span Defaults(Span inputs) const {
    return inputs.last(exclusive ? combine.columns() : 0);
  }
};

#define WARPSET_SEGMENTED_OPS(X) X(SegmentedFold) X(SegmentedScan)

inline std::string_view Name(const SegmentedFold&) { return "segmented_fold"; }
inline std::string_view Name(const SegmentedScan&) { return "segmented_scan"; }

ResultTypes Infer(const SegmentedFold& op, InputTypes inputs);
ResultTypes Infer(const SegmentedScan& op, InputTypes inputs);

inline OpTraits Traits(const SegmentedFold&, InputTypes inputs) { return PlainTraits(inputs); }
inline OpTraits Traits(const SegmentedScan&, InputTypes inputs) { return PlainTraits(inputs); }

}  // namespace warpset::internal
