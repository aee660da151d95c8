#include "warpset/server/server.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <string_view>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/synchronization/notification.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/grpcpp.h"
#include "grpcpp/health_check_service_interface.h"
#include "warpset/base/byte_size.h"
#include "warpset/base/status.h"
#include "warpset/server/errors.h"
#include "warpset/server/service.h"
#include "warpset/server/state.h"
#include "warpset/v1/service.grpc.pb.h"

namespace warpset::internal::server {
namespace {

void TuneTransport(const ServerLimits& limits, grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(static_cast<int>(limits.message_bytes));
  // Otherwise a second server would silently share the port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);

  // A fixed window bounds what a call can send before it is read; probing would let it grow.
  // With probing off, frames stay at 16 KiB unless they too are set.
  constexpr int kWindowBytes = 4 << 20;
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, kWindowBytes);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_FRAME_SIZE, kWindowBytes);

  // Find peers that have vanished, and let clients do the same.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
}

// gRPC replaces a socket file without asking whether a server still listens on it.
bool IsLiveUnixSocket(std::string_view address) {
  if (!absl::ConsumePrefix(&address, "unix:")) return false;
  sockaddr_un peer{.sun_family = AF_UNIX, .sun_path = {}};
  address.copy(peer.sun_path, sizeof(peer.sun_path) - 1);
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (probe < 0) return false;
  const bool live = connect(probe, reinterpret_cast<const sockaddr*>(&peer), sizeof(peer)) == 0;
  close(probe);
  return live;
}

std::string WithPort(std::string_view address, int port) {
  if (address.starts_with("unix:") || address.starts_with("unix-abstract:")) {
    return std::string(address);
  }
  const size_t colon = address.rfind(':');
  return colon == std::string_view::npos ? std::string(address)
                                         : absl::StrCat(address.substr(0, colon + 1), port);
}

}  // namespace

struct Server::Parts {
  Parts(Backend& backend, ServerOptions options)
      : state{WARPSET_VERSION, std::move(options), backend} {}

  ServerState state;
  const std::unique_ptr<grpc::Service> service = MakeArrayService(state);
  std::unique_ptr<grpc::Server> grpc;
  std::string address;
  std::string metrics_address;
  absl::Notification stop;
};

absl::StatusOr<std::unique_ptr<Server>> Server::Start(Backend& backend, ServerOptions options) {
  if (options.resident_limit > backend.budget().limit()) {
    return absl::InvalidArgumentError(
        absl::StrCat("--resident-limit, ", FormatBytes(*options.resident_limit),
                     ", is more than the memory limit, ", FormatBytes(backend.budget().limit())));
  }
  auto parts = std::make_unique<Parts>(backend, std::move(options));
  const ServerOptions& chosen = parts->state.options;

  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  TuneTransport(chosen.limits, builder);
  int port = 0;
  builder.AddListeningPort(chosen.listen, grpc::InsecureServerCredentials(), &port);
  builder.RegisterService(parts->service.get());
  if (!IsLiveUnixSocket(chosen.listen)) parts->grpc = builder.BuildAndStart();
  if (parts->grpc == nullptr) {
    return absl::UnavailableError(absl::StrCat(
        "can't listen on ", QuoteClientText(chosen.listen),
        ": it is in use, or not a HOST:PORT or unix:PATH of this machine; change --listen"));
  }
  parts->address = WithPort(chosen.listen, port);
  parts->grpc->GetHealthCheckService()->SetServingStatus(v1::ArrayService::service_full_name(),
                                                         true);

  std::unique_ptr<Server> server(new Server(std::move(parts)));
  if (!chosen.metrics_listen.empty()) {
    WARPSET_ASSIGN_OR_RETURN(port, server->parts_->state.metrics.Expose(chosen.metrics_listen));
    server->parts_->metrics_address = WithPort(chosen.metrics_listen, port);
  }
  return server;
}

Server::Server(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Server::~Server() { parts_->grpc->Shutdown(std::chrono::system_clock::now()); }

const std::string& Server::address() const { return parts_->address; }
const std::string& Server::metrics_address() const { return parts_->metrics_address; }

void Server::Stop() { parts_->stop.Notify(); }

absl::Status Server::Wait() {
  ServerState& state = parts_->state;
  while (state.backend.Health().ok() &&
         !parts_->stop.WaitForNotificationWithTimeout(absl::Milliseconds(250))) {
  }
  state.draining = true;
  parts_->grpc->GetHealthCheckService()->Shutdown();
  LOG(INFO) << "draining, for at most " << state.options.drain_timeout;

  // gRPC's own drain won't do: it refuses the range calls that a running plan still needs, and it
  // waits for health watches, which never end. It gets a last moment, to deliver what was sent.
  const absl::Duration moment = std::min(absl::Milliseconds(500), state.options.drain_timeout / 4);
  state.workers.AwaitIdle(absl::Now() + state.options.drain_timeout - 2 * moment);
  parts_->grpc->Shutdown(absl::ToChronoTime(absl::Now() + moment));
  return WithContext(state.backend.Health(), "the back end has faulted");
}

}  // namespace warpset::internal::server
