#pragma once

#include <unistd.h>

#include <cstdio>
#include <string>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "warpset/base/byte_size.h"
#include "warpset/client/client.h"

namespace warpset::internal::cli {

// Shows a call's transfers on standard error, if that is a terminal and they take a while. It
// leaves no trace.
class ProgressBar {
 public:
  // A bar would garble results that are `printed` to the terminal.
  explicit ProgressBar(bool printed) : spare_downloads_(printed && isatty(STDOUT_FILENO) == 1) {}
  ProgressBar(const ProgressBar&) = delete;
  ~ProgressBar() { Erase(); }

  // For a call that ends before the bar does.
  CallOptions options() {
    if (isatty(STDERR_FILENO) != 1) return {};
    return {.progress = [this](const TransferProgress& progress) { Draw(progress); }};
  }

 private:
  void Draw(const TransferProgress& progress) {
    constexpr int kWidth = 30;
    const bool upload = progress.direction == TransferProgress::Direction::kUpload;
    if (progress.bytes == progress.total_bytes || (spare_downloads_ && !upload)) return Erase();
    if (absl::Now() < next_) return;
    next_ = absl::Now() + absl::Milliseconds(100);
    drawn_ = true;
    absl::FPrintF(stderr, "\r%s [%-*s] %s of %s\x1b[K", upload ? "sending" : "receiving", kWidth,
                  std::string(kWidth * progress.bytes / progress.total_bytes, '#'),
                  FormatBytes(progress.bytes), FormatBytes(progress.total_bytes));
  }

  void Erase() {
    if (drawn_) absl::FPrintF(stderr, "\r\x1b[K");
    drawn_ = false;
  }

  const bool spare_downloads_;
  absl::Time next_ = absl::Now() + absl::Milliseconds(300);
  bool drawn_ = false;
};

}  // namespace warpset::internal::cli
