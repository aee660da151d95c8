// One function for each method of FlightService. Each runs on a worker thread, and may block.
#pragma once

#include "absl/status/status.h"
#include "warpset/server/codec/flight_codec.h"
#include "warpset/server/rpc/call.h"
#include "warpset/server/rpc/state.h"

namespace warpset::internal::server {

using ListFlightsCall = StreamingCall<flight::Criteria, flight::FlightInfo>;
using DoGetCall = StreamingCall<flight::Ticket, flight::FlightData>;
using DoPutCall = StreamingCall<flight::FlightData, flight::PutResult>;
using DoExchangeCall = StreamingCall<flight::FlightData, flight::FlightData>;

absl::Status HandleListFlights(ServerState& state, ListFlightsCall& call,
                               const flight::Criteria& request);
absl::Status HandleGetFlightInfo(ServerState& state, Call& call,
                                 const flight::FlightDescriptor& request,
                                 flight::FlightInfo& response);
absl::Status HandleGetSchema(ServerState& state, Call& call,
                             const flight::FlightDescriptor& request,
                             flight::SchemaResult& response);
absl::Status HandleDoGet(ServerState& state, DoGetCall& call, const flight::Ticket& request);

absl::Status HandleDoPut(ServerState& state, DoPutCall& call);
absl::Status HandleDoExchange(ServerState& state, DoExchangeCall& call);

}  // namespace warpset::internal::server
