// Each of these adds the nodes that make up a step of ops/composite.h, and gives its results.
#pragma once

#include <vector>

#include "warpset/plan/node_builder.h"

namespace warpset::internal {

struct CompositeStep {
  ValueIds inputs;
  // What Infer() made of them.
  std::vector<ArrayType> results;
  bool only_counts = false;
};

ValueIds LowerComposite(const Join& op, const CompositeStep& step, NodeBuilder& builder);
ValueIds LowerComposite(const Repeat& op, const CompositeStep& step, NodeBuilder& builder);
ValueIds LowerComposite(const Lookup& op, const CompositeStep& step, NodeBuilder& builder);
ValueIds LowerComposite(const SortMixed& op, const CompositeStep& step, NodeBuilder& builder);
ValueIds LowerComposite(const Statistics& op, const CompositeStep& step, NodeBuilder& builder);
ValueIds LowerComposite(const FoldByKey& op, const CompositeStep& step, NodeBuilder& builder);
ValueIds LowerComposite(const Scan& op, const CompositeStep& step, NodeBuilder& builder);

}  // namespace warpset::internal
