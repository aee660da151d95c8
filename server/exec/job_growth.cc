// A job whose inputs arrive before their length is known. It is a bulk job from the start, however
// little it holds, so that no plan that runs alone can start and leave it no room to grow.
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "warpset/base/byte_size.h"
#include "warpset/base/status.h"
#include "warpset/server/errors.h"
#include "warpset/server/exec/job.h"

namespace warpset::internal::server {
namespace {

Demand AsBulk(Demand demand) {
  demand.work_bytes = std::numeric_limits<int64_t>::max();
  demand.pace = Pace::kClient;
  return demand;
}

}  // namespace

absl::Status Job::AdmitOpenEnded(int64_t bytes) {
  WARPSET_RETURN_IF_ERROR(CheckAllowed());
  WARPSET_ASSIGN_OR_RETURN(Admission::Reservation reservation,
                           services_.admission.Admit(context_, AsBulk({.most_bytes = bytes}),
                                                     [&] { context_.MarkBlocking(); }));
  reservation_.emplace(std::move(reservation));
  WARPSET_ASSIGN_OR_RETURN(stream_, services_.backend.AcquireStream(Priority::kBulk));
  EndPhase(Phase::kQueue);
  return absl::OkStatus();
}

absl::Status Job::Grow(int64_t least_bytes, int64_t most_bytes) {
  const Demand demand = {.least_bytes = least_bytes, .most_bytes = most_bytes};
  WARPSET_RETURN_IF_ERROR(services_.admission.CheckFeasible(demand));
  return GrowTo(demand);
}

absl::Status Job::SetPlan(Plan plan, std::vector<ArrayType> inputs) {
  spec_.plan = std::move(plan);
  spec_.inputs = std::move(inputs);
  WARPSET_ASSIGN_OR_RETURN(const Demand demand, Prepare());
  return GrowTo(demand);
}

absl::Status Job::GrowTo(Demand demand) {
  demand = AsBulk(demand);
  if (reservation_->Covers(demand) || TryToReserve(demand)) return absl::OkStatus();
  return Refuse(Refusal::kQueue,
                absl::StrCat("the upload has come to need ", FormatBytes(demand.most_bytes),
                             " of memory, which other plans hold; nothing was stored, so retry "
                             "later"));
}

}  // namespace warpset::internal::server
