#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "grpcpp/alarm.h"
#include "grpcpp/support/server_callback.h"
#include "warpset/base/status.h"
#include "warpset/server/rpc/call.h"
#include "warpset/server/rpc/messages.h"

namespace warpset::internal::server {

// Runs an action after a time, unless it is stopped first. Dropping it stops it, and waits for an
// action that has begun, so an action must not drop its own timer.
class CallTimer {
 public:
  CallTimer(absl::Duration delay, std::function<void()> action) {
    alarm_.Set(absl::ToChronoTime(absl::Now() + delay),
               [state = state_, action = std::move(action)](bool /*expired*/) {
                 const absl::MutexLock lock(state->mutex);
                 if (!std::exchange(state->over, true)) action();
               });
  }
  ~CallTimer() { Stop(); }

  // False if the action has run.
  bool Stop() {
    const absl::MutexLock lock(state_->mutex);
    return !std::exchange(state_->over, true);
  }

 private:
  struct State {
    absl::Mutex mutex;
    bool over = false;
  };

  const std::shared_ptr<State> state_ = std::make_shared<State>();
  grpc::Alarm alarm_;
};

// A reactor that goes one way has only one of these, and the other is then never called.
template <typename Reactor>
class WithBothReactions : public Reactor {
  // NOLINTBEGIN(modernize-use-override)
  virtual void OnReadDone(bool ok) = 0;
  virtual void OnWriteDone(bool ok) = 0;
  // NOLINTEND(modernize-use-override)
};

// A StreamingCall on any of gRPC's three streaming reactors, each of ByteBuffers. It deletes itself
// once finished.
template <typename Reactor, typename Request, typename Response>
class StreamingReactor final : public WithBothReactions<Reactor>,
                               public StreamingCall<Request, Response> {
  static constexpr bool kReads = requires(Reactor& reactor) { reactor.StartRead(nullptr); };
  static constexpr bool kWrites = requires(Reactor& reactor) { reactor.StartWrite(nullptr); };

 public:
  using StreamingCall<Request, Response>::StreamingCall;

  // Calls `then`, on one of gRPC's threads, when a handler would have something to read, or with
  // the error that has ended the call. So a silent client holds no thread.
  void AwaitFirstMessage(std::function<void(absl::Status)> then) {
    if (!kReads) return then(absl::OkStatus());
    on_first_message_ = std::move(then);
    silence_timer_.emplace(this->idle_timeout(), [this] { on_first_message_(this->IdleError()); });
    this->ReadAhead();
  }

  // The status queues behind the write before it, so a reader that comes back learns why its call
  // ended. If it doesn't come back, only cancelling the call frees that write.
  void Conclude(grpc::Status status) {
    constexpr absl::Duration kReaderGrace = absl::Minutes(5);
    const bool is_writing = this->is_writing();
    this->account().EndWork(is_writing ? outgoing_length_ : 0);
    if (is_writing) reader_timer_.emplace(kReaderGrace, [this] { this->context().TryCancel(); });
    this->Finish(std::move(status));
  }

 private:
  void BeginHeaders() override { this->StartSendInitialMetadata(); }

  void BeginRead(Request& /*message*/) override {
    if constexpr (kReads) this->StartRead(&incoming_bytes_);
  }

  // The first message may have a plan, which lasts as long as the call. Later ones come and go.
  absl::Status FinishRead(Request& message) override {
    const auto length = static_cast<int64_t>(incoming_bytes_.Length());
    this->grant().team->received_bytes += length;
    WARPSET_ASSIGN_OR_RETURN(const int64_t parsed,
                             ParsedBytes(incoming_bytes_, *Request::descriptor()));
    WARPSET_RETURN_IF_ERROR(std::exchange(has_read_, true)
                                ? this->account().ReserveBuffers(length + parsed)
                                : this->account().Charge(length + parsed));
    return ParseMessage(incoming_bytes_, message);
  }

  void BeginWrite(const Response& message) override {
    outgoing_bytes_ = SerializeMessage(message);
    outgoing_length_ = static_cast<int64_t>(outgoing_bytes_.Length());
    this->grant().team->sent_bytes += outgoing_length_;
    if constexpr (kWrites) this->StartWrite(&outgoing_bytes_);
  }

  void OnReadDone(bool ok) override {
    // First, since the timer's action uses the call, and nothing else may meanwhile.
    const bool is_first = silence_timer_->Stop();
    this->EndRead(ok);
    if (is_first) on_first_message_(this->CheckCancelled());
  }
  void OnWriteDone(bool ok) override {
    outgoing_bytes_.Clear();
    this->EndWrite(ok);
  }
  void OnSendInitialMetadataDone(bool ok) override { this->EndWrite(ok); }
  void OnCancel() override { this->Interrupt(this->CancelledError()); }
  void OnDone() override { delete this; }

  grpc::ByteBuffer incoming_bytes_;
  grpc::ByteBuffer outgoing_bytes_;
  int64_t outgoing_length_ = 0;
  bool has_read_ = false;
  std::function<void(absl::Status)> on_first_message_;
  // Last, so that their actions end before what they use.
  std::optional<CallTimer> silence_timer_;
  std::optional<CallTimer> reader_timer_;
};

}  // namespace warpset::internal::server
