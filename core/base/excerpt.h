#pragma once

#include <string>
#include <string_view>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace warpset::internal {

// Other people's text, for a message: in quotes, escaped, and cut short.
inline std::string Excerpt(std::string_view text) {
  constexpr size_t kLength = 60;
  return absl::StrCat("\"", absl::CHexEscape(text.substr(0, kLength)),
                      text.size() > kLength ? "...\"" : "\"");
}

}  // namespace warpset::internal
