#include "warpset/server/rpc/call_gate.h"

#include <optional>
#include <string>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "warpset/base/status.h"
#include "warpset/server/errors.h"

namespace warpset::internal::server {
namespace {

absl::LogSeverity SeverityOf(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kInternal:
    case absl::StatusCode::kUnknown:
    case absl::StatusCode::kDataLoss:
      return absl::LogSeverity::kError;
    case absl::StatusCode::kResourceExhausted:
    case absl::StatusCode::kUnavailable:
    case absl::StatusCode::kUnauthenticated:
    case absl::StatusCode::kPermissionDenied:
      return absl::LogSeverity::kWarning;
    default:
      return absl::LogSeverity::kInfo;
  }
}

}  // namespace

absl::StatusOr<GrantPtr> Authenticate(ServerState& state,
                                      const grpc::CallbackServerContext& context) {
  if (state.options.token_file.empty()) return state.anonymous;
  const auto& headers = context.client_metadata();
  const auto header = headers.find("authorization");
  if (header == headers.end()) return state.tokens.Authenticate("");
  return state.tokens.Authenticate({header->second.data(), header->second.size()});
}

absl::StatusOr<RequestBudget::Account> CallGate::Enter(Entry& entry) {
  state_.metrics.CallStarted(entry.method);
  WARPSET_ASSIGN_OR_RETURN(entry.grant, Authenticate(state_, *entry.context));
  ++entry.grant->team->requests;
  if (state_.health.stage() == Stage::kLoading) {
    return Refuse(Refusal::kLoading, "the server is loading its arrays; retry");
  }
  return state_.request_budget->Open(entry.grant->team);
}

grpc::Status CallGate::Leave(const Entry& entry, const absl::Status& status) {
  state_.metrics.CallEnded(entry.method, status, absl::Now() - entry.start);
  entry.context->AddTrailingMetadata("warpset-boot-id", state_.handles.boot_id());
  return status.ok() ? grpc::Status::OK : ReportFailure(entry, status);
}

grpc::Status CallGate::ReportFailure(const Entry& entry, const absl::Status& status) {
  // Clients drop trailers past 8 KiB, and gRPC's escaping can triple a message.
  constexpr size_t kMostMessageBytes = 2048;
  const std::string message(status.message().substr(0, kMostMessageBytes));
  const std::string& boot_id = state_.handles.boot_id();
  const std::string request_id = absl::StrCat(boot_id.substr(0, 8), "-", ++failures_);
  entry.context->AddTrailingMetadata("warpset-request-id", request_id);
  if (const std::optional<Refusal> reason = RefusalOf(status)) {
    entry.context->AddTrailingMetadata("warpset-refusal",
                                       std::string(kRefusalNames[static_cast<int>(*reason)]));
    if (entry.grant != nullptr) ++entry.grant->team->refusals;
  }

  // Asking whether a name exists is no failure.
  const bool describes =
      entry.method == Method::kDescribeArray || entry.method == Method::kGetFlightInfo;
  if (!describes || !absl::IsNotFound(status)) {
    LOG(LEVEL(SeverityOf(status.code())))
        << "request " << request_id << ": " << MethodName(entry.method) << " from "
        << DescribeCaller(*entry.context, entry.grant.get()) << ": "
        << absl::StatusCodeToString(status.code()) << ": " << message;
  }
  return {static_cast<grpc::StatusCode>(status.code()), message};
}

}  // namespace warpset::internal::server
