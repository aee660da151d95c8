#include "warpset/server/errors.h"

#include "absl/strings/cord.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace warpset::internal::server {
namespace {

constexpr std::string_view kRefusalPayload = "warpset/refusal";

}  // namespace

std::string QuoteClientText(std::string_view text) {
  constexpr size_t kMostShown = 128;
  return absl::StrCat("\"", absl::CHexEscape(text.substr(0, kMostShown)),
                      text.size() > kMostShown ? "\"..." : "\"");
}

absl::Status Refuse(Refusal reason, std::string_view message) {
  absl::Status status = reason == Refusal::kLoading || reason == Refusal::kDraining
                            ? absl::UnavailableError(message)
                            : absl::ResourceExhaustedError(message);
  status.SetPayload(kRefusalPayload, absl::Cord(std::string(1, static_cast<char>(reason))));
  return status;
}

std::optional<Refusal> RefusalOf(const absl::Status& status) {
  if (const auto payload = status.GetPayload(kRefusalPayload)) {
    return static_cast<Refusal>((*payload)[0]);
  }
  if (absl::IsResourceExhausted(status)) return Refusal::kMemory;
  return std::nullopt;
}

absl::Status CheckInside(uint64_t offset, uint64_t length, int64_t size, std::string_view units) {
  const auto end = static_cast<uint64_t>(size);
  if (offset <= end && length <= end - offset) return absl::OkStatus();
  return absl::OutOfRangeError(absl::StrFormat("%d %s from offset %d pass the end, which is at %d",
                                               length, units, offset, size));
}

}  // namespace warpset::internal::server
