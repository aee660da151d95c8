// Between the messages of array.proto and the core's types. A decoder's errors don't say where
// in the request the message was: its caller adds that.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/time/time.h"
#include "google/protobuf/duration.pb.h"
#include "warpset/base/scalar.h"
#include "warpset/server/exec/job_spec.h"
#include "warpset/server/store/resident.h"
#include "warpset/v1/array.pb.h"

namespace warpset::internal::server {

// For the enums whose numbers match the core's, and run from 1 to `last`.
template <typename Enum>
absl::StatusOr<Enum> DecodeEnum(int number, int last, std::string_view field) {
  if (number >= 1 && number <= last) return static_cast<Enum>(number);
  return absl::InvalidArgumentError(
      number == 0 ? absl::StrCat(field, " is not set")
                  : absl::StrCat(field, " ", number, " is unknown to this version of the server"));
}

absl::StatusOr<DType> DecodeDType(v1::Dtype dtype);
inline v1::Dtype EncodeDType(DType dtype) { return static_cast<v1::Dtype>(dtype); }

absl::StatusOr<Scalar> DecodeNumber(const v1::Scalar& scalar, std::string_view field);
// A number or an identifier.
absl::StatusOr<Scalar> DecodeScalar(const v1::Scalar& scalar, std::string_view field);

absl::StatusOr<HostArray> DecodeLiteral(const v1::Literal& literal);
void EncodeLiteral(const HostArray& array, bool packed, v1::Literal& literal);

absl::StatusOr<absl::Duration> DecodeTtl(const google::protobuf::Duration& ttl);
absl::StatusOr<absl::Duration> CheckTtl(absl::Duration duration);
void EncodeDuration(absl::Duration duration, google::protobuf::Duration& message);

void EncodeArrayInfo(const ResidentInfo& resident, v1::ArrayInfo& info);

}  // namespace warpset::internal::server
