#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"

namespace warpset::internal::server {

// For a call that has just set errno: "can't `verb` `path`: " and the reason. A full disk is
// Refusal::kDisk, and all else is INTERNAL.
absl::Status FileError(std::string_view verb, std::string_view path);

// An open file or folder. Its errors name it.
class File {
 public:
  // With the flags of open(2).
  static absl::StatusOr<File> Open(std::string path, int flags);

  File(File&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}
  File& operator=(File&&) = delete;
  ~File();

  int descriptor() const { return descriptor_; }

  // The next `count` bytes, or all that are left.
  absl::StatusOr<std::string> Read(int64_t count);

 private:
  File(int descriptor, std::string path) : descriptor_(descriptor), path_(std::move(path)) {}

  int descriptor_;
  std::string path_;
};

}  // namespace warpset::internal::server
