// The C++ client of a warpset server.
//
//   absl::StatusOr<Client> client = Client::Connect("localhost:50051");
//   client->Put("optout", optout_ids, {.as_set = true});
//   LazyArray fresh = SetDiff1d(LazyArray::Borrow(today), LazyArray::Resident("optout"));
//   absl::StatusOr<HostArray> ids = client->Get(fresh);
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "warpset/client/functions.h"        // IWYU pragma: export
#include "warpset/client/host_array.h"       // IWYU pragma: export
#include "warpset/client/identifier_text.h"  // IWYU pragma: export
#include "warpset/client/joins.h"            // IWYU pragma: export
#include "warpset/client/lazy_array.h"       // IWYU pragma: export
#include "warpset/client/operations.h"       // IWYU pragma: export
#include "warpset/client/replies.h"          // IWYU pragma: export
#include "warpset/client/rows.h"             // IWYU pragma: export

namespace warpset {

namespace internal::client {
class Replicas;
}

struct ConnectOptions {
  // The most connections that one large array is spread over, up to 64. Each opens on first use.
  int connections = 8;
  // For each call, its transfers and retries included.
  absl::Duration timeout = absl::InfiniteDuration();
  // How long after its first failure a call that is safe to repeat is retried. Zero for never.
  absl::Duration retry_for = absl::Seconds(30);
  // Retry even before any server has answered. Otherwise a wrong address fails at once.
  bool wait_for_server = false;

  // A bearer token, sent with every call. Without TLS, it travels in the clear.
  std::string token = {};
  // Encrypt, and check the server's certificate. Each of the four below implies it.
  bool tls = false;
  // A PEM file of the authorities to trust, in place of the system's.
  std::string tls_ca = {};
  // PEM files, for a server that asks for a client certificate.
  std::string tls_cert = {};
  std::string tls_key = {};
  // The name that the server's certificate must have, in place of the address's host.
  std::string tls_server_name = {};
};

struct TransferProgress {
  enum class Direction : uint8_t { kUpload, kDownload };

  Direction direction = Direction::kUpload;
  int64_t bytes = 0;
  int64_t total_bytes = 0;
};

struct CallOptions {
  // Replaces the client's timeout.
  std::optional<absl::Duration> timeout = {};
  // Told of streamed transfers as they go on, from any thread but by one at a time.
  std::function<void(const TransferProgress&)> progress = {};
  // False has the server run a plan's steps as they are written, without merging or fusing any.
  bool optimize = true;
};

struct StoreOptions {
  // Sort and drop duplicates first.
  bool as_set = false;
  absl::Duration ttl = absl::InfiniteDuration();
  // Keep it across restarts, on a server that has a data folder.
  bool persist = false;
  // The version that the name must have, 0 for absent; a mismatch is ABORTED. By default, a plan
  // that also reads the name requires the version that it read.
  std::optional<uint64_t> if_version = {};
  // Replace whatever is there, even so. `if_version` overrides it.
  bool unconditional = false;
  // From 0 to 1. FAILED_PRECONDITION if the array that it replaces would lose more than this
  // fraction of its length.
  std::optional<double> max_shrink = {};
};

// A change to a resident set. The keys may be in any order, and have repeats. Their dtype is the
// set's, or one that widens to it.
struct SetChange {
  std::optional<LazyArray> add = {};
  // Removed before the others are added.
  std::optional<LazyArray> remove = {};
  // Another version is ABORTED.
  std::optional<uint64_t> if_version = {};
  // For ten minutes, another update of the set with this ID changes nothing and gets the first
  // one's answer. By default each call has a random one, which its retries share.
  std::string id = {};
};

// For Rename() and Copy(). A mismatch is ABORTED.
struct VersionConditions {
  std::optional<uint64_t> if_version = {};
  // The version that the new name must have; 0 for absent.
  std::optional<uint64_t> if_new_version = {};
};

// Takes the arrays of a backup one after another, on the calling thread. An error ends the call.
class BackupSink {
 public:
  virtual ~BackupSink() = default;

  virtual absl::Status Begin(const ArrayInfo& array) = 0;
  // The next bytes of that array. A piece may end inside an element.
  virtual absl::Status Write(std::span<const std::byte> bytes) = 0;
  // Called once all its bytes have come.
  virtual absl::Status End() = 0;
};

// An array, and what a run does with it.
struct RunOutput {
  enum class Use : uint8_t { kReturn, kCount, kStore };

  static RunOutput Return(const LazyArray& array) { return {.array = array}; }
  static RunOutput Into(const LazyArray& array, ArraySink& sink) {
    return {.array = array, .sink = &sink};
  }
  static RunOutput Count(const LazyArray& array) { return {.array = array, .use = Use::kCount}; }
  static RunOutput Store(std::string name, const LazyArray& array, StoreOptions options = {}) {
    return {.array = array, .use = Use::kStore, .name = std::move(name), .store = options};
  }

  LazyArray array;
  Use use = Use::kReturn;
  ArraySink* sink = nullptr;
  std::string name = {};
  StoreOptions store = {};
};

// Resident arrays in name order. `names[i]` is the name of `arrays[i]`.
struct NamedArrays {
  std::vector<std::string> names;
  std::vector<LazyArray> arrays;
};

// Calls block, and any number of threads may make them at once. Copies share the connections.
class Client {
 public:
  // `address` is "host:port", "unix:path" or another gRPC target. The first call connects, and
  // is UNAVAILABLE if no server answers. Where it stands for several, as a list with commas or a
  // name with several addresses, calls that name no resident array go to each in turn, and the
  // others to the first.
  static absl::StatusOr<Client> Connect(std::string_view address,
                                        const ConnectOptions& options = {});

  // Runs one plan for all the outputs. Its stores take effect together or not at all.
  absl::StatusOr<RunResult> Run(const std::vector<RunOutput>& outputs,
                                const CallOptions& options = {}) const;

  // Runs a warpset.v1.Plan written as proto JSON.
  absl::StatusOr<RunResult> RunJson(std::string_view plan, const CallOptions& options = {}) const;

  // For people: what the server would do for that Run() or RunJson(), a kernel a line. Nothing is
  // run or stored, and of large local arrays only the dtype and length are sent.
  absl::StatusOr<std::string> Explain(const std::vector<RunOutput>& outputs,
                                      const CallOptions& options = {}) const;
  absl::StatusOr<std::string> ExplainJson(std::string_view plan,
                                          const CallOptions& options = {}) const;

  absl::StatusOr<HostArray> Get(const LazyArray& array, const CallOptions& options = {}) const;

  // Downloads to the front of `buffer`, and gives the length. Another dtype is INVALID_ARGUMENT
  // and too short a buffer OUT_OF_RANGE, with nothing written.
  template <ElementRange Range>
  absl::StatusOr<int64_t> GetInto(const LazyArray& array, Range&& buffer,
                                  const CallOptions& options = {}) const {
    return GetBytes(array, DTypeOf<std::ranges::range_value_t<Range>>(),
                    std::as_writable_bytes(std::span(buffer)), options);
  }

  // The length alone, which the server can often find without writing the elements.
  absl::StatusOr<int64_t> Count(const LazyArray& array, const CallOptions& options = {}) const;

  absl::StatusOr<ArrayInfo> Store(std::string_view name, const LazyArray& array,
                                  const StoreOptions& store = {},
                                  const CallOptions& options = {}) const;

  template <ElementRange Range>
  absl::StatusOr<ArrayInfo> Put(std::string_view name, const Range& elements,
                                const StoreOptions& store = {},
                                const CallOptions& options = {}) const {
    return Store(name, LazyArray::Borrow(elements), store, options);
  }

  // Changes a resident set in one step, and keeps its expiry and persistence. Concurrent updates
  // take turns, and one whose answer is lost is safely sent again. FAILED_PRECONDITION unless the
  // array is ascending and distinct.
  absl::StatusOr<Updated> Update(std::string_view name, const SetChange& change,
                                 const CallOptions& options = {}) const;

  // Both replace any array called `new_name`, and keep the expiry and persistence.
  absl::StatusOr<ArrayInfo> Rename(std::string_view name, std::string_view new_name,
                                   const VersionConditions& conditions = {},
                                   const CallOptions& options = {}) const;
  absl::StatusOr<ArrayInfo> Copy(std::string_view name, std::string_view new_name,
                                 const VersionConditions& conditions = {},
                                 const CallOptions& options = {}) const;

  // Downloads, in name order, every array with `prefix` that the token may read, as of one moment.
  // The backup is whole only if this returns OK. Once the sink has been called, it isn't retried.
  absl::Status Backup(BackupSink& sink, std::string_view prefix = {},
                      const CallOptions& options = {}) const;

  // NOT_FOUND if there is no such array.
  absl::StatusOr<ArrayInfo> Describe(std::string_view name, const CallOptions& options = {}) const;

  // In byte order of their names.
  absl::StatusOr<std::vector<ArrayInfo>> List(std::string_view prefix = {},
                                              const CallOptions& options = {}) const;

  // The arrays, if any, whose names match now. * stands for any characters, and ? for one.
  absl::StatusOr<NamedArrays> Glob(std::string_view pattern, const CallOptions& options = {}) const;

  // An expression of `warpset eval`, such as "at_least(3, seg.*) - optout". Its patterns are
  // matched now, and nothing else is sent. A pattern that matches nothing is NOT_FOUND.
  absl::StatusOr<LazyArray> Eval(std::string_view expression,
                                 const CallOptions& options = {}) const;

  absl::Status Delete(std::string_view name, std::optional<uint64_t> if_version = {},
                      const CallOptions& options = {}) const;

  absl::StatusOr<ServerInfo> Info(const CallOptions& options = {}) const;

  // OK if the server is serving, else UNAVAILABLE. Retried only with `wait_for_server`.
  absl::Status Health(const CallOptions& options = {}) const;

 private:
  explicit Client(std::shared_ptr<internal::client::Replicas> replicas)
      : replicas_(std::move(replicas)) {}

  absl::StatusOr<int64_t> GetBytes(const LazyArray& array, DType dtype, std::span<std::byte> buffer,
                                   const CallOptions& options) const;

  std::shared_ptr<internal::client::Replicas> replicas_;
};

}  // namespace warpset
