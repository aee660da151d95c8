#include "warpset/tests/support/transfer.h"

#include <algorithm>
#include <utility>

#include "warpset/base/status.h"

namespace warpset::internal {

absl::StatusOr<Array> UploadBytes(Stream& stream, DType dtype, std::string bytes) {
  WARPSET_ASSIGN_OR_RETURN(Array array, Array::Allocate(stream.allocator(), dtype,
                                                        std::ssize(bytes) / ByteWidth(dtype)));
  WARPSET_RETURN_IF_ERROR(stream.Write(array, 0, absl::Cord(std::move(bytes))));
  WARPSET_RETURN_IF_ERROR(stream.Synchronize());
  return array;
}

absl::StatusOr<Array> UploadColumn(Stream& stream, const Column& column) {
  return UploadBytes(stream, column.dtype, column.ToBytes());
}

absl::StatusOr<std::string> DownloadBytes(Stream& stream, const Array& array) {
  std::string bytes;
  bytes.reserve(array.bytes());
  for (int64_t offset = 0; offset < array.bytes(); offset += Stream::kMaxReadBytes) {
    const int64_t count = std::min(Stream::kMaxReadBytes, array.bytes() - offset);
    WARPSET_ASSIGN_OR_RETURN(const absl::Cord part, stream.Read(array, offset, count));
    absl::AppendCordToString(part, &bytes);
  }
  return bytes;
}

absl::StatusOr<Column> DownloadColumn(Stream& stream, const Array& array) {
  WARPSET_ASSIGN_OR_RETURN(const std::string bytes, DownloadBytes(stream, array));
  return Column::FromBytes(array.dtype(), bytes);
}

}  // namespace warpset::internal
