#include "warpset/cli/text_list.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "warpset/base/excerpt.h"
#include "warpset/base/status.h"
#include "warpset/cli/cell_reader.h"
#include "warpset/cli/fields.h"
#include "warpset/cli/headings.h"
#include "warpset/cli/number.h"

namespace warpset::internal::cli {
namespace {

constexpr size_t kMaxHeaderLines = 100;

// One pass over a text, parsing it as one dtype.
class ListReader {
 public:
  ListReader(DType dtype, bool guessed, const ListOptions& options)
      : guessed_(guessed), options_(options), cells_(dtype, guessed, options.flag) {
    list_.dtype = dtype;
  }

  absl::StatusOr<TextList> Read(std::string_view text) {
    while (!text.empty()) {
      ++line_number_;
      const std::string_view line = TakeLine(text);
      WARPSET_RETURN_IF_ERROR(ReadLine(line, text));
    }
    if (list_.bytes.empty()) WARPSET_RETURN_IF_ERROR(CheckEmpty());
    if (!list_.gaps.empty() && list_.gaps.back().index == length()) list_.gaps.pop_back();
    list_.may_be_integers = guessed_ && length() > 0 && cells_.exponents() == length();
    return std::move(list_);
  }

  // After a failure, the dtype to try next.
  std::optional<DType> better_guess() const { return cells_.better_guess(); }

 private:
  int64_t length() const { return std::ssize(list_.bytes) / ByteWidth(list_.dtype); }
  bool identifiers() const { return IsIdentifier(list_.dtype); }

  absl::Status ReadLine(std::string_view line, std::string_view below) {
    if (in_column_) {
      if (const std::optional<Number> number = cells_.Parse(line); number && column_ == 0) {
        return Append(*number, line);
      }
    }
    Fields fields(line);
    std::optional<Fields::Field> field = fields.Next();
    if (!field) {
      if (options_.keep_gaps) NoteGap();
      return absl::OkStatus();
    }
    const std::optional<Number> number = cells_.Parse(field->text);
    if (!number || Fields(fields).Next()) {
      if (IsRepeatedHeading(line)) {
        ++list_.repeated_headings;
        return absl::OkStatus();
      }
      if (const std::string_view last = BeforeRepeatedHeading(line); !last.empty()) {
        ++list_.repeated_headings;
        return ReadLine(last, below);
      }
    }
    if (list_.bytes.empty()) {
      if (!number && !headings_.empty() && IsCellWithWords(line, headings_.back(), below)) {
        return Unreadable(line);
      }
      if (IsSkipped(line, below)) return Skip(line);
    }
    if (!row_.empty()) return number ? SeveralOnALine() : Unreadable(line);
    if (!number) return HasColumns(line) ? SeveralColumns(line) : Unreadable(field->text);

    WARPSET_RETURN_IF_ERROR(Append(*number, field->text));
    const int64_t column = field->column;
    field = fields.Next();
    if (field) return ReadRow(line, fields, *field);
    if (in_column_ && column != column_) return Refuse(line, "is not in the column of those above");
    in_column_ = true;
    column_ = column;
    return absl::OkStatus();
  }

  void NoteGap() {
    if (list_.gaps.empty() || list_.gaps.back().index != length()) {
      list_.gaps.push_back({.index = length(), .line = line_number_});
    }
    ++list_.gaps.back().lines;
  }

  bool IsSkipped(std::string_view line, std::string_view below) {
    const std::string_view first = Fields(line).Next()->text;
    if (identifiers() ? MayHoldIdentifier(line) : IdentifierDTypeOf(first).has_value())
      return false;
    const bool at_top = headings_.empty();
    if (IsHeading(line, at_top)) return true;
    if (!IsTitleAboveHeader(line, at_top, below)) return false;
    has_numeric_title_ |= cells_.Parse(first).has_value();
    return true;
  }

  absl::Status Skip(std::string_view line) {
    headings_.push_back(line);
    heading_keys_.insert(HeadingKey(line));
    list_.gaps.clear();
    list_.skipped.push_back(absl::StrCat("line ", line_number_, ": ", Excerpt(line)));
    heading_number_ = line_number_;
    return headings_.size() > kMaxHeaderLines ? NoElements() : absl::OkStatus();
  }

  // Files that were joined each bring the first one's headings. But where a title reads as a
  // number, its repeat would pass for one of the list.
  bool IsRepeatedHeading(std::string_view line) const {
    if (headings_.empty() || has_numeric_title_) return false;
    if (list_.bytes.empty()) return std::ranges::count(headings_, line) > 0;
    return IsHeading(line, /*at_top=*/true) && heading_keys_.contains(HeadingKey(line));
  }

  // The number in "30id", where a file that doesn't end its last line is joined to the next.
  std::string_view BeforeRepeatedHeading(std::string_view line) const {
    if (headings_.empty() || has_numeric_title_) return {};
    if (absl::ascii_isdigit(headings_.front().front()) ||
        !absl::ConsumeSuffix(&line, headings_.front())) {
      return {};
    }
    absl::ConsumeSuffix(&line, kByteOrderMark);
    return cells_.Parse(line) ? line : std::string_view();
  }

  // Reads a line of several numbers, from the second on.
  absl::Status ReadRow(std::string_view line, Fields& fields, const Fields::Field& second) {
    row_ = line;
    row_number_ = line_number_;
    if (in_column_ || !cells_.Parse(second.text)) return SeveralOnALine();
    int64_t last_column = 0;
    for (std::optional field = second; field; field = fields.Next()) {
      if (field->separator != second.separator && !identifiers()) {
        return Refuse(line,
                      "mixes separators, so a comma may be a decimal comma or a thousands "
                      "separator; write one plain number a line");
      }
      WARPSET_RETURN_IF_ERROR(Append(field->text));
      last_column = field->column;
    }
    // Under a heading for each, they are a table's only row.
    const char separator = last_column > 0 ? second.separator : '\t';
    const int64_t separators = last_column > 0 ? last_column : std::ranges::count(line, '\t');
    if (!headings_.empty() && separators > 0 &&
        std::ranges::count(headings_.back(), separator) == separators &&
        !headings_.back().ends_with(separator)) {
      return SeveralOnALine();
    }
    if (!MayBeOneNumber(line, second.separator, list_.dtype)) return absl::OkStatus();
    return Refuse(line,
                  "may be one number written in groups; write each number on a line of its own, "
                  "with no separators in it");
  }

  absl::Status Append(std::string_view text) {
    const std::optional<Number> cell = cells_.Parse(text);
    return cell ? Append(*cell, text) : Unreadable(text);
  }

  absl::Status Append(const Number& cell, std::string_view text) {
    const absl::Status cause = cells_.Append(cell, text, list_.bytes);
    return cause.ok() ? absl::OkStatus() : Refuse(text, cause.message());
  }

  absl::Status Unreadable(std::string_view text) const {
    return Refuse(text, cells_.Unreadable(text));
  }

  absl::Status SeveralOnALine() {
    line_number_ = row_number_;
    return SeveralColumns(row_);
  }

  absl::Status SeveralColumns(std::string_view line) const {
    return Refuse(
        line, absl::StrCat("is several columns",
                           identifiers() ? "" : ", or has a thousands separator or a decimal comma",
                           "; save one column of plain IDs, or pick one with warpset-table"));
  }

  // Neither a file of names nor an error message may pass for an empty list with a title.
  absl::Status CheckEmpty() {
    if (headings_.empty()) return absl::OkStatus();
    if (headings_.size() > 1 || HasDigitsOfItsOwn(headings_.back())) return NoElements();
    if (options_.allow_empty || IsOneWord(headings_.back())) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat(NoElements().message(),
                     "; if that is a header and the list is truly empty, pass --allow-empty"));
  }

  absl::Status NoElements() {
    const std::string_view last = headings_.back();
    if (headings_.size() > 1 && HasColumns(last) && HasColumns(headings_[headings_.size() - 2])) {
      line_number_ = heading_number_;
      return SeveralColumns(last);
    }
    // Under a header, a line with digits is more likely the damaged list than another title.
    const std::string& line =
        HasDigitsOfItsOwn(last) ? list_.skipped.back() : list_.skipped.front();
    return absl::InvalidArgumentError(
        absl::StrCat(line, " is not ", CellForm(list_.dtype), ", and no list of ",
                     identifiers() ? "IDs" : "numbers", " follows it"));
  }

  absl::Status Refuse(std::string_view text, std::string_view cause) const {
    return absl::InvalidArgumentError(
        absl::StrCat("line ", line_number_, ": ", Excerpt(text), " ", cause));
  }

  const bool guessed_;
  const ListOptions options_;
  TextList list_;
  CellReader cells_;
  int64_t line_number_ = 0;
  // The lines skipped above the numbers, and the number of the last.
  std::vector<std::string_view> headings_;
  int64_t heading_number_ = 0;
  std::set<std::string> heading_keys_;
  bool has_numeric_title_ = false;
  // Once a line has held one number, the rest must, in the same column.
  bool in_column_ = false;
  int64_t column_ = 0;
  // Once a line has held several, no other may hold any.
  std::string_view row_;
  int64_t row_number_ = 0;
};

}  // namespace

absl::StatusOr<TextList> ParseTextList(std::string_view text, std::optional<DType> dtype,
                                       const ListOptions& options) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    return absl::InvalidArgumentError(
        "it starts as UTF-16 does, and is not UTF-8 text; save it as UTF-8");
  }
  if (text.find('\0') != std::string_view::npos) {
    return absl::InvalidArgumentError(
        "it is not UTF-8 text, nor a .npy file. Only raw elements, with no header or compression, "
        "may be named *.bin");
  }

  // Guesses go from int64 to uint64 to float64, and never back.
  for (DType guess = dtype.value_or(DType::kInt64);;) {
    ListReader reader(guess, /*guessed=*/!dtype, options);
    absl::StatusOr<TextList> list = reader.Read(text);
    if (list.ok() && list->may_be_integers) {
      list = ParseTextList(text, DType::kFloat64, options);
      if (list.ok()) list->may_be_integers = true;
    }
    if (list.ok() || !reader.better_guess()) return list;
    guess = *reader.better_guess();
  }
}

}  // namespace warpset::internal::cli
