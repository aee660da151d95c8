#include "warpset/client/internal/name_pattern.h"

#include <fnmatch.h>

#include "absl/strings/str_cat.h"
#include "warpset/base/excerpt.h"
#include "warpset/base/status.h"

namespace warpset::internal::client {

absl::StatusOr<NamePattern> NamePattern::Parse(std::string_view text) {
  if (!text.empty() && LeadingPattern(text) == text) return NamePattern(text);
  return absl::InvalidArgumentError(
      absl::StrCat(Excerpt(text), " is not a pattern: use letters, digits, . _ - * and ?"));
}

bool NamePattern::Matches(const std::string& name) const {
  return fnmatch(text_.c_str(), name.c_str(), 0) == 0;
}

absl::StatusOr<std::vector<ArrayInfo>> ListMatches(const Client& client, std::string_view pattern,
                                                   const CallOptions& options) {
  WARPSET_ASSIGN_OR_RETURN(const NamePattern parsed, NamePattern::Parse(pattern));
  WARPSET_ASSIGN_OR_RETURN(std::vector<ArrayInfo> arrays, client.List(parsed.prefix(), options));
  std::erase_if(arrays, [&](const ArrayInfo& array) { return !parsed.Matches(array.name); });
  return arrays;
}

}  // namespace warpset::internal::client
