// Plans written as proto JSON.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/status/statusor.h"

namespace warpset::v1 {
class Plan;
}

namespace warpset::internal::client {

absl::Status ParseJsonPlan(std::string_view json, v1::Plan& plan);

bool ReadsResidents(const v1::Plan& plan);

// How many outputs have their elements sent back.
int64_t CountReturned(const v1::Plan& plan);
absl::StatusOr<int64_t> CountReturned(std::string_view json);

}  // namespace warpset::internal::client
