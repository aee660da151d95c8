#pragma once

#include <atomic>
#include <cstdint>

#include "warpset/memory/allocator.h"

namespace warpset::internal {

// One limit on the bytes of resident arrays, temporaries and scratch together. Thread-safe.
class Budget {
 public:
  explicit Budget(int64_t limit) : limit_(limit) {}

  // Never waits. The error gives the bytes needed and free.
  absl::Status Charge(int64_t bytes);
  void Refund(int64_t bytes) { used_ -= bytes; }

  int64_t limit() const { return limit_; }
  int64_t used() const { return used_; }
  int64_t peak() const { return peak_; }

 private:
  const int64_t limit_;
  std::atomic<int64_t> used_ = 0;
  std::atomic<int64_t> peak_ = 0;
};

// RESOURCE_EXHAUSTED, in the words that every shortage of memory uses.
absl::Status OutOfMemory(int64_t needed, int64_t free, int64_t limit);

// Charges what it draws from `upstream` to a budget, in multiples of kAlignment.
class BudgetedAllocator final : public Allocator {
 public:
  BudgetedAllocator(Allocator& upstream, Budget& budget) : upstream_(upstream), budget_(budget) {}

  absl::StatusOr<void*> Allocate(int64_t bytes) override;
  void Free(void* address, int64_t bytes) noexcept override;

 private:
  Allocator& upstream_;
  Budget& budget_;
};

}  // namespace warpset::internal
