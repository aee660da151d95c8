#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "warpset/ops/backend.h"
#include "warpset/plan/execute.h"
#include "warpset/server/telemetry/usage.h"

namespace warpset::internal::server {

enum class Method : uint8_t {
  kRun,
  kRunStream,
  kWriteRange,
  kReadRange,
  kDescribeArray,
  kListArrays,
  kDeleteArray,
  kGetServerInfo,
  kExplain,
  kRenameArray,
  kCopyArray,
  kBackup,
  kListFlights,
  kGetFlightInfo,
  kGetSchema,
  kDoGet,
  kDoPut,
  kDoExchange,
};
std::string_view MethodName(Method method);

// The sets of files that are reloaded.
enum class Reload : uint8_t { kTokens, kTls };

// The state of the server's other parts, at the time of a scrape.
struct Gauges {
  struct Requests {
    int small = 0;
    int bulk = 0;
  };

  struct Team {
    // The operator's text. Those with none are reported as one.
    std::string label;
    const Usage* usage = nullptr;
    int64_t resident_bytes = 0;
    int64_t quota_bytes = 0;
    int running = 0;
    int queued = 0;
  };

  int64_t arrays = 0;
  int64_t resident_bytes = 0;
  int64_t resident_limit_bytes = 0;
  int64_t persisted_bytes = 0;
  int64_t damaged_files = 0;
  int64_t update_ids = 0;
  Requests running;
  Requests queued;
  bool ready = false;
  int64_t request_memory_bytes = 0;
  int64_t request_memory_limit_bytes = 0;
  std::vector<Team> teams;
};

// Every Prometheus series. Recording allocates nothing once a series exists. Thread-safe.
class Metrics {
 public:
  // Each scrape reads `backend` and calls `read_gauges`, on a thread of its own.
  Metrics(std::string_view version, const Backend& backend, std::function<Gauges()> read_gauges);
  ~Metrics();

  // Serves /metrics on HOST:PORT until destroyed, and gives the port.
  absl::StatusOr<int> Expose(const std::string& address);

  // Whether anyone has ever fetched them.
  bool watched() const;

  void CallStarted(Method method);
  void CallEnded(Method method, const absl::Status& status, absl::Duration duration);
  void PhaseEnded(Phase phase, absl::Duration duration);
  void StepRan(const PlanOutcome::StepReport& step);
  void Received(int64_t bytes);
  void Sent(int64_t bytes);
  void BatchApplied(int64_t updates, int64_t logged_bytes);
  void Folded(bool failed);
  void Reloaded(Reload files, bool failed);

 private:
  class Series;
  class Endpoint;

  std::shared_ptr<Series> series_;
  std::unique_ptr<Endpoint> endpoint_;
};

}  // namespace warpset::internal::server
