// The CPU's operations, each under the contract of Stream::Run().
#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "warpset/cpu/workers.h"
#include "warpset/memory/allocator.h"
#include "warpset/ops/op.h"
#include "warpset/ops/order_report.h"

namespace warpset::internal::cpu {

// Where an operation gets its threads and its scratch.
struct Context {
  Workers& workers;
  Allocator& allocator;
};

using Length = absl::StatusOr<int64_t>;

Length Run(Context context, const SetOperation& op, Inputs inputs, Outputs outputs);
Length Run(Context context, const ReduceByKey& op, Inputs inputs, Outputs outputs);
Length Run(Context context, const Reduce& op, Inputs inputs, Outputs outputs);
Length Run(Context context, const Cumsum& op, Inputs inputs, Outputs outputs);
Length Run(Context context, const FillRange& op, Inputs inputs, Outputs outputs);
Length Run(Context context, const Full& op, Inputs inputs, Outputs outputs);
Length Run(Context context, const Arange& op, Inputs inputs, Outputs outputs);
Length Run(Context context, const Ballot& op, Inputs inputs, Outputs outputs);
Length Run(Context context, const Filter& op, Inputs inputs, Outputs outputs);
Length Run(Context context, const Unique& op, Inputs inputs, Outputs outputs);
Length Run(Context context, const Sort& op, Inputs inputs, Outputs outputs);
Length Run(Context context, const IsIn& op, Inputs inputs, Outputs outputs);
Length Run(Context context, const SearchSorted& op, Inputs inputs, Outputs outputs);
Length Run(Context context, const Take& op, Inputs inputs, Outputs outputs);
Length Run(Context context, const Slice& op, Inputs inputs, Outputs outputs);
Length Run(Context context, const Concatenate& op, Inputs inputs, Outputs outputs);
Length Run(Context context, const Cast& op, Inputs inputs, Outputs outputs);
Length Run(Context context, const Where& op, Inputs inputs, Outputs outputs);
Length Run(Context context, const Unary& op, Inputs inputs, Outputs outputs);
Length Run(Context context, const Binary& op, Inputs inputs, Outputs outputs);

OrderReport CheckOrder(Workers& workers, const ArrayView& keys);

// The most that Run() draws from the allocator.
int64_t ScratchBytes(int threads, const SetOperation& op, InputTypes inputs);
int64_t ScratchBytes(int threads, const ReduceByKey& op, InputTypes inputs);
int64_t ScratchBytes(int threads, const Reduce& op, InputTypes inputs);
int64_t ScratchBytes(int threads, const Cumsum& op, InputTypes inputs);
int64_t ScratchBytes(int threads, const Filter& op, InputTypes inputs);
int64_t ScratchBytes(int threads, const Unique& op, InputTypes inputs);
int64_t ScratchBytes(int threads, const Sort& op, InputTypes inputs);

template <typename Operation>
int64_t ScratchBytes(int /*threads*/, const Operation& /*op*/, InputTypes /*inputs*/) {
  return 0;
}

// What a Buffer<T> of `size` elements costs the budget.
template <typename T>
constexpr int64_t BufferBytes(int64_t size) {
  return RoundUp(size * int64_t{sizeof(T)}, Allocator::kAlignment);
}

}  // namespace warpset::internal::cpu
