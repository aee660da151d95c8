#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "warpset/ops/backend.h"
#include "warpset/server/array_store.h"
#include "warpset/server/options.h"
#include "warpset/server/waiting_line.h"

namespace warpset::internal::server {

// What a request asks of the server, beyond the resident arrays.
struct Demand {
  // Of memory at once: it can't run in less than the first, and needs no more than the second.
  int64_t least_bytes = 0;
  int64_t most_bytes = 0;
  // Received, read, written and sent, in all.
  int64_t work_bytes = 0;
};

// Decides when a request may start. Each reserves its worst case first, so that none waits for
// memory while holding some; one whose worst case could never be reserved runs alone. Small
// requests have a lane and a sliver of memory of their own. Thread-safe.
class Admission {
 public:
  // A place among the running requests, and the memory reserved with it.
  class Ticket {
   public:
    Ticket(Ticket&& other) noexcept
        : admission_(std::exchange(other.admission_, nullptr)),
          priority_(other.priority_),
          bytes_(other.bytes_) {}
    Ticket& operator=(Ticket&&) = delete;
    ~Ticket();

    Priority priority() const { return priority_; }
    bool Covers(const Demand& demand) const;
    // Gives back all but `bytes`.
    void ShrinkTo(int64_t bytes);

   private:
    friend class Admission;
    Ticket(Admission& admission, Priority priority, int64_t bytes)
        : admission_(&admission), priority_(priority), bytes_(bytes) {}

    Admission* admission_;
    Priority priority_;
    int64_t bytes_;
  };

  struct Load {
    int running = 0;
    int queued = 0;
  };

  Admission(const Budget& budget, const ArrayStore& store, const ServerLimits& limits);

  // RESOURCE_EXHAUSTED if the demand wouldn't fit beside the resident arrays on an idle server.
  absl::Status CheckFeasible(const Demand& demand) const;

  // Waits its turn, unless the queue is full or `proceed` fails. Before any wait it calls
  // `let_go`, in which the caller drops whatever it holds.
  absl::StatusOr<Ticket> Admit(const Demand& demand, absl::FunctionRef<void()> let_go,
                               absl::FunctionRef<absl::Status()> proceed);

  Load load(Priority priority) const;

 private:
  struct Lane {
    int running = 0;
    int64_t reserved_bytes = 0;
    WaitingLine line;
  };

  Priority PriorityOf(const Demand& demand) const;
  int64_t ReservationOf(const Demand& demand) const;
  bool HasRoom(Priority priority, int64_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Ticket Enter(Priority priority, int64_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Release(Priority priority, int requests, int64_t bytes);
  Lane& lane(Priority priority) { return lanes_[static_cast<int>(priority)]; }

  const Budget& budget_;
  const int64_t small_lane_bytes_;
  const ArrayStore& store_;
  const ServerLimits limits_;
  mutable absl::Mutex mutex_;
  std::array<Lane, 2> lanes_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace warpset::internal::server
