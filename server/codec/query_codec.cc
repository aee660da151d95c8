#include "warpset/server/codec/query_codec.h"

#include <limits>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_format.h"
#include "warpset/base/status.h"
#include "warpset/client/internal/expression.h"
#include "warpset/client/internal/lowering.h"
#include "warpset/client/internal/name_pattern.h"
#include "warpset/client/operations.h"
#include "warpset/server/codec/plan_codec.h"
#include "warpset/server/codec/value_codec.h"
#include "warpset/server/errors.h"

namespace warpset::internal::server {
namespace {

constexpr size_t kMostExpressionBytes = 256 << 10;
// For each use of an array: as rpc/messages.cc charges a plan for it, and the library's own graph.
constexpr int64_t kBytesPerOperand = 8 << 10;

absl::flat_hash_map<std::string_view, int64_t> CountWords(std::string_view text) {
  absl::flat_hash_map<std::string_view, int64_t> counts;
  while (!text.empty()) {
    const std::string_view word = client::LeadingPattern(text);
    ++counts[word];
    text.remove_prefix(std::max<size_t>(word.size(), 1));
  }
  return counts;
}

LazyArray Catalogued(const Resident& resident, client::Catalog& catalog) {
  catalog[resident.name].dtype = resident.array.dtype();
  return LazyArray::Resident(resident.name);
}

absl::StatusOr<JobSpec> JobThatReturns(const LazyArray& result, const client::Catalog& catalog,
                                       const google::protobuf::RepeatedPtrField<v1::Input>& inputs,
                                       const ServerOptions& options) {
  WARPSET_ASSIGN_OR_RETURN(client::Lowered lowered,
                           client::Lower({RunOutput::Return(result)}, catalog));
  lowered.request.plan.set_identifiers(true);
  return DecodePlan(lowered.request.plan, inputs, options);
}

}  // namespace

absl::StatusOr<ResidentPtr> QueryDecoder::Find(const std::string& name) const {
  WARPSET_RETURN_IF_ERROR(CheckArrayName(name));
  WARPSET_RETURN_IF_ERROR(context_.grant().CheckRead(name));
  ResidentPtr resident = store_.Snapshot({&name, 1}).front();
  WARPSET_RETURN_IF_ERROR(CheckFound(name, resident.get(), std::nullopt));
  return resident;
}

absl::StatusOr<std::vector<ResidentPtr>> QueryDecoder::Matches(std::string_view pattern) const {
  // The longest name, with a * on each side of each character.
  constexpr size_t kMostPatternBytes = 257;
  if (pattern.size() > kMostPatternBytes) {
    return absl::InvalidArgumentError(QuoteClientText(pattern) + " is too long to be a pattern");
  }
  WARPSET_RETURN_IF_ERROR(context_.CheckCancelled());
  WARPSET_ASSIGN_OR_RETURN(const client::NamePattern parsed, client::NamePattern::Parse(pattern));
  WARPSET_ASSIGN_OR_RETURN(const Prefixes names, context_.grant().Narrow(parsed.prefix()));
  std::vector<ResidentPtr> arrays = store_.List(names, "", std::numeric_limits<size_t>::max());
  std::erase_if(arrays, [&](const ResidentPtr& array) { return !parsed.Matches(array->name); });
  return arrays;
}

absl::StatusOr<std::vector<std::string>> QueryDecoder::Glob(std::string_view pattern) const {
  constexpr int64_t kBytesPerName = 192;
  WARPSET_ASSIGN_OR_RETURN(const std::vector<ResidentPtr> arrays, Matches(pattern));
  WARPSET_RETURN_IF_ERROR(context_.ChargeHostBytes(std::ssize(arrays) * kBytesPerName));
  std::vector<std::string> names;
  names.reserve(arrays.size());
  for (const ResidentPtr& array : arrays) names.push_back(array->name);
  return names;
}

JobSpec QueryDecoder::WholeArray(const std::string& name) {
  JobSpec spec;
  spec.knows_identifiers = true;
  spec.names = {name};
  spec.operands = {JobSpec::Read{}};
  spec.plan.outputs = {{Plan::Value::Source(0)}};
  return spec;
}

absl::StatusOr<JobSpec> QueryDecoder::Evaluate(std::string_view expression) const {
  if (expression.size() > kMostExpressionBytes) {
    return Refuse(Refusal::kSize,
                  absl::StrFormat("the expression has %d bytes, and the limit is %d; use patterns",
                                  expression.size(), kMostExpressionBytes));
  }
  const auto uses = CountWords(expression);
  client::Catalog catalog;
  const auto resolve = [&](const std::string& name) -> absl::StatusOr<std::vector<LazyArray>> {
    std::vector<ResidentPtr> arrays;
    if (client::HasWildcard(name)) {
      WARPSET_ASSIGN_OR_RETURN(arrays, Matches(name));
    } else {
      WARPSET_ASSIGN_OR_RETURN(arrays.emplace_back(), Find(name));
    }
    const auto counted = uses.find(name);
    const int64_t operands = (counted == uses.end() ? 1 : counted->second) * std::ssize(arrays);
    WARPSET_RETURN_IF_ERROR(context_.ChargeHostBytes(operands * kBytesPerOperand));
    std::vector<LazyArray> sets;
    sets.reserve(arrays.size());
    for (const ResidentPtr& array : arrays) sets.push_back(Catalogued(*array, catalog));
    return sets;
  };
  WARPSET_ASSIGN_OR_RETURN(const LazyArray result, client::ParseSetExpression(expression, resolve));
  return JobThatReturns(result, catalog, {}, options_);
}

absl::StatusOr<JobSpec> QueryDecoder::Membership(DType dtype, int64_t length,
                                                 const std::string& set) const {
  WARPSET_ASSIGN_OR_RETURN(const ResidentPtr resident, Find(set));
  client::Catalog catalog;
  // It is never read, and so long that the library makes it an input and not a literal.
  const LazyArray values = client::Leaf(client::HostSource{.dtype = dtype, .bytes = kMaxLength});
  google::protobuf::RepeatedPtrField<v1::Input> inputs;
  v1::Input& input = *inputs.Add();
  input.set_dtype(EncodeDType(dtype));
  input.set_length(length);
  const LazyArray found = warpset::IsIn(values, Catalogued(*resident, catalog));
  return JobThatReturns(found, catalog, inputs, options_);
}

}  // namespace warpset::internal::server
