// The Flight methods that describe and send arrays.
#include <string>
#include <utility>
#include <vector>

#include "warpset/base/status.h"
#include "warpset/server/codec/query_codec.h"
#include "warpset/server/rpc/flight_handlers.h"
#include "warpset/server/rpc/transfers.h"

namespace warpset::internal::server {

absl::Status HandleListFlights(ServerState& state, ListFlightsCall& call,
                               const flight::Criteria& request) {
  const QueryDecoder queries(state.store, call, state.options);
  // Names alone, so that a slow reader keeps no deleted array alive.
  WARPSET_ASSIGN_OR_RETURN(const std::vector<std::string> names,
                           queries.Glob(request.expression().empty() ? "*" : request.expression()));
  for (const std::string& name : names) {
    ResidentPtr resident = state.store.Snapshot({&name, 1}).front();
    if (resident == nullptr) continue;
    flight::FlightInfo info = EncodeArrayFlight(*resident);
    resident.reset();
    WARPSET_RETURN_IF_ERROR(call.Write(std::move(info)));
    call.NoteMoved(0);
  }
  return call.Flush();
}

absl::Status HandleGetFlightInfo(ServerState& state, Call& call,
                                 const flight::FlightDescriptor& request,
                                 flight::FlightInfo& response) {
  const QueryDecoder queries(state.store, call, state.options);
  WARPSET_ASSIGN_OR_RETURN(const std::string ticket, TicketFor(request));
  if (request.type() == flight::FlightDescriptor::PATH) {
    WARPSET_ASSIGN_OR_RETURN(const ResidentPtr resident, queries.Find(ticket));
    response = EncodeArrayFlight(*resident);
    return absl::OkStatus();
  }
  call.MarkBlocking();
  WARPSET_ASSIGN_OR_RETURN(JobSpec spec, queries.Evaluate(request.cmd()));
  Job job(state.job_services, call, std::move(spec), Pace::kClient);
  WARPSET_ASSIGN_OR_RETURN(const std::vector<ArrayType> outputs, job.Forecast());
  response = EncodeCommandFlight(request, ticket, outputs.front().dtype);
  return absl::OkStatus();
}

absl::Status HandleGetSchema(ServerState& state, Call& call,
                             const flight::FlightDescriptor& request,
                             flight::SchemaResult& response) {
  flight::FlightInfo info;
  WARPSET_RETURN_IF_ERROR(HandleGetFlightInfo(state, call, request, info));
  response.set_schema(info.schema());
  return absl::OkStatus();
}

absl::Status HandleDoGet(ServerState& state, DoGetCall& call, const flight::Ticket& request) {
  const std::string& ticket = request.ticket();
  const QueryDecoder queries(state.store, call, state.options);
  WARPSET_ASSIGN_OR_RETURN(JobSpec spec, CheckArrayName(ticket).ok()
                                             ? QueryDecoder::WholeArray(ticket)
                                             : queries.Evaluate(ticket));
  Job job(state.job_services, call, std::move(spec), Pace::kClient);
  WARPSET_RETURN_IF_ERROR(job.Admit());
  WARPSET_RETURN_IF_ERROR(job.Execute({}));
  WARPSET_RETURN_IF_ERROR(job.Commit().status());

  const Array& result = *job.returned(0);
  call.BeginTransfer(result.bytes(), state.options.limits.transfer_timeout);
  WARPSET_RETURN_IF_ERROR(call.Write(EncodeFlightData({kValueColumn, result.dtype()})));
  const auto write = [&](int64_t /*offset*/, absl::Cord elements) {
    ArrowBatchBuilder batch(result.dtype());
    batch.Append(std::move(elements));
    return call.Write(EncodeFlightData(std::move(batch)));
  };
  WARPSET_RETURN_IF_ERROR(SendChunks(state, call, result, 0, result.bytes(), write));
  WARPSET_RETURN_IF_ERROR(call.Flush());
  job.Finish();
  return absl::OkStatus();
}

}  // namespace warpset::internal::server
