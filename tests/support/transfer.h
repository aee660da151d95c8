// Whole arrays to and from a back end.
#pragma once

#include <string>

#include "warpset/ops/backend.h"
#include "warpset/tests/support/column.h"

namespace warpset::internal {

// The array is ready for any stream.
absl::StatusOr<Array> UploadBytes(Stream& stream, DType dtype, std::string bytes);
absl::StatusOr<Array> UploadColumn(Stream& stream, const Column& column);

absl::StatusOr<std::string> DownloadBytes(Stream& stream, const Array& array);
absl::StatusOr<Column> DownloadColumn(Stream& stream, const Array& array);

}  // namespace warpset::internal
