#include "warpset/plan/sets/estimate.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <iterator>
#include <queue>
#include <utility>

namespace warpset::internal {
namespace {

constexpr double kImpossible = std::numeric_limits<double>::infinity();
// Makes a cost outweigh any other that is possible.
constexpr double kLastResort = 1e9;

int64_t CappedSum(int64_t a, int64_t b, int64_t cap) { return a > cap - b ? cap : a + b; }

// Each child after the first that isn't an operand has a slot keep the result so far.
int SlotsFor(const SetEstimate& node) {
  const bool counts = node.kind == SetTree::Kind::kAtLeast;
  int slots = node.children[0].slots;
  if (counts) return CounterDigits(node.threshold) + 1 + slots;
  if (node.children.size() > 1 && !node.children[1].is_operand()) {
    slots = std::max(slots, node.children[1].slots + 1);
  }
  return slots;
}

}  // namespace

int CounterDigits(int64_t threshold) {
  return std::bit_width(static_cast<uint64_t>(threshold - 1));
}

SetEstimator::SetEstimator(const NodeBuilder& builder, DType dtype)
    : builder_(builder), rates_(builder.rates()), dtype_(dtype), width_(ByteWidth(dtype)) {}

SetEstimate SetEstimator::Estimate(const SetTree& tree, bool only_counts,
                                   bool is_of_multisets) const {
  if (tree.kind == SetTree::Kind::kOperand) return EstimateOperand(tree.value);
  SetEstimate node = {.kind = tree.kind, .threshold = tree.threshold};
  node.children.reserve(tree.children.size());
  for (const SetTree& child : tree.children) {
    node.children.push_back(Estimate(child, /*only_counts=*/false));
    node.children.back().is_subtracted = child.is_subtracted;
  }
  Bound(node);
  Choose(node, only_counts, is_of_multisets);
  if (std::ranges::count(node.children, true, &SetEstimate::is_subtracted) < 2) return node;

  // Taking away many sets in turn reads what is left each time, so their union may be quicker.
  SetEstimate regrouped = {.kind = SetTree::Kind::kIntersection};
  SetEstimate subtracted = {.kind = SetTree::Kind::kUnion, .threshold = 1, .is_subtracted = true};
  for (const SetEstimate& child : node.children) {
    (child.is_subtracted ? subtracted : regrouped).children.emplace_back(child).is_subtracted =
        false;
  }
  Bound(subtracted);
  Choose(subtracted, /*only_counts=*/false, /*is_of_multisets=*/false);
  regrouped.children.push_back(std::move(subtracted));
  Bound(regrouped);
  Choose(regrouped, only_counts, /*is_of_multisets=*/false);
  return std::move(regrouped.cost < node.cost ? regrouped : node);
}

SetEstimate SetEstimator::EstimateOperand(ValueId id) const {
  const SetSummary& summary = builder_.summary(id);
  SetEstimate operand = {
      .value = id, .most_keys = builder_.type(id).length.max, .prefixes = summary.prefixes};
  const uint64_t greatest_rank = ~uint64_t{0} >> (64 - 8 * std::min(ByteWidth(dtype_), 8));
  operand.prefixes.last = std::min(operand.prefixes.last, PrefixOf(greatest_rank));
  if (summary.blocks > 0) operand.listed_blocks = summary.blocks;
  if (summary.is_packed) {
    // Beyond its time, unpacking takes memory that others may be waiting for.
    operand.cost = 2 * rates_.call + operand.most_keys * width_ * rates_.unpacked_byte;
    if (builder_.spares_memory()) operand.cost *= kLastResort;
  }
  return operand;
}

void SetEstimator::Bound(SetEstimate& node) {
  std::ranges::stable_sort(node.children, std::greater(), [](const SetEstimate& child) {
    return child.is_operand() ? -1 : child.slots;
  });
  node.slots = SlotsFor(node);
  if (node.kind == SetTree::Kind::kIntersection) {
    node.most_keys = kMaxLength;
    for (const SetEstimate& child : node.children) {
      if (child.is_subtracted) continue;
      node.most_keys = std::min(node.most_keys, child.most_keys);
      node.listed_blocks = std::min(node.listed_blocks, child.listed_blocks);
      node.prefixes = {std::max(node.prefixes.first, child.prefixes.first),
                       std::min(node.prefixes.last, child.prefixes.last)};
    }
  } else {
    node.listed_blocks = 0;
    node.prefixes = {PrefixRange{}.last, 0};
    for (const SetEstimate& child : node.children) {
      if (child.most_keys == 0) continue;
      node.most_keys = CappedSum(node.most_keys, child.most_keys, kMaxLength);
      node.listed_blocks =
          CappedSum(node.listed_blocks, child.listed_blocks, SetEstimate::kUnlisted);
      node.prefixes = {std::min(node.prefixes.first, child.prefixes.first),
                       std::max(node.prefixes.last, child.prefixes.last)};
    }
    if (node.kind == SetTree::Kind::kAtLeast) {
      node.most_keys =
          node.threshold > std::ssize(node.children) ? 0 : node.most_keys / node.threshold;
    }
  }
}

void SetEstimator::Choose(SetEstimate& node, bool only_counts, bool is_of_multisets) const {
  using enum SetTree::Kind;
  if (node.most_keys == 0 || node.prefixes.size() == 0) {
    node.most_keys = 0;
    return;
  }
  node.cost = kImpossible;
  const auto consider = [&](SetMethod method, double cost) {
    if (cost >= node.cost) return;
    node.method = method;
    node.cost = cost;
  };

  double children_cost = 0;
  double keys = 0;
  for (const SetEstimate& child : node.children) {
    children_cost += child.cost;
    keys += child.most_keys;
  }
  const double result_bytes = only_counts ? 0 : node.most_keys * width_;
  const double children = node.children.size();
  // Otherwise only a stable sort keeps the first of equal keys.
  const bool in_any_order = CombinesInAnyOrder(dtype_);
  if (in_any_order && node.kind != kAtLeast) {
    consider(SetMethod::kMerges, children_cost + MergesCost(node));
  }
  if (is_of_multisets) return;
  if (!in_any_order || node.kind == kUnion || node.kind == kAtLeast) {
    consider(SetMethod::kSort,
             children_cost + (4 + children / 6) * rates_.call + keys * width_ * rates_.sorted_byte);
  }
  if (!IsInteger(dtype_)) return;
  if ((node.kind == kUnion || node.kind == kAtLeast) && children <= kMostSets) {
    const double counted_key =
        children <= AtLeast::kMostTiledSets ? rates_.hashed_key : rates_.bucketed_key;
    // A union's bound supposes that no key repeats, and most do.
    consider(SetMethod::kHashTables, children_cost + rates_.partition + keys * counted_key +
                                         result_bytes / 2 * rates_.sorted_byte);
  }
  if (node.slots > SetProgram::kMostSlots) return;

  double bitmaps_cost =
      DomainCost(node) +
      std::min(result_bytes, width_ * kBlockKeys * node.most_blocks()) * rates_.unpacked_byte;
  node.ForEachOperand([&](const SetEstimate& operand) {
    bitmaps_cost += BitmapsCost(operand, node.most_blocks());
  });
  consider(SetMethod::kBitmaps, bitmaps_cost);

  // Two plain sets have kernels of their own, which also look a few keys up.
  const bool is_plain_pair =
      children == 2 && std::ranges::all_of(node.children, [&](const SetEstimate& child) {
        return child.is_operand() && !builder_.summary(child.value).is_packed;
      });
  if (node.kind != kIntersection || is_plain_pair) return;
  const auto shortest = std::ranges::min_element(node.children, {}, [](const SetEstimate& child) {
    return std::pair(child.is_subtracted, child.most_keys);
  });
  node.candidates = static_cast<int>(shortest - node.children.begin());
  const double filter_cost = only_counts ? 0 : rates_.call + result_bytes * rates_.merged_byte;
  consider(SetMethod::kCandidates, CandidatesCost(node, *shortest) + filter_cost);
}

double SetEstimator::DomainCost(const SetEstimate& node) const {
  if (!node.lists_its_blocks()) return 1.5 * rates_.call;
  return 6 * rates_.call + node.listed_blocks * sizeof(uint64_t) * rates_.sorted_byte;
}

double SetEstimator::BitmapsCost(const SetEstimate& operand, int64_t blocks) const {
  if (!IsInteger(dtype_) || width_ < 2) return kImpossible;
  const SetSummary& summary = builder_.summary(operand.value);
  const double own_blocks =
      std::min(operand.most_blocks(), std::max<int64_t>(operand.most_keys, 1));
  const double share = std::min(1.0, blocks / own_blocks);
  const double visits = blocks * rates_.visited_block + share * own_blocks * rates_.bitmap;
  const double lists = share * operand.most_keys * rates_.listed_key;
  if (summary.blocks > 0) {
    return visits + (operand.most_keys > summary.blocks * kMostListedKeys ? 0 : lists);
  }
  // A plain operand is searched for each block's keys.
  return operand.cost + visits + lists + 2 * rates_.lookup * blocks;
}

double SetEstimator::MergesCost(const SetEstimate& node) const {
  const double merged_key = width_ * rates_.merged_byte;
  double cost = (node.children.size() - 1) * rates_.call;
  if (node.kind == SetTree::Kind::kIntersection) {
    // Left out is the merge of the shortest child with itself.
    const auto merge = [&](double keys) {
      return std::min((node.most_keys + keys) * merged_key, node.most_keys * rates_.lookup);
    };
    for (const SetEstimate& child : node.children) cost += merge(child.most_keys);
    return cost - merge(node.most_keys);
  }
  std::priority_queue<double, std::vector<double>, std::greater<>> lengths;
  for (const SetEstimate& child : node.children) lengths.push(child.most_keys);
  while (lengths.size() > 1) {
    double merged = lengths.top();
    lengths.pop();
    merged += lengths.top();
    lengths.pop();
    lengths.push(merged);
    cost += merged * merged_key;
  }
  return cost;
}

double SetEstimator::CandidatesCost(const SetEstimate& node, const SetEstimate& candidates) const {
  const double count = candidates.most_keys;
  double cost = candidates.cost + 1.5 * rates_.call + count * rates_.streamed_key;
  for (const SetEstimate& child : node.children) {
    if (&child == &candidates) continue;
    child.ForEachOperand([&](const SetEstimate& operand) {
      cost += count * rates_.candidate + rates_.call / 8;
      const int64_t blocks = builder_.summary(operand.value).blocks;
      if (blocks == 0) {
        cost +=
            operand.cost + std::min(operand.most_keys * rates_.streamed_key, count * rates_.lookup);
      } else {
        // Many candidates find their blocks in the cache.
        const bool has_bitmaps = operand.most_keys > blocks * kMostListedKeys;
        cost += std::min(
            count * rates_.lookup,
            (count * (has_bitmaps ? 1 : 6) + operand.most_keys / 8.0) * rates_.streamed_key);
      }
    });
  }
  return cost;
}

}  // namespace warpset::internal
