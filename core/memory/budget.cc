#include "warpset/memory/budget.h"

#include <sanitizer/asan_interface.h>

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
  const int64_t charged = RoundUp(bytes, kAlignment);
  WARPSET_RETURN_IF_ERROR(budget_.Charge(charged));
  absl::StatusOr<void*> address = upstream_.Allocate(charged);
  if (!address.ok()) budget_.Refund(charged);
  // Otherwise the rounding would hide a short overrun from AddressSanitizer.
  if (address.ok())
    ASAN_POISON_MEMORY_REGION(static_cast<char*>(*address) + bytes, charged - bytes);
  return address;
}

void BudgetedAllocator::Free(void* address, int64_t bytes) noexcept {
  bytes = RoundUp(bytes, kAlignment);
  ASAN_UNPOISON_MEMORY_REGION(static_cast<char*>(address) + bytes - kAlignment, kAlignment);
  upstream_.Free(address, bytes);
  budget_.Refund(bytes);
}

}  // namespace warpset::internal
