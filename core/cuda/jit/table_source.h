#pragma once

#include <span>
#include <string>

#include "warpset/cuda/jit/device/arguments.h"
#include "warpset/ops/fused.h"

namespace warpset::internal::gpu {

// Of the `Table` that jit/device/table.cuh describes. Its Evaluate() gives the terms `values`.
std::string TableDefinition(const Expression& expression, std::span<const int> values);

TableArguments TableOf(const Expression& expression, Inputs inputs);
ResultColumns ColumnsOf(std::span<const Array> arrays);

// The term's value, where term i is in a variable named ti, and input i in xi.
std::string TermText(const Expression::Term& term);

// As C++ spells it.
std::string TypeName(DType dtype);

}  // namespace warpset::internal::gpu
