#include "warpset/client/internal/json_plan.h"

#include <algorithm>

#include "google/protobuf/json/json.h"
#include "warpset/base/status.h"
#include "warpset/v1/plan.pb.h"

namespace warpset::internal::client {

absl::Status ParseJsonPlan(std::string_view json, v1::Plan& plan) {
  return WithContext(google::protobuf::json::JsonStringToMessage(json, &plan), "not a plan");
}

int64_t CountReturned(const v1::Plan& plan) {
  return std::ranges::count(plan.outputs(), v1::Output::USE_NOT_SET, &v1::Output::use_case);
}

absl::StatusOr<int64_t> CountReturned(std::string_view json) {
  v1::Plan plan;
  WARPSET_RETURN_IF_ERROR(ParseJsonPlan(json, plan));
  return CountReturned(plan);
}

}  // namespace warpset::internal::client
