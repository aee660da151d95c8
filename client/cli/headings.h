// Tells the titles and headers of a list from its numbers, and from IDs that are damaged or of
// another kind, which must never be dropped. Each line here has at least one field.
#pragma once

#include <string>
#include <string_view>

namespace warpset::internal::cli {

bool HasDigit(std::string_view text);
bool IsAddress(std::string_view word);

// Whether a line has digits, other than those of a word such as "email_sha256".
bool HasDigitsOfItsOwn(std::string_view line);

// Whether a line may hold a UUID or a digest, even one that is cut short or mistyped.
bool MayHoldIdentifier(std::string_view line);

// True of "id", "2024 opt-outs" and "2024-03-01", but not of "$5", "12a45", "5,bob" or an e-mail
// address. "2024Q1" is a title only `at_top`.
bool IsHeading(std::string_view line, bool at_top);

// Whether a line that could be an ID, such as "2024" or "segment_12345", is shown to be a title by
// a header at the start of `below`.
bool IsTitleAboveHeader(std::string_view line, bool at_top, std::string_view below);

// Whether a line such as "about 15" or "l23" stands where the first number should: under a header
// of one word, and with no other header below.
bool IsCellWithWords(std::string_view line, std::string_view above, std::string_view below);

// True of "user_id", but not of a sentence or of markup.
bool IsOneWord(std::string_view line);

// The same for headings that differ only in their dates, letter case, quotes and separators.
std::string HeadingKey(std::string_view line);

}  // namespace warpset::internal::cli
