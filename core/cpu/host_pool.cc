#include "warpset/cpu/host_pool.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>

#include "absl/strings/str_format.h"
#include "warpset/base/arithmetic.h"

namespace warpset::internal::cpu {
namespace {

// malloc reuses smaller blocks well enough.
constexpr int64_t kMinMappedBytes = int64_t{1} << 20;

// Mapped blocks come in eight sizes per doubling, so that requests of about one size share them.
int64_t BlockBytes(int64_t bytes) {
  if (bytes < kMinMappedBytes) return RoundUp(bytes, Allocator::kAlignment);
  return RoundUp(bytes, static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 8));
}

void* AllocateFromSystem(int64_t bytes) {
  if (bytes < kMinMappedBytes) return std::aligned_alloc(Allocator::kAlignment, bytes);
  void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) return nullptr;
  madvise(address, bytes, MADV_HUGEPAGE);  // Only advice: small pages work too.
  return address;
}

}  // namespace

int64_t UsableMemoryBytes() {
  int64_t bytes = int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  const auto apply_limit = [&](const std::string& path) {
    // A cgroup with no limit has the word "max" here.
    if (int64_t limit = 0; std::ifstream(path) >> limit) bytes = std::min(bytes, limit);
  };
  apply_limit("/sys/fs/cgroup/memory/memory.limit_in_bytes");
  apply_limit("/sys/fs/cgroup/memory.max");
  // Outside a container, this process is further down the tree, under each ancestor's limit.
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::string group = line.substr(3); !group.empty(); group.resize(group.rfind('/'))) {
      apply_limit("/sys/fs/cgroup" + group + "/memory.max");
    }
  }
  return bytes;
}

HostPool::~HostPool() { TrimTo(0); }

absl::StatusOr<void*> HostPool::Allocate(int64_t bytes) {
  bytes = BlockBytes(bytes);
  if (void* const kept = Reuse(bytes)) return kept;
  TrimTo(limit_ - bytes);
  void* address = AllocateFromSystem(bytes);
  if (address == nullptr) {
    TrimTo(0);
    address = AllocateFromSystem(bytes);
  }
  if (address == nullptr) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "out of memory: the system refused %d bytes; split the job or lower --memory-limit",
        bytes));
  }
  reserved_ += bytes;
  return address;
}

void HostPool::Free(void* address, int64_t bytes) noexcept {
  bytes = BlockBytes(bytes);
  if (bytes < kMinMappedBytes) {
    std::free(address);
    reserved_ -= bytes;
    return;
  }
  {
    const absl::MutexLock lock(mutex_);
    kept_.push_back({address, bytes});
  }
  TrimTo(limit_);
}

void* HostPool::Reuse(int64_t bytes) {
  if (bytes < kMinMappedBytes) return nullptr;
  const absl::MutexLock lock(mutex_);
  const auto block = std::ranges::find(kept_.rbegin(), kept_.rend(), bytes, &Block::bytes);
  if (block == kept_.rend()) return nullptr;
  void* const address = block->address;
  kept_.erase(std::next(block).base());
  return address;
}

void HostPool::TrimTo(int64_t bytes) {
  while (reserved_ > bytes) {
    absl::ReleasableMutexLock lock(mutex_);
    if (kept_.empty()) return;
    const Block block = kept_.front();
    kept_.pop_front();
    reserved_ -= block.bytes;
    lock.Release();  // Unmapping a large block is slow.
    munmap(block.address, block.bytes);
  }
}

}  // namespace warpset::internal::cpu
