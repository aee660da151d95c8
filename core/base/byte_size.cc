#include "warpset/base/byte_size.h"

#include <array>

#include "absl/strings/str_format.h"

namespace warpset::internal {

std::string FormatBytes(int64_t bytes) {
  static constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto size = static_cast<double>(bytes);
  int unit = 0;
  for (int64_t whole = bytes; whole >= 1024; whole /= 1024, size /= 1024) ++unit;
  return absl::StrFormat("%.*f %s", unit == 0 ? 0 : 1, size, kUnits[unit]);
}

}  // namespace warpset::internal
