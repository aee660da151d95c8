#include "warpset/base/npy.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "warpset/base/excerpt.h"
#include "warpset/base/status.h"

namespace warpset::internal {
namespace {

// Such as "u8".
std::string TypeCode(DType dtype) {
  const char* const kind = IsIdentifier(dtype) ? "V"
                           : IsFloat(dtype)    ? "f"
                           : IsSigned(dtype)   ? "i"
                           : IsUnsigned(dtype) ? "u"
                                               : "b";
  return absl::StrCat(kind, ByteWidth(dtype));
}

absl::Status DamagedHeader() { return absl::InvalidArgumentError("its .npy header is damaged"); }

// The header is a Python dict. Gives what stands between the brackets or quotes of a key's value.
absl::StatusOr<std::string_view> HeaderValue(std::string_view header, std::string_view key) {
  const size_t at = header.find(key);
  const size_t colon = header.find(':', at);
  if (colon == std::string_view::npos) return DamagedHeader();
  const std::string_view value = absl::StripLeadingAsciiWhitespace(header.substr(colon + 1));
  if (value.empty()) return DamagedHeader();
  if (value.front() == '[') {
    return absl::InvalidArgumentError("it holds records; save one field, as in x['id']");
  }
  const size_t end = value.find(value.front() == '(' ? ')' : value.front(), 1);
  if (end == std::string_view::npos) return DamagedHeader();
  return value.substr(1, end - 1);
}

absl::StatusOr<BinaryLayout> ParseDescr(std::string_view descr) {
  const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
  for (const DType dtype : kAllDTypes) {
    if (code == TypeCode(dtype)) return BinaryLayout{.dtype = dtype, .big_endian = descr[0] == '>'};
  }
  // Nothing in the file tells a UUID from other bytes.
  for (const DType dtype : {DType::kBytes16, DType::kBytes32}) {
    if (code == TypeCode(dtype)) return BinaryLayout{.dtype = dtype};
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "its dtype, ", Excerpt(descr),
      ", is not bool, an integer, float32, float64, V16 or V32; save it as one of those",
      ", and first remove any NaT or None, which would become a number"));
}

// A single row or column is as good as a vector.
absl::StatusOr<int64_t> ParseShape(std::string_view shape) {
  int64_t length = 1;
  for (std::string_view text : absl::StrSplit(shape, ',', absl::SkipWhitespace())) {
    int64_t extent = 0;
    // Python 2 wrote "3L".
    if (!absl::SimpleAtoi(absl::StripSuffix(text, "L"), &extent) || extent < 0) {
      return DamagedHeader();
    }
    if (extent == 1) continue;
    if (length != 1) {
      return absl::InvalidArgumentError(
          absl::StrCat("its shape is ", Excerpt(shape),
                       ", and arrays have one dimension; save one column, or ravel() it"));
    }
    length = extent;
  }
  return length;
}

}  // namespace

absl::StatusOr<BinaryLayout> ParseNpyHeader(std::string_view front, int64_t file_bytes) {
  if (!front.starts_with(kNpyMagic)) {
    return absl::InvalidArgumentError("it is not a .npy file; write it with numpy.save()");
  }
  if (front.size() < 12) return DamagedHeader();
  const int version = static_cast<uint8_t>(front[6]);
  if (version < 1 || version > 3) {
    return absl::InvalidArgumentError(
        absl::StrCat("its .npy version is ", version, ", and only 1 to 3 are known"));
  }
  const size_t start = version == 1 ? 10 : 12;
  uint32_t header_bytes = 0;
  std::memcpy(&header_bytes, &front[8], start - 8);
  if (header_bytes > front.size() - start) return DamagedHeader();
  const std::string_view header = front.substr(start, header_bytes);

  WARPSET_ASSIGN_OR_RETURN(const std::string_view descr, HeaderValue(header, "descr"));
  WARPSET_ASSIGN_OR_RETURN(BinaryLayout layout, ParseDescr(descr));
  WARPSET_ASSIGN_OR_RETURN(const std::string_view shape, HeaderValue(header, "shape"));
  WARPSET_ASSIGN_OR_RETURN(layout.length, ParseShape(shape));
  layout.offset = static_cast<int64_t>(start + header_bytes);

  const int64_t data_bytes = file_bytes - layout.offset;
  const int width = ByteWidth(layout.dtype);
  if (data_bytes / width == layout.length && data_bytes % width == 0) return layout;
  return absl::InvalidArgumentError(absl::StrFormat(
      "its header promises %d elements of %s, but %d bytes follow; %s", layout.length,
      DTypeName(layout.dtype), data_bytes,
      data_bytes / width < layout.length ? "it was cut short" : "it holds more than one array"));
}

std::string FormatNpyHeader(DType dtype, int64_t length) {
  // The magic, version 1.0, and the 118 bytes that bring the elements to offset 128.
  using std::string_view_literals::operator""sv;
  const std::string dict = absl::StrFormat(
      "{'descr': '%c%s', 'fortran_order': False, 'shape': (%d,), }",
      ByteWidth(dtype) == 1 || IsIdentifier(dtype) ? '|' : '<', TypeCode(dtype), length);
  return absl::StrFormat("%s%s%-117s\n", kNpyMagic, "\x01\x00\x76\x00"sv, dict);
}

}  // namespace warpset::internal
