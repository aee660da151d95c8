// Other people's text, made safe to print.
#pragma once

#include <string>
#include <string_view>

#include "absl/strings/str_format.h"
#include "warpset/base/excerpt.h"

namespace warpset::internal::cli {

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
