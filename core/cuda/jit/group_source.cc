// Writes the `Grouping` that jit/device/record.cuh describes.
#include "warpset/cuda/jit/group_source.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/substitute.h"
#include "warpset/cuda/jit/group_layout.h"
#include "warpset/cuda/jit/kernel_source.h"
#include "warpset/cuda/jit/table_source.h"

namespace warpset::internal::gpu {
namespace {

constexpr std::string_view kGroupingTemplate = R"(struct Grouping {
  using Key = $0;
  static constexpr int kRecordWords = $1, kWords = $2, kWideWords = $3;
$4
  static void ForEachKeyColumn(auto visit) {$5 }
  static void ForEachCarried(auto visit) {$6 }
  static void ForEachState(auto visit) {$7 }
  static void Finish(auto& group) {
$8  }
};
)";

std::string StateType(const GroupLayout& layout, const GroupLayout::State& state) {
  const std::string place = absl::StrCat("Column", state.column, ", ", state.word);
  switch (state.reducer) {
    case Reducer::kCount:
      return absl::StrCat("CountState<", state.word, ">");
    case Reducer::kSum:
      if (state.exact_sum == GroupLayout::kNone)
        return absl::StrCat("IntegerSumState<", place, ">");
      return absl::Substitute("ExactSumState<$0, $1, $2>", place, state.exact_sum,
                              layout.flag_word);
    case Reducer::kMin:
    case Reducer::kMax:
      return absl::Substitute("ExtremeState<$0, $1>", place, state.reducer == Reducer::kMin);
    case Reducer::kAnd:
      return absl::StrCat("BitwiseState<", place, ", And>");
    case Reducer::kOr:
      return absl::StrCat("BitwiseState<", place, ", Or>");
    case Reducer::kXor:
      return absl::StrCat("BitwiseState<", place, ", Xor>");
    case Reducer::kMean:
    case Reducer::kProd:
    case Reducer::kFirst:
    case Reducer::kLast:
      break;
  }
  return "void";
}

std::string KeyVisits(const FusedGroupBy& op) {
  std::string visits;
  int shift = 0;
  for (auto key = std::ssize(op.keys) - 1; key >= 0; --key) {
    const DType dtype = op.expression.terms[op.keys[key]].dtype;
    absl::SubstituteAndAppend(&visits, " visit(KeyColumn<$0, $1, $2>{});", TypeName(dtype), key,
                              shift);
    shift += BitCount(WidthOf(dtype));
  }
  return visits;
}

std::string FinishStatements(const FusedGroupBy& op, const GroupLayout& layout) {
  std::string statements;
  for (size_t index = 0; index < op.aggregates.size(); ++index) {
    const auto [reducer, term] = op.aggregates[index];
    const int state = layout.results[index];
    std::string value =
        layout.states[state].exact_sum == GroupLayout::kNone
            ? absl::Substitute("group.template Value<State$0>()", state)
            : absl::Substitute("group.template Sum<State$0, State$1>()", state, layout.count_state);
    if (reducer == Reducer::kMean) {
      absl::SubstituteAndAppend(&value, " / group.template Value<State$0>()", layout.count_state);
    }
    absl::SubstituteAndAppend(&statements, "    group.template Put<$0>($1, $2);\n",
                              TypeName(ReducedDType(reducer, op.expression.terms[term].dtype)),
                              op.keys.size() + index, value);
  }
  return statements;
}

std::string GroupingDefinition(const FusedGroupBy& op, const GroupLayout& layout) {
  std::string aliases;
  std::string column_visits;
  for (size_t index = 0; index < layout.columns.size(); ++index) {
    const auto [term, word] = layout.columns[index];
    absl::SubstituteAndAppend(&aliases, "  using Column$0 = Carried<$1, $2, $3>;\n", index,
                              TypeName(op.expression.terms[term].dtype), op.keys.size() + index,
                              word);
    absl::StrAppend(&column_visits, " visit(Column", index, "{});");
  }
  std::string state_visits;
  for (size_t index = 0; index < layout.states.size(); ++index) {
    absl::SubstituteAndAppend(&aliases, "  using State$0 = $1;\n", index,
                              StateType(layout, layout.states[index]));
    absl::StrAppend(&state_visits, " visit(State", index, "{});");
  }
  return absl::Substitute(kGroupingTemplate,
                          layout.key_words == 1 ? "uint32_t" : "unsigned long long",
                          layout.record_words, layout.words, layout.wide_words, aliases,
                          KeyVisits(op), column_visits, state_visits, FinishStatements(op, layout));
}

}  // namespace

std::vector<KernelSource> KernelsOf(const FusedGroupBy& op) {
  const GroupLayout layout(op);
  std::vector<int> values = op.keys;
  for (const GroupLayout::Column& column : layout.columns) values.push_back(column.term);
  const std::string grouping = GroupingDefinition(op, layout);
  const std::string both = TableDefinition(op.expression, values) + grouping;
  return {{"group_sample.cuh", both, kSampleKernel},
          {"group_fold.cuh", both, kFoldRowsKernel},
          {"group_emit.cuh", grouping, kEmitKernel},
          {"group_partition.cuh", both, kPartitionKernel},
          {"group_fold.cuh", grouping, kFoldPartitionsKernel},
          {"group_partition.cuh", grouping, kRepartitionKernel}};
}

}  // namespace warpset::internal::gpu
