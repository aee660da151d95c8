#include <malloc.h>
#include <pthread.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <optional>
#include <string>
#include <thread>

#include "CLI/CLI.hpp"
#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log.h"
#include "absl/time/clock.h"
#include "warpset/base/byte_size.h"
#include "warpset/base/status.h"
#include "warpset/cpu/cpu_backend.h"
#include "warpset/server/server.h"
#ifdef WARPSET_CUDA
#include "warpset/cuda/cuda_backend.h"
#endif

namespace warpset::internal::server {
namespace {

struct Flags {
  ServerOptions server;
  std::string backend = "auto";
  int device = 0;
  std::optional<int64_t> memory_limit;
  std::optional<int64_t> request_memory_limit;
};

// CLI11 ignores a variable that fails a validator, so values are checked as they are stored.
template <typename Store>
CLI::Option* AddChecked(CLI::App& app, const std::string& flag, const std::string& help,
                        const std::string& expected, Store store) {
  return app.add_option_function<std::string>(
      flag,
      [=](const std::string& text) {
        if (!store(text)) throw CLI::ValidationError(flag, "\"" + text + "\" is not " + expected);
      },
      help);
}

CLI::Option* AddSize(CLI::App& app, const std::string& flag, std::optional<int64_t>& size,
                     const std::string& help) {
  const auto store = [&size](const std::string& text) {
    size = ParseSize(text);
    return size.has_value();
  };
  return AddChecked(app, flag, help, "a positive whole size, such as 512MiB or 40GB", store)
      ->type_name("SIZE");
}

CLI::Option* AddDuration(CLI::App& app, const std::string& flag, absl::Duration& duration,
                         const std::string& help) {
  const auto store = [&duration](const std::string& text) {
    return (absl::ParseDuration(text, &duration) || absl::ParseDuration(text + "s", &duration)) &&
           duration > absl::ZeroDuration() && duration != absl::InfiniteDuration();
  };
  return AddChecked(app, flag, help, "a positive duration, such as 30s or 5m", store)
      ->type_name("DURATION")
      ->default_str(absl::FormatDuration(duration));
}

// Kubernetes sets WARPSET_PORT* and WARPSET_SERVICE_* for a Service named warpset, and the same
// under WARPSET_METRICS_ for one named warpset-metrics. No variable here may be named so.
void DefineFlags(CLI::App& app, Flags& flags) {
  ServerOptions& server = flags.server;
  app.set_version_flag("--version", "warpset-server " WARPSET_VERSION);
  app.add_option("--listen", server.listen, "HOST:PORT or unix:PATH; port 0 picks one")
      ->type_name("ADDRESS")
      ->capture_default_str()
      ->envname("WARPSET_LISTEN");
  app.add_option("--metrics-listen", server.metrics_listen, "HOST:PORT for /metrics")
      ->type_name("ADDRESS")
      ->capture_default_str()
      ->envname("WARPSET_METRICS_LISTEN");
  app.add_option("--health-listen", server.health_listen,
                 "HOST:PORT for gRPC health alone, without TLS, as probes need")
      ->type_name("ADDRESS")
      ->envname("WARPSET_HEALTH_LISTEN");
  app.add_option("--data-dir", server.data_dir, "Where persisted arrays are kept, as .npy files")
      ->type_name("FOLDER")
      ->envname("WARPSET_DATA_DIR");
  app.add_option("--token-file", server.token_file,
                 "Bearer tokens, each line TOKEN [label=NAME] [read-only] [prefix=TEXT]... "
                 "[read=TEXT]... [quota=SIZE]")
      ->type_name("FILE")
      ->envname("WARPSET_TOKEN_FILE");
  app.add_option("--tls-cert", server.tls_cert, "The server's certificate chain, as PEM")
      ->type_name("FILE")
      ->envname("WARPSET_TLS_CERT");
  app.add_option("--tls-key", server.tls_key, "Its private key, as PEM")
      ->type_name("FILE")
      ->envname("WARPSET_TLS_KEY");
  app.add_option("--tls-client-ca", server.tls_client_ca,
                 "Require a client certificate from one of these authorities, as PEM")
      ->type_name("FILE")
      ->envname("WARPSET_TLS_CLIENT_CA");
  app.add_flag("--allow-anonymous", server.allow_anonymous,
               "Listen beyond loopback with neither tokens nor client certificates")
      ->envname("WARPSET_ALLOW_ANONYMOUS");
  AddChecked(app, "--backend", "auto takes the GPU if there is one", "auto, cuda or cpu",
             [&flags](const std::string& name) {
               flags.backend = name;
               return name == "auto" || name == "cuda" || name == "cpu";
             })
      ->type_name("auto|cuda|cpu")
      ->default_str(flags.backend)
      ->envname("WARPSET_BACKEND");
  app.add_option(
         "--device", flags.device,
         "Which GPU, as CUDA counts them; CUDA_DEVICE_ORDER=PCI_BUS_ID gives nvidia-smi's order")
      ->capture_default_str()
      ->envname("WARPSET_DEVICE");
  AddSize(app, "--memory-limit", flags.memory_limit,
          "For arrays and queries together; by default 90% of the GPU's free memory, or half of "
          "the host's")
      ->envname("WARPSET_MEMORY_LIMIT");
  AddSize(app, "--resident-limit", server.resident_limit,
          "For stored arrays; by default 75% of the memory limit")
      ->envname("WARPSET_RESIDENT_LIMIT");
  app.add_option("--update-ids", server.limits.update_ids,
                 "How many IDs of the last ten minutes' updates may be remembered")
      ->check(CLI::Range(int64_t{1}, int64_t{1'000'000'000}).description(""))
      ->capture_default_str()
      ->envname("WARPSET_UPDATE_IDS");
  AddSize(app, "--request-memory-limit", flags.request_memory_limit,
          "For the host memory that open calls hold; by default 1GiB")
      ->envname("WARPSET_REQUEST_MEMORY_LIMIT");
  app.add_flag("--stateless", server.stateless, "Refuse to store arrays")
      ->envname("WARPSET_STATELESS");
  AddDuration(app, "--idle-timeout", server.limits.idle_timeout,
              "How long a stream may go with no bytes moving")
      ->envname("WARPSET_IDLE_TIMEOUT");
  AddDuration(app, "--transfer-timeout", server.limits.transfer_timeout,
              "How long a plan's whole upload may take, and again its download")
      ->envname("WARPSET_TRANSFER_TIMEOUT");
  AddDuration(app, "--drain-timeout", server.drain_timeout,
              "How long open calls get to finish after SIGTERM")
      ->envname("WARPSET_DRAIN_TIMEOUT");
}

// gRPC allocates and frees a buffer for every read. By default glibc hands each back to the
// kernel and faults it in again, which costs a third of the bandwidth. Few arenas keep what is
// retained instead near what is in use, but a plan's compilers slow each other if they share one.
void TuneMalloc() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_TOP_PAD, 64 << 20);
  mallopt(M_ARENA_MAX, 16);
}

// The soft limit is often 1,024, for the sake of select(), which nothing here calls.
void RaiseOpenFileLimit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

absl::StatusOr<std::unique_ptr<Backend>> OpenCuda([[maybe_unused]] const Flags& flags) {
#ifdef WARPSET_CUDA
  return CreateCudaBackend({.device = flags.device,
                            .memory_limit = flags.memory_limit,
                            .warn = [](std::string_view message) { LOG(WARNING) << message; }});
#else
  return absl::UnavailableError("this server was built without CUDA");
#endif
}

absl::StatusOr<std::unique_ptr<Backend>> OpenBackend(const Flags& flags) {
  if (flags.backend != "cpu") {
    absl::StatusOr<std::unique_ptr<Backend>> cuda = OpenCuda(flags);
    if (cuda.ok()) return cuda;
    if (flags.backend == "cuda" || !absl::IsUnavailable(cuda.status())) {
      return WithContext(cuda.status(), "--backend " + flags.backend);
    }
    LOG(INFO) << "--backend auto takes the CPU back end: " << cuda.status().message();
  }
  return CreateCpuBackend({.memory_limit = flags.memory_limit});
}

// Ends the process without unwinding: freeing every array would only delay a restart.
[[noreturn]] void Exit(const absl::Status& status) {
  if (!status.ok()) LOG(ERROR) << status.message();
  std::quick_exit(status.ok() ? EXIT_SUCCESS : EXIT_FAILURE);
}

[[noreturn]] void Serve(const Flags& flags) {
  // Before any thread starts, so that they all inherit the mask.
  sigset_t stop_signals;
  sigemptyset(&stop_signals);
  sigaddset(&stop_signals, SIGTERM);
  sigaddset(&stop_signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &stop_signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // Operators send SIGHUP to reload tokens. Exiting on it would lose every unpersisted array.
  std::signal(SIGHUP, SIG_IGN);

  std::atomic<Server*> serving = nullptr;
  std::atomic<const Backend*> running = nullptr;
  std::thread([&] {
    int signal = 0;
    sigwait(&stop_signals, &signal);
    // A start that is cut short loses nothing, and loading may take minutes.
    if (serving == nullptr) Exit(absl::OkStatus());
    serving.load()->Stop();
    // A step can't be cancelled, so it may outlast the drain. A second signal ends the wait.
    const timespec timeout = absl::ToTimespec(flags.server.drain_timeout);
    sigtimedwait(&stop_signals, nullptr, &timeout);
    LOG(WARNING) << "exiting with calls still running";
    Exit(running.load()->Health());
  }).detach();

  const absl::StatusOr<std::unique_ptr<Backend>> opened = OpenBackend(flags);
  if (!opened.ok()) Exit(opened.status());
  Backend& backend = **opened;
  const absl::StatusOr<std::unique_ptr<Server>> started = Server::Start(backend, flags.server);
  if (!started.ok()) Exit(started.status());
  Server& server = **started;
  running = &backend;
  serving = &server;

  LOG(INFO) << "warpset-server " WARPSET_VERSION " runs the " << backend.name() << " back end on "
            << backend.device() << ", with a memory limit of "
            << FormatBytes(backend.budget().limit());
  std::cout << "warpset-server listening on " << server.address() << ", metrics on "
            << (server.metrics_address().empty() ? "none" : server.metrics_address()) << '\n'
            << std::flush;
  Exit(server.Wait());
}

}  // namespace
}  // namespace warpset::internal::server

int main(int argc, char** argv) {
  namespace server = warpset::internal::server;
  server::TuneMalloc();
  server::RaiseOpenFileLimit();
  absl::InitializeLog();
  absl::SetStderrThreshold(absl::LogSeverityAtLeast::kInfo);

  CLI::App app("Serves set algebra, keyed reductions and filters on arrays, over gRPC.",
               "warpset-server");
  server::Flags flags;
  server::DefineFlags(app, flags);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (flags.request_memory_limit) flags.server.limits.request_memory = *flags.request_memory_limit;
  server::Serve(flags);
}
