// Takes a call of any service from gRPC's thread to its handler.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "absl/time/clock.h"
#include "google/protobuf/arena.h"
#include "warpset/base/status.h"
#include "warpset/server/rpc/call_gate.h"
#include "warpset/server/rpc/messages.h"
#include "warpset/server/rpc/reactor.h"

namespace warpset::internal::server {

using Context = grpc::CallbackServerContext;
using Bytes = grpc::ByteBuffer;
using UnaryReactor = grpc::ServerUnaryReactor;
using ReadReactor = grpc::ServerReadReactor<Bytes>;
using WriteReactor = grpc::ServerWriteReactor<Bytes>;
using BidiReactor = grpc::ServerBidiReactor<Bytes, Bytes>;

// Its handler runs on a worker of `executor`.
class UnaryCall final : public Call {
 public:
  UnaryCall(Context& context, absl::Duration idle_timeout, UnaryExecutor& executor)
      : Call(context, idle_timeout), executor_(executor) {}

  void MarkBlocking() override { executor_.MarkBlocking(); }

 private:
  UnaryExecutor& executor_;
};

// For the one message of a client that doesn't stream, whose bytes have been charged. It frees
// them, which gRPC would do only at the call's end.
absl::Status ParseRequest(Call& call, const Bytes& request_bytes,
                          google::protobuf::Message& request);
absl::Status ChargeRequest(const Grant& grant, RequestBudget::Account& account,
                           const Bytes& request);

template <typename Request, typename Response>
using UnaryHandler = absl::Status (*)(ServerState&, Call&, const Request&, Response&);

template <typename Request, typename Response>
absl::Status HandleBytes(UnaryHandler<Request, Response> handler, ServerState& state, Call& call,
                         const Bytes& request_bytes, Bytes& response_bytes) {
  // Enough for a short plan and its reply, which then take nothing from the heap.
  alignas(std::max_align_t) std::array<char, 4096> first_block;
  google::protobuf::Arena arena(first_block.data(), first_block.size());
  auto& request = *google::protobuf::Arena::Create<Request>(&arena);
  WARPSET_RETURN_IF_ERROR(ParseRequest(call, request_bytes, request));
  auto& response = *google::protobuf::Arena::Create<Response>(&arena);
  WARPSET_RETURN_IF_ERROR(handler(state, call, request, response));
  response_bytes = SerializeReply(response, std::move(call.account()));
  call.grant().team->sent_bytes += static_cast<int64_t>(response_bytes.Length());
  return absl::OkStatus();
}

// Wraps gRPC's generated service in each of its templates for a method.
template <typename Base, template <typename> class... Methods>
struct WithMethods {
  using Service = Base;
};
template <typename Base, template <typename> class First, template <typename> class... Rest>
struct WithMethods<Base, First, Rest...> {
  using Service = First<typename WithMethods<Base, Rest...>::Service>;
};

// A base for a service on gRPC's callback API. It checks each call's token, hands the call to a
// worker, and records how it ended.
class Dispatcher {
 public:
  Dispatcher(ServerState& state, CallGate& gate) : state_(state), gate_(gate) {}

 protected:
  // gRPC's own reactor saves an allocation and, at the end, a change of thread.
  template <typename Request, typename Response>
  UnaryReactor* Unary(Method method, UnaryHandler<Request, Response> handler, Context* context,
                      const Bytes* request, Bytes* response) {
    UnaryReactor* const reactor = context->DefaultReactor();
    CallGate::Entry entry = {method, context, absl::Now()};
    const auto start = [&]() -> absl::Status {
      WARPSET_ASSIGN_OR_RETURN(RequestBudget::Account account, gate_.Enter(entry));
      WARPSET_RETURN_IF_ERROR(account.ChargeThread());
      WARPSET_RETURN_IF_ERROR(ChargeRequest(*entry.grant, account, *request));
      auto task = [=, this, account = std::move(account)]() mutable {
        absl::Status status;
        {
          UnaryCall call(*context, state_.options.limits.idle_timeout, state_.unary_executor);
          call.Authorize(entry.grant, std::move(account));
          status = HandleBytes(handler, state_, call, *request, *response);
        }
        reactor->Finish(gate_.Leave(entry, status));
      };
      return state_.unary_executor.TryRun(std::move(task)) ? absl::OkStatus() : TooManyCalls();
    };
    if (const absl::Status refusal = start(); !refusal.ok()) {
      reactor->Finish(gate_.Leave(entry, refusal));
    }
    return reactor;
  }

  // For a method with one request and a stream of responses.
  template <typename Request, typename Response>
  WriteReactor* Download(Method method,
                         absl::Status (*handler)(ServerState&, StreamingCall<Request, Response>&,
                                                 const Request&),
                         Context* context, const Bytes* request_bytes) {
    return Streaming<WriteReactor, Request, Response>(
        method, context, [=, this](StreamingCall<Request, Response>& call) -> absl::Status {
          WARPSET_RETURN_IF_ERROR(ChargeRequest(call.grant(), call.account(), *request_bytes));
          Request request;
          WARPSET_RETURN_IF_ERROR(ParseRequest(call, *request_bytes, request));
          return handler(state_, call, request);
        });
  }

  template <typename Reactor, typename Request, typename Response, typename Handler>
  Reactor* Streaming(Method method, Context* context, Handler handler) {
    auto* const reactor = new StreamingReactor<Reactor, Request, Response>(
        *context, state_.options.limits.idle_timeout);
    CallGate::Entry entry = {method, context, absl::Now()};
    absl::StatusOr<RequestBudget::Account> account = gate_.Enter(entry);
    // The reactor may be freed as soon as this is called.
    const auto end = [=, this](const absl::Status& status) {
      reactor->Conclude(gate_.Leave(entry, status));
    };
    if (!account.ok()) {
      end(account.status());
      return reactor;
    }
    reactor->Authorize(entry.grant, *std::move(account));
    reactor->AwaitFirstMessage([=, this](absl::Status status) {
      if (status.ok()) status = reactor->account().ChargeThread();
      if (!status.ok()) return end(status);
      reactor->NoteProgress();
      if (!state_.threads.TryRun([=] { end(handler(*reactor)); })) end(TooManyCalls());
    });
    return reactor;
  }

  ServerState& state_;

 private:
  CallGate& gate_;
};

}  // namespace warpset::internal::server
