#include "warpset/server/codec/function_codec.h"

#include "absl/strings/str_cat.h"
#include "warpset/base/status.h"
#include "warpset/server/codec/value_codec.h"

namespace warpset::internal::server {
namespace {

absl::StatusOr<TracedFunction::Term> DecodeTerm(const v1::FunctionTerm& message) {
  if (message.operands_size() > 3)
    return absl::InvalidArgumentError("no operation takes over 3 operands");
  TracedFunction::Term term = {Where{}, {message.operands().begin(), message.operands().end()}};
  if (message.has_unary()) {
    WARPSET_ASSIGN_OR_RETURN(
        term.operation.emplace<Unary>().function,
        DecodeEnum<UnaryFunction>(message.unary(), v1::UnaryFunction_MAX, "unary"));
  } else if (message.has_binary()) {
    WARPSET_ASSIGN_OR_RETURN(
        term.operation.emplace<Binary>().function,
        DecodeEnum<BinaryFunction>(message.binary(), v1::BinaryFunction_MAX, "binary"));
  } else if (message.has_cast()) {
    WARPSET_ASSIGN_OR_RETURN(term.operation.emplace<Cast>().dtype, DecodeDType(message.cast()));
  } else if (!message.has_where()) {
    return absl::InvalidArgumentError(
        "it has no operation, or one that is unknown to this version of the server");
  }
  return term;
}

}  // namespace

absl::StatusOr<TracedFunction> DecodeFunction(const v1::Function& message, int columns) {
  WARPSET_RETURN_IF_ERROR(ExpectFunctionSize(columns, message.constants_size(),
                                             message.terms_size(), message.results_size()));
  TracedFunction function = {
      columns, message.constants_size(), {}, {message.results().begin(), message.results().end()}};
  for (const v1::FunctionTerm& each : message.terms()) {
    absl::StatusOr<TracedFunction::Term> term = DecodeTerm(each);
    if (!term.ok()) {
      return WithContext(term.status(),
                         absl::StrCat("the function's term ", function.terms.size()));
    }
    function.terms.push_back(*std::move(term));
  }
  return function;
}

}  // namespace warpset::internal::server
