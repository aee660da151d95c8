#pragma once

#include <memory>

#include "grpcpp/impl/service_type.h"
#include "warpset/server/rpc/call_gate.h"
#include "warpset/server/rpc/state.h"

namespace warpset::internal::server {

// A server's services share one gate. Both arguments must outlive the result.
std::unique_ptr<grpc::Service> MakeArrayService(ServerState& state, CallGate& gate);
std::unique_ptr<grpc::Service> MakeFlightService(ServerState& state, CallGate& gate);

}  // namespace warpset::internal::server
