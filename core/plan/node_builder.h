#pragma once

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "warpset/ops/backend.h"
#include "warpset/plan/physical_plan.h"

namespace warpset::internal {

// Appends operations to a physical plan, each after the nodes that unpack, check or sort its
// inputs.
class NodeBuilder {
 public:
  // `physical` has its values' types. `sources` has a summary for each source, or none. For
  // `spares_memory`, see LowerOptions.
  NodeBuilder(PhysicalPlan& physical, const Backend& backend, std::span<const SetSummary> sources,
              bool spares_memory);

  // Whom the nodes from here on belong to. See PhysicalPlan::Node.
  void Attribute(int step, int group = Graph::kNone);

  // `op` must outlive the plan.
  void AddOperation(const Op& op, ValueIds inputs, const ValueIds& results, bool only_counts);
  // The same for an operation of lowering's own, which must suit its inputs. Gives new values.
  ValueIds Emit(Op op, ValueIds inputs, bool only_counts = false);
  ValueId AddValue(const ArrayType& type);
  void AddNode(PhysicalPlan::Action action, ValueIds inputs, ValueIds results,
               PhysicalPlan::Cost cost);
  // Gives what `otherwise` adds nodes to make, or without running them `values`, if the sorted
  // `keys` turn out to have no repeats. Those nodes mustn't unpack what later ones read.
  ValueIds UnlessDistinct(ValueId keys, ValueIds values, absl::FunctionRef<ValueIds()> otherwise);

  // The value, or if it is packed its elements, which are unpacked once for all readers.
  ValueId Plain(ValueId id);
  // The value if it is known to be a set, and otherwise its distinct elements.
  ValueId AsSet(ValueId id);
  // May give a sorted copy. `id` is plain, or in order.
  ValueId MeetNeed(const OrderNeed& need, ValueId id);
  // The value in the form in which it is to be stored, as that output.
  ValueId ForStoring(ValueId id, int output);

  const ArrayType& type(ValueId id) const { return physical_.types[id]; }
  std::vector<ArrayType> TypesOf(const ValueIds& ids) const;
  const SetSummary& summary(ValueId id) const { return values_[id].summary; }
  const SetRates& rates() const { return backend_.set_rates(); }
  bool spares_memory() const { return spares_memory_; }

 private:
  struct Value {
    SetSummary summary = {};
    // Whether its memory is sure to be its own, and no more than it needs.
    bool is_allocated_exactly = false;
    // The node that unpacks it.
    int unpack_node = Graph::kNone;
  };

  void AddView(const Op& op, ValueIds inputs, const ValueIds& results);
  void AddCheck(PhysicalPlan::Action action, const ValueIds& inputs);
  // For an action that may copy its input through `op`.
  ValueId AddCopy(PhysicalPlan::Action action, const Op& op, ValueId input);
  bool StaysPacked(const Op& op, const ValueIds& inputs, int input) const;
  bool IsUnpackedInPieces(const Op& op, const ValueIds& inputs, int input) const;

  PhysicalPlan& physical_;
  const Backend& backend_;
  const bool spares_memory_;
  std::vector<Value> values_;
  int step_ = Graph::kNone;
  int group_ = Graph::kNone;
};

}  // namespace warpset::internal
