#include "warpset/server/exec/job.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <variant>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "warpset/base/status.h"
#include "warpset/plan/explain.h"
#include "warpset/plan/step_name.h"
#include "warpset/server/errors.h"

namespace warpset::internal::server {

absl::Status CheckServing(const JobServices& services) {
  WARPSET_RETURN_IF_ERROR(services.backend.Health());
  if (services.stage == Stage::kServing) return absl::OkStatus();
  return Refuse(Refusal::kDraining, "the server is shutting down; retry");
}

Job::Job(const JobServices& services, RequestContext& context, JobSpec spec, Pace pace)
    : services_(services), context_(context), spec_(std::move(spec)), pace_(pace) {
  if (spec_.update) update_.emplace(services.updater, services.store, *spec_.update);
}

absl::StatusOr<std::string> Job::Explain() {
  WARPSET_RETURN_IF_ERROR(CheckAllowed());
  WARPSET_RETURN_IF_ERROR(Prepare().status());
  return internal::Explain(physical_, SourceNames(spec_));
}

absl::StatusOr<std::vector<ArrayType>> Job::Forecast() {
  WARPSET_RETURN_IF_ERROR(CheckAllowed());
  WARPSET_RETURN_IF_ERROR(Prepare().status());
  return physical_.forecast.outputs;
}

absl::Status Job::Admit() {
  WARPSET_RETURN_IF_ERROR(CheckAllowed());

  // A job that waits holds no snapshot, and the arrays may grow before it is admitted.
  WARPSET_ASSIGN_OR_RETURN(Demand demand, Prepare());
  while (!reservation_ || !reservation_->Covers(demand)) {
    reservation_.reset();
    bool waited = false;
    const auto before_wait = [&] {
      context_.MarkBlocking();
      DropSnapshot();
      waited = true;
    };
    WARPSET_ASSIGN_OR_RETURN(Admission::Reservation reservation,
                             services_.admission.Admit(context_, demand, before_wait));
    reservation_.emplace(std::move(reservation));
    if (waited) {
      WARPSET_ASSIGN_OR_RETURN(demand, Prepare());
    }
  }
  WARPSET_ASSIGN_OR_RETURN(stream_, services_.backend.AcquireStream(reservation_->priority()));
  interactive_ = demand.pace == Pace::kServer && reservation_->priority() == Priority::kUrgent;
  if (!interactive_) context_.MarkBlocking();
  EndPhase(Phase::kQueue);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Array>> Job::AllocateInputs() {
  std::vector<Array> inputs;
  for (const ArrayType& type : spec_.inputs) {
    WARPSET_ASSIGN_OR_RETURN(inputs.emplace_back(),
                             Array::Allocate(stream_->allocator(), type.dtype, type.length.max));
  }
  WARPSET_RETURN_IF_ERROR(stream_->Synchronize());
  return inputs;
}

absl::Status Job::Execute(std::vector<Array> inputs) {
  const bool may_run_again =
      std::ranges::any_of(physical_.nodes, [](const PhysicalPlan::Node& node) {
        return std::holds_alternative<PhysicalPlan::NumbersBelow>(node.action);
      });
  if (!may_run_again) return RunPlan(std::move(inputs));

  absl::Status status = RunPlan(inputs);
  for (int stops = 1; status.ok() && outcome_.outgrown; ++stops) {
    const PlanOutcome::Outgrown outgrown = *outcome_.outgrown;
    // Otherwise a plan of many joins would run once for each.
    constexpr int kMostExactStops = 2;
    if (stops > kMostExactStops) {
      for (Plan::Step& step : spec_.plan.steps)
        AllowRows(step.op, std::min(2 * outgrown.rows, kMaxLength));
    }
    status = MakeRoom(outgrown);
    if (status.ok()) status = RunPlan(inputs);
    if (RefusalOf(status) == Refusal::kMemory) {
      return WithContext(status, absl::StrCat(StepName(spec_.plan.steps[outgrown.step]), " gives ",
                                              outgrown.rows, " rows"));
    }
  }
  return status;
}

absl::Status Job::MakeRoom(PlanOutcome::Outgrown outgrown) {
  // Each row takes its own number, and that of the row that it comes from.
  WARPSET_RETURN_IF_ERROR(services_.admission.CheckFeasible({.least_bytes = 16 * outgrown.rows}));
  AllowRows(spec_.plan.steps[outgrown.step].op, outgrown.rows);
  DropSnapshot();
  stream_.reset();
  if (spec_.inputs.empty()) {
    reservation_.reset();
    return Admit();
  }
  // It holds its inputs, and so mustn't wait for memory.
  WARPSET_ASSIGN_OR_RETURN(const Demand demand, Prepare());
  if (!TryToReserve(demand)) {
    return Refuse(Refusal::kQueue, absl::StrCat("other plans hold the memory for ", outgrown.rows,
                                                " rows; retry later"));
  }
  WARPSET_ASSIGN_OR_RETURN(stream_, services_.backend.AcquireStream(reservation_->priority()));
  return absl::OkStatus();
}

bool Job::TryToReserve(const Demand& demand) {
  std::optional<Admission::Reservation> larger =
      services_.admission.TryToReplace(*reservation_, demand);
  if (!larger) return false;
  reservation_.emplace(*std::move(larger));
  return true;
}

absl::Status Job::RunPlan(std::vector<Array> inputs) {
  for (size_t index = 0; index < operands_.size(); ++index) {
    const auto* literal = std::get_if<HostArray>(&spec_.operands[index]);
    if (literal == nullptr) continue;
    Array& array = operands_[index];
    WARPSET_ASSIGN_OR_RETURN(
        array, Array::Allocate(stream_->allocator(), literal->dtype, literal->length()));
    if (array.length() > 0) WARPSET_RETURN_IF_ERROR(stream_->Write(array, 0, literal->bytes));
    services_.metrics.Received(array.bytes());
  }
  EndPhase(Phase::kUpload);

  std::ranges::move(operands_, std::back_inserter(inputs));
  WARPSET_ASSIGN_OR_RETURN(outcome_, ExecutePlan(physical_, std::move(inputs), *stream_,
                                                 [&] { return context_.CheckCancelled(); }));
  for (const PlanOutcome::StepReport& step : outcome_.steps) services_.metrics.StepRan(step);
  EndPhase(Phase::kExecute);
  return absl::OkStatus();
}

const Array* Job::returned(int output) const {
  const bool is_returned = !update_ && spec_.plan.outputs[output].use == Plan::Use::kReturn;
  return is_returned ? &outcome_.outputs[output].array : nullptr;
}

absl::StatusOr<std::vector<OutputInfo>> Job::Commit() {
  if (update_) return Update();
  std::vector<OutputInfo> outputs;
  outputs.reserve(outcome_.outputs.size());
  int64_t held_bytes = 0;
  for (int index = 0; index < output_count(); ++index) {
    outputs.push_back({outcome_.outputs[index].dtype, outcome_.outputs[index].length});
    if (const Array* array = returned(index)) held_bytes += Charged(array->held_bytes());
  }

  if (!stores_.empty()) WARPSET_RETURN_IF_ERROR(Store(held_bytes, outputs));
  reservation_->ShrinkTo(held_bytes);
  return outputs;
}

absl::Status Job::Store(int64_t held_bytes, std::vector<OutputInfo>& outputs) {
  WARPSET_RETURN_IF_ERROR(context_.CheckCancelled());
  for (size_t index = 0; index < stores_.size(); ++index) {
    StoreRequest& store = stores_[index];
    store.array = std::move(outcome_.outputs[spec_.stores[index].output].array);
    store.bytes = Charged(store.array.held_bytes());
    held_bytes += store.bytes;
  }
  // The disk may be slow, and others can have the plan's scratch meanwhile.
  reservation_->ShrinkTo(held_bytes);
  WARPSET_ASSIGN_OR_RETURN(
      const std::vector<ResidentPtr> stored,
      services_.store.Commit(stores_, *stream_, [&] { return context_.CheckCancelled(); }));
  const std::string caller = context_.caller();
  for (size_t index = 0; index < stored.size(); ++index) {
    LOG(INFO) << "stored " << DescribeResident(*stored[index]) << " for " << caller;
    outputs[spec_.stores[index].output].stored = InfoOf(*stored[index]);
  }
  stores_.clear();
  if (std::ranges::any_of(stored, &Resident::persisted)) EndPhase(Phase::kPersist);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<OutputInfo>> Job::Update() {
  DropSnapshot();
  const auto release = [this] {
    stream_.reset();
    reservation_.reset();
  };
  WARPSET_ASSIGN_OR_RETURN(const UpdateResult result, update_->Apply(std::move(outcome_.outputs),
                                                                     *stream_, context_, release));
  release();
  LOG_IF(INFO, !result.repeated && result.added + result.removed > 0)
      << "updated " << QuoteClientText(update_->name()) << " (version " << result.version << ", "
      << result.removed << " removed, " << result.added << " added) for " << context_.caller();
  EndPhase(Phase::kPersist);
  return std::vector<OutputInfo>{{.dtype = result.dtype, .updated = result}};
}

JobTimings Job::Finish() {
  EndPhase(Phase::kDownload);
  const auto spent = [this](Phase phase) { return phases_[static_cast<int>(phase)]; };
  JobTimings timings = {.queue = spent(Phase::kQueue),
                        .upload = spent(Phase::kUpload),
                        .download = spent(Phase::kPersist) + spent(Phase::kDownload)};
  timings.steps.reserve(outcome_.steps.size());
  for (const PlanOutcome::StepReport& step : outcome_.steps) {
    timings.steps.push_back({spec_.plan.steps[step.step].id, step.operation, step.duration});
  }
  return timings;
}

absl::Status Job::CheckAllowed() const {
  WARPSET_RETURN_IF_ERROR(CheckServing(services_));
  if (update_) WARPSET_RETURN_IF_ERROR(context_.grant().CheckWrite(update_->name()));
  for (const std::string& name : spec_.names) {
    WARPSET_RETURN_IF_ERROR(context_.grant().CheckRead(name));
  }
  for (const JobSpec::Store& store : spec_.stores) {
    WARPSET_RETURN_IF_ERROR(context_.grant().CheckWrite(store.request.name));
  }
  return absl::OkStatus();
}

void Job::EndPhase(Phase phase) {
  const absl::Time now = absl::Now();
  const absl::Duration spent = now - std::exchange(phase_start_, now);
  phases_[static_cast<int>(phase)] += spent;
  services_.metrics.PhaseEnded(phase, spent);
  context_.grant().team->AddTime(phase, spent);
  context_.NoteProgress();
}

}  // namespace warpset::internal::server
