#include "warpset/memory/budget.h"

#include "absl/strings/str_format.h"
#include "warpset/base/arithmetic.h"
#include "warpset/base/byte_size.h"
#include "warpset/base/status.h"

namespace warpset::internal {

absl::Status OutOfMemory(int64_t needed, int64_t free, int64_t limit) {
  return absl::ResourceExhaustedError(absl::StrFormat(
      "out of memory: %d bytes (%s) needed, %d bytes (%s) free of a limit of %s; delete arrays, "
      "split the job or raise --memory-limit",
      needed, FormatBytes(needed), free, FormatBytes(free), FormatBytes(limit)));
}

absl::Status Budget::Charge(int64_t bytes) {
  int64_t used = used_;
  do {
    if (bytes > limit_ - used) return OutOfMemory(bytes, limit_ - used, limit_);
  } while (!used_.compare_exchange_weak(used, used + bytes));

  int64_t peak = peak_;
  while (peak < used + bytes && !peak_.compare_exchange_weak(peak, used + bytes)) {
  }
  return absl::OkStatus();
}

absl::StatusOr<void*> BudgetedAllocator::Allocate(int64_t bytes) {
  bytes = RoundUp(bytes, kAlignment);
  WARPSET_RETURN_IF_ERROR(budget_.Charge(bytes));
  absl::StatusOr<void*> address = upstream_.Allocate(bytes);
  if (!address.ok()) budget_.Refund(bytes);
  return address;
}

void BudgetedAllocator::Free(void* address, int64_t bytes) noexcept {
  bytes = RoundUp(bytes, kAlignment);
  upstream_.Free(address, bytes);
  budget_.Refund(bytes);
}

}  // namespace warpset::internal
