// Binds each of ArrayService's methods to its handler.
#include "warpset/server/rpc/service.h"

#include "warpset/server/rpc/dispatcher.h"
#include "warpset/server/rpc/handlers.h"
#include "warpset/v1/service.grpc.pb.h"

namespace warpset::internal::server {
namespace {

using Api = v1::ArrayService;
using Callbacks =
    WithMethods<Api::Service, Api::WithRawCallbackMethod_Run, Api::WithRawCallbackMethod_RunStream,
                Api::WithRawCallbackMethod_Explain, Api::WithRawCallbackMethod_WriteRange,
                Api::WithRawCallbackMethod_ReadRange, Api::WithRawCallbackMethod_DescribeArray,
                Api::WithRawCallbackMethod_ListArrays, Api::WithRawCallbackMethod_DeleteArray,
                Api::WithRawCallbackMethod_RenameArray, Api::WithRawCallbackMethod_CopyArray,
                Api::WithRawCallbackMethod_Backup,
                Api::WithRawCallbackMethod_GetServerInfo>::Service;

class ArrayService final : public Callbacks, public Dispatcher {
 public:
  using Dispatcher::Dispatcher;

  UnaryReactor* Run(Context* context, const Bytes* request, Bytes* response) override {
    return Unary(Method::kRun, HandleRun, context, request, response);
  }

  BidiReactor* RunStream(Context* context) override {
    return Streaming<BidiReactor, v1::RunStreamRequest, v1::RunStreamResponse>(
        Method::kRunStream, context,
        [this](RunStreamCall& call) { return HandleRunStream(state_, call); });
  }

  UnaryReactor* Explain(Context* context, const Bytes* request, Bytes* response) override {
    return Unary(Method::kExplain, HandleExplain, context, request, response);
  }

  ReadReactor* WriteRange(Context* context, Bytes* response_bytes) override {
    return Streaming<ReadReactor, v1::WriteRangeRequest, v1::WriteRangeResponse>(
        Method::kWriteRange, context, [=, this](WriteRangeCall& call) {
          v1::WriteRangeResponse response;
          absl::Status status = HandleWriteRange(state_, call, response);
          *response_bytes = SerializeMessage(response);
          return status;
        });
  }

  WriteReactor* ReadRange(Context* context, const Bytes* request) override {
    return Download(Method::kReadRange, HandleReadRange, context, request);
  }

  UnaryReactor* DescribeArray(Context* context, const Bytes* request, Bytes* response) override {
    return Unary(Method::kDescribeArray, HandleDescribeArray, context, request, response);
  }

  UnaryReactor* ListArrays(Context* context, const Bytes* request, Bytes* response) override {
    return Unary(Method::kListArrays, HandleListArrays, context, request, response);
  }

  UnaryReactor* DeleteArray(Context* context, const Bytes* request, Bytes* response) override {
    return Unary(Method::kDeleteArray, HandleDeleteArray, context, request, response);
  }

  UnaryReactor* RenameArray(Context* context, const Bytes* request, Bytes* response) override {
    return Unary(Method::kRenameArray, HandleRenameArray, context, request, response);
  }

  UnaryReactor* CopyArray(Context* context, const Bytes* request, Bytes* response) override {
    return Unary(Method::kCopyArray, HandleCopyArray, context, request, response);
  }

  WriteReactor* Backup(Context* context, const Bytes* request) override {
    return Download(Method::kBackup, HandleBackup, context, request);
  }

  UnaryReactor* GetServerInfo(Context* context, const Bytes* request, Bytes* response) override {
    return Unary(Method::kGetServerInfo, HandleGetServerInfo, context, request, response);
  }
};

}  // namespace

std::unique_ptr<grpc::Service> MakeArrayService(ServerState& state, CallGate& gate) {
  return std::make_unique<ArrayService>(state, gate);
}

}  // namespace warpset::internal::server
