// The kernels of jit/device/segmented.cuh and scan.cuh, for one operator.
#pragma once

#include <vector>

#include "warpset/cuda/jit/kernel_source.h"
#include "warpset/ops/segmented.h"

namespace warpset::internal::gpu {

// In the order that they run.
std::vector<KernelSource> KernelsOf(const SegmentedFold& op);
std::vector<KernelSource> KernelsOf(const SegmentedScan& op, InputTypes inputs);

}  // namespace warpset::internal::gpu
