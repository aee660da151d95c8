#include "warpset/client/host_array.h"

#include <sys/mman.h>

#include <cstdlib>
#include <limits>

#include "absl/strings/str_cat.h"

namespace warpset {

absl::StatusOr<HostArray> HostArray::Allocate(DType dtype, int64_t length) {
  constexpr size_t kHugePage = size_t{2} << 20;

  void* data = nullptr;
  if (length >= 0 && length < std::numeric_limits<int64_t>::max() / ByteWidth(dtype)) {
    const size_t bytes = length * ByteWidth(dtype);
    if (bytes < 2 * kHugePage) {
      data = std::malloc(bytes + 1);
    } else if (posix_memalign(&data, kHugePage, bytes) == 0) {
      // Faulting in small pages takes longer than receiving their contents.
      madvise(data, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
    }
  }
  if (data == nullptr) {
    return absl::ResourceExhaustedError(
        absl::StrCat("this process has no memory for ", length, " elements of ", DTypeName(dtype)));
  }
  HostArray array;
  array.dtype_ = dtype;
  array.length_ = length;
  array.data_.reset(static_cast<std::byte*>(data), std::free);
  return array;
}

absl::Status HostArray::Expect(DType dtype) const {
  if (dtype == dtype_) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the array holds ", DTypeName(dtype_), ", not ", DTypeName(dtype)));
}

}  // namespace warpset
