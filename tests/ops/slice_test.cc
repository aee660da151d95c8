#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "warpset/tests/ops/inference.h"

namespace warpset::internal {
namespace {

std::vector<int64_t> SlicedIndices(const Slice& slice, int64_t length) {
  const Slice::Span span = slice.Resolve(length);
  std::vector<int64_t> indices(span.count);
  for (int64_t i = 0; i < span.count; ++i) indices[i] = span.first + i * slice.step;
  return indices;
}

TEST(SliceTest, ResolvesAsPythonDoes) {
  using Indices = std::vector<int64_t>;
  EXPECT_EQ(SlicedIndices({1, 4}, 5), (Indices{1, 2, 3}));
  EXPECT_EQ(SlicedIndices({-2, {}}, 5), (Indices{3, 4}));
  EXPECT_EQ(SlicedIndices({{}, {}, 2}, 5), (Indices{0, 2, 4}));
  EXPECT_EQ(SlicedIndices({{}, {}, -2}, 5), (Indices{4, 2, 0}));
  EXPECT_EQ(SlicedIndices({3, 0, -1}, 5), (Indices{3, 2, 1}));
  EXPECT_EQ(SlicedIndices({9, -9, -3}, 5), (Indices{4, 1}));
  EXPECT_EQ(SlicedIndices({{}, -1, -1}, 5), Indices{});
  EXPECT_EQ(SlicedIndices({-9, {}, -1}, 5), Indices{});
  EXPECT_EQ(SlicedIndices({4, 2}, 5), Indices{});
  EXPECT_EQ(SlicedIndices({{}, {}, -1}, 0), Indices{});
  EXPECT_EQ(SlicedIndices({INT64_MIN, INT64_MAX, INT64_MAX}, 5), Indices{0});
  EXPECT_EQ(SlicedIndices({INT64_MAX, INT64_MIN, -INT64_MAX}, 5), Indices{4});
}

void ExpectTightBounds(const Slice& slice, Extent length) {
  Extent counts = {INT64_MAX, 0};
  for (int64_t n = length.min; n <= length.max; ++n) {
    const int64_t count = slice.Resolve(n).count;
    counts = {std::min(counts.min, count), std::max(counts.max, count)};
  }
  const ArrayType input = {DType::kInt8, length};
  const Extent inferred = Infer(slice, {&input, 1}).value()[0].length;
  EXPECT_TRUE(inferred.min == counts.min && inferred.max == counts.max)
      << testing::PrintToString(slice.start) << ":" << testing::PrintToString(slice.stop) << ":"
      << slice.step << " of " << length.min << ".." << length.max;
}

TEST(SliceTest, BoundsAnUnknownLengthTightly) {
  std::vector<std::optional<int64_t>> bounds = {std::nullopt, INT64_MIN, INT64_MAX};
  for (int64_t bound = -7; bound <= 7; ++bound) bounds.emplace_back(bound);
  for (const std::optional<int64_t> start : bounds) {
    for (const std::optional<int64_t> stop : bounds) {
      for (const int64_t step : {-3, -1, 1, 2}) {
        for (const Extent length : {Extent{0, 20}, Extent{2, 9}, Extent{5, 6}}) {
          ExpectTightBounds({start, stop, step}, length);
        }
      }
    }
  }
}

}  // namespace
}  // namespace warpset::internal
