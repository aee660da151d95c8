#include "warpset/server/admission.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "warpset/base/status.h"
#include "warpset/memory/budget.h"
#include "warpset/server/errors.h"

namespace warpset::internal::server {
namespace {

constexpr int64_t kSmallWorkBytes = int64_t{8} << 20;
constexpr int64_t kMostSmallLaneBytes = int64_t{512} << 20;

}  // namespace

Admission::Ticket::~Ticket() {
  if (admission_ != nullptr) admission_->Release(priority_, 1, bytes_);
}

bool Admission::Ticket::Covers(const Demand& demand) const {
  return admission_->PriorityOf(demand) == priority_ && admission_->ReservationOf(demand) <= bytes_;
}

void Admission::Ticket::ShrinkTo(int64_t bytes) {
  if (bytes < bytes_) admission_->Release(priority_, 0, std::exchange(bytes_, bytes) - bytes);
}

Admission::Admission(const Budget& budget, const ArrayStore& store, const ServerLimits& limits)
    : budget_(budget),
      small_lane_bytes_(std::min(budget.limit() / 16, kMostSmallLaneBytes)),
      store_(store),
      limits_(limits) {}

absl::Status Admission::CheckFeasible(const Demand& demand) const {
  const int64_t room = budget_.limit() - store_.bytes();
  if (demand.least_bytes <= room) return absl::OkStatus();
  return OutOfMemory(demand.least_bytes, room, budget_.limit());
}

absl::StatusOr<Admission::Ticket> Admission::Admit(const Demand& demand,
                                                   absl::FunctionRef<void()> let_go,
                                                   absl::FunctionRef<absl::Status()> proceed) {
  const Priority priority = PriorityOf(demand);
  const int64_t bytes = ReservationOf(demand);
  {
    const absl::MutexLock lock(mutex_);
    // One that reserves nothing, such as a download, delays nobody by going first.
    const bool first = lane(priority).line.size() == 0 || bytes == 0;
    if (first && HasRoom(priority, bytes)) return Enter(priority, bytes);
  }
  let_go();
  const absl::MutexLock lock(mutex_);
  WaitingLine& line = lane(priority).line;
  if (line.size() >= limits_.queued_requests) {
    return Refuse(Refusal::kQueue,
                  absl::StrFormat("the queue is full, with %d requests waiting; retry later, or "
                                  "send fewer at once",
                                  line.size()));
  }
  WARPSET_RETURN_IF_ERROR(line.Wait(mutex_, [&] { return HasRoom(priority, bytes); }, proceed));
  return Enter(priority, bytes);
}

Admission::Load Admission::load(Priority priority) const {
  const absl::MutexLock lock(mutex_);
  const Lane& lane = lanes_[static_cast<int>(priority)];
  return {.running = lane.running, .queued = lane.line.size()};
}

Priority Admission::PriorityOf(const Demand& demand) const {
  const bool small = demand.work_bytes <= kSmallWorkBytes && demand.most_bytes <= small_lane_bytes_;
  return small ? Priority::kUrgent : Priority::kBulk;
}

int64_t Admission::ReservationOf(const Demand& demand) const {
  return std::min(demand.most_bytes, budget_.limit());
}

bool Admission::HasRoom(Priority priority, int64_t bytes) {
  if (lane(priority).running == limits_.concurrent_requests) return false;
  const int64_t reserved = lane(priority).reserved_bytes;
  if (priority == Priority::kUrgent) return reserved + bytes <= small_lane_bytes_;
  // More can be in use than is accounted for: gRPC drops a cancelled call's chunks, which may have
  // borrowed its result, a moment after the call has given up its ticket.
  const int64_t in_use = budget_.used() - store_.bytes() - lane(Priority::kUrgent).reserved_bytes;
  const int64_t held = std::max(reserved + store_.orphaned_bytes(), in_use);
  return bytes == 0 || held == 0 ||
         held + bytes <= budget_.limit() - small_lane_bytes_ - store_.bytes();
}

Admission::Ticket Admission::Enter(Priority priority, int64_t bytes) {
  ++lane(priority).running;
  lane(priority).reserved_bytes += bytes;
  return {*this, priority, bytes};
}

void Admission::Release(Priority priority, int requests, int64_t bytes) {
  const absl::MutexLock lock(mutex_);
  lane(priority).running -= requests;
  lane(priority).reserved_bytes -= bytes;
  lane(priority).line.Nudge();
}

}  // namespace warpset::internal::server
