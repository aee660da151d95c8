// An Arrow stream, sent to DoPut and to DoExchange. What is stored can be fetched, stored again
// from those messages, and fetched with the same bytes.
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/match.h"
#include "warpset/server/rpc/flight_handlers.h"
#include "warpset/tests/fuzz/fuzzed_server.h"
#include "warpset/tests/fuzz/refusal.h"

namespace warpset::internal::server {
namespace {

using Messages = std::vector<flight::FlightData>;

// A length of two bytes, and then as many of that as there are.
std::string_view TakePart(std::string_view& bytes) {
  uint16_t length = 0;
  bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&length), sizeof(length)));
  const std::string_view part = bytes.substr(0, length);
  bytes.remove_prefix(part.size());
  return part;
}

// Each message's header and body in turn.
Messages SplitMessages(std::string_view bytes) {
  Messages messages;
  while (!bytes.empty()) {
    messages.emplace_back().set_data_header(TakePart(bytes));
    messages.back().set_data_body(TakePart(bytes));
  }
  return messages;
}

template <typename Response>
bool Send(absl::Status (*handle)(ServerState&, StreamingCall<flight::FlightData, Response>&),
          const std::string& name, Messages messages) {
  flight::FlightDescriptor& path = *messages.emplace(messages.begin())->mutable_flight_descriptor();
  path.set_type(flight::FlightDescriptor::PATH);
  path.add_path(name);
  size_t sent = 0;
  ScriptedCall<flight::FlightData, Response> call([&](const auto&) {
    return sent < messages.size() ? std::optional(messages[sent++]) : std::nullopt;
  });
  const absl::Status status = handle(FuzzedServer(), call);
  if (!status.ok()) CheckRefusal(status);
  return status.ok();
}

Messages Fetch(const std::string& name) {
  flight::Ticket ticket;
  ticket.set_ticket(name);
  ScriptedCall<flight::Ticket, flight::FlightData> call;
  CHECK_OK(HandleDoGet(FuzzedServer(), call, ticket));
  return call.replies();
}

void CheckRoundTrip(const std::string& name) {
  const Messages first = Fetch(name);
  CHECK(Send(HandleDoPut, "copy", first));
  const Messages second = Fetch("copy");
  CHECK_EQ(first.size(), second.size());
  for (size_t index = 0; index < first.size(); ++index) {
    CHECK(first[index].SerializeAsString() == second[index].SerializeAsString());
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  // An array that expires could vanish between two checks.
  if (absl::StrContains({data, size}, "warpset:ttl")) return -1;
  const Messages messages = SplitMessages({data, size});
  const bool is_stored = Send(HandleDoPut, "table", messages);
  const v1::ListArraysResponse listed = ListAll(FuzzedServer());
  CHECK(is_stored || listed.arrays().empty());
  for (const v1::ArrayInfo& array : listed.arrays()) {
    CheckRoundTrip(array.name());
    Send(HandleDoExchange, array.name(), messages);
  }
  CheckEmpties(FuzzedServer());
  return 0;
}

}  // namespace warpset::internal::server
