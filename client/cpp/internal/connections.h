// The channels to a server, and what every RPC over them shares.
#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "grpcpp/channel.h"
#include "grpcpp/client_context.h"
#include "warpset/client/client.h"
#include "warpset/client/internal/credentials.h"
#include "warpset/v1/service.grpc.pb.h"

namespace warpset::internal::client {

using Stub = v1::ArrayService::Stub;

// Thread-safe. Lane 0 carries every call, and the others only ranges of large arrays.
class Connections {
 public:
  Connections(std::string address, const ConnectOptions& options, Credentials credentials);

  int lanes() const { return options_.connections; }
  Stub& stub(int lane = 0) const;
  // Connects a lane. False if that fails, or is still going on at `stop`.
  bool AwaitReady(int lane, const std::stop_token& stop) const;
  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }

  absl::Time Deadline(const CallOptions& options) const;

  // Every RPC's context comes from here, and its status goes through Outcome().
  std::unique_ptr<grpc::ClientContext> NewContext(absl::Time deadline) const;
  absl::Status Outcome(const grpc::Status& status, const grpc::ClientContext& context) const;

  template <typename Request, typename Response>
  absl::StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                             Response*),
                                const Request& request, absl::Time deadline) const {
    const std::unique_ptr<grpc::ClientContext> context = NewContext(deadline);
    Response response;
    const grpc::Status status = (stub().*method)(context.get(), request, &response);
    if (!status.ok()) return Outcome(status, *context);
    return response;
  }

 private:
  struct Lane {
    std::shared_ptr<grpc::Channel> channel;
    std::unique_ptr<Stub> stub;
  };

  // Made on first use, and never changed after.
  const Lane& Open(int lane) const;
  std::shared_ptr<grpc::Channel> NewChannel() const;

  const std::string address_;
  const ConnectOptions options_;
  const Credentials credentials_;
  const std::shared_ptr<grpc::Channel> channel_;
  mutable absl::Mutex mutex_;
  mutable std::vector<Lane> lanes_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpset::internal::client
