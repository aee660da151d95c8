#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "warpset/cuda/jit/program.h"

namespace warpset::internal::gpu {

// Keeps the programs of the shapes that were last used. Thread-safe.
class ProgramCache {
 public:
  static constexpr size_t kMostPrograms = 256;

  explicit ProgramCache(Program::Target target) : target_(std::move(target)) {}
  // Waits for the compilations that it started.
  ~ProgramCache();

  // Never waits for a compiler. A new program's kernels start to compile on threads of their own,
  // as far as there are spare ones. There is no queue: the rest compile when they are launched.
  std::shared_ptr<Program> Find(const FusedOp& op);
  // The same for any kernels. Equal shapes must have equal sources.
  std::shared_ptr<Program> Find(const std::string& shape,
                                absl::FunctionRef<std::vector<KernelSource>()> sources);

 private:
  // Enough for the kernels of two group-bys and a little more.
  static constexpr int kCompilerThreads = 14;

  struct Entry {
    std::shared_ptr<Program> program;
    int64_t last_use = 0;
  };

  void StartCompiling(const std::shared_ptr<Program>& program)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Program::Target target_;
  absl::Mutex mutex_;
  absl::flat_hash_map<std::string, Entry> entries_ ABSL_GUARDED_BY(mutex_);
  int64_t uses_ ABSL_GUARDED_BY(mutex_) = 0;
  int spare_threads_ ABSL_GUARDED_BY(mutex_) = kCompilerThreads;
};

}  // namespace warpset::internal::gpu
