// Calls that reach the server's handlers with no gRPC in between, for the tools that can't see
// through a prebuilt library: the fuzzers and ThreadSanitizer.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "absl/log/globals.h"
#include "google/protobuf/text_format.h"
#include "warpset/server/rpc/handlers.h"
#include "warpset/server/store/restore.h"

namespace warpset::internal::server {

struct ScriptedServer : ServerState {
  explicit ScriptedServer(Backend& backend, const std::string& data_dir = "")
      : ServerState{"test",
                    {.data_dir = data_dir},
                    backend,
                    data_dir.empty() ? nullptr : DataFolder::Open(data_dir).value()} {
    absl::SetMinLogLevel(absl::LogSeverityAtLeast::kWarning);
    if (folder != nullptr) CHECK_OK(RestoreArrays(*folder, backend, store, receipts));
    health.Enter(Stage::kServing);
  }
};

struct IdleContext {
  grpc::CallbackServerContext idle_context;
};

// Its reads and writes complete at once, on the handler's thread.
template <typename Request, typename Response>
class ScriptedCall : IdleContext, public StreamingCall<Request, Response> {
 public:
  using Replies = std::vector<Response>;
  // Gives the client's next message, or nothing to half-close.
  using Script = std::function<std::optional<Request>(const Replies&)>;

  explicit ScriptedCall(Script script = {})
      : StreamingCall<Request, Response>(idle_context, absl::Minutes(10)),
        script_(std::move(script)) {}

  const Replies& replies() const { return replies_; }

 private:
  void BeginHeaders() override { this->EndWrite(true); }
  void BeginRead(Request& message) override {
    std::optional<Request> next = script_(replies_);
    if (next) message = *next;
    this->EndRead(next.has_value());
  }
  void BeginWrite(const Response& message) override {
    // Through bytes, since a copy would go on borrowing the server's buffers.
    CHECK(replies_.emplace_back().ParseFromString(message.SerializeAsString()));
    this->EndWrite(true);
  }

  Script script_;
  Replies replies_;
};

using ScriptedRun = ScriptedCall<v1::RunStreamRequest, v1::RunStreamResponse>;

// One unary call, such as CallUnary(HandleRun, state, request).
template <typename Request, typename Response>
absl::StatusOr<Response> CallUnary(absl::Status (*handle)(ServerState&, Call&, const Request&,
                                                          Response&),
                                   ServerState& state, const Request& request) {
  ScriptedCall<Request, Response> call;
  Response response;
  WARPSET_RETURN_IF_ERROR(handle(state, call, request, response));
  return response;
}

// A WriteRange call of one chunk.
inline absl::Status CallWriteRange(ServerState& state, const v1::Handle& handle,
                                   const v1::Chunk& chunk) {
  std::optional<v1::WriteRangeRequest> request(std::in_place);
  *request->mutable_handle() = handle;
  *request->mutable_chunk() = chunk;
  ScriptedCall<v1::WriteRangeRequest, v1::WriteRangeResponse> call(
      [&](const auto&) { return std::exchange(request, std::nullopt); });
  v1::WriteRangeResponse response;
  return HandleWriteRange(state, call, response);
}

template <typename Message>
Message FromText(const std::string& text) {
  Message message;
  CHECK(google::protobuf::TextFormat::ParseFromString(text, &message)) << text;
  return message;
}

}  // namespace warpset::internal::server
