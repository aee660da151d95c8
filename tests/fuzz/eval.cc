// An expression is refused with its column, or else it can stand in parentheses as an operand.
#include <algorithm>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "warpset/cli/expression.h"
#include "warpset/tests/fuzz/refusal.h"

namespace warpset::internal::cli {

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  const std::string_view text(data, size);
  if (const absl::Status status = ParseSetExpression(text).status(); !status.ok()) {
    CheckRefusal(status);
    CHECK(status.message().starts_with("column ")) << status;
  } else if (std::ranges::count(text, '(') < kMaxNesting) {
    CHECK_OK(ParseSetExpression(absl::StrCat("a - (", text, ")")).status());
  }
  return 0;
}

}  // namespace warpset::internal::cli
