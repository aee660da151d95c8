#include "warpset/base/scalar.h"

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>

namespace warpset {
namespace {

TEST(ScalarTest, IntegersFitExactlyTheirRange) {
  EXPECT_EQ(Scalar(-128).As<int8_t>(), -128);
  EXPECT_EQ(Scalar(255).As<uint8_t>(), 255);
  EXPECT_EQ(Scalar(UINT64_MAX).As<uint64_t>(), UINT64_MAX);
  EXPECT_EQ(Scalar(1).As<bool>(), true);
  EXPECT_FALSE(Scalar(-129).As<int8_t>());
  EXPECT_FALSE(Scalar(256).As<uint8_t>());
  EXPECT_FALSE(Scalar(-1).As<uint64_t>());
  EXPECT_FALSE(Scalar(uint64_t{1} << 63).As<int64_t>());
  EXPECT_FALSE(Scalar(2).As<bool>());
}

TEST(ScalarTest, OnlyWholeFloatsInRangeFitIntegers) {
  EXPECT_EQ(Scalar(-0x1p63).As<int64_t>(), INT64_MIN);
  EXPECT_EQ(Scalar(0x1p63).As<uint64_t>(), uint64_t{1} << 63);
  EXPECT_EQ(Scalar(-0.0).As<uint8_t>(), 0);
  EXPECT_FALSE(Scalar(0x1p63).As<int64_t>());
  EXPECT_FALSE(Scalar(0x1p64).As<uint64_t>());
  EXPECT_FALSE(Scalar(0.5).As<int32_t>());
  EXPECT_FALSE(Scalar(NAN).As<int32_t>());
  EXPECT_FALSE(Scalar(INFINITY).As<int64_t>());
}

TEST(ScalarTest, FloatsRoundButDoNotOverflow) {
  EXPECT_EQ(Scalar(0.1).As<float>(), 0.1F);
  EXPECT_EQ(Scalar(UINT64_MAX).As<float>(), 0x1p64F);
  EXPECT_EQ(Scalar(-INFINITY).As<float>(), -INFINITY);
  EXPECT_TRUE(std::isnan(Scalar(NAN).As<float>().value_or(0)));
  EXPECT_FALSE(Scalar(1e39).As<float>());
}

TEST(ScalarTest, BitsAreZeroExtended) {
  EXPECT_EQ(Scalar(-1).Bits(DType::kInt16), 0xffffU);
  EXPECT_EQ(Scalar(-0.0).Bits(DType::kFloat32), 0x80000000U);
  EXPECT_EQ(Scalar(true).Bits(DType::kBool), 1U);
  EXPECT_FALSE(Scalar(-1).Bits(DType::kUint16));
}

TEST(ScalarTest, PrintsEveryDigit) {
  EXPECT_EQ(Scalar(UINT64_MAX).ToString(), "18446744073709551615");
  EXPECT_EQ(Scalar(INT64_MIN).ToString(), "-9223372036854775808");
  EXPECT_EQ(Scalar(-2.2250738585072014e-308).ToString(), "-2.2250738585072014e-308");
}

}  // namespace
}  // namespace warpset
