#include "warpset/server/turnstile.h"

#include "absl/time/clock.h"

namespace warpset::internal::server {
namespace {

constexpr int64_t kUnpacedBytes = int64_t{8} << 20;
constexpr size_t kTurns = 32;
constexpr absl::Duration kTurnLength = absl::Seconds(2);

}  // namespace

absl::Status Turnstile::Pass(Call& call, int64_t bytes,
                             absl::FunctionRef<absl::Status()> transfer) {
  if (bytes <= kUnpacedBytes) return transfer();
  uint64_t turn = 0;
  {
    const absl::MutexLock lock(mutex_);
    WARPSET_RETURN_IF_ERROR(line_.Wait(
        mutex_, [&] { return HasFreeTurn(); },
        [&] {
          call.Renew();
          return call.Proceed();
        }));
    turn = ++last_turn_;
    turns_[turn] = absl::Now() + kTurnLength;
  }
  absl::Status status = transfer();
  const absl::MutexLock lock(mutex_);
  turns_.erase(turn);
  line_.Nudge();
  return status;
}

bool Turnstile::HasFreeTurn() {
  const absl::Time now = absl::Now();
  std::erase_if(turns_, [&](const auto& turn) { return turn.second <= now; });
  return turns_.size() < kTurns;
}

}  // namespace warpset::internal::server
