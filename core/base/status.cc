#include "warpset/base/status.h"

#include "absl/strings/str_cat.h"

namespace warpset::internal {

absl::Status WithContext(const absl::Status& status, std::string_view context) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(context, ": ", status.message())};
}

}  // namespace warpset::internal
