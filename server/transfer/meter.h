#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "absl/time/time.h"

namespace warpset::internal::server {

// Says whether an upload or a download will finish in time, going by its recent rate. Times are
// measured from its start, and never decrease.
class TransferMeter {
 public:
  // No window may be longer.
  static constexpr absl::Duration kLongestWindow = absl::Seconds(45);

  // With no total, as much is taken to be left as has moved, and at least a few megabytes.
  TransferMeter(std::optional<int64_t> total_bytes, absl::Duration timeout)
      : total_bytes_(total_bytes), timeout_(timeout) {}

  void Advance(int64_t bytes, absl::Duration now);
  // Forgets the rate so far, after a delay that wasn't the client's.
  void Restart(absl::Duration now);

  // Whether it would pass its timeout at the rate of the last `window`. False until it has been
  // measured for so long.
  bool IsTooSlow(absl::Duration window, absl::Duration now) const;

  std::optional<int64_t> total_bytes() const { return total_bytes_; }
  int64_t moved_bytes() const { return moved_bytes_; }

 private:
  struct Sample {
    absl::Duration time;
    int64_t moved_bytes = 0;
  };

  int64_t BytesLeft() const;

  const std::optional<int64_t> total_bytes_;
  const absl::Duration timeout_;
  int64_t moved_bytes_ = 0;
  // In order, and never empty.
  std::deque<Sample> samples_ = {Sample{}};
};

}  // namespace warpset::internal::server
