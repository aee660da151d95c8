#include "warpset/plan/node_builder.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <variant>

#include "absl/numeric/int128.h"
#include "warpset/plan/pieces.h"
#include "warpset/plan/run_in_pieces.h"

namespace warpset::internal {

NodeBuilder::NodeBuilder(PhysicalPlan& physical, const Backend& backend,
                         std::span<const SetSummary> sources, bool spares_memory)
    : physical_(physical),
      backend_(backend),
      spares_memory_(spares_memory),
      values_(physical.types.size()) {
  for (size_t id = 0; id < sources.size(); ++id) values_[id].summary = sources[id];
}

void NodeBuilder::Attribute(int step, int group) {
  step_ = step;
  group_ = group;
}

void NodeBuilder::AddOperation(const Op& op, ValueIds inputs, const ValueIds& results,
                               bool only_counts) {
  const std::vector<ArrayType> types = TypesOf(inputs);
  const OpTraits traits = TraitsOf(op, types);
  if (traits.sharing == Sharing::kAlways) return AddView(op, std::move(inputs), results);

  // The traits take every input to be plain.
  absl::int128 held_bytes = 0;
  bool reads_packed = false;
  std::vector<ArrayType> in_pieces;
  for (int input = 0; input < std::ssize(inputs); ++input) {
    if (IsUnpackedInPieces(op, inputs, input)) {
      in_pieces.push_back(types[input]);
      held_bytes += types[input].most_bytes();
      continue;
    }
    if (!StaysPacked(op, inputs, input)) inputs[input] = Plain(inputs[input]);
    const int64_t packed_bytes = summary(inputs[input]).packed_bytes;
    held_bytes += packed_bytes > 0 ? packed_bytes : types[input].most_bytes();
    reads_packed |= packed_bytes > 0;
  }
  const int64_t bytes_read = reads_packed && held_bytes < traits.bytes_read
                                 ? static_cast<int64_t>(held_bytes)
                                 : traits.bytes_read;

  for (const OrderNeed& need : traits.order_needs) {
    inputs[need.input] = MeetNeed(need, inputs[need.input]);
  }
  if (const auto* sort = std::get_if<Sort>(&op)) {
    AddCheck(PhysicalPlan::ExamineKeys{sort->descending},
             ValueIds(inputs.begin(), inputs.begin() + sort->key_columns));
  }

  const PhysicalPlan::Kernel kernel = {&op, only_counts && !traits.refuses_elements,
                                       traits.sharing == Sharing::kIfOrdered, !in_pieces.empty()};
  const InputTypes written(&type(results[0]), kernel.only_counts ? 0 : results.size());
  PhysicalPlan::Cost cost = {bytes_read + MostBytes(written), backend_.ScratchBytes(op, types)};
  if (kernel.in_pieces) {
    // Each piece may be unpacked twice, to count and to write.
    cost.bytes_touched += 2 * MostBytes(in_pieces);
    cost.scratch_bytes += PieceScratchBytes(op, types, in_pieces);
  }
  for (const ValueId id : results) {
    values_[id].is_allocated_exactly = type(id).length.exact() && !kernel.may_share;
  }
  AddNode(kernel, std::move(inputs), results, cost);
}

ValueIds NodeBuilder::Emit(Op op, ValueIds inputs, bool only_counts) {
  const Op& kept = *physical_.added_ops.emplace_back(std::make_unique<Op>(std::move(op)));
  std::vector<ArrayType> types = TypesOf(inputs);
  ResultTypes inferred = InferResults(kept, types);
  if (!inferred.ok()) {
    // The result is sure to be too long. Its inputs fit in no memory, which the forecast will say.
    for (ArrayType& input : types) input.length.min = 0;
    inferred = InferResults(kept, types);
  }
  ValueIds results;
  for (const ArrayType& result : inferred.value()) results.push_back(AddValue(result));
  AddOperation(kept, std::move(inputs), results, only_counts);
  return results;
}

void NodeBuilder::AddNode(PhysicalPlan::Action action, ValueIds inputs, ValueIds results,
                          PhysicalPlan::Cost cost) {
  physical_.nodes.push_back(
      {std::move(action), std::move(inputs), std::move(results), step_, cost, group_});
}

ValueIds NodeBuilder::UnlessDistinct(ValueId keys, ValueIds values,
                                     absl::FunctionRef<ValueIds()> otherwise) {
  if (type(keys).order.distinct || type(keys).length.max <= 1) return values;
  values.insert(values.begin(), Plain(keys));
  const size_t position = physical_.nodes.size();
  AddNode(PhysicalPlan::SkipIfDistinct{}, std::move(values), {}, {type(keys).most_bytes(), 0});
  const ValueIds results = otherwise();
  const auto skipped = static_cast<int>(physical_.nodes.size() - position - 1);
  physical_.nodes[position].action = PhysicalPlan::SkipIfDistinct{skipped};
  physical_.nodes[position].results = results;
  return results;
}

ValueId NodeBuilder::Plain(ValueId id) {
  if (!summary(id).is_packed) return id;
  if (values_[id].unpack_node == Graph::kNone) {
    const ValueId plain = Emit(Unpack{}, {id})[0];
    values_[plain].summary.prefixes = summary(id).prefixes;
    values_[id].unpack_node = static_cast<int>(physical_.nodes.size()) - 1;
  }
  // To find the first error, the executor may run the earliest steps' nodes alone.
  PhysicalPlan::Node& node = physical_.nodes[values_[id].unpack_node];
  if (step_ != Graph::kNone) node.step = std::min(node.step, step_);
  return node.results[0];
}

ValueId NodeBuilder::AsSet(ValueId id) {
  return IsSet(type(id).order) ? id : Emit(Unique{}, {id})[0];
}

ValueId NodeBuilder::MeetNeed(const OrderNeed& need, ValueId id) {
  if (IsSorted(type(id).order, need.descending)) {
    if (need.gains_from_distinct && id < physical_.source_count) {
      AddCheck(PhysicalPlan::ExamineSource{}, {id});
    }
    return id;
  }
  if (need.otherwise == OrderNeed::Otherwise::kSort) {
    return AddCopy(PhysicalPlan::SortCopy{need.descending}, Sort{}, id);
  }
  AddCheck(PhysicalPlan::RequireOrder{need}, {id});
  return id;
}

ValueId NodeBuilder::ForStoring(ValueId id, int output) {
  if (summary(id).blocks > 0) return id;
  // A source is nearly always whole, and its size counts when it is delivered.
  const bool is_source = id < physical_.source_count;
  id = Plain(id);
  const bool needs_trim = !values_[id].is_allocated_exactly;
  if (const ArrayType stored = type(id);
      IsInteger(stored.dtype) && ByteWidth(stored.dtype) > 1 && stored.length.max > 1) {
    const ValueId packed = AddValue(stored);
    const int64_t longest_set = ByteWidth(stored.dtype) == 2 ? kBlockKeys : stored.length.max;
    const bool may_pack = MayBeWorthPacking(stored.dtype, std::min(stored.length.max, longest_set));
    AddNode(PhysicalPlan::Pack{output}, {id}, {packed},
            {is_source ? 0 : stored.most_bytes(), may_pack ? MostPackingBytes(stored) : 0});
    id = packed;
  }
  if (!needs_trim) return id;
  id = AddCopy(PhysicalPlan::Trim{output}, Slice{}, id);
  if (is_source) physical_.nodes.back().cost.bytes_touched = 0;
  return id;
}

std::vector<ArrayType> NodeBuilder::TypesOf(const ValueIds& ids) const {
  std::vector<ArrayType> types;
  types.reserve(ids.size());
  for (const ValueId id : ids) types.push_back(type(id));
  return types;
}

ValueId NodeBuilder::AddValue(const ArrayType& type) {
  physical_.types.push_back(type);
  values_.emplace_back();
  return static_cast<ValueId>(values_.size()) - 1;
}

void NodeBuilder::AddView(const Op& op, ValueIds inputs, const ValueIds& results) {
  for (size_t i = 0; i < results.size(); ++i) {
    const SetSummary& whole = summary(inputs[i]);
    const bool is_whole = type(results[i]).length.min == type(inputs[i]).length.max;
    values_[results[i]].summary = is_whole ? whole : SetSummary{whole.prefixes, whole.is_packed};
  }
  AddNode(PhysicalPlan::View{&op}, std::move(inputs), results, {0, 0});
}

void NodeBuilder::AddCheck(PhysicalPlan::Action action, const ValueIds& inputs) {
  AddNode(std::move(action), inputs, {}, {MostBytes(TypesOf(inputs)), 0});
}

ValueId NodeBuilder::AddCopy(PhysicalPlan::Action action, const Op& op, ValueId input) {
  const ArrayType copied = type(input);
  const ValueId copy = AddValue(copied);
  AddNode(std::move(action), {input}, {copy},
          {2 * copied.most_bytes(), backend_.ScratchBytes(op, std::array{copied})});
  return copy;
}

bool NodeBuilder::StaysPacked(const Op& op, const ValueIds& inputs, int input) const {
  // The last two only ask its length.
  if (std::holds_alternative<Unpack>(op) || std::holds_alternative<Full>(op) ||
      std::holds_alternative<Arange>(op))
    return true;
  const int64_t blocks = summary(inputs[input]).blocks;
  if (blocks == 0 || !ReadsPacked(op, input, static_cast<int>(inputs.size()))) return false;
  if (spares_memory_) return true;
  if (std::holds_alternative<Take>(op) || std::holds_alternative<SearchSorted>(op)) {
    return type(inputs[1]).length.max <= type(inputs[0]).length.max / kMostListedKeys;
  }
  if (!std::holds_alternative<IsIn>(op)) return true;
  // Searching a list takes more probes than searching plain keys does, and a bitmap fewer.
  const int64_t length = type(inputs[1]).length.max;
  return length > blocks * kMostListedKeys || type(inputs[0]).length.max < length / 16;
}

bool NodeBuilder::IsUnpackedInPieces(const Op& op, const ValueIds& inputs, int input) const {
  const auto is_long_and_packed = [&](ValueId id) {
    return summary(id).is_packed && type(id).length.min > RowsPerPiece(0);
  };
  if (!spares_memory_ || !is_long_and_packed(inputs[input])) return false;
  // Rows that must really be sorted come from anywhere.
  if (std::holds_alternative<Sort>(op) && !is_long_and_packed(inputs[0])) return false;
  return IsCutIntoPieces(op, input);
}

}  // namespace warpset::internal
