// What runs: every kernel, view, check and copy as a node. The forecast, the executor and the
// explanation walk the same nodes.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "warpset/plan/graph.h"

namespace warpset::internal {

// What can be told of a plan without touching an element. Sizes saturate, and leave out the
// sources.
struct PlanForecast {
  std::vector<ArrayType> outputs;
  // The plan can't run in less than this...
  int64_t least_bytes = 0;
  // ...and needs no more than this at once, whatever the data.
  int64_t most_bytes = 0;
  // The most that its nodes touch, in all: how a small plan is told from a bulk one.
  int64_t work_bytes = 0;
};

struct PhysicalPlan {
  // An operation. It shares its inputs' memory if their order turns out to allow that.
  struct Kernel {
    const Op* op;
    // Whether the results need no memory, since only their length is wanted.
    bool only_counts;
    bool may_share;
    // Whether it unpacks some of its inputs itself, a piece at a time.
    bool in_pieces;
  };
  // A step whose results are its inputs, or parts of them.
  struct View {
    const Op* op;
  };
  // Fails unless its input is sorted.
  struct RequireOrder {
    OrderNeed need;
  };
  // Gives its input if that is sorted, and otherwise a sorted copy.
  struct SortCopy {
    bool descending;
  };
  // Finds out whether a sort's key columns are in order already, which costs far less than sorting.
  struct ExamineKeys {
    bool descending;
  };
  // Finds out whether a sorted source is a set. That pays in every later request that reads it.
  struct ExamineSource {};
  // Gives the packed form of its input, to be stored, if that is a set and there is room. Otherwise
  // it gives the input, having found out what later plans can use.
  struct Pack {
    int output;
  };
  // Gives its input if that holds little spare memory, and otherwise a copy, to be stored.
  struct Trim {
    int output;
  };
  // Checks a composite step's inputs, whose lengths are known by now.
  struct CheckLengths {
    const Op* op;
  };
  // Fails if its input, one bool, is true.
  struct RefuseIf {
    std::string_view message;
  };
  // Gives the int64 numbers below its input, which is one float64. It stops the run if they are
  // more than its result's type allows.
  struct NumbersBelow {
    // Whether it only gives that length to each of its results, which is always allowed.
    bool only_counts;
  };
  // If its first input, which is sorted, has no repeats, the `nodes` after it don't run, and its
  // other inputs stand for their results. Those must have room for them.
  struct SkipIfDistinct {
    int nodes;
  };
  // The `fallback_nodes` after it are its steps as written. They run only if it doesn't.
  struct Fuse {
    Fusion fusion;
    // Of the operation.
    std::vector<ArrayType> results;
    int fallback_nodes;
    // It runs only if its inputs turn out to be larger.
    int64_t small_bytes;
    // Whether the steps may also run for want of memory, which they can't if they round otherwise.
    bool is_optional;
  };
  using Action =
      std::variant<Kernel, View, RequireOrder, SortCopy, ExamineKeys, ExamineSource, Pack, Trim,
                   CheckLengths, RefuseIf, NumbersBelow, SkipIfDistinct, Fuse>;

  // Upper bounds. No member has a default, so a node can't leave one out.
  struct Cost {
    int64_t bytes_touched;
    int64_t scratch_bytes;
  };

  struct Node {
    Action action;
    ValueIds inputs;
    // A Fuse has its bindings instead.
    ValueIds results;
    // The step that its errors name. Storing a source has none.
    int step;
    Cost cost;
    // Which of the `step_groups` shares its time. Without one, its step has it all.
    int group = Graph::kNone;

    // How many of the nodes after it may not run.
    int skippable_nodes() const {
      if (const auto* fuse = std::get_if<Fuse>(&action)) return fuse->fallback_nodes;
      const auto* skip = std::get_if<SkipIfDistinct>(&action);
      return skip != nullptr ? skip->nodes : 0;
    }
  };

  // The steps that share the node's time.
  std::span<const int> StepsOf(const Node& node) const {
    if (node.group != Graph::kNone) return step_groups[node.group];
    return {&node.step, node.step == Graph::kNone ? 0U : 1U};
  }

  // It must outlive this.
  const Plan* plan = nullptr;
  int source_count = 0;
  // For each value: the graph's, then those that lowering adds.
  std::vector<ArrayType> types;
  std::vector<Node> nodes;
  // The operations of the kernels that are no step's own.
  std::vector<std::unique_ptr<const Op>> added_ops;
  std::vector<std::vector<int>> step_groups;
  // One for each of the plan's.
  std::vector<ValueId> outputs;
  // The steps that an output depends on, in order.
  std::vector<int> needed_steps;
  PlanForecast forecast;
};

}  // namespace warpset::internal
