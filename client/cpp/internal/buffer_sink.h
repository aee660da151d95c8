#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "warpset/base/streaming_copy.h"
#include "warpset/client/host_array.h"

namespace warpset::internal::client {

// Puts a result at the front of a buffer.
class BufferSink final : public ArraySink {
 public:
  BufferSink(DType dtype, std::span<std::byte> buffer) : dtype_(dtype), buffer_(buffer) {}

  absl::Status Open(DType dtype, int64_t length) override {
    if (dtype != dtype_) {
      return absl::InvalidArgumentError(absl::StrCat("the result is ", DTypeName(dtype),
                                                     ", but the buffer holds ", DTypeName(dtype_)));
    }
    const int64_t room = std::ssize(buffer_) / ByteWidth(dtype);
    if (length > room) {
      return absl::OutOfRangeError(
          absl::StrCat("the result has ", length, " elements, but the buffer has room for ", room));
    }
    fits_in_cache_ = length * ByteWidth(dtype) <= kCacheBytes;
    return absl::OkStatus();
  }

  absl::Status Write(int64_t offset, std::span<const std::byte> bytes) override {
    if (fits_in_cache_) {
      std::memcpy(buffer_.data() + offset, bytes.data(), bytes.size());
    } else {
      StreamingCopy(bytes, buffer_.data() + offset);
    }
    return absl::OkStatus();
  }

 private:
  // Of a larger result, the caller would find little still in a cache.
  static constexpr int64_t kCacheBytes = 32 << 20;

  DType dtype_;
  std::span<std::byte> buffer_;
  bool fits_in_cache_ = true;
};

}  // namespace warpset::internal::client
