// Infer()'s answers as text, so that an expectation fits on a line.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "warpset/ops/op.h"

namespace warpset::internal {

inline constexpr Order kRising = {.ascending = true};
inline constexpr Order kRisingSet = {.ascending = true, .distinct = true};

inline ArrayType Of(DType dtype, int64_t length, Order order = {}) {
  return {dtype, Extent::Exactly(length), order};
}
inline ArrayType Between(DType dtype, int64_t min, int64_t max) { return {dtype, {min, max}}; }

// Such as "int32[0..5] up distinct, bool[0..5]", or "INVALID_ARGUMENT: ...".
inline std::string Inferred(const Op& op, const std::vector<ArrayType>& inputs) {
  const ResultTypes results = InferResults(op, inputs);
  if (!results.ok()) return results.status().ToString();
  std::string text;
  for (const auto& [dtype, length, order] : *results) {
    absl::StrAppend(&text, text.empty() ? "" : ", ", DTypeName(dtype), "[", length.min,
                    length.exact() ? "" : absl::StrCat("..", length.max), "]",
                    order.ascending ? " up" : "", order.descending ? " down" : "",
                    order.distinct ? " distinct" : "");
  }
  return text;
}

}  // namespace warpset::internal
