#pragma once

#include <memory>
#include <optional>

#include "warpset/ops/backend.h"

namespace warpset::internal {

struct CpuOptions {
  // By default, half of the cgroup's memory or the host's, whichever is less.
  std::optional<int64_t> memory_limit = {};
  // By default, every core that the process may use.
  std::optional<int> threads = {};
};

absl::StatusOr<std::unique_ptr<Backend>> CreateCpuBackend(const CpuOptions& options);

}  // namespace warpset::internal
