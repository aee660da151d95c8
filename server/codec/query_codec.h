// Jobs for requests that come with no plan. The C++ client library writes their plans, so that the
// language and the rules for mixing dtypes are the same as for any other client.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "warpset/server/exec/job_spec.h"
#include "warpset/server/exec/request_context.h"
#include "warpset/server/store/array_store.h"

namespace warpset::internal::server {

// Looks up names as one caller may. Each job has one output, which is returned.
class QueryDecoder {
 public:
  QueryDecoder(const ArrayStore& store, RequestContext& context, const ServerOptions& options)
      : store_(store), context_(context), options_(options) {}

  absl::StatusOr<ResidentPtr> Find(const std::string& name) const;
  // The names that match, in order.
  absl::StatusOr<std::vector<std::string>> Glob(std::string_view pattern) const;

  static JobSpec WholeArray(const std::string& name);
  // For an expression of `warpset eval`.
  absl::StatusOr<JobSpec> Evaluate(std::string_view expression) const;
  // Whether each element of the job's one input is in a resident array.
  absl::StatusOr<JobSpec> Membership(DType dtype, int64_t length, const std::string& set) const;

 private:
  absl::StatusOr<std::vector<ResidentPtr>> Matches(std::string_view pattern) const;

  const ArrayStore& store_;
  RequestContext& context_;
  const ServerOptions& options_;
};

}  // namespace warpset::internal::server
