// NumPy's .npy format, for arrays of one dimension.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "warpset/base/dtype.h"

namespace warpset::internal {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";
// No header that we accept is longer.
inline constexpr int64_t kMaxNpyHeaderBytes = 1 << 17;

// Where a file keeps its elements.
struct BinaryLayout {
  DType dtype = DType::kBool;
  int64_t length = 0;
  int64_t offset = 0;
  bool big_endian = false;
};

// `front` is the start of a file of `file_bytes` bytes, which must be just what the header says.
absl::StatusOr<BinaryLayout> ParseNpyHeader(std::string_view front, int64_t file_bytes);

std::string FormatNpyHeader(DType dtype, int64_t length);

}  // namespace warpset::internal
