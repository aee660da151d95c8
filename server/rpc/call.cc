#include "warpset/server/rpc/call.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "grpcpp/security/auth_context.h"
#include "warpset/base/byte_size.h"
#include "warpset/server/errors.h"

namespace warpset::internal::server {

std::string DescribeCaller(const grpc::CallbackServerContext& context, const Grant* grant) {
  std::string caller = context.peer();
  if (caller.empty()) caller = "a client now gone";
  if (const auto tls = context.auth_context()) {
    if (const std::vector<grpc::string_ref> names = tls->GetPeerIdentity(); !names.empty()) {
      absl::StrAppend(&caller, ", certificate ",
                      QuoteClientText({names.front().data(), names.front().size()}));
    }
  }
  if (grant != nullptr && !grant->holder.empty()) absl::StrAppend(&caller, ", ", grant->holder);
  return caller;
}

Call::Call(grpc::CallbackServerContext& context, absl::Duration idle_timeout)
    : context_(context), idle_timeout_(idle_timeout) {}

void Call::Authorize(GrantPtr grant, RequestBudget::Account account) {
  grant_ = std::move(grant);
  account_ = std::move(account);
}

absl::Status Call::CheckCancelled() {
  if (context_.IsCancelled()) return CancelledError();
  const absl::MutexLock lock(mutex_);
  return interruption_;
}

void Call::Interrupt(absl::Status reason) {
  const absl::MutexLock lock(mutex_);
  interruption_.Update(std::move(reason));
}

absl::Time Call::deadline() const {
  const auto deadline = context_.deadline();
  return deadline == decltype(deadline)::max() ? absl::InfiniteFuture()
                                               : absl::FromChrono(deadline);
}

void Call::NoteMoved(int64_t bytes) {
  last_progress_ = owner_->last_progress_ = Clock::now();
  const absl::MutexLock lock(owner_->mutex_);
  if (owner_->meter_) owner_->meter_->Advance(bytes, owner_->TransferTime());
}

void Call::NoteProgress() {
  last_progress_ = owner_->last_progress_ = Clock::now();
  const absl::MutexLock lock(owner_->mutex_);
  if (owner_->meter_) owner_->meter_->Restart(owner_->TransferTime());
}

bool Call::IsStalled() const {
  constexpr absl::Duration kStallTime = absl::Seconds(2);
  if (absl::FromChrono(Clock::now() - last_progress_.load()) > kStallTime) return true;
  const absl::MutexLock lock(owner_->mutex_);
  return owner_->meter_ && owner_->meter_->IsTooSlow(kStallTime, owner_->TransferTime());
}

void Call::EndIfTooSlow() {
  // Long, since a slow link moves nothing for a whole chunk's time.
  const absl::Duration window = std::min(idle_timeout_ * 0.75, TransferMeter::kLongestWindow);
  const absl::MutexLock lock(mutex_);
  if (!meter_ || !meter_->IsTooSlow(window, TransferTime())) return;
  interruption_.Update(absl::DeadlineExceededError(absl::StrFormat(
      "other plans are waiting, and this transfer is too slow to finish within %s: it has moved %s "
      "of %s; use a faster link, move less in one call, or raise --transfer-timeout",
      absl::FormatDuration(transfer_timeout_), FormatBytes(meter_->moved_bytes()),
      meter_->total_bytes() ? FormatBytes(*meter_->total_bytes()) : "an unknown length")));
}

void Call::BeginTransfer(std::optional<int64_t> bytes, absl::Duration timeout) {
  const absl::MutexLock lock(mutex_);
  transfer_timeout_ = timeout;
  transfer_start_ = Clock::now();
  meter_.emplace(bytes, timeout);
}

void Call::EndTransfer() {
  const absl::MutexLock lock(mutex_);
  meter_.reset();
}

absl::Duration Call::TransferTime() const {
  return absl::FromChrono(Clock::now() - transfer_start_);
}

void Call::Set(IoState& io, IoState state) {
  const absl::MutexLock lock(mutex_);
  io = state;
}

Call::IoState Call::Get(const IoState& io) {
  const absl::MutexLock lock(mutex_);
  return io;
}

absl::StatusOr<Call::IoState> Call::Await(const IoState& io, const IoState& other) {
  const auto over = [&] {
    return io != IoState::kPending || other != IoState::kPending || !interruption_.ok();
  };
  {
    const absl::MutexLock lock(mutex_);
    while (true) {
      const absl::Duration transfer_left = transfer_timeout_ - TransferTime();
      if (transfer_left <= absl::ZeroDuration()) {
        return absl::DeadlineExceededError(
            absl::StrCat("the transfer took more than ", absl::FormatDuration(transfer_timeout_),
                         "; move less in one call, or raise --transfer-timeout"));
      }
      if (over()) break;
      const absl::Duration left =
          idle_timeout_ - absl::FromChrono(Clock::now() - owner_->last_progress_.load());
      if (left <= absl::ZeroDuration()) return IdleError();
      mutex_.AwaitWithTimeout(absl::Condition(&over), std::min(left, transfer_left));
    }
  }
  // A cancelled call's read fails just as one after a half-close does.
  WARPSET_RETURN_IF_ERROR(CheckCancelled());
  return Get(io);
}

absl::Status Call::IdleError() const {
  return absl::DeadlineExceededError(
      absl::StrCat("no bytes moved for ", absl::FormatDuration(idle_timeout_),
                   "; keep sending or reading, or raise --idle-timeout"));
}

absl::Status Call::CancelledError() const {
  // The client's timer starts first, so its cancel arrives just short of the server's deadline.
  constexpr auto kTolerance = std::chrono::milliseconds(20);
  return std::chrono::system_clock::now() + kTolerance >= context_.deadline()
             ? absl::DeadlineExceededError("the call passed its deadline")
             : absl::CancelledError("the call was cancelled, or its connection dropped");
}

}  // namespace warpset::internal::server
