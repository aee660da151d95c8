#pragma once

#include <atomic>
#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "grpcpp/server_context.h"
#include "warpset/server/rpc/call.h"
#include "warpset/server/rpc/state.h"

namespace warpset::internal::server {

// What the call's token allows now.
absl::StatusOr<GrantPtr> Authenticate(ServerState& state,
                                      const grpc::CallbackServerContext& context);

// What every call passes through, whatever its method: the checks before it gets a thread, and the
// record of how it ended. Thread-safe.
class CallGate {
 public:
  struct Entry {
    Method method;
    grpc::CallbackServerContext* context;
    absl::Time start;
    // Null unless the call was authenticated.
    GrantPtr grant = nullptr;
  };

  explicit CallGate(ServerState& state) : state_(state) {}

  // Never blocks. Fills in the grant, and gives the call's account unless the call is refused.
  absl::StatusOr<RequestBudget::Account> Enter(Entry& entry);
  // Call it once for each Enter(), and finish the call with what it gives.
  grpc::Status Leave(const Entry& entry, const absl::Status& status);

 private:
  grpc::Status ReportFailure(const Entry& entry, const absl::Status& status);

  ServerState& state_;
  std::atomic<uint64_t> failures_ = 0;
};

}  // namespace warpset::internal::server
