// Binds each of FlightService's methods to its handler.
#include "arrow/flight/protocol/flight.grpc.pb.h"
#include "warpset/server/rpc/dispatcher.h"
#include "warpset/server/rpc/flight_handlers.h"
#include "warpset/server/rpc/service.h"

namespace warpset::internal::server {
namespace {

using FlightApi = flight::FlightService;
using FlightCallbacks =
    WithMethods<FlightApi::Service, FlightApi::WithRawCallbackMethod_ListFlights,
                FlightApi::WithRawCallbackMethod_GetFlightInfo,
                FlightApi::WithRawCallbackMethod_GetSchema, FlightApi::WithRawCallbackMethod_DoGet,
                FlightApi::WithRawCallbackMethod_DoPut,
                FlightApi::WithRawCallbackMethod_DoExchange>::Service;

class FlightService final : public FlightCallbacks, public Dispatcher {
 public:
  using Dispatcher::Dispatcher;

  WriteReactor* ListFlights(Context* context, const Bytes* request) override {
    return Download(Method::kListFlights, HandleListFlights, context, request);
  }

  UnaryReactor* GetFlightInfo(Context* context, const Bytes* request, Bytes* response) override {
    return Unary(Method::kGetFlightInfo, HandleGetFlightInfo, context, request, response);
  }

  UnaryReactor* GetSchema(Context* context, const Bytes* request, Bytes* response) override {
    return Unary(Method::kGetSchema, HandleGetSchema, context, request, response);
  }

  WriteReactor* DoGet(Context* context, const Bytes* request) override {
    return Download(Method::kDoGet, HandleDoGet, context, request);
  }

  BidiReactor* DoPut(Context* context) override {
    return Streaming<BidiReactor, flight::FlightData, flight::PutResult>(
        Method::kDoPut, context, [this](DoPutCall& call) { return HandleDoPut(state_, call); });
  }

  BidiReactor* DoExchange(Context* context) override {
    return Streaming<BidiReactor, flight::FlightData, flight::FlightData>(
        Method::kDoExchange, context,
        [this](DoExchangeCall& call) { return HandleDoExchange(state_, call); });
  }
};

}  // namespace

std::unique_ptr<grpc::Service> MakeFlightService(ServerState& state, CallGate& gate) {
  return std::make_unique<FlightService>(state, gate);
}

}  // namespace warpset::internal::server
