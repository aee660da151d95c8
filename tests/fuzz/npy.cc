// A .npy file that is accepted is exactly its header and its elements.
#include "warpset/base/npy.h"

#include "warpset/tests/fuzz/refusal.h"

namespace warpset::internal {

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const auto file_bytes = static_cast<int64_t>(size);
  const absl::StatusOr<BinaryLayout> layout = ParseNpyHeader({data, size}, file_bytes);
  if (!layout.ok()) {
    CheckRefusal(layout.status());
    return 0;
  }
  CHECK_GE(layout->length, 0);
  const int64_t data_bytes = layout->length * ByteWidth(layout->dtype);
  CHECK_EQ(layout->offset + data_bytes, file_bytes);

  const std::string header = FormatNpyHeader(layout->dtype, layout->length);
  const BinaryLayout again = ParseNpyHeader(header, std::ssize(header) + data_bytes).value();
  CHECK(again.dtype == layout->dtype && again.length == layout->length);
  return 0;
}

}  // namespace warpset::internal
