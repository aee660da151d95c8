#include "warpset/server/transfer/meter.h"

#include <algorithm>
#include <iterator>

namespace warpset::internal::server {

void TransferMeter::Advance(int64_t bytes, absl::Duration now) {
  constexpr absl::Duration kSampleInterval = absl::Milliseconds(250);
  moved_bytes_ += bytes;
  if (now - samples_.back().time < kSampleInterval) return;
  samples_.push_back({now, moved_bytes_});
  while (samples_[1].time <= now - kLongestWindow) samples_.pop_front();
}

void TransferMeter::Restart(absl::Duration now) { samples_ = {{now, moved_bytes_}}; }

bool TransferMeter::IsTooSlow(absl::Duration window, absl::Duration now) const {
  const auto inside = std::ranges::upper_bound(samples_, now - window, {}, &Sample::time);
  if (inside == samples_.begin()) return false;
  const Sample& before = *std::prev(inside);
  const double windows_left = absl::FDivDuration(timeout_ - now, now - before.time);
  return static_cast<double>(moved_bytes_ - before.moved_bytes) * windows_left <
         static_cast<double>(BytesLeft());
}

int64_t TransferMeter::BytesLeft() const {
  constexpr int64_t kLeastUnknownBytes = int64_t{8} << 20;
  if (!total_bytes_) return std::max(moved_bytes_, kLeastUnknownBytes);
  // A client may fetch a result more than once, and then it is taken to want all of it again.
  return moved_bytes_ < *total_bytes_ ? *total_bytes_ - moved_bytes_ : *total_bytes_;
}

}  // namespace warpset::internal::server
