// The forecast walks the nodes as the executor does, with sizes in place of arrays.
#include "warpset/plan/forecast.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "absl/numeric/int128.h"
#include "warpset/base/arithmetic.h"
#include "warpset/plan/live_values.h"

namespace warpset::internal {
namespace {

int64_t Saturate(absl::int128 bytes) {
  return static_cast<int64_t>(std::min<absl::int128>(bytes, std::numeric_limits<int64_t>::max()));
}

// Bounds on what the budget is charged for an array.
Extent ChargeFor(const ArrayType& type) {
  return {RoundUp(type.length.min * ByteWidth(type.dtype), Allocator::kAlignment),
          RoundUp(type.most_bytes(), Allocator::kAlignment)};
}

// Bounds on the bytes in use, and on their peak.
class MemoryTracker {
 public:
  // Stands for an allocation: it counts until its last copy is dropped.
  using Block = std::shared_ptr<const Extent>;

  Block Allocate(Extent bytes) {
    least_.Add(bytes.min);
    most_.Add(bytes.max);
    return {new Extent(bytes), [this](const Extent* freed) {
              least_.Add(-freed->min);
              most_.Add(-freed->max);
              delete freed;
            }};
  }
  // Memory that may be taken, and is given back before anything else happens.
  void Borrow(absl::int128 most_bytes) {
    most_.Add(most_bytes);
    most_.Add(-most_bytes);
  }

  int64_t least_peak() const { return Saturate(least_.peak); }
  int64_t most_peak() const { return Saturate(most_.peak); }

 private:
  struct Gauge {
    absl::int128 now = 0;
    absl::int128 peak = 0;

    void Add(absl::int128 bytes) { peak = std::max(peak, now += bytes); }
  };

  Gauge least_;
  Gauge most_;
};

// What becomes of every fused operation, in one way for a plan to go.
enum class Fate : uint8_t { kRuns, kDeclines, kLacksMemory };

class MemoryWalk {
 public:
  MemoryWalk(const PhysicalPlan& physical, Fate fate)
      : physical_(physical), fate_(fate), blocks_(physical) {
    const Block source = memory_.Allocate({});
    for (ValueId id = 0; id < physical.source_count; ++id) blocks_.Put(id, source);
    while (next_ < physical.nodes.size()) {
      const Node& node = physical.nodes[next_++];
      work_bytes_ += node.cost.bytes_touched;
      std::visit([&](const auto& action) { Advance(action, node); }, node.action);
    }
  }

  const MemoryTracker& memory() const { return memory_; }
  int64_t work_bytes() const { return Saturate(work_bytes_); }

 private:
  using Node = PhysicalPlan::Node;
  using Block = MemoryTracker::Block;

  void Advance(const PhysicalPlan::Kernel& kernel, const Node& node) {
    Produce(node, kernel.only_counts ? 0 : node.results.size(), kernel.may_share);
  }
  void Advance(const PhysicalPlan::SortCopy&, const Node& node) { Produce(node, 1, true); }
  void Advance(const PhysicalPlan::Trim&, const Node& node) { Produce(node, 1, true); }
  void Advance(const PhysicalPlan::RequireOrder&, const Node& node) { Produce(node, 0, false); }
  void Advance(const PhysicalPlan::ExamineKeys&, const Node& node) { Produce(node, 0, false); }
  void Advance(const PhysicalPlan::ExamineSource&, const Node& node) { Produce(node, 0, false); }

  void Advance(const PhysicalPlan::CheckLengths&, const Node& node) { Produce(node, 0, false); }
  void Advance(const PhysicalPlan::RefuseIf&, const Node& node) { Produce(node, 0, false); }
  void Advance(const PhysicalPlan::SkipIfDistinct& skip, const Node& node) {
    Produce(node, 0, false);
    end_of_skippable_ = next_ + skip.nodes;
  }
  void Advance(const PhysicalPlan::NumbersBelow& numbers, const Node& node) {
    Produce(node, numbers.only_counts ? 0 : 1, false);
  }

  void Advance(const PhysicalPlan::View&, const Node& node) {
    const std::vector<Block> inputs = blocks_.TakeInputs(node);
    for (size_t i = 0; i < node.results.size(); ++i) blocks_.Put(node.results[i], inputs[i]);
  }

  // The packed form is smaller than the input that it replaces, and is made only if there is room.
  void Advance(const PhysicalPlan::Pack&, const Node& node) {
    Block block = blocks_.Take(node.inputs[0]);
    if (const int64_t packing = node.cost.scratch_bytes; packing > 0) {
      const int64_t extra = fate_ == Fate::kLacksMemory ? 0 : packing;
      memory_.Borrow(extra);
      const bool is_still_read = block.use_count() > 1;
      const int64_t most = block->max + (is_still_read ? extra : 0);
      block.reset();
      block = memory_.Allocate({0, most});
    }
    blocks_.Put(node.results[0], block);
  }

  void Advance(const PhysicalPlan::Fuse& fuse, const Node& node) {
    if (fate_ == Fate::kDeclines || !fuse.is_optional) {
      absl::int128 bytes = node.cost.scratch_bytes;
      for (const ArrayType& result : fuse.results) bytes += ChargeFor(result).max;
      memory_.Borrow(bytes);
    }
    blocks_.TakeInputs(node);
    if (fate_ != Fate::kRuns) return;

    // The inputs go before the results come, since the lower bound must hold for the steps too.
    blocks_.Skip(std::span(physical_.nodes).subspan(next_, fuse.fallback_nodes));
    next_ += fuse.fallback_nodes;
    const auto* fused = std::get_if<FusedOp>(&fuse.fusion.op);
    const bool steps_may_share = fused != nullptr && std::holds_alternative<TopK>(*fused);
    std::vector<Block> results;
    for (const ArrayType& result : fuse.results) {
      const Extent bytes = ChargeFor(result);
      results.push_back(memory_.Allocate({steps_may_share ? 0 : bytes.min, bytes.max}));
    }
    for (const auto [value, result] : fuse.fusion.bindings) {
      if (result != Fusion::kKeptRows) blocks_.Put(value, results[result]);
    }
  }

  // Makes the node's first `count` results. One that may share keeps its input's memory alive
  // instead, and takes none.
  void Produce(const Node& node, size_t count, bool may_share) {
    const std::vector<Block> inputs = blocks_.TakeInputs(node);
    std::vector<Block> results;
    for (size_t i = 0; i < count; ++i) {
      Extent bytes = ChargeFor(physical_.types[node.results[i]]);
      if (may_share) bytes = {0, std::max(bytes.max, inputs[i]->max)};
      if (next_ <= end_of_skippable_) bytes.min = 0;
      results.push_back(memory_.Allocate(bytes));
    }
    memory_.Borrow(node.cost.scratch_bytes);
    for (size_t i = 0; i < count; ++i) blocks_.Put(node.results[i], results[i]);
  }

  const PhysicalPlan& physical_;
  const Fate fate_;
  size_t next_ = 0;
  // Nodes before this may not run, and so add nothing to the lower bound.
  size_t end_of_skippable_ = 0;
  MemoryTracker memory_;  // Outlives the blocks.
  LiveValues<Block> blocks_;
  absl::int128 work_bytes_ = 0;
};

}  // namespace

PlanForecast Forecast(const PhysicalPlan& physical) {
  const MemoryWalk walk(physical, Fate::kRuns);
  PlanForecast forecast = {.outputs = {},
                           .least_bytes = walk.memory().least_peak(),
                           .most_bytes = walk.memory().most_peak(),
                           .work_bytes = walk.work_bytes()};
  if (std::ranges::any_of(physical.nodes, [](const PhysicalPlan::Node& node) {
        return std::holds_alternative<PhysicalPlan::Fuse>(node.action);
      })) {
    forecast.most_bytes = MemoryWalk(physical, Fate::kDeclines).memory().most_peak();
  }
  forecast.outputs.reserve(physical.outputs.size());
  for (const ValueId output : physical.outputs) forecast.outputs.push_back(physical.types[output]);
  return forecast;
}

int64_t EssentialBytes(const PhysicalPlan& physical) {
  return MemoryWalk(physical, Fate::kLacksMemory).memory().most_peak();
}

int64_t BytesIfFused(const PhysicalPlan& physical) {
  return MemoryWalk(physical, Fate::kRuns).memory().most_peak();
}

}  // namespace warpset::internal
