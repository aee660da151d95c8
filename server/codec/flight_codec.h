// Between Arrow Flight's messages and plain types.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "arrow/flight/protocol/flight.pb.h"
#include "warpset/server/codec/arrow_batch.h"
#include "warpset/server/codec/arrow_schema.h"
#include "warpset/server/options.h"
#include "warpset/server/store/resident.h"
#include "warpset/server/transfer/table_upload.h"

namespace warpset::internal::server {

namespace flight = ::arrow::flight::protocol;

// The name of the one column that a download has.
inline constexpr const char* kValueColumn = "value";

// The array's name in a path.
absl::StatusOr<std::string> DecodePath(const flight::FlightDescriptor& descriptor);

// A ticket that is an array's name stands for that array as it is. Any other is an expression.
absl::StatusOr<std::string> TicketFor(const flight::FlightDescriptor& descriptor);

// For DoPut.
absl::StatusOr<TableSpec> DecodeTable(const std::string& name, const ArrowSchema& schema,
                                      const ServerOptions& options);

// As FlightInfo and SchemaResult have it.
std::string EncodeFlightSchema(DType dtype);
flight::FlightInfo EncodeArrayFlight(const Resident& resident);
flight::FlightInfo EncodeCommandFlight(const flight::FlightDescriptor& descriptor,
                                       std::string_view ticket, DType dtype);

flight::FlightData EncodeFlightData(const ArrowColumn& schema);
flight::FlightData EncodeFlightData(ArrowBatchBuilder batch);

}  // namespace warpset::internal::server
