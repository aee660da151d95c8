#pragma once

#include <compare>
#include <cstddef>
#include <type_traits>

#include "warpset/base/host_device.h"

namespace warpset {

// A typed address in device memory. It owns nothing, can't be dereferenced, and becomes a
// raw pointer only through get(), so host and device addresses can't be mixed up by accident.
template <typename T>
class DevicePtr {
 public:
  using element_type = T;

  constexpr DevicePtr() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): converts as a raw pointer does.
  WARPSET_HOST_DEVICE constexpr DevicePtr(std::nullptr_t) {}
  WARPSET_HOST_DEVICE constexpr explicit DevicePtr(T* address) : address_(address) {}

  template <typename U>
    requires std::is_same_v<const U, T>
  // NOLINTNEXTLINE(google-explicit-constructor): adds const as a raw pointer does.
  WARPSET_HOST_DEVICE constexpr DevicePtr(DevicePtr<U> other) : address_(other.get()) {}

  WARPSET_HOST_DEVICE constexpr T* get() const { return address_; }
  WARPSET_HOST_DEVICE constexpr explicit operator bool() const { return address_ != nullptr; }

  WARPSET_HOST_DEVICE constexpr DevicePtr& operator+=(std::ptrdiff_t count) {
    address_ += count;
    return *this;
  }
  WARPSET_HOST_DEVICE constexpr DevicePtr& operator-=(std::ptrdiff_t count) {
    return *this += -count;
  }
  WARPSET_HOST_DEVICE constexpr DevicePtr& operator++() { return *this += 1; }
  WARPSET_HOST_DEVICE constexpr DevicePtr& operator--() { return *this -= 1; }
  WARPSET_HOST_DEVICE constexpr DevicePtr operator++(int) { return DevicePtr(address_++); }
  WARPSET_HOST_DEVICE constexpr DevicePtr operator--(int) { return DevicePtr(address_--); }

  WARPSET_HOST_DEVICE friend constexpr DevicePtr operator+(DevicePtr ptr, std::ptrdiff_t count) {
    return ptr += count;
  }
  WARPSET_HOST_DEVICE friend constexpr DevicePtr operator+(std::ptrdiff_t count, DevicePtr ptr) {
    return ptr += count;
  }
  WARPSET_HOST_DEVICE friend constexpr DevicePtr operator-(DevicePtr ptr, std::ptrdiff_t count) {
    return ptr -= count;
  }
  WARPSET_HOST_DEVICE friend constexpr std::ptrdiff_t operator-(DevicePtr last, DevicePtr first) {
    return last.address_ - first.address_;
  }
  friend constexpr auto operator<=>(DevicePtr, DevicePtr) = default;

 private:
  T* address_ = nullptr;
};

// States that a raw pointer is a device address.
template <typename T>
WARPSET_HOST_DEVICE constexpr DevicePtr<T> DevicePointerCast(T* address) {
  return DevicePtr<T>(address);
}

template <typename T>
WARPSET_HOST_DEVICE constexpr DevicePtr<T> DevicePointerCast(DevicePtr<T> ptr) {
  return ptr;
}

template <typename T>
struct is_device_ptr : std::false_type {};
template <typename T>
struct is_device_ptr<DevicePtr<T>> : std::true_type {};
template <typename T>
struct is_device_ptr<const T> : is_device_ptr<T> {};

template <typename T>
inline constexpr bool is_device_ptr_v = is_device_ptr<T>::value;

}  // namespace warpset
