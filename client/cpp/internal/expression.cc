#include "warpset/client/internal/expression.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "warpset/base/excerpt.h"
#include "warpset/base/status.h"
#include "warpset/client/internal/mixed_integers.h"
#include "warpset/client/internal/name_pattern.h"
#include "warpset/client/operations.h"

namespace warpset::internal::client {
namespace {

class ExpressionParser {
 public:
  ExpressionParser(std::string_view text, NameResolver resolve)
      : text_(text), rest_(text), resolve_(resolve) {}

  absl::StatusOr<LazyArray> Parse() {
    WARPSET_ASSIGN_OR_RETURN(LazyArray set, Chain(0, ")"));
    if (!rest_.empty()) return Error("this ) closes nothing");
    return set;
  }

 private:
  // What a name or a pattern stands for.
  struct Named {
    std::vector<LazyArray> arrays;
    LazyArray set;
  };

  // Stops at the end, or at one of `closers`.
  absl::StatusOr<LazyArray> Chain(int depth, std::string_view closers) {
    WARPSET_ASSIGN_OR_RETURN(LazyArray left, Operand(depth));
    for (char previous = 0; SkipSpaces() && !IsAt(closers);) {
      const char symbol = rest_.front();
      if (!IsAt("|&^-")) {
        return Error(closers == kAfterArgument ? "expected a comma, ), |, &, ^ or -"
                                               : "expected |, &, ^ or -");
      }
      if (symbol == '-' && !IsSpaced()) return Error(kSpacesAroundMinus);
      if (previous != 0 && symbol != previous) {
        return Error(absl::StrFormat("mixing %c with %c needs parentheses", previous, symbol));
      }
      previous = symbol;
      rest_.remove_prefix(1);
      WARPSET_ASSIGN_OR_RETURN(const LazyArray right, Operand(depth));
      left = ApplySetOperator(symbol, left, right);
    }
    return left;
  }

  absl::StatusOr<LazyArray> Operand(int depth) {
    SkipSpaces();
    const bool is_call = ConsumeCall();
    if (!is_call && !absl::ConsumePrefix(&rest_, "(")) {
      WARPSET_ASSIGN_OR_RETURN(const Named* named, Name());
      return named->set;
    }
    if (depth == kMaxNesting) {
      return Error(absl::StrCat("parentheses nest more than ", kMaxNesting, " deep"));
    }
    WARPSET_ASSIGN_OR_RETURN(LazyArray inner,
                             is_call ? Arguments(depth + 1) : Chain(depth + 1, ")"));
    if (!absl::ConsumePrefix(&rest_, ")")) return Error("expected )");
    return inner;
  }

  // Without a parenthesis after it, `at_least` is a name like any other.
  bool ConsumeCall() {
    const std::string_view start = rest_;
    if (absl::ConsumePrefix(&rest_, "at_least") && SkipSpaces() &&
        absl::ConsumePrefix(&rest_, "(")) {
      return true;
    }
    rest_ = start;
    return false;
  }

  // What stands between the parentheses of `at_least`.
  absl::StatusOr<LazyArray> Arguments(int depth) {
    SkipSpaces();
    int64_t threshold = 0;
    if (!absl::SimpleAtoi(NextWord(), &threshold) || threshold < 1) {
      return Error("at_least starts with a whole number from 1, as in at_least(2, a, b, c)");
    }
    rest_.remove_prefix(NextWord().size());
    if (!SkipSpaces() || !IsAt(",")) return Error("expected a comma, and then the sets");

    std::vector<LazyArray> sets;
    while (absl::ConsumePrefix(&rest_, ",")) WARPSET_RETURN_IF_ERROR(AppendArgument(depth, sets));
    return AtLeast(threshold, sets);
  }

  absl::Status AppendArgument(int depth, std::vector<LazyArray>& sets) {
    SkipSpaces();
    const std::string_view start = rest_;
    if (!IsAt("(") && !ConsumeCall()) {
      WARPSET_ASSIGN_OR_RETURN(const Named* named, Name());
      if (!SkipSpaces() || IsAt(kAfterArgument)) {
        sets.insert(sets.end(), named->arrays.begin(), named->arrays.end());
        return absl::OkStatus();
      }
    }
    rest_ = start;
    WARPSET_ASSIGN_OR_RETURN(const LazyArray set, Chain(depth, kAfterArgument));
    sets.push_back(set);
    return absl::OkStatus();
  }

  absl::StatusOr<const Named*> Name() {
    absl::ConsumePrefix(&rest_, "@");
    const std::string_view start = rest_;
    const std::string name(NextWord());
    if (name.empty() || IsAt("._-")) return Error("expected a name or (");
    rest_.remove_prefix(name.size());
    if (name.ends_with('-') && SkipSpaces() && !IsAt("|&^-),")) return Error(kSpacesAroundMinus);

    if (const auto known = names_.find(name); known != names_.end()) return &known->second;
    WARPSET_ASSIGN_OR_RETURN(std::vector<LazyArray> arrays, resolve_(name));
    if (arrays.empty()) {
      rest_ = start;
      return absl::NotFoundError(Error("no resident array matches " + Excerpt(name)).message());
    }
    const LazyArray set = HasWildcard(name) ? Union(arrays) : Unique(arrays.front());
    return &names_.emplace(name, Named{std::move(arrays), set}).first->second;
  }

  std::string_view NextWord() const { return LeadingPattern(rest_); }

  bool IsAt(std::string_view characters) const {
    return !rest_.empty() && absl::StrContains(characters, rest_.front());
  }

  // Whether there is more.
  bool SkipSpaces() {
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    return !rest_.empty();
  }

  size_t position() const { return text_.size() - rest_.size(); }

  bool IsSpaced() const {
    return absl::ascii_isspace(text_[position() - 1]) &&
           (rest_.size() == 1 || absl::ascii_isspace(rest_[1]));
  }

  absl::Status Error(std::string_view cause) const {
    return absl::InvalidArgumentError(absl::StrCat("column ", position() + 1, ", at ",
                                                   rest_.empty() ? "the end" : Excerpt(rest_), ": ",
                                                   cause));
  }

  static constexpr std::string_view kAfterArgument = ",)";
  static constexpr std::string_view kSpacesAroundMinus =
      "- needs a space on each side, since names may hold one";

  const std::string_view text_;
  std::string_view rest_;
  const NameResolver resolve_;
  // A name that is used twice is resolved and sorted once.
  std::map<std::string, Named> names_;
};

// A difference or an intersection lies within its first operand, so of the second only the elements
// that the first's type can hold matter.
template <char kSymbol>
std::optional<LazyArray> SubsetOfMixedSigns(std::span<const TypedOperand> operands) {
  if (!MixesSigns(operands[0], operands[1])) return std::nullopt;
  const LazyArray& b = operands[1].array;
  return ApplySetOperator(kSymbol, operands[0].array,
                          IsSigned(operands[1].dtype)
                              ? Cast(Filter(b, b >= 0), DType::kUint64)
                              : Cast(Filter(b, b <= INT64_MAX), DType::kInt64));
}

// The same operation on the same operands.
LazyArray WithRewrite(const LazyArray& result, Rewrite rewrite) {
  const Node& node = *result.value().node;
  Operation operation = std::get<Operation>(node.kind);
  operation.rewrite = rewrite;
  return LazyArray(Value{std::make_shared<const Node>(std::move(operation), node.operands)});
}

}  // namespace

absl::StatusOr<LazyArray> ParseSetExpression(std::string_view text, NameResolver resolve) {
  return ExpressionParser(text, resolve).Parse();
}

LazyArray ApplySetOperator(char symbol, const LazyArray& a, const LazyArray& b) {
  switch (symbol) {
    case '|':
      return SetUnion(a, b);
    case '&':
      return WithRewrite(SetIntersection(a, b), SubsetOfMixedSigns<'&'>);
    case '^':
      return SetSymmetricDifference(a, b);
    default:
      return WithRewrite(SetDifference(a, b), SubsetOfMixedSigns<'-'>);
  }
}

}  // namespace warpset::internal::client
