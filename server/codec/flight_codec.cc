#include "warpset/server/codec/flight_codec.h"

#include <array>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "warpset/base/status.h"
#include "warpset/server/codec/value_codec.h"
#include "warpset/server/errors.h"
#include "warpset/server/exec/job_spec.h"

namespace warpset::internal::server {
namespace {

absl::Status DecodeTableOption(std::string_view key, std::string_view value, StoreRequest& store,
                               TableSpec& table) {
  const auto expect = [&](bool is_valid, std::string_view what) {
    if (is_valid) return absl::OkStatus();
    return absl::InvalidArgumentError(absl::StrCat(QuoteClientText(value), " is not ", what));
  };
  if (key == "warpset:set") return expect(absl::SimpleAtob(value, &table.as_sets), "true or false");
  if (key == "warpset:persist") {
    return expect(absl::SimpleAtob(value, &store.persist), "true or false");
  }
  if (key == "warpset:rows") {
    int64_t& rows = table.rows.emplace();
    return expect(absl::SimpleAtoi(value, &rows) && rows >= 0 && rows <= TableSpec::kMostRows,
                  "a count from 0 to 2^40");
  }
  if (key != "warpset:ttl") {
    return absl::InvalidArgumentError(
        "the options are warpset:set, warpset:persist, warpset:ttl and warpset:rows");
  }
  absl::Duration ttl;
  WARPSET_RETURN_IF_ERROR(expect(absl::ParseDuration(value, &ttl), "a time such as 90s or 24h"));
  WARPSET_ASSIGN_OR_RETURN(store.ttl, CheckTtl(ttl));
  return absl::OkStatus();
}

flight::FlightInfo FlightWithOneEndpoint(std::string_view ticket, DType dtype) {
  flight::FlightInfo info;
  info.set_schema(EncodeFlightSchema(dtype));
  info.add_endpoint()->mutable_ticket()->set_ticket(ticket);
  return info;
}

}  // namespace

absl::StatusOr<std::string> DecodePath(const flight::FlightDescriptor& descriptor) {
  if (descriptor.type() != flight::FlightDescriptor::PATH || descriptor.path_size() != 1) {
    return absl::InvalidArgumentError("the descriptor must be a path of one part, an array's name");
  }
  WARPSET_RETURN_IF_ERROR(CheckArrayName(descriptor.path(0)));
  return descriptor.path(0);
}

absl::StatusOr<std::string> TicketFor(const flight::FlightDescriptor& descriptor) {
  if (descriptor.type() != flight::FlightDescriptor::CMD) return DecodePath(descriptor);
  // In an expression, a name stands for its array as a set.
  const std::string& command = descriptor.cmd();
  return CheckArrayName(command).ok() ? absl::StrCat("(", command, ")") : command;
}

absl::StatusOr<TableSpec> DecodeTable(const std::string& name, const ArrowSchema& schema,
                                      const ServerOptions& options) {
  TableSpec table;
  StoreRequest store;
  for (const auto& [key, value] : schema.options) {
    WARPSET_RETURN_IF_ERROR(WithContext(DecodeTableOption(key, value, store, table),
                                        "the schema's metadata " + QuoteClientText(key)));
  }
  absl::flat_hash_set<std::string_view> names;
  for (const ArrowColumn& column : schema.columns) {
    if (!names.insert(column.name).second) {
      return absl::InvalidArgumentError("two columns are named " + QuoteClientText(column.name));
    }
    store.name = schema.columns.size() == 1 ? name : absl::StrCat(name, ".", column.name);
    WARPSET_RETURN_IF_ERROR(CheckStorable(store, options));
    table.columns.push_back({column.dtype, store});
  }
  return table;
}

std::string EncodeFlightSchema(DType dtype) {
  const std::string header = EncodeArrowSchema({kValueColumn, dtype});
  // As in Arrow's files, a marker and a length come first.
  const std::array<int32_t, 2> prefix = {-1, static_cast<int32_t>(header.size())};
  return std::string(reinterpret_cast<const char*>(prefix.data()), sizeof(prefix)) + header;
}

flight::FlightInfo EncodeArrayFlight(const Resident& resident) {
  flight::FlightInfo info = FlightWithOneEndpoint(resident.name, resident.array.dtype());
  info.mutable_flight_descriptor()->set_type(flight::FlightDescriptor::PATH);
  info.mutable_flight_descriptor()->add_path(resident.name);
  info.set_total_records(resident.array.length());
  info.set_total_bytes(resident.array.bytes());
  return info;
}

flight::FlightInfo EncodeCommandFlight(const flight::FlightDescriptor& descriptor,
                                       std::string_view ticket, DType dtype) {
  flight::FlightInfo info = FlightWithOneEndpoint(ticket, dtype);
  info.mutable_flight_descriptor()->set_type(flight::FlightDescriptor::CMD);
  info.mutable_flight_descriptor()->set_cmd(descriptor.cmd());
  info.set_total_records(-1);
  info.set_total_bytes(-1);
  return info;
}

flight::FlightData EncodeFlightData(const ArrowColumn& schema) {
  flight::FlightData data;
  data.set_data_header(EncodeArrowSchema(schema));
  return data;
}

flight::FlightData EncodeFlightData(ArrowBatchBuilder batch) {
  auto [header, body] = std::move(batch).Finish();
  flight::FlightData data;
  data.set_data_header(std::move(header));
  data.set_data_body(body);
  // Arrow's clients use the body where it lies in the message, so the header is padded to align it.
  constexpr size_t kAlignment = 16;
  while ((data.ByteSizeLong() - body.size()) % kAlignment != 0) {
    data.mutable_data_header()->push_back('\0');
  }
  return data;
}

}  // namespace warpset::internal::server
