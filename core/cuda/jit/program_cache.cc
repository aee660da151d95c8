#include "warpset/cuda/jit/program_cache.h"

#include <algorithm>
#include <system_error>
#include <thread>
#include <utility>

namespace warpset::internal::gpu {

ProgramCache::~ProgramCache() {
  const auto is_idle = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return spare_threads_ == kCompilerThreads;
  };
  const absl::MutexLock lock(mutex_, absl::Condition(&is_idle));
}

std::shared_ptr<Program> ProgramCache::Find(const FusedOp& op) {
  return Find(Describe(op), [&] { return KernelsOf(op); });
}

std::shared_ptr<Program> ProgramCache::Find(
    const std::string& shape, absl::FunctionRef<std::vector<KernelSource>()> sources) {
  // Unloading can wait for the device, so it happens after the lock is released.
  std::shared_ptr<Program> evicted;
  const absl::MutexLock lock(mutex_);
  if (entries_.size() == kMostPrograms && !entries_.contains(shape)) {
    const auto oldest = std::ranges::min_element(
        entries_, {}, [](const auto& entry) { return entry.second.last_use; });
    evicted = std::move(oldest->second.program);
    entries_.erase(oldest);
  }
  Entry& entry = entries_[shape];
  entry.last_use = ++uses_;
  if (!entry.program) {
    entry.program = std::make_shared<Program>(target_, sources());
    StartCompiling(entry.program);
  }
  return entry.program;
}

void ProgramCache::StartCompiling(const std::shared_ptr<Program>& program) {
  for (size_t index = 0; index < program->size() && spare_threads_ > 0; ++index) {
    try {
      std::thread([this, owner = program, index]() mutable {
        std::exchange(owner, nullptr)->Load(index).IgnoreError();
        const absl::MutexLock lock(mutex_);
        ++spare_threads_;
      }).detach();
    } catch (const std::system_error&) {
      return;
    }
    --spare_threads_;
  }
}

}  // namespace warpset::internal::gpu
