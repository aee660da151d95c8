#include "warpset/server/server.h"

#include <sys/resource.h>

#include <algorithm>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/notification.h"
#include "warpset/base/byte_size.h"
#include "warpset/base/status.h"
#include "warpset/server/auth/reloader.h"
#include "warpset/server/errors.h"
#include "warpset/server/rpc/listener.h"
#include "warpset/server/rpc/resource_monitor.h"
#include "warpset/server/rpc/service.h"
#include "warpset/server/rpc/state.h"
#include "warpset/server/rpc/tls.h"
#include "warpset/server/store/restore.h"

namespace warpset::internal::server {
namespace {

int OpenFileLimit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return static_cast<int>(std::min<rlim_t>(files.rlim_cur, std::numeric_limits<int>::max()));
}

// `room` is the memory above the resident limit.
void WarnIfUpdatesMayLackRoom(std::span<const PrefixQuota> quotas, int64_t room) {
  const auto largest = std::ranges::max_element(quotas, {}, &PrefixQuota::bytes);
  if (largest == quotas.end() || largest->bytes <= room) return;
  LOG(WARNING) << "names that start with " << largest->names.Quoted() << " have a quota of "
               << FormatBytes(largest->bytes) << ", but only " << FormatBytes(room)
               << " of memory lies above the resident limit, so an update of a larger set than "
                  "that may fail once others have stored their share; raise --memory-limit, or "
                  "lower --resident-limit";
}

}  // namespace

absl::Status CheckOptions(const ServerOptions& options, int64_t memory_limit) {
  if (options.resident_limit > memory_limit) {
    return absl::InvalidArgumentError(
        absl::StrCat("--resident-limit, ", FormatBytes(*options.resident_limit),
                     ", is more than the memory limit, ", FormatBytes(memory_limit)));
  }
  // With less, gRPC would end calls whose messages are within the limits.
  if (const int64_t least = 4 * options.limits.message_bytes;
      options.limits.request_memory < least) {
    return absl::InvalidArgumentError(
        absl::StrCat("--request-memory-limit must be at least ", FormatBytes(least)));
  }
  if (options.stateless && !options.data_dir.empty()) {
    return absl::InvalidArgumentError("--stateless stores nothing, so it can't have a --data-dir");
  }
  if (options.tls_cert.empty() != options.tls_key.empty()) {
    return absl::InvalidArgumentError("TLS needs both --tls-cert and --tls-key");
  }
  if (options.tls_cert.empty() && !options.tls_client_ca.empty()) {
    return absl::InvalidArgumentError("--tls-client-ca needs --tls-cert and --tls-key");
  }
  if (!IsLoopback(options.listen) && options.token_file.empty() && options.tls_client_ca.empty() &&
      !options.allow_anonymous) {
    return absl::InvalidArgumentError(absl::StrCat(
        "--listen ", QuoteClientText(options.listen),
        " is not a loopback address, so anyone on the network could read and delete every array; "
        "give --token-file or --tls-client-ca, or else --allow-anonymous"));
  }
  return absl::OkStatus();
}

struct Server::Parts {
  Parts(Backend& backend, ServerOptions options, std::unique_ptr<DataFolder> folder)
      : state{WARPSET_VERSION, std::move(options), backend, std::move(folder)} {}

  absl::Status LoadTokens();
  absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> LoadCredentials();
  absl::Status Listen();

  ServerState state;
  CallGate gate{state};
  Tls tls{/*mutual=*/!state.options.tls_client_ca.empty()};
  std::unique_ptr<Reloader> token_reloader;
  std::unique_ptr<Reloader> tls_reloader;
  std::unique_ptr<Listener> listener;
  std::unique_ptr<ResourceMonitor> monitor;
  std::unique_ptr<Listener> health_listener;
  std::string health_address;
  std::string metrics_address;
  absl::Notification stop;
};

absl::Status Server::Parts::LoadTokens() {
  const ServerOptions& options = state.options;
  if (options.token_file.empty()) return absl::OkStatus();
  const auto load = [this](const Reloader::Contents& files) -> absl::StatusOr<std::string> {
    WARPSET_ASSIGN_OR_RETURN(const TokenFile file,
                             ParseTokenFile(files[0], state.store.byte_limit()));
    WarnIfUpdatesMayLackRoom(file.quotas,
                             state.backend.budget().limit() - state.store.byte_limit());
    state.store.SetQuotas(file.quotas);
    state.tokens.Replace(file);
    const size_t count = file.lines.size();
    return absl::StrCat(count, count == 1 ? " token" : " tokens");
  };
  const auto report = [this](bool failed) { state.metrics.Reloaded(Reload::kTokens, failed); };
  WARPSET_ASSIGN_OR_RETURN(token_reloader,
                           Reloader::Start({"--token-file", {options.token_file}, load, report}));
  if (options.tls_cert.empty() && !IsLoopback(options.listen)) {
    LOG(WARNING) << "tokens will cross the network unencrypted; give --tls-cert and --tls-key";
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> Server::Parts::LoadCredentials() {
  const ServerOptions& options = state.options;
  if (options.tls_cert.empty()) return grpc::InsecureServerCredentials();
  std::vector<std::string> paths = {options.tls_cert, options.tls_key};
  if (!options.tls_client_ca.empty()) paths.push_back(options.tls_client_ca);
  const auto load = [this](const Reloader::Contents& files) {
    return tls.Load(files[0], files[1], files.size() > 2 ? files[2] : "");
  };
  const auto report = [this](bool failed) { state.metrics.Reloaded(Reload::kTls, failed); };
  WARPSET_ASSIGN_OR_RETURN(tls_reloader, Reloader::Start({"TLS", paths, load, report}));
  return tls.Credentials();
}

absl::Status Server::Parts::Listen() {
  const ServerOptions& options = state.options;
  WARPSET_ASSIGN_OR_RETURN(const auto credentials, LoadCredentials());
  // Connections get only a share, so that they can't stop a reload, a commit or a scrape.
  const int files = OpenFileLimit();
  Listener::Services services;
  services.push_back(MakeArrayService(state, gate));
  services.push_back(MakeFlightService(state, gate));
  services.push_back(state.health.MakeService());
  WARPSET_ASSIGN_OR_RETURN(listener, Listener::Start({.address = options.listen,
                                                      .flag = "--listen",
                                                      .credentials = credentials,
                                                      .message_bytes = options.limits.message_bytes,
                                                      .connections = files / 2,
                                                      .reflection = true},
                                                     std::move(services)));
  monitor = std::make_unique<ResourceMonitor>(*state.request_budget, *listener);
  if (!options.health_listen.empty()) {
    Listener::Services health;
    health.push_back(state.health.MakeService());
    WARPSET_ASSIGN_OR_RETURN(health_listener,
                             Listener::Start({.address = options.health_listen,
                                              .flag = "--health-listen",
                                              .credentials = grpc::InsecureServerCredentials(),
                                              .message_bytes = 1024,
                                              .connections = files / 8},
                                             std::move(health)));
    health_address = health_listener->address();
    LOG(INFO) << "health is also served on " << health_address;
  }
  if (!options.metrics_listen.empty()) {
    WARPSET_ASSIGN_OR_RETURN(const int port, state.metrics.Expose(options.metrics_listen));
    metrics_address = WithPort(options.metrics_listen, port);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Server>> Server::Start(Backend& backend, ServerOptions options) {
  WARPSET_RETURN_IF_ERROR(CheckOptions(options, backend.budget().limit()));
  absl::StatusOr<std::unique_ptr<DataFolder>> folder = nullptr;
  if (!options.data_dir.empty()) folder = DataFolder::Open(options.data_dir);
  WARPSET_RETURN_IF_ERROR(WithContext(folder.status(), "--data-dir"));
  auto parts = std::make_unique<Parts>(backend, std::move(options), *std::move(folder));
  WARPSET_RETURN_IF_ERROR(parts->LoadTokens());
  // Before the load, which may be long, so that probes and scrapes are answered.
  WARPSET_RETURN_IF_ERROR(parts->Listen());
  ServerState& state = parts->state;
  if (state.folder != nullptr) {
    WARPSET_RETURN_IF_ERROR(WithContext(
        RestoreArrays(*state.folder, backend, state.store, state.receipts), "--data-dir"));
  }
  state.health.Enter(Stage::kServing);
  return std::unique_ptr<Server>(new Server(std::move(parts)));
}

Server::Server(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Server::~Server() = default;

const std::string& Server::address() const { return parts_->listener->address(); }
const std::string& Server::health_address() const { return parts_->health_address; }
const std::string& Server::metrics_address() const { return parts_->metrics_address; }

void Server::Stop() { parts_->stop.Notify(); }

absl::Status Server::Wait() {
  ServerState& state = parts_->state;
  while (state.backend.Health().ok() &&
         !parts_->stop.WaitForNotificationWithTimeout(absl::Milliseconds(250))) {
  }
  state.health.Enter(state.backend.Health().ok() ? Stage::kDraining : Stage::kFaulted);
  LOG_IF(ERROR, state.health.stage() == Stage::kFaulted)
      << "stopping, as the back end has faulted: " << state.backend.Health().message();
  LOG(INFO) << "draining, for at most " << state.options.drain_timeout;
  const absl::Time end = absl::Now() + state.options.drain_timeout;

  // gRPC's own drain won't do: it refuses the range calls that a running plan still needs, and it
  // waits for health watches, which never end. It gets a short grace, to deliver what was sent.
  const absl::Duration grace = std::min(absl::Milliseconds(500), state.options.drain_timeout / 4);
  // No new update starts, so the logs needn't wait for a slow download to end.
  const auto fold = [&] {
    if (state.backend.Health().ok()) state.compactor.FoldAllAndStop();
  };
  state.threads.AwaitIdle(absl::Now() + grace);
  fold();
  state.threads.AwaitIdle(end - 2 * grace);
  parts_->listener->Shutdown(absl::Now() + grace);
  fold();
  // An idle server would be gone before any scrape had seen the fault.
  if (!state.backend.Health().ok() && state.metrics.watched()) {
    parts_->stop.WaitForNotificationWithDeadline(end);
  }
  return WithContext(state.backend.Health(), "the back end has faulted");
}

}  // namespace warpset::internal::server
