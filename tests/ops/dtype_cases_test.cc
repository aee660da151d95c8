// Infer() against tests/dtypes/cases.txt.
#include "gmock/gmock.h"
#include "warpset/tests/dtypes/cases.h"
#include "warpset/tests/ops/inference.h"

namespace warpset::internal {
namespace {

struct TypedStep {
  Op op;
  // The inputs before and after the case's operands.
  std::vector<DType> before = {};
  std::vector<DType> after = {};
};

// By their names in the table. The last result is the one that it gives.
std::map<std::string, TypedStep> TypedSteps() {
  using enum DType;
  std::map<std::string, TypedStep> steps = {
      {"where", {Where{}, {kBool}}},
      {"where_mask", {Where{}, {}, {kInt64, kInt64}}},
      {"ballot", {Ballot{}}},
      {"sort", {Sort{}}},
      {"unique", {Unique{}}},
      {"cumsum", {Cumsum{}}},
      {"set_difference", {SetOperation{SetKind::kDifference}}},
      {"set_intersection", {SetOperation{SetKind::kIntersection}}},
      {"set_union", {SetOperation{SetKind::kUnion}}},
      {"set_symmetric_difference", {SetOperation{SetKind::kSymmetricDifference}}},
      {"merge", {SetOperation{SetKind::kMerge}}},
      {"merge_values",
       {SetOperation{.kind = SetKind::kMerge, .value_columns = 1}, {kInt64, kInt64}}},
      {"concatenate", {Concatenate{}}},
      {"isin", {IsIn{}}},
      {"searchsorted", {SearchSorted{}}},
      {"take", {Take{}}},
  };
  // Each list is in the order of its enum.
  int code = 0;
  for (const char* name : {"negative", "absolute", "invert", "floor", "ceil", "isnan", "isfinite",
                           "sqrt", "exp", "log"}) {
    steps.emplace(name, TypedStep{Unary{static_cast<UnaryFunction>(++code)}});
  }
  code = 0;
  for (const char* name :
       {"add",         "subtract",   "multiply",    "divide",        "floor_divide",
        "remainder",   "minimum",    "maximum",     "bitwise_and",   "bitwise_or",
        "bitwise_xor", "left_shift", "right_shift", "equal",         "not_equal",
        "less",        "less_equal", "greater",     "greater_equal", "power"}) {
    steps.emplace(name, TypedStep{Binary{static_cast<BinaryFunction>(++code)}});
  }
  code = 0;
  for (const char* name :
       {"sum", "prod", "min", "max", "mean", "count", "first", "last", "and", "or", "xor"}) {
    steps.emplace(name,
                  TypedStep{ReduceByKey{.reducers = {static_cast<Reducer>(++code)}}, {kInt64}});
  }
  return steps;
}

std::optional<DType> InferredDType(const TypedStep& step, const std::vector<DType>& operands) {
  std::vector<ArrayType> inputs;
  for (const auto* dtypes : {&step.before, &operands, &step.after}) {
    for (const DType dtype : *dtypes) inputs.push_back(Of(dtype, 1));
  }
  const ResultTypes results = InferResults(step.op, inputs);
  return results.ok() ? std::optional(results->back().dtype) : std::nullopt;
}

TEST(DTypeCasesTest, TheCoreAgreesWhereNothingNeedsConverting) {
  const auto table = test::ReadDTypeCases();
  const auto steps = TypedSteps();
  for (const auto& [name, cases] : table) {
    // Only clients have NumPy's setdiff1d and its siblings.
    if (name.ends_with("1d")) continue;
    for (const auto& [codes, result] : cases) {
      std::vector<DType> operands;
      for (const std::string& code : codes) {
        if (const std::optional<DType> dtype = test::DTypeOfCode(code)) operands.push_back(*dtype);
      }
      if (operands.size() < codes.size()) continue;
      const bool converted = name == "where_mask"
                                 ? operands[0] != DType::kBool
                                 : name != "take" && operands[0] != operands.back();
      EXPECT_EQ(InferredDType(steps.at(name), operands), converted ? std::nullopt : result)
          << name << " of " << testing::PrintToString(codes);
    }
  }
  for (const auto& [name, step] : steps) EXPECT_TRUE(table.contains(name)) << name;
}

}  // namespace
}  // namespace warpset::internal
