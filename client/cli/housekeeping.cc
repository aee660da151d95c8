// The subcommands that look after a server.
#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "warpset/base/byte_size.h"
#include "warpset/base/status.h"
#include "warpset/cli/commands.h"
#include "warpset/cli/files.h"
#include "warpset/cli/quoting.h"

namespace warpset::internal::cli {
namespace {

std::string FormatExpiry(absl::Time time) {
  return absl::FormatTime("%Y-%m-%d%ET%H:%M:%SZ", time, absl::UTCTimeZone());
}

// A version is a string, as in proto JSON, since many readers round numbers past 2^53.
std::string ArrayJson(const ArrayInfo& array) {
  return absl::StrFormat(
      R"({"name": %s, "dtype": "%s", "length": %d, "version": "%d", "expire_time": %s, )"
      R"("persisted": %v, "ascending": %v, "descending": %v, "distinct": %v})",
      JsonString(array.name), DTypeName(array.dtype), array.length, array.version,
      array.expire_time ? JsonString(FormatExpiry(*array.expire_time)) : "null", array.persisted,
      array.ascending, array.descending, array.distinct);
}

std::string ArrayNotes(const ArrayInfo& array) {
  std::vector<std::string> notes;
  if (array.ascending || array.descending) {
    notes.emplace_back(array.ascending ? "ascending" : "descending");
  }
  if (array.distinct) notes.emplace_back("distinct");
  if (array.persisted) notes.emplace_back("persisted");
  if (array.expire_time) notes.push_back("expires " + FormatExpiry(*array.expire_time));
  return absl::StrJoin(notes, ", ");
}

std::string ArrayTable(const std::vector<ArrayInfo>& arrays) {
  int width = 4;
  for (const ArrayInfo& array : arrays) width = std::max<int>(width, array.name.size());
  std::string table;
  const auto row = [&](const auto&... cells) {
    absl::StrAppendFormat(&table, "%-*s  %-7s  %12s  %10s  %20s  %s", width, cells...);
    absl::StripTrailingAsciiWhitespace(&table);
    table += '\n';
  };
  row("NAME", "DTYPE", "LENGTH", "SIZE", "VERSION", "NOTES");
  for (const ArrayInfo& array : arrays) {
    row(array.name, DTypeName(array.dtype), absl::StrCat(array.length),
        FormatBytes(array.length * ByteWidth(array.dtype)), absl::StrCat(array.version),
        ArrayNotes(array));
  }
  return table;
}

std::string ServerJson(const ServerInfo& info) {
  const auto& [used, reserved, peak, limit, resident, resident_limit] = info.memory;
  const ServerInfo::Limits& limits = info.limits;
  return absl::StrFormat(
      R"({
  "version": %s,
  "backend": %s,
  "device": %s,
  "boot_id": %s,
  "array_count": %d,
  "stateless": %v,
  "memory": {
    "used_bytes": %d,
    "reserved_bytes": %d,
    "peak_bytes": %d,
    "limit_bytes": %d,
    "resident_bytes": %d,
    "resident_limit_bytes": %d
  },
  "limits": {
    "message_bytes": %d,
    "chunk_bytes": %d,
    "unary_result_bytes": %d,
    "plan_steps": %d,
    "plan_outputs": %d,
    "arrays": %d,
    "concurrent_requests": %d,
    "queued_requests": %d,
    "idle_timeout_seconds": %g
  }
}
)",
      JsonString(info.version), JsonString(info.backend), JsonString(info.device),
      JsonString(info.boot_id), info.array_count, info.stateless, used, reserved, peak, limit,
      resident, resident_limit, limits.message_bytes, limits.chunk_bytes, limits.unary_result_bytes,
      limits.plan_steps, limits.plan_outputs, limits.arrays, limits.concurrent_requests,
      limits.queued_requests, absl::ToDoubleSeconds(limits.idle_timeout));
}

std::string ServerSummary(const ServerInfo& info) {
  const ServerInfo::Memory& memory = info.memory;
  return absl::StrFormat(
      "version   %s\n"
      "back end  %s, on %s\n"
      "boot ID   %s\n"
      "memory    %s of %s in use, %s at the peak\n"
      "arrays    %d, holding %s of %s%s\n"
      "requests  %d at once and %d waiting, of up to %d steps\n",
      info.version, info.backend, info.device, info.boot_id, FormatBytes(memory.used_bytes),
      FormatBytes(memory.limit_bytes), FormatBytes(memory.peak_bytes), info.array_count,
      FormatBytes(memory.resident_bytes), FormatBytes(memory.resident_limit_bytes),
      info.stateless ? " (stateless: stores are refused)" : "", info.limits.concurrent_requests,
      info.limits.queued_requests, info.limits.plan_steps);
}

}  // namespace

absl::Status ListCommand(const Client& client, const std::string& prefix, bool json) {
  WARPSET_ASSIGN_OR_RETURN(const std::vector<ArrayInfo> arrays, client.List(prefix));
  if (!json) return Print(ArrayTable(arrays));
  const auto append = [](std::string* out, const ArrayInfo& array) {
    absl::StrAppend(out, "\n  ", ArrayJson(array));
  };
  return Print(
      absl::StrCat("[", absl::StrJoin(arrays, ",", append), arrays.empty() ? "" : "\n", "]\n"));
}

absl::Status RemoveCommand(const Client& client, const std::vector<std::string>& names,
                           std::optional<uint64_t> if_version) {
  for (const std::string& name : names) {
    WARPSET_RETURN_IF_ERROR(client.Delete(absl::StripPrefix(name, "@"), if_version));
  }
  return absl::OkStatus();
}

absl::Status InfoCommand(const Client& client, bool json) {
  WARPSET_ASSIGN_OR_RETURN(const ServerInfo info, client.Info());
  return Print(json ? ServerJson(info) : ServerSummary(info));
}

absl::Status HealthCommand(const Client& client) {
  WARPSET_RETURN_IF_ERROR(client.Health());
  return Print("SERVING\n");
}

}  // namespace warpset::internal::cli
