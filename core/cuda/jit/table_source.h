#pragma once

#include <span>
#include <string>
#include <string_view>

#include "warpset/cuda/jit/device/arguments.h"
#include "warpset/ops/fused.h"

namespace warpset::internal::gpu {

// Of the `Table` that jit/device/table.cuh describes. Its Evaluate() gives the terms `values`.
std::string TableDefinition(const Expression& expression, std::span<const int> values);

TableArguments TableOf(const Expression& expression, Inputs inputs);
ResultColumns ColumnsOf(std::span<const Array> arrays);

// The term's value, where term i is in a variable named ti, and input i in xi. With `wrapper`,
// its functor F becomes wrapper<F>.
std::string TermText(const Expression::Term& term, std::string_view wrapper = {});

// As C++ spells it.
std::string TypeName(DType dtype);

}  // namespace warpset::internal::gpu
