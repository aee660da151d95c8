#pragma once

#include <algorithm>

#include "absl/log/check.h"
#include "absl/status/status.h"
#include "absl/strings/ascii.h"

namespace warpset::internal {

// Bad input is never the program's own fault, and its message is one short line of plain text.
inline void CheckRefusal(const absl::Status& status) {
  CHECK(!absl::IsInternal(status) && !absl::IsUnknown(status)) << status;
  CHECK(!status.message().empty() && status.message().size() < 2'000) << status;
  CHECK(std::ranges::all_of(status.message(), absl::ascii_isprint)) << status;
}

}  // namespace warpset::internal
