#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "warpset/plan/compile.h"
#include "warpset/plan/execute.h"
#include "warpset/server/exec/admission.h"
#include "warpset/server/exec/job_results.h"
#include "warpset/server/exec/job_spec.h"
#include "warpset/server/exec/request_context.h"
#include "warpset/server/exec/stage.h"
#include "warpset/server/exec/update_task.h"
#include "warpset/server/store/array_store.h"
#include "warpset/server/telemetry/metrics.h"

namespace warpset::internal::server {

// The parts of a server that its jobs share.
struct JobServices {
  Backend& backend;
  ArrayStore& store;
  Admission& admission;
  Updater& updater;
  Metrics& metrics;
  const std::atomic<Stage>& stage;
};

// Whether the server takes new work now.
absl::Status CheckServing(const JobServices& services);

// Runs one plan, for any protocol. Call the methods in the order declared, and stop at an error.
// Destroying a job frees all that it holds.
class Job {
 public:
  // `services` and `context` must outlive it.
  Job(const JobServices& services, RequestContext& context, JobSpec spec, Pace pace);

  // Checks the plan as Admit() does, and describes what would run. It takes the place of all the
  // other calls.
  absl::StatusOr<std::string> Explain();
  // The same, but gives the outputs' types.
  absl::StatusOr<std::vector<ArrayType>> Forecast();

  // For inputs whose length is known only once they have arrived, these three take the place of
  // Admit() and AllocateInputs(), and the spec starts with only its stores. The first waits for
  // `bytes`. The others never wait, since the job then holds memory, and refuse it if there is no
  // room. Grow() is given bounds on the peak memory of the whole job.
  absl::Status AdmitOpenEnded(int64_t bytes);
  absl::Status Grow(int64_t least_bytes, int64_t most_bytes);
  absl::Status SetPlan(Plan plan, std::vector<ArrayType> inputs);

  // Checks the plan against the caller's grant and the resident arrays, and waits until it can run.
  absl::Status Admit();
  // Whether it is small, and waits for neither a client nor the disk.
  bool is_interactive() const { return interactive_; }
  Stream& stream() { return *stream_; }

  // Uninitialised arrays for the spec's inputs, which any stream may write to.
  absl::StatusOr<std::vector<Array>> AllocateInputs();

  absl::Status Execute(std::vector<Array> inputs);
  // The elements of an output that is to be returned, and otherwise null.
  const Array* returned(int output) const;
  int output_count() const { return update_ ? 1 : static_cast<int>(outcome_.outputs.size()); }

  // Makes the stores or the update take effect, and describes every output.
  absl::StatusOr<std::vector<OutputInfo>> Commit();

  // Call it once the returned outputs have been read.
  JobTimings Finish();

 private:
  // Whether the server takes plans now, and the caller may use the names in this one.
  absl::Status CheckAllowed() const;
  // Takes a snapshot, and compiles the plan for it.
  absl::StatusOr<Demand> Prepare();
  Demand DemandOf(const PlanForecast& forecast) const;
  absl::Status RunPlan(std::vector<Array> inputs);
  // Prepares to run the plan again, with room for the step that had too little.
  absl::Status MakeRoom(PlanOutcome::Outgrown outgrown);
  // Replaces the reservation with a bulk one, if there is room at once.
  bool TryToReserve(const Demand& demand);
  absl::Status GrowTo(Demand demand);
  absl::StatusOr<Array> Resolve(const JobSpec::Read& read) const;
  absl::Status Store(int64_t held_bytes, std::vector<OutputInfo>& outputs);
  absl::StatusOr<std::vector<OutputInfo>> Update();
  void DropSnapshot();
  void EndPhase(Phase phase);

  const JobServices& services_;
  RequestContext& context_;
  JobSpec spec_;
  const Pace pace_;
  std::optional<UpdateTask> update_;
  PhysicalPlan physical_;
  bool interactive_ = false;
  absl::Time phase_start_ = absl::Now();
  std::array<absl::Duration, kPhaseCount> phases_ = {};

  // The order matters for destruction: the stream finishes, then the arrays are freed, and only
  // then does the reservation admit other jobs.
  std::optional<Admission::Reservation> reservation_;
  std::vector<ResidentPtr> snapshot_;
  // Until the plan runs, one for each of `spec_.operands`.
  std::vector<Array> operands_;
  std::vector<StoreRequest> stores_;
  PlanOutcome outcome_;
  StreamLease stream_;
};

}  // namespace warpset::internal::server
