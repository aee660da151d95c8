#include "warpset/server/telemetry/metrics.h"

#include <unistd.h>

#include <array>
#include <atomic>
#include <exception>
#include <fstream>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "prometheus/collectable.h"
#include "prometheus/counter.h"
#include "prometheus/exposer.h"
#include "prometheus/gauge.h"
#include "prometheus/histogram.h"
#include "prometheus/registry.h"
#include "warpset/server/errors.h"
#include "warpset/server/telemetry/team_metrics.h"

namespace warpset::internal::server {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Histogram;
using prometheus::Labels;
using prometheus::MetricFamily;

struct MethodLabels {
  const char* name;
  const char* type;
  const char* service = "warpset.v1.ArrayService";
};

constexpr const char* kFlight = "arrow.flight.protocol.FlightService";
constexpr auto kMethods = std::to_array<MethodLabels>({{"Run", "unary"},
                                                       {"RunStream", "bidi_stream"},
                                                       {"WriteRange", "client_stream"},
                                                       {"ReadRange", "server_stream"},
                                                       {"DescribeArray", "unary"},
                                                       {"ListArrays", "unary"},
                                                       {"DeleteArray", "unary"},
                                                       {"GetServerInfo", "unary"},
                                                       {"Explain", "unary"},
                                                       {"RenameArray", "unary"},
                                                       {"CopyArray", "unary"},
                                                       {"Backup", "server_stream"},
                                                       {"ListFlights", "server_stream", kFlight},
                                                       {"GetFlightInfo", "unary", kFlight},
                                                       {"GetSchema", "unary", kFlight},
                                                       {"DoGet", "server_stream", kFlight},
                                                       {"DoPut", "bidi_stream", kFlight},
                                                       {"DoExchange", "bidi_stream", kFlight}});

// By number, spelled as other gRPC servers' metrics and dashboards spell them.
constexpr auto kCodeNames = std::to_array<const char*>(
    {"OK", "Canceled", "Unknown", "InvalidArgument", "DeadlineExceeded", "NotFound",
     "AlreadyExists", "PermissionDenied", "ResourceExhausted", "FailedPrecondition", "Aborted",
     "OutOfRange", "Unimplemented", "Internal", "Unavailable", "DataLoss", "Unauthenticated"});

Histogram::BucketBoundaries SecondsBuckets() {
  return {25e-6, 50e-6, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025,
          0.05,  0.1,   0.25, 0.5,    1,    2.5,  5,      10,   30,   120};
}

prometheus::ClientMetric Reading(int64_t value,
                                 std::vector<prometheus::ClientMetric::Label> labels = {}) {
  prometheus::ClientMetric reading;
  reading.label = std::move(labels);
  reading.gauge.value = static_cast<double>(value);
  return reading;
}

std::vector<prometheus::ClientMetric> ReadingsByClass(Gauges::Requests requests) {
  return {Reading(requests.small, {{"lane", "small"}}), Reading(requests.bulk, {{"lane", "bulk"}})};
}

int64_t ProcessResidentBytes() {
  int64_t mapped_pages = 0;
  int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

}  // namespace

std::string_view MethodName(Method method) { return kMethods[static_cast<int>(method)].name; }

class Metrics::Series final : public prometheus::Collectable {
 public:
  struct OfMethod {
    Counter* started;
    std::array<Counter*, kCodeNames.size()> handled;
    Histogram* seconds;
  };

  struct OfOperation {
    Histogram* seconds;
    Counter* elements;
  };

  Series(std::string_view version, const Backend& backend, std::function<Gauges()> read_gauges)
      : version_(version), backend_(backend), read_gauges_(std::move(read_gauges)) {
    auto& started = Counters("grpc_server_started_total", "Calls started.");
    auto& handled = Counters("grpc_server_handled_total", "Calls finished, by status code.");
    auto& handling = Histograms("grpc_server_handling_seconds", "Time from start to finish.");
    for (const auto& [name, type, service] : kMethods) {
      Labels labels = {{"grpc_service", service}, {"grpc_method", name}, {"grpc_type", type}};
      OfMethod& method = methods.emplace_back(
          OfMethod{&started.Add(labels), {}, &handling.Add(labels, SecondsBuckets())});
      // Every code starts at zero, or a rate would miss its first failure.
      for (size_t code = 0; code < kCodeNames.size(); ++code) {
        labels["grpc_code"] = kCodeNames[code];
        method.handled[code] = &handled.Add(labels);
      }
    }
    auto& phase_seconds = Histograms("warpset_phase_seconds", "Time in each phase of a plan.");
    for (const char* phase : kPhaseNames) {
      phases.push_back(&phase_seconds.Add({{"phase", phase}}, SecondsBuckets()));
    }
    auto& refused = Counters("warpset_refusals_total", "Requests turned away, by reason.");
    for (const std::string_view reason : kRefusalNames) {
      refusals.push_back(&refused.Add({{"reason", std::string(reason)}}));
    }
    auto& failing = prometheus::BuildGauge()
                        .Name("warpset_reload_failing")
                        .Help("1 while the files are refused, and the earlier set stays in force.")
                        .Register(registry_);
    for (const char* files : {"tokens", "tls"}) reloads.push_back(&failing.Add({{"files", files}}));
    received = &Counters("warpset_received_bytes_total", "Bytes of inputs and literals.").Add({});
    sent = &Counters("warpset_sent_bytes_total", "Bytes of results.").Add({});
    updates = &Counters("warpset_updates_total", "Updates applied, without repeats.").Add({});
    batches = &Counters("warpset_update_batches_total", "Batches that those came in.").Add({});
    logged = &Counters("warpset_logged_bytes_total", "Bytes that they added to logs.").Add({});
    auto& folded = Counters("warpset_folds_total", "Logs folded into their sets' files.");
    for (const char* result : {"ok", "failed"}) folds.push_back(&folded.Add({{"result", result}}));
  }

  OfOperation ForOperation(std::string_view name) {
    const absl::MutexLock lock(mutex_);
    const auto [entry, is_new] = operations_.try_emplace(name);
    if (is_new) {
      const Labels labels = {{"operation", std::string(name)}};
      entry->second = {&operation_seconds_.Add(labels, SecondsBuckets()),
                       &operation_elements_.Add(labels)};
    }
    return entry->second;
  }

  std::vector<MetricFamily> Collect() const override {
    collected = true;
    std::vector<MetricFamily> families = registry_.Collect();
    const auto gauge = [&](const char* name, const char* help,
                           std::vector<prometheus::ClientMetric> readings) {
      families.push_back({name, help, prometheus::MetricType::Gauge, std::move(readings)});
    };
    const Budget& budget = backend_.budget();
    gauge("warpset_memory_used_bytes", "Resident arrays, temporaries and scratch.",
          {Reading(budget.used())});
    gauge("warpset_memory_reserved_bytes", "Held from the device or the system, in use or not.",
          {Reading(backend_.reserved_bytes())});
    gauge("warpset_memory_peak_bytes", "The most in use at once.", {Reading(budget.peak())});
    gauge("warpset_memory_limit_bytes", "The most that may be in use.", {Reading(budget.limit())});
    const Gauges now = read_gauges_();
    gauge("warpset_resident_bytes", "Taken by resident arrays.", {Reading(now.resident_bytes)});
    gauge("warpset_resident_limit_bytes", "The most that resident arrays may take.",
          {Reading(now.resident_limit_bytes)});
    gauge("warpset_persisted_bytes", "Taken by the resident arrays that are also on disk.",
          {Reading(now.persisted_bytes)});
    gauge("warpset_damaged_files", "Files set aside in the data folder.",
          {Reading(now.damaged_files)});
    gauge("warpset_update_ids", "IDs of updates that are remembered.", {Reading(now.update_ids)});
    gauge("warpset_arrays", "Resident arrays.", {Reading(now.arrays)});

    gauge("warpset_running_requests", "Plans admitted and not yet finished.",
          ReadingsByClass(now.running));
    gauge("warpset_queued_requests", "Plans waiting for a turn or for memory.",
          ReadingsByClass(now.queued));

    gauge("warpset_request_memory_bytes", "Host memory that open calls are charged for.",
          {Reading(now.request_memory_bytes)});
    gauge("warpset_request_memory_limit_bytes", "The most host memory that they may hold.",
          {Reading(now.request_memory_limit_bytes)});
    gauge("process_resident_memory_bytes", "All the host memory that the process holds.",
          {Reading(ProcessResidentBytes())});
    AppendTeamMetrics(now.teams, families);

    gauge("warpset_ready", "1, or 0 while loading or draining.", {Reading(now.ready ? 1 : 0)});
    gauge("warpset_backend_healthy", "1, or 0 once the device has faulted.",
          {Reading(backend_.Health().ok() ? 1 : 0)});
    gauge("warpset_build_info", "1, with what is running as labels.",
          {Reading(1, {{"version", version_},
                       {"backend", std::string(backend_.name())},
                       {"device", backend_.device()}})});
    return families;
  }

  // Each is indexed by its enum.
  std::vector<OfMethod> methods;
  std::vector<Histogram*> phases;
  std::vector<Counter*> refusals;
  std::vector<prometheus::Gauge*> reloads;
  Counter* received = nullptr;
  Counter* sent = nullptr;
  Counter* updates = nullptr;
  Counter* batches = nullptr;
  Counter* logged = nullptr;
  std::vector<Counter*> folds;
  mutable std::atomic<bool> collected = false;

 private:
  Family<Counter>& Counters(const char* name, const char* help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry_);
  }
  Family<Histogram>& Histograms(const char* name, const char* help) {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry_);
  }

  const std::string version_;
  const Backend& backend_;
  const std::function<Gauges()> read_gauges_;
  prometheus::Registry registry_;
  Family<Histogram>& operation_seconds_ =
      Histograms("warpset_operation_seconds", "Time in each step, by operation.");
  Family<Counter>& operation_elements_ =
      Counters("warpset_operation_elements_total", "Elements of steps' inputs, by operation.");
  absl::Mutex mutex_;
  absl::flat_hash_map<std::string_view, OfOperation> operations_ ABSL_GUARDED_BY(mutex_);
};

class Metrics::Endpoint : public prometheus::Exposer {
 public:
  using Exposer::Exposer;
};

Metrics::Metrics(std::string_view version, const Backend& backend,
                 std::function<Gauges()> read_gauges)
    : series_(std::make_shared<Series>(version, backend, std::move(read_gauges))) {}

Metrics::~Metrics() = default;

absl::StatusOr<int> Metrics::Expose(const std::string& address) {
  try {
    endpoint_ = std::make_unique<Endpoint>(address);
  } catch (const std::exception&) {
    return absl::UnavailableError(absl::StrCat(
        "can't serve metrics on ", QuoteClientText(address),
        ": it is in use, or not a HOST:PORT of this machine; change --metrics-listen"));
  }
  endpoint_->RegisterCollectable(series_);
  return endpoint_->GetListeningPorts().front();
}

bool Metrics::watched() const { return series_->collected; }

void Metrics::CallStarted(Method method) {
  series_->methods[static_cast<int>(method)].started->Increment();
}

void Metrics::CallEnded(Method method, const absl::Status& status, absl::Duration duration) {
  const Series::OfMethod& series = series_->methods[static_cast<int>(method)];
  series.handled[static_cast<int>(status.code())]->Increment();
  series.seconds->Observe(absl::ToDoubleSeconds(duration));
  if (const auto reason = RefusalOf(status)) {
    series_->refusals[static_cast<int>(*reason)]->Increment();
  }
}

void Metrics::PhaseEnded(Phase phase, absl::Duration duration) {
  series_->phases[static_cast<int>(phase)]->Observe(absl::ToDoubleSeconds(duration));
}

void Metrics::StepRan(const PlanOutcome::StepReport& step) {
  const Series::OfOperation series = series_->ForOperation(step.operation);
  series.seconds->Observe(absl::ToDoubleSeconds(step.duration));
  series.elements->Increment(static_cast<double>(step.input_elements));
}

void Metrics::Received(int64_t bytes) { series_->received->Increment(static_cast<double>(bytes)); }
void Metrics::Sent(int64_t bytes) { series_->sent->Increment(static_cast<double>(bytes)); }

void Metrics::BatchApplied(int64_t updates, int64_t logged_bytes) {
  series_->updates->Increment(static_cast<double>(updates));
  series_->batches->Increment();
  series_->logged->Increment(static_cast<double>(logged_bytes));
}

void Metrics::Folded(bool failed) { series_->folds[failed ? 1 : 0]->Increment(); }

void Metrics::Reloaded(Reload files, bool failed) {
  series_->reloads[static_cast<int>(files)]->Set(failed ? 1 : 0);
}

}  // namespace warpset::internal::server
