#include "warpset/cli/headings.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "warpset/cli/fields.h"
#include "warpset/cli/number.h"

namespace warpset::internal::cli {
namespace {

// A word may have this many digits, as "sha256" does, and not be taken for an ID.
constexpr size_t kMaxNameDigits = 3;

// What spreadsheets and databases write where a number is missing.
bool IsMissingValue(std::string_view text) {
  const auto is = [&](std::string_view marker) { return absl::EqualsIgnoreCase(text, marker); };
  return is("NA") || is("N/A") || is("#N/A") || is("NULL") || is("None") || is("#NAME?") ||
         (text.starts_with('#') && text.ends_with('!'));
}

// Whether a letter of any script starts at this byte. The UTF-8 blocks left out hold the signs,
// spaces, currencies and wide digits that numbers are written with.
bool StartsLetter(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return absl::ascii_isalpha(byte) || (byte > 0xC2 && byte != 0xE2 && byte != 0xEF);
}

bool HasLetter(std::string_view text) { return std::ranges::any_of(text, StartsLetter); }

// What people type in its place. As the first of several words, it may start a title.
bool IsPlaceholder(std::string_view text) {
  const auto is = [&](std::string_view marker) { return absl::EqualsIgnoreCase(text, marker); };
  return is("unknown") || is("missing") || is("undefined") || is("nil") || is("\\N");
}

std::vector<std::string_view> DigitRuns(std::string_view text) {
  std::vector<std::string_view> runs;
  for (auto end = text.begin();;) {
    const auto begin = std::find_if(end, text.end(), absl::ascii_isdigit);
    if (begin == text.end()) return runs;
    end = std::find_if_not(begin, text.end(), absl::ascii_isdigit);
    runs.emplace_back(begin, end);
  }
}

// As in 2024, 202403, 20240301 and 20240301120000.
bool StartsWithYear(std::string_view digits) {
  const auto within = [&](size_t at, std::string_view least, std::string_view most) {
    return digits.size() <= at || (digits.substr(at, 2) >= least && digits.substr(at, 2) <= most);
  };
  const size_t size = digits.size();
  return (size == 4 || size == 6 || size == 8 || size == 14) && within(0, "19", "20") &&
         within(4, "01", "12") && within(6, "01", "31");
}

bool HasYear(std::string_view text) { return std::ranges::any_of(DigitRuns(text), StartsWithYear); }

// The digits that can't be a year, a month or a day.
size_t DigitsBeyondDate(std::string_view text) {
  size_t digits = 0;
  for (const std::string_view run : DigitRuns(text)) {
    if (run.size() > 2 && !StartsWithYear(run)) digits += run.size();
  }
  return digits;
}

// As in 2024-03-01, 1/3/24, 12:00 and 1.3.2024, but not 1.234.567, 555-123-4567 or 10.0.0.1.
bool IsDateOrTime(std::string_view text) {
  bool has_parts = false;
  for (size_t at = 1; at + 1 < text.size(); ++at) {
    if (!absl::ascii_isdigit(text[at - 1]) || !absl::ascii_isdigit(text[at + 1])) continue;
    if (text[at] == ':') return true;
    has_parts |= absl::StrContains("-/", text[at]) ||
                 (text[at] == '.' && absl::StrContains(text.substr(at + 1, 3), '.'));
  }
  return has_parts && DigitsBeyondDate(text) == 0 && (HasYear(text) || DigitRuns(text).size() <= 3);
}

// Such as 0x1F, a UUID or a digest.
bool IsHexadecimal(std::string_view word) {
  const auto is_hex = [](char c) { return absl::ascii_isxdigit(c) || c == '-'; };
  return absl::StartsWithIgnoreCase(word, "0x") ||
         (word.size() >= 16 && std::ranges::all_of(word, is_hex));
}

// For a word with digits: true of sha256, 3rd_party, 2024Q1 and 1-Mar-24, but not of 12a45 or
// A12345.
bool IsMoreNameThanNumber(std::string_view word) {
  if (IsHexadecimal(word)) return false;
  const size_t letters = std::ranges::count_if(word, StartsLetter);
  const bool dated = HasYear(word) || std::ranges::count(word, '-') == 2;
  const size_t digits =
      dated ? DigitsBeyondDate(word) : std::ranges::count_if(word, absl::ascii_isdigit);
  if (letters >= std::max<size_t>(2 * digits, 2)) return true;
  if (!absl::ascii_isdigit(word.front())) return digits <= kMaxNameDigits;
  return digits == 0 && StartsWithYear(DigitRuns(word).front());
}

// Whether `text` starts with a header of words alone, and has numbers below that.
bool StartsWithHeader(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(",; \t\r\n"), text.size()));
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  return !HasDigitsOfItsOwn(line) && HasLetter(line) && IsHeading(line, /*at_top=*/false) &&
         HasDigit(text);
}

}  // namespace

bool HasDigit(std::string_view text) {
  // Full-width digits, as East Asian keyboards type them, are EF BC 90 to EF BC 99.
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view letter = text.substr(at, 3);
    if (absl::ascii_isdigit(text[at]) || (letter >= "\xEF\xBC\x90" && letter <= "\xEF\xBC\x99")) {
      return true;
    }
  }
  return false;
}

bool IsAddress(std::string_view word) { return word.find('@', 1) != std::string_view::npos; }

bool HasDigitsOfItsOwn(std::string_view line) {
  return HasDigit(line) && HasDigit(absl::StrReplaceAll(
                               absl::AsciiStrToLower(line),
                               {{"md5", ""}, {"sha256", ""}, {"sha-256", ""}, {"sha_256", ""}}));
}

bool MayHoldIdentifier(std::string_view line) {
  // More than a timestamp has.
  constexpr size_t kManyDigits = 20;
  // No common word of this many letters is all hex, and no date such as 1-Feb-2024 is longer.
  constexpr size_t kLongWord = 8;
  constexpr size_t kLongestDate = 11;

  Fields fields(line);
  const std::string_view first = Fields(line).Next()->text;
  while (const std::optional<Fields::Field> field = fields.Next()) {
    const size_t digits = std::ranges::count_if(field->text, absl::ascii_isxdigit);
    if (digits >= kManyDigits && 3 * digits >= 2 * field->text.size()) return true;
  }
  const auto is_hex = [](char c) { return absl::ascii_isxdigit(c) || c == '-' || c == '{'; };
  if (!std::ranges::all_of(first, is_hex) || !HasLetter(first)) return false;
  if (absl::StrContains(first, '-')) return first.size() > kLongestDate;
  return HasDigit(first) || first.size() >= kLongWord;
}

bool IsHeading(std::string_view line, bool at_top) {
  Fields fields(line);
  const std::string_view first = fields.Next()->text;
  const std::optional<Fields::Field> second = fields.Next();
  const bool number = ParseNumber(first).has_value();
  if (IsMissingValue(first) || (IsPlaceholder(first) && !second) || IsAddress(first)) return false;
  if (number && !HasDigit(first)) return false;
  if (!HasDigit(line) || IsDateOrTime(first)) return true;
  if (!HasLetter(line)) {
    const bool ruled = first.size() > 1 && std::ranges::all_of(first, absl::ascii_ispunct);
    return ruled || first == "#";
  }
  if (!HasDigit(first)) return true;
  const bool starts_phrase = second && second->separator == ' ' && !ParseNumber(second->text);
  if (number) return starts_phrase && DigitsBeyondDate(first) <= kMaxNameDigits;
  return IsMoreNameThanNumber(first) &&
         (at_top || starts_phrase || !absl::ascii_isdigit(first.front()));
}

bool IsTitleAboveHeader(std::string_view line, bool at_top, std::string_view below) {
  // A longer line of numbers is a list, whatever follows it.
  constexpr size_t kMaxDateBytes = 16;
  constexpr int64_t kLeastLetters = 3;

  const std::string_view first = Fields(line).Next()->text;
  const bool is_date =
      at_top && line.size() <= kMaxDateBytes && HasYear(line) && DigitsBeyondDate(line) == 0;
  const bool has_words = HasDigit(first) && !IsAddress(first) && !IsHexadecimal(first) &&
                         std::ranges::count_if(line, StartsLetter) >= kLeastLetters;
  return (is_date || has_words) && StartsWithHeader(below);
}

bool IsCellWithWords(std::string_view line, std::string_view above, std::string_view below) {
  Fields fields(line);
  const std::string_view first = fields.Next()->text;
  if (!HasLetter(above) || !IsOneWord(above)) return false;
  const std::optional<Fields::Field> second = fields.Next();
  const bool is_mostly_number =
      second ? !HasDigit(first) && HasDigit(second->text) && ParseNumber(second->text) &&
                   !StartsWithYear(second->text)
             : HasLetter(first) && !HasYear(first) && !absl::StrContains(first, '-') &&
                   std::ranges::count_if(first, absl::ascii_isdigit) >
                       std::ranges::count_if(first, StartsLetter);
  return is_mostly_number && !StartsWithHeader(below);
}

bool IsOneWord(std::string_view line) {
  Fields fields(line);
  const std::string_view first = fields.Next()->text;
  return !fields.Next() && first.find_first_of(" \t<>{}\"") == std::string_view::npos;
}

std::string HeadingKey(std::string_view line) {
  std::string key;
  const bool dated = HasYear(line);
  Fields fields(line);
  while (const std::optional<Fields::Field> field = fields.Next()) {
    for (const char c : field->text) {
      if (!dated || !absl::ascii_isdigit(c)) {
        key += absl::ascii_tolower(c);
      } else if (!key.ends_with('0')) {
        key += '0';
      }
    }
    key += ' ';
  }
  return key;
}

}  // namespace warpset::internal::cli
