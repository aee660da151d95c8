// The CUDA back end's operations. Each has Stream::Run()'s contract, except that it may return
// with work still queued: its caller finishes the workspace. Only .cu files instantiate kernels.
#pragma once

#include "warpset/cuda/workspace.h"
#include "warpset/ops/op.h"
#include "warpset/ops/order_report.h"

namespace warpset::internal::gpu {

using Length = absl::StatusOr<int64_t>;

Length Run(Workspace& workspace, const SetOperation& op, Inputs inputs, Outputs outputs);
Length Run(Workspace& workspace, const ReduceByKey& op, Inputs inputs, Outputs outputs);
Length Run(Workspace& workspace, const Reduce& op, Inputs inputs, Outputs outputs);
Length Run(Workspace& workspace, const Cumsum& op, Inputs inputs, Outputs outputs);
Length Run(Workspace& workspace, const FillRange& op, Inputs inputs, Outputs outputs);
Length Run(Workspace& workspace, const Full& op, Inputs inputs, Outputs outputs);
Length Run(Workspace& workspace, const Arange& op, Inputs inputs, Outputs outputs);
Length Run(Workspace& workspace, const Ballot& op, Inputs inputs, Outputs outputs);
Length Run(Workspace& workspace, const Filter& op, Inputs inputs, Outputs outputs);
Length Run(Workspace& workspace, const Unique& op, Inputs inputs, Outputs outputs);
Length Run(Workspace& workspace, const Sort& op, Inputs inputs, Outputs outputs);
Length Run(Workspace& workspace, const IsIn& op, Inputs inputs, Outputs outputs);
Length Run(Workspace& workspace, const SearchSorted& op, Inputs inputs, Outputs outputs);
Length Run(Workspace& workspace, const Take& op, Inputs inputs, Outputs outputs);
Length Run(Workspace& workspace, const Slice& op, Inputs inputs, Outputs outputs);
Length Run(Workspace& workspace, const Concatenate& op, Inputs inputs, Outputs outputs);
Length Run(Workspace& workspace, const Cast& op, Inputs inputs, Outputs outputs);
Length Run(Workspace& workspace, const Where& op, Inputs inputs, Outputs outputs);
Length Run(Workspace& workspace, const Unary& op, Inputs inputs, Outputs outputs);
Length Run(Workspace& workspace, const Binary& op, Inputs inputs, Outputs outputs);

absl::StatusOr<OrderReport> CheckOrder(Workspace& workspace, const ArrayView& keys);

}  // namespace warpset::internal::gpu
