#include "warpset/base/device_ptr.h"

#include <gtest/gtest.h>

#include <array>

namespace warpset {
namespace {

static_assert(is_device_ptr_v<DevicePtr<int>> && is_device_ptr_v<const DevicePtr<const int>>);
static_assert(!is_device_ptr_v<int*>);
static_assert(std::is_convertible_v<DevicePtr<int>, DevicePtr<const int>>);
static_assert(!std::is_constructible_v<DevicePtr<int>, DevicePtr<const int>>);
static_assert(!std::is_convertible_v<DevicePtr<int>, int*>);
static_assert(!std::is_convertible_v<int*, DevicePtr<int>>);

TEST(DevicePtrTest, MovesAsARawPointerDoes) {
  std::array<int, 8> memory{};
  const DevicePtr<int> first = DevicePointerCast(memory.data());
  DevicePtr<const int> moved = first + 5;
  EXPECT_EQ((--moved).get(), &memory[4]);
  EXPECT_EQ((moved++).get(), &memory[4]);
  EXPECT_EQ(moved - first, 5);
  EXPECT_TRUE(first < moved);
  EXPECT_TRUE(moved - 5 == first);
}

TEST(DevicePtrTest, CastIsTheIdentityOnADevicePtr) {
  int value = 0;
  const DevicePtr<int> ptr = DevicePointerCast(&value);
  static_assert(std::is_same_v<decltype(DevicePointerCast(ptr)), DevicePtr<int>>);
  EXPECT_EQ(DevicePointerCast(ptr).get(), &value);
  EXPECT_FALSE(DevicePtr<int>(nullptr));
}

}  // namespace
}  // namespace warpset
