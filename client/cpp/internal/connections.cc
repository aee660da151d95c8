#include "warpset/client/internal/connections.h"

#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "grpcpp/create_channel.h"

namespace warpset::internal::client {

Connections::Connections(std::string address, const ConnectOptions& options,
                         Credentials credentials)
    : address_(std::move(address)),
      options_(options),
      credentials_(std::move(credentials)),
      channel_(NewChannel()),
      lanes_(options.connections) {}

std::shared_ptr<grpc::Channel> Connections::NewChannel() const {
  grpc::ChannelArguments arguments;
  // Otherwise channels to one address share one connection.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // gRPC's retry layer would keep sent chunks, and costs every small call time.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  // A fixed window bounds what piles up here when a sink is slower than the network. This one is
  // wider than Linux's default limit for a socket, so a long link loses nothing by it.
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 8 << 20);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, 4 << 20);
  // The default, two minutes, would leave a client refusing calls long after a restart.
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
  if (!options_.tls_server_name.empty()) {
    arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, options_.tls_server_name);
  }
  return grpc::CreateCustomChannel(address_, credentials_.channel, arguments);
}

const Connections::Lane& Connections::Open(int lane) const {
  const absl::MutexLock lock(mutex_);
  Lane& opened = lanes_[lane];
  if (!opened.stub) {
    opened.channel = lane == 0 ? channel_ : NewChannel();
    opened.stub = v1::ArrayService::NewStub(opened.channel);
  }
  return opened;
}

Stub& Connections::stub(int lane) const { return *Open(lane).stub; }

bool Connections::AwaitReady(int lane, const std::stop_token& stop) const {
  // A wait for a channel's state can't be cancelled, so we wait a little at a time.
  constexpr absl::Duration kPatience = absl::Milliseconds(5);

  grpc::Channel& channel = *Open(lane).channel;
  for (;;) {
    const grpc_connectivity_state state = channel.GetState(/*try_to_connect=*/true);
    if (state == GRPC_CHANNEL_READY) return true;
    if (state == GRPC_CHANNEL_TRANSIENT_FAILURE || stop.stop_requested()) return false;
    channel.WaitForStateChange(state, absl::ToChronoTime(absl::Now() + kPatience));
  }
}

absl::Time Connections::Deadline(const CallOptions& options) const {
  return absl::Now() + options.timeout.value_or(options_.timeout);
}

std::unique_ptr<grpc::ClientContext> Connections::NewContext(absl::Time deadline) const {
  auto context = std::make_unique<grpc::ClientContext>();
  if (deadline != absl::InfiniteFuture()) context->set_deadline(absl::ToChronoTime(deadline));
  if (!credentials_.authorization.empty()) {
    context->AddMetadata("authorization", credentials_.authorization);
  }
  return context;
}

absl::Status Connections::Outcome(const grpc::Status& status,
                                  const grpc::ClientContext& context) const {
  if (status.ok()) return absl::OkStatus();
  std::string message = status.error_message();
  const auto& trailers = context.GetServerTrailingMetadata();
  if (const auto found = trailers.find("warpset-request-id"); found != trailers.end()) {
    const std::string_view id(found->second.data(), found->second.size());
    if (!absl::StrContains(message, id)) absl::StrAppend(&message, " (request ", id, ")");
  } else if (status.error_code() == grpc::StatusCode::UNAVAILABLE) {
    if (const std::string_view advice = credentials_.Advise(message); !advice.empty()) {
      message = absl::StrCat(advice, " (", message, ")");
    }
    message = absl::StrCat("no answer from a server at ", address_, ": ", message);
  }
  return {static_cast<absl::StatusCode>(status.error_code()), message};
}

}  // namespace warpset::internal::client
