#pragma once

#include <variant>

#include "warpset/ops/compact.h"
#include "warpset/ops/composite.h"
#include "warpset/ops/elementwise.h"
#include "warpset/ops/generate.h"
#include "warpset/ops/hash.h"
#include "warpset/ops/many_sets.h"
#include "warpset/ops/packing.h"
#include "warpset/ops/rearrange.h"
#include "warpset/ops/reduce.h"
#include "warpset/ops/row_keys.h"
#include "warpset/ops/search.h"
#include "warpset/ops/segmented.h"
#include "warpset/ops/set_operation.h"
#include "warpset/ops/sort.h"

namespace warpset::internal {

// Expands X(Operation) for every operation that a plan can ask for and a back end runs.
#define WARPSET_FOR_EACH_PRIMITIVE_OP(X) \
  WARPSET_SET_OPERATION_OPS(X)           \
  WARPSET_COMPACT_OPS(X)                 \
  WARPSET_ELEMENTWISE_OPS(X)             \
  WARPSET_GENERATE_OPS(X)                \
  WARPSET_REARRANGE_OPS(X)               \
  WARPSET_REDUCE_OPS(X)                  \
  WARPSET_SEARCH_OPS(X)                  \
  WARPSET_SORT_OPS(X)                    \
  WARPSET_MANY_SETS_OPS(X)               \
  WARPSET_HASH_OPS(X)                    \
  WARPSET_ROW_KEYS_OPS(X)

// For all that a plan can ask for.
#define WARPSET_FOR_EACH_STEP_OP(X) WARPSET_FOR_EACH_PRIMITIVE_OP(X) WARPSET_COMPOSITE_OPS(X)

// For all that a back end runs, some of which only lowering makes.
#define WARPSET_FOR_EACH_OP(X)     \
  WARPSET_FOR_EACH_PRIMITIVE_OP(X) \
  X(Unpack) X(CombineBitmaps) X(FilterCandidates) WARPSET_SEGMENTED_OPS(X)

// Drops the first type, which only stands before the list's first comma.
template <typename Ignored, typename... Operations>
using VariantOfRest = std::variant<Operations...>;

// An operation as data.
#define WARPSET_AFTER_COMMA(Operation) , Operation
using Op = VariantOfRest<void WARPSET_FOR_EACH_OP(WARPSET_AFTER_COMMA)
                             WARPSET_COMPOSITE_OPS(WARPSET_AFTER_COMMA)>;
#undef WARPSET_AFTER_COMMA

std::string_view OpName(const Op& op);
ResultTypes InferResults(const Op& op, InputTypes inputs);
OpTraits TraitsOf(const Op& op, InputTypes inputs);

// Lets a Join or a Repeat have so many rows.
void AllowRows(Op& op, int64_t rows);

// Whether a back end takes that input as a whole packed set. Unpack also takes part of one.
bool ReadsPacked(const Op& op, int input, int input_count);

}  // namespace warpset::internal
