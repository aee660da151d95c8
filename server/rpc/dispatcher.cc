#include "warpset/server/rpc/dispatcher.h"

namespace warpset::internal::server {

absl::Status ParseRequest(Call& call, const Bytes& request_bytes,
                          google::protobuf::Message& request) {
  constexpr size_t kMostQuickBytes = 256 << 10;
  auto& bytes = const_cast<Bytes&>(request_bytes);
  if (bytes.Length() > kMostQuickBytes) call.MarkBlocking();
  WARPSET_ASSIGN_OR_RETURN(const int64_t parsed, ParsedBytes(bytes, *request.GetDescriptor()));
  WARPSET_RETURN_IF_ERROR(call.account().Charge(parsed));
  return ParseMessage(bytes, request);
}

absl::Status ChargeRequest(const Grant& grant, RequestBudget::Account& account,
                           const Bytes& request) {
  const auto length = static_cast<int64_t>(request.Length());
  grant.team->received_bytes += length;
  return account.Charge(length);
}

}  // namespace warpset::internal::server
