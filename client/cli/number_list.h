// Reads a list of numbers from text: one a line, or all on one line between commas, semicolons or
// spaces. Headers and titles above them, a byte-order mark, CRLF, blank lines and quotes change
// nothing. What could be read in two ways is refused, with the line and the cause.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "warpset/base/dtype.h"

namespace warpset::internal::cli {

struct NumberList {
  struct Gap {
    // The index of the number that follows it.
    int64_t index;
    int64_t line;
  };

  DType dtype = DType::kInt64;
  std::vector<std::byte> bytes;
  // The lines taken for a header or a title, as `line 1: "id"`.
  std::vector<std::string> skipped;
  // The blank lines between the header and the last number, which may be a column's empty cells.
  std::vector<Gap> gaps;
};

// Without a `dtype`: int64, or uint64 if it must, or float64 if there are fractions. An integer is
// never rounded.
absl::StatusOr<NumberList> ParseNumberList(std::string_view text, std::optional<DType> dtype);

}  // namespace warpset::internal::cli
