// Between the library's types and the proto's.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "warpset/base/scalar.h"
#include "warpset/client/client.h"
#include "warpset/v1/service.pb.h"

namespace warpset::internal::client {

inline v1::Dtype Encode(DType dtype) { return static_cast<v1::Dtype>(dtype); }
v1::Scalar Encode(const Scalar& scalar);
v1::Store Encode(const std::string& name, const StoreOptions& options);

// These fail on a dtype or a length that this library can't represent.
absl::StatusOr<ArrayInfo> Decode(const v1::ArrayInfo& message);
absl::StatusOr<RunResult::Output> Decode(const v1::Result& message);

Timings Decode(const v1::Timings& message);
ServerInfo Decode(const v1::GetServerInfoResponse& message);

// The error for a reply that the proto doesn't allow.
absl::Status BadReply(std::string_view what);

}  // namespace warpset::internal::client
