#include "warpset/base/streaming_copy.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace warpset::internal {
namespace {

TEST(StreamingCopyTest, WritesJustTheBytesAtAnyAlignment) {
  constexpr size_t kAlignments = 64;
  std::minstd_rand random(1);
  std::vector<std::byte> source(70'000);
  std::ranges::generate(source, [&] { return static_cast<std::byte>(random()); });

  for (const size_t size : {0, 1, 63, 64, 255, 256, 257, 319, 320, 1'000, 65'536, 65'791}) {
    for (size_t offset = 0; offset < kAlignments; ++offset) {
      const auto bytes = std::span(source).subspan(random() % kAlignments, size);
      std::vector<std::byte> expected(size + 2 * kAlignments, std::byte{0xAB});
      std::vector<std::byte> actual = expected;
      std::ranges::copy(bytes, &expected[offset]);
      StreamingCopy(bytes, &actual[offset]);
      ASSERT_TRUE(actual == expected) << size << " bytes at offset " << offset;
    }
  }
}

}  // namespace
}  // namespace warpset::internal
