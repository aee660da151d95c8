#include "warpset/plan/execute.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "warpset/base/status.h"
#include "warpset/plan/live_values.h"
#include "warpset/plan/ordering.h"
#include "warpset/plan/run_in_pieces.h"
#include "warpset/plan/run_step.h"
#include "warpset/plan/step_name.h"
#include "warpset/plan/step_reports.h"

namespace warpset::internal {
namespace {

// Work that is queued can't be cancelled, so the host runs no further ahead of the stream.
constexpr int64_t kMostQueuedBytes = int64_t{16} << 30;

// A little spare room isn't worth a copy.
bool NearlyFillsItsMemory(const Array& array) {
  return array.held_bytes() - array.bytes() <= array.bytes() / 16;
}

std::optional<int> StoredOutputOf(const PhysicalPlan::Node& node) {
  if (const auto* pack = std::get_if<PhysicalPlan::Pack>(&node.action)) return pack->output;
  if (const auto* trim = std::get_if<PhysicalPlan::Trim>(&node.action)) return trim->output;
  return std::nullopt;
}

class Execution {
 public:
  Execution(const PhysicalPlan& physical, std::vector<Array> sources, Stream& stream,
            absl::FunctionRef<absl::Status()> check_cancelled)
      : physical_(physical),
        stream_(stream),
        check_cancelled_(check_cancelled),
        reports_(physical, stream.stopwatch()),
        pending_(physical.nodes),
        arrays_(physical),
        facts_(physical.types.size()) {
    borrowed_.reserve(physical.source_count);
    for (ValueId id = 0; id < physical.source_count; ++id) {
      if (!sources[id].IsFrom(stream.allocator())) borrowed_.push_back(sources[id]);
      Put(id, std::move(sources[id]), /*fresh=*/false);
    }
  }

  absl::StatusOr<PlanOutcome> Run() && {
    for (const Node& node : physical_.nodes) {
      const auto* fuse = std::get_if<PhysicalPlan::Fuse>(&node.action);
      const auto* fused = fuse != nullptr ? std::get_if<FusedOp>(&fuse->fusion.op) : nullptr;
      if (fused != nullptr) stream_.Prefetch(*fused);
    }
    stream_.SetCancellation(&check_cancelled_);
    absl::Status status = RunNodes();
    stream_.SetCancellation(nullptr);
    reports_.End();
    status.Update(stream_.Synchronize());

    PlanOutcome outcome = {{}, std::move(reports_).Finish(), outgrown_};
    if (!status.ok()) return status;
    if (outgrown_) return outcome;
    outcome.outputs.reserve(physical_.outputs.size());
    for (size_t index = 0; index < physical_.outputs.size(); ++index) {
      const ValueId id = physical_.outputs[index];
      const bool is_counted = physical_.plan->outputs[index].use == Plan::Use::kCount;
      outcome.outputs.push_back(
          {physical_.types[id].dtype, facts_[id].length, is_counted ? Array() : arrays_.Take(id)});
    }
    return outcome;
  }

 private:
  using Node = PhysicalPlan::Node;
  using Arrays = std::vector<Array>;

  // What is remembered of a value once its elements are gone.
  struct Facts {
    int64_t length = 0;
    // Whether its memory was allocated for it by this plan.
    bool fresh = false;
  };

  absl::Status RunNodes() {
    while (!pending_.empty() && !outgrown_) {
      WARPSET_RETURN_IF_ERROR(check_cancelled_());
      const Node& node = pending_.front();
      pending_ = pending_.subspan(1);
      if (absl::Status status = RunNode(node); !status.ok()) {
        const bool is_the_plans = absl::IsInvalidArgument(status) || absl::IsOutOfRange(status);
        if (is_the_plans) WARPSET_RETURN_IF_ERROR(RunStepsBefore(node.step));
        return status;
      }
    }
    return absl::OkStatus();
  }

  // Fusions reorder steps, but the error to report is that of the first step as written to fail.
  absl::Status RunStepsBefore(int failed_step) {
    std::vector<const Node*> earlier;
    for (const Node& node : pending_) {
      if (node.step != Graph::kNone && node.step < failed_step && !StoredOutputOf(node) &&
          node.skippable_nodes() == 0) {
        earlier.push_back(&node);
      }
    }
    std::ranges::stable_sort(earlier, {}, &Node::step);
    for (const Node* node : earlier) {
      WARPSET_RETURN_IF_ERROR(check_cancelled_());
      WARPSET_RETURN_IF_ERROR(RunNode(*node));
      if (outgrown_) break;
    }
    return absl::OkStatus();
  }

  absl::Status RunNode(const Node& node) {
    reports_.Begin(node);
    absl::Status status =
        std::visit([&](const auto& action) { return Run(action, node, arrays_.TakeInputs(node)); },
                   node.action);
    queued_bytes_ += node.cost.bytes_touched;
    if (status.ok() && queued_bytes_ > kMostQueuedBytes) {
      queued_bytes_ = 0;
      status = stream_.Synchronize();
    }
    if (status.ok()) return status;
    if (const std::optional<int> output = StoredOutputOf(node)) {
      return WithContext(status, absl::StrCat("output ", *output));
    }
    if (node.step == Graph::kNone) return WithContext(status, "an output");
    return WithContext(status, StepName(physical_.plan->steps[node.step]));
  }

  absl::Status Run(const PhysicalPlan::Kernel& kernel, const Node& node, Arrays inputs) {
    return RunOperation(kernel, node, std::move(inputs));
  }

  absl::Status Run(const PhysicalPlan::View& view, const Node& node, Arrays inputs) {
    return RunOperation(
        {.op = view.op, .only_counts = false, .may_share = true, .in_pieces = false}, node,
        std::move(inputs));
  }

  absl::Status Run(const PhysicalPlan::RequireOrder& check, const Node&, const Arrays& inputs) {
    return RequireSorted(inputs[0], check.need, stream_);
  }

  absl::Status Run(const PhysicalPlan::ExamineKeys& check, const Node&, const Arrays& keys) {
    return ExamineKeys(keys, check.descending, stream_);
  }

  // What is learnt of a part of an array is forgotten with it.
  absl::Status Run(const PhysicalPlan::ExamineSource&, const Node&, const Arrays& inputs) {
    return NearlyFillsItsMemory(inputs[0]) ? DetermineOrder(inputs[0], stream_) : absl::OkStatus();
  }

  absl::Status Run(const PhysicalPlan::SortCopy& copy, const Node& node, const Arrays& inputs) {
    WARPSET_ASSIGN_OR_RETURN(Array sorted, SortIfNeeded(inputs[0], copy.descending, stream_));
    Put(node.results[0], std::move(sorted), /*fresh=*/false);
    return absl::OkStatus();
  }

  absl::Status Run(const PhysicalPlan::Pack&, const Node& node, const Arrays& inputs) {
    WARPSET_ASSIGN_OR_RETURN(Array array, PackIfSmaller(inputs[0], stream_));
    Put(node.results[0], std::move(array), facts_[node.inputs[0]].fresh);
    return absl::OkStatus();
  }

  absl::Status Run(const PhysicalPlan::Trim&, const Node& node, Arrays inputs) {
    Array& array = inputs[0];
    const bool fit_to_keep = facts_[node.inputs[0]].fresh ? NearlyFillsItsMemory(array)
                                                          : array.held_bytes() == array.bytes();
    if (!fit_to_keep && !array.is_packed()) {
      WARPSET_ASSIGN_OR_RETURN(array, CopyArray(array, stream_));
    }
    Put(node.results[0], std::move(array), /*fresh=*/false);
    return absl::OkStatus();
  }

  absl::Status Run(const PhysicalPlan::CheckLengths& check, const Node&, const Arrays& inputs) {
    return InferResults(*check.op, TypesOf(inputs)).status();
  }

  absl::Status Run(const PhysicalPlan::RefuseIf& check, const Node&, const Arrays& inputs) {
    WARPSET_ASSIGN_OR_RETURN(const bool holds, ReadElement<bool>(inputs[0], 0, stream_));
    return holds ? absl::InvalidArgumentError(check.message) : absl::OkStatus();
  }

  absl::Status Run(const PhysicalPlan::NumbersBelow& numbers, const Node& node,
                   const Arrays& inputs) {
    WARPSET_ASSIGN_OR_RETURN(const double total, ReadElement<double>(inputs[0], 0, stream_));
    if (total > kMaxLength) {
      return absl::ResourceExhaustedError(absl::StrFormat(
          "the result would have %.0f rows, and no array has over %d", total, kMaxLength));
    }
    const auto rows = static_cast<int64_t>(total);
    if (numbers.only_counts) {
      for (const ValueId id : node.results) facts_[id].length = rows;
    } else if (rows > physical_.types[node.results[0]].length.max) {
      outgrown_ = {node.step, rows};
    } else {
      const Op arange = Arange{.length = static_cast<uint64_t>(rows)};
      return RunOperation({&arange, false, false, false}, node, {});
    }
    return absl::OkStatus();
  }

  absl::Status Run(const PhysicalPlan::SkipIfDistinct& skip, const Node& node,
                   const Arrays& inputs) {
    WARPSET_RETURN_IF_ERROR(DetermineOrder(inputs[0], stream_));
    if (!inputs[0].order().distinct) return absl::OkStatus();
    Skip(skip.nodes);
    for (size_t i = 1; i < inputs.size(); ++i)
      Put(node.results[i - 1], inputs[i], facts_[node.inputs[i]].fresh);
    return absl::OkStatus();
  }

  absl::Status Run(const PhysicalPlan::Fuse& fuse, const Node& node, const Arrays& inputs) {
    const int64_t elements = CountElements(inputs);
    FusedOutcome outcome = RunFusion(fuse.fusion, inputs, fuse.small_bytes, stream_);
    if (fuse.is_optional && absl::IsResourceExhausted(outcome.status())) return absl::OkStatus();
    if (!outcome.ok() || !outcome->has_value()) return outcome.status();

    reports_.CountInput(node, elements);
    Skip(fuse.fallback_nodes);
    for (const auto [value, result] : fuse.fusion.bindings) {
      if (result == Fusion::kKeptRows) {
        facts_[value].length = (*outcome)->kept_rows;
      } else {
        Put(value, (*outcome)->arrays[result], /*fresh=*/true);
      }
    }
    return absl::OkStatus();
  }

  absl::Status RunOperation(const PhysicalPlan::Kernel& kernel, const Node& node, Arrays inputs) {
    const Op& op = *kernel.op;
    if (!std::holds_alternative<Unpack>(op)) reports_.CountInput(node, CountElements(inputs));
    WARPSET_ASSIGN_OR_RETURN(StepResults results,
                             kernel.in_pieces
                                 ? RunInPieces(op, inputs, kernel.only_counts, stream_)
                                 : RunStep(op, std::move(inputs), kernel.only_counts, stream_));
    for (size_t i = 0; i < node.results.size(); ++i) {
      facts_[node.results[i]] = {.length = results.types[i].length.max, .fresh = !results.shared};
      if (!results.arrays.empty()) arrays_.Put(node.results[i], std::move(results.arrays[i]));
    }
    return absl::OkStatus();
  }

  void Skip(int nodes) {
    arrays_.Skip(pending_.first(nodes));
    pending_ = pending_.subspan(nodes);
  }

  void Put(ValueId id, Array array, bool fresh) {
    facts_[id] = {.length = array.length(), .fresh = fresh};
    arrays_.Put(id, std::move(array));
  }

  static int64_t CountElements(const Arrays& arrays) {
    int64_t elements = 0;
    for (const Array& array : arrays) elements += array.length();
    return elements;
  }

  const PhysicalPlan& physical_;
  Stream& stream_;
  const absl::FunctionRef<absl::Status()> check_cancelled_;
  StepReports reports_;
  std::span<const Node> pending_;
  int64_t queued_bytes_ = 0;
  std::optional<PlanOutcome::Outgrown> outgrown_;
  // Freeing these wouldn't wait for this stream's kernels, so they are held until it is idle.
  Arrays borrowed_;
  LiveValues<Array> arrays_;
  std::vector<Facts> facts_;
};

}  // namespace

absl::StatusOr<PlanOutcome> ExecutePlan(const PhysicalPlan& physical, std::vector<Array> sources,
                                        Stream& stream,
                                        absl::FunctionRef<absl::Status()> check_cancelled) {
  return Execution(physical, std::move(sources), stream, check_cancelled).Run();
}

}  // namespace warpset::internal
