#include "warpset/server/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "warpset/server/errors.h"

namespace warpset::internal::server {

absl::Status FileError(std::string_view verb, std::string_view path) {
  const int number = errno;
  const std::string message = absl::StrCat("can't ", verb, " ", absl::Utf8SafeCHexEscape(path),
                                           ": ", std::generic_category().message(number));
  if (number != ENOSPC && number != EDQUOT && number != EFBIG) return absl::InternalError(message);
  return Refuse(Refusal::kDisk,
                "the disk is full: " + message + "; delete persisted arrays, or enlarge it");
}

absl::StatusOr<File> File::Open(std::string path, int flags) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, 0640);
  if (descriptor < 0) return FileError("open", path);
  return File(descriptor, std::move(path));
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::StatusOr<std::string> File::Read(int64_t count) {
  std::string bytes(count, '\0');
  size_t filled = 0;
  while (filled < bytes.size()) {
    const ssize_t more = TEMP_FAILURE_RETRY(read(descriptor_, &bytes[filled], count - filled));
    if (more < 0) return FileError("read", path_);
    if (more == 0) break;
    filled += more;
  }
  bytes.resize(filled);
  return bytes;
}

}  // namespace warpset::internal::server
