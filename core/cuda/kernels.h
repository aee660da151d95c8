// The CUDA back end's operations. Each has Stream::Start()'s contract, and its caller takes the
// workspace's launch error. Only .cu files instantiate kernels.
#pragma once

#include "warpset/cuda/workspace.h"
#include "warpset/ops/fused.h"
#include "warpset/ops/op.h"
#include "warpset/ops/order_report.h"

namespace warpset::internal::gpu {

using Length = absl::StatusOr<int64_t>;

// ScratchBytes() is the most that Run() takes, beyond the few words for each tile that the back end
// allows every operation.
#define WARPSET_DECLARE(Operation)                                                       \
  Length Run(Workspace& workspace, const Operation& op, Inputs inputs, Outputs outputs); \
  int64_t ScratchBytes(const Operation& op, InputTypes inputs);
WARPSET_FOR_EACH_OP(WARPSET_DECLARE)
#undef WARPSET_DECLARE

// Lowering leaves none of these.
inline Length Run(Workspace&, const CompositeOp&, Inputs, Outputs) {
  return absl::InternalError("a composite step wasn't lowered");
}
inline int64_t ScratchBytes(const CompositeOp&, InputTypes) { return 0; }

// These generate their kernels. See jit/.
class Program;
FusedOutcome Run(Workspace& workspace, Program& program, const FusedMap& op, Inputs inputs);
FusedOutcome Run(Workspace& workspace, Program& program, const FusedReduce& op, Inputs inputs);
FusedOutcome Run(Workspace& workspace, Program& program, const FusedGroupBy& op, Inputs inputs);
FusedOutcome Run(Workspace& workspace, const TopK& op, Inputs inputs);
class ProgramCache;
Length Run(Workspace& workspace, ProgramCache& programs, const SegmentedFold& op, Inputs inputs,
           Outputs outputs);
Length Run(Workspace& workspace, ProgramCache& programs, const SegmentedScan& op, Inputs inputs,
           Outputs outputs);

#define WARPSET_DECLARE(Operation) int64_t ScratchBytes(const Operation& op, InputTypes inputs);
WARPSET_FOR_EACH_FUSED_OP(WARPSET_DECLARE)
#undef WARPSET_DECLARE

// Queues a Take whose indices are known to be inside `values`.
void TakeRows(Workspace& workspace, const ArrayView& values, const ArrayView& rows,
              const MutableArrayView& results);

// Run() for a Sort, with results from the workspace's allocator.
absl::StatusOr<std::vector<Array>> SortIntoNewArrays(Workspace& workspace, const Sort& op,
                                                     Inputs inputs);

absl::StatusOr<OrderReport> CheckOrder(Workspace& workspace, const ArrayView& keys);
absl::StatusOr<std::optional<Array>> Pack(Workspace& workspace, const ArrayView& set,
                                          PrefixRange prefixes);

// Queues an IsIn for a packed set.
void FindInPackedSet(Workspace& workspace, const ArrayView& values, const PackedSet& set,
                     bool* found);

}  // namespace warpset::internal::gpu
