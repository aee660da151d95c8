#pragma once

#include <cstdint>
#include <map>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "warpset/server/call.h"
#include "warpset/server/waiting_line.h"

namespace warpset::internal::server {

// Paces the start of large transfers. Each one that is moving fast holds a few chunks and a
// flow-control window of host memory, and a few dozen fill any link, so the rest wait, holding
// next to nothing. A turn lapses by itself, so that a slow or stalled transfer keeps nobody out.
// Thread-safe.
class Turnstile {
 public:
  // Runs `transfer` in its turn, or at once if `bytes` are few.
  absl::Status Pass(Call& call, int64_t bytes, absl::FunctionRef<absl::Status()> transfer);

 private:
  bool HasFreeTurn() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  absl::Mutex mutex_;
  WaitingLine line_ ABSL_GUARDED_BY(mutex_);
  // When each turn lapses, by its number.
  std::map<uint64_t, absl::Time> turns_ ABSL_GUARDED_BY(mutex_);
  uint64_t last_turn_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace warpset::internal::server
