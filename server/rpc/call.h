// A call as its handler sees it: blocking, on a thread of its own.
#pragma once

#include <atomic>
#include <chrono>
#include <optional>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "grpcpp/server_context.h"
#include "warpset/base/status.h"
#include "warpset/server/auth/grant.h"
#include "warpset/server/exec/request_budget.h"
#include "warpset/server/exec/request_context.h"
#include "warpset/server/transfer/meter.h"

namespace warpset::internal::server {

// Who is calling, for a log: the address, the name in the client's certificate, and the token's
// holder. `grant` is null if the call wasn't authenticated.
std::string DescribeCaller(const grpc::CallbackServerContext& context, const Grant* grant);

class Call : public RequestContext {
 public:
  Call(grpc::CallbackServerContext& context, absl::Duration idle_timeout);

  // Before the handler starts. The grant holds to the call's end, even if its token is revoked.
  void Authorize(GrantPtr grant, RequestBudget::Account account);
  // A charge may be refused, which tells the client that nothing happened. So a handler makes them
  // all before it changes anything.
  RequestBudget::Account& account() { return account_; }
  grpc::CallbackServerContext& context() const { return context_; }

  const Grant& grant() const override { return *grant_; }
  std::string caller() const override { return DescribeCaller(context_, grant_.get()); }
  absl::Status CheckCancelled() override;
  absl::Status ChargeHostBytes(int64_t bytes) override { return account().Charge(bytes); }
  absl::Time deadline() const override;
  void NoteMoved(int64_t bytes) override;
  void NoteProgress() override;
  bool IsStalled() const override;
  void EndIfTooSlow() override;

  // Ends the handler's present and later waits with `reason`. For any thread.
  void Interrupt(absl::Status reason);

  // Begins a transfer of `bytes`, if they are known, and ends the handler's waits from `timeout`
  // on, so that a very slow client can't hold memory for ever.
  void BeginTransfer(std::optional<int64_t> bytes, absl::Duration timeout);
  // From now on the call is never too slow.
  void EndTransfer();
  // From now on this call times out when `other` does, and its progress counts for both. Passing
  // this call itself undoes that.
  void ShareIdleTimeout(Call& other) { owner_ = &other; }

 protected:
  // Of a read or a write, which the handler begins and one of gRPC's threads completes.
  enum class IoState : uint8_t { kNone, kPending, kDone, kFailed };

  void Set(IoState& io, IoState state);
  IoState Get(const IoState& io);
  // Waits while `io` is pending, unless the call ends or runs out of time.
  absl::StatusOr<IoState> Await(const IoState& io) { return Await(io, io); }
  // The same, but only while `other` is pending too.
  absl::StatusOr<IoState> Await(const IoState& io, const IoState& other);

  absl::Status CancelledError() const;
  absl::Status IdleError() const;
  absl::Duration idle_timeout() const { return idle_timeout_; }

 private:
  using Clock = std::chrono::steady_clock;

  absl::Duration TransferTime() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  grpc::CallbackServerContext& context_;
  const absl::Duration idle_timeout_;
  GrantPtr grant_ = OpenGrant();
  RequestBudget::Account account_;
  std::atomic<Clock::time_point> last_progress_ = Clock::now();
  // The call whose idle timeout and transfer this one shares.
  Call* owner_ = this;
  mutable absl::Mutex mutex_;
  absl::Duration transfer_timeout_ ABSL_GUARDED_BY(mutex_) = absl::InfiniteDuration();
  Clock::time_point transfer_start_ ABSL_GUARDED_BY(mutex_) = {};
  std::optional<TransferMeter> meter_ ABSL_GUARDED_BY(mutex_);
  absl::Status interruption_ ABSL_GUARDED_BY(mutex_);
};

// A call that streams in either direction or both. One read and one write can be under way while
// the handler does other work.
template <typename Request, typename Response>
class StreamingCall : public Call {
 public:
  using Call::Call;

  // Starts to receive the message that Read() will give.
  void ReadAhead() {
    if (Get(read_) != IoState::kNone) return;
    Set(read_, IoState::kPending);
    BeginRead(incoming_);
  }

  // Empty once the client has half-closed.
  absl::StatusOr<std::optional<Request>> Read() {
    ReadAhead();
    WARPSET_ASSIGN_OR_RETURN(const IoState read, Await(read_));
    if (read == IoState::kFailed) return std::nullopt;
    Set(read_, IoState::kNone);
    WARPSET_RETURN_IF_ERROR(FinishRead(incoming_));
    return std::exchange(incoming_, {});
  }

  // Waits for the message before, and then starts to send this one.
  absl::Status Write(Response message) {
    WARPSET_RETURN_IF_ERROR(Flush());
    outgoing_ = std::move(message);
    Set(write_, IoState::kPending);
    BeginWrite(outgoing_);
    return absl::OkStatus();
  }

  absl::Status Flush() {
    WARPSET_ASSIGN_OR_RETURN(const IoState write, Await(write_));
    return write == IoState::kFailed ? CancelledError() : absl::OkStatus();
  }

  // Waits until Write() or Read() wouldn't wait, and says whether Write() wouldn't.
  absl::StatusOr<bool> AwaitWriteOrRead() {
    ReadAhead();
    WARPSET_ASSIGN_OR_RETURN(const IoState write, Await(write_, read_));
    return write != IoState::kPending;
  }

  // Before any Write(). Flush() waits for them too, and fails if the call has ended.
  void SendHeaders() {
    Set(write_, IoState::kPending);
    BeginHeaders();
  }

 protected:
  virtual void BeginHeaders() = 0;
  virtual void BeginRead(Request& message) = 0;
  // On the handler's thread, after a read has ended well.
  virtual absl::Status FinishRead(Request& /*message*/) { return absl::OkStatus(); }
  virtual void BeginWrite(const Response& message) = 0;

  void EndRead(bool ok) { Set(read_, ok ? IoState::kDone : IoState::kFailed); }
  void EndWrite(bool ok) {
    outgoing_ = {};  // It may have borrowed a staging buffer.
    Set(write_, ok ? IoState::kDone : IoState::kFailed);
  }

  bool is_writing() { return Get(write_) == IoState::kPending; }

 private:
  Request incoming_;
  Response outgoing_;
  IoState read_ = IoState::kNone;
  IoState write_ = IoState::kNone;
};

}  // namespace warpset::internal::server
