// The text of generated kernels. It is made from checked operations alone: of a client's request,
// only dtypes and the choice of functions reach it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "warpset/ops/fused.h"

namespace warpset::internal::gpu {

struct KernelSource {
  // The file in jit/device that has the kernel's template.
  std::string_view header;
  // Of the types that the template is given.
  std::string definitions;
  // Such as "MapKernel<Table>".
  std::string_view name;
};

// Every kernel that the operation may run.
std::vector<KernelSource> KernelsOf(const FusedMap& op);
std::vector<KernelSource> KernelsOf(const FusedReduce& op);
std::vector<KernelSource> KernelsOf(const FusedGroupBy& op);
std::vector<KernelSource> KernelsOf(const FusedOp& op);

}  // namespace warpset::internal::gpu
