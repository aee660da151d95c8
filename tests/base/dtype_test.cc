#include "warpset/base/dtype.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <type_traits>

namespace warpset::internal {
namespace {

static_assert(DTypeOf<long long>() == DType::kInt64 && DTypeOf<const bool>() == DType::kBool);

TEST(DTypeTest, NamesAreNumPysAndParseBack) {
  EXPECT_EQ(DTypeName(DType::kBool), "bool");
  EXPECT_EQ(DTypeName(DType::kUint64), "uint64");
  EXPECT_EQ(DTypeName(DType::kFloat32), "float32");
  for (const DType dtype : kAllDTypes) EXPECT_EQ(ParseDType(DTypeName(dtype)), dtype);
  for (const char* name : {"", "int", "Int8", "float16"}) EXPECT_FALSE(ParseDType(name)) << name;
}

TEST(DTypeTest, EachAgreesWithItsCppType) {
  for (const DType dtype : kAllDTypes) {
    SCOPED_TRACE(DTypeName(dtype));
    VisitDType(dtype, [&]<typename T>(std::type_identity<T>) {
      constexpr bool kInteger = std::is_integral_v<T> && !std::is_same_v<T, bool>;
      EXPECT_EQ(DTypeOf<T>(), dtype);
      EXPECT_EQ(ByteWidth(dtype), int{sizeof(T)});
      EXPECT_EQ(IsFloat(dtype), std::is_floating_point_v<T>);
      EXPECT_EQ(IsSigned(dtype), kInteger && std::is_signed_v<T>);
      EXPECT_EQ(IsUnsigned(dtype), kInteger && std::is_unsigned_v<T>);
    });
    const DType bits =
        VisitWidth(dtype, []<typename T>(std::type_identity<T>) { return DTypeOf<T>(); });
    EXPECT_TRUE(IsUnsigned(bits));
    EXPECT_EQ(ByteWidth(bits), ByteWidth(dtype));
  }
}

}  // namespace
}  // namespace warpset::internal
