#include "warpset/client/internal/json_plan.h"

#include <algorithm>
#include <vector>

#include "google/protobuf/json/json.h"
#include "warpset/base/status.h"
#include "warpset/v1/plan.pb.h"

namespace warpset::internal::client {
namespace {

// By reflection, so that a new operation's operands are found too. Messages nest only a few deep.
bool HoldsResident(const google::protobuf::Message& message) {
  if (message.GetDescriptor() == v1::Resident::descriptor()) return true;
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  return std::ranges::any_of(fields, [&](const google::protobuf::FieldDescriptor* field) {
    if (field->message_type() == nullptr) return false;
    if (!field->is_repeated()) return HoldsResident(reflection.GetMessage(message, field));
    for (int index = 0; index < reflection.FieldSize(message, field); ++index) {
      if (HoldsResident(reflection.GetRepeatedMessage(message, field, index))) return true;
    }
    return false;
  });
}

}  // namespace

bool ReadsResidents(const v1::Plan& plan) { return HoldsResident(plan); }

absl::Status ParseJsonPlan(std::string_view json, v1::Plan& plan) {
  google::protobuf::json::ParseOptions options;
  // Otherwise a null among numbers is read as 0.
  options.allow_legacy_nonconformant_behavior = false;
  return WithContext(google::protobuf::json::JsonStringToMessage(json, &plan, options),
                     "not a plan");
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
