// Other people's text, made safe to print.
#pragma once

#include <string>
#include <string_view>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace warpset::internal::cli {

// For a message: in quotes, escaped, and cut short.
inline std::string Excerpt(std::string_view text) {
  constexpr size_t kLength = 60;
  return absl::StrCat("\"", absl::CHexEscape(text.substr(0, kLength)),
                      text.size() > kLength ? "...\"" : "\"");
}

inline std::string JsonString(std::string_view utf8) {
  std::string json = "\"";
  for (const char c : utf8) {
    if (c == '"' || c == '\\' || (c >= 0 && c < ' ')) {
      absl::StrAppendFormat(&json, "\\u%04x", c);
    } else {
      json += c;
    }
  }
  return json + '"';
}

}  // namespace warpset::internal::cli
