// Patterns of names, in which * stands for any characters and ? for one.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "warpset/client/client.h"

namespace warpset::internal::client {

inline constexpr std::string_view kWildcards = "*?";

inline bool HasWildcard(std::string_view text) {
  return text.find_first_of(kWildcards) != std::string_view::npos;
}

inline bool IsPatternCharacter(char c) {
  return absl::ascii_isalnum(c) || absl::StrContains("._-", c) || absl::StrContains(kWildcards, c);
}

// As much of the start of `text` as a name or a pattern can hold.
inline std::string_view LeadingPattern(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, IsPatternCharacter)};
}

class NamePattern {
 public:
  static absl::StatusOr<NamePattern> Parse(std::string_view text);

  // What every match starts with.
  std::string prefix() const { return text_.substr(0, text_.find_first_of(kWildcards)); }
  bool Matches(const std::string& name) const;

 private:
  explicit NamePattern(std::string_view text) : text_(text) {}

  std::string text_;
};

// The resident arrays that match, in name order. There may be none.
absl::StatusOr<std::vector<ArrayInfo>> ListMatches(const Client& client, std::string_view pattern,
                                                   const CallOptions& options = {});

}  // namespace warpset::internal::client
