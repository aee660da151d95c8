// Between Arrow's schemas and dtypes.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "warpset/base/dtype.h"

namespace warpset::internal::server {

struct ArrowColumn {
  std::string name;
  DType dtype = DType::kBool;
};

// A client's names, keys and values are cut short at more than the length of any valid one.
struct ArrowSchema {
  std::vector<ArrowColumn> columns;
  // The metadata whose keys start with "warpset:".
  std::vector<std::pair<std::string, std::string>> options;
};

// Of the first header in a stream. It has from 1 to `most_columns` columns.
absl::StatusOr<ArrowSchema> DecodeArrowSchema(std::string_view header, int most_columns);

// The header that starts a stream of one column.
std::string EncodeArrowSchema(const ArrowColumn& column);

}  // namespace warpset::internal::server
