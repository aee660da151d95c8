#pragma once

#include <variant>

#include "warpset/ops/compact.h"
#include "warpset/ops/elementwise.h"
#include "warpset/ops/generate.h"
#include "warpset/ops/rearrange.h"
#include "warpset/ops/reduce.h"
#include "warpset/ops/search.h"
#include "warpset/ops/set_operation.h"
#include "warpset/ops/sort.h"

namespace warpset::internal {

// An operation as data. A back end that lacks an overload for one fails to compile.
using Op = std::variant<SetOperation, ReduceByKey, Reduce, Cumsum, FillRange, Full, Arange, Ballot,
                        Filter, Unique, Sort, IsIn, SearchSorted, Take, Slice, Concatenate, Cast,
                        Where, Unary, Binary>;

std::string_view OpName(const Op& op);
ResultTypes InferResults(const Op& op, InputTypes inputs);

}  // namespace warpset::internal
