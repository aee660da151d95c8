#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "warpset/memory/array.h"

namespace warpset::internal::server {

// One version of a resident array.
struct Resident {
  std::string name;
  uint64_t version = 0;
  absl::Time expiry = absl::InfiniteFuture();
  Array array;
};
using ResidentPtr = std::shared_ptr<const Resident>;

// For a log, such as: "ids" (version 7, 1000 of uint64).
std::string DescribeResident(const Resident& resident);

// One of a plan's stores.
struct StoreRequest {
  std::string name;
  absl::Duration ttl = absl::InfiniteDuration();
  std::optional<uint64_t> if_version = {};
  // What the array takes, or before it exists the least that it will.
  int64_t bytes = 0;
  Array array = {};
};

absl::Status CheckArrayName(std::string_view name);
// ABORTED unless `found`, or null as version 0, has the version wanted.
absl::Status CheckVersion(std::string_view name, const Resident* found,
                          std::optional<uint64_t> wanted);
// As CheckVersion(), and then NOT_FOUND for null.
absl::Status CheckFound(std::string_view name, const Resident* found,
                        std::optional<uint64_t> wanted);

// The resident arrays, by name. Thread-safe. It must outlive every ResidentPtr.
class ArrayStore {
 public:
  ArrayStore(int64_t byte_limit, int array_limit);
  ~ArrayStore();

  // The arrays as of one moment, with null for an absent name.
  std::vector<ResidentPtr> Snapshot(std::span<const std::string> names) const;
  // At most `count` of the arrays whose names start with `prefix` and sort after `after`.
  std::vector<ResidentPtr> List(std::string_view prefix, std::string_view after,
                                size_t count) const;

  // The error that Commit() would give now, so that it can be given before a long upload.
  absl::Status CheckCommit(std::span<const StoreRequest> stores) const;
  // Stores all or none. The names must differ.
  absl::StatusOr<std::vector<ResidentPtr>> Commit(std::span<const StoreRequest> stores);
  // Gives what was deleted.
  absl::StatusOr<ResidentPtr> Delete(std::string_view name, std::optional<uint64_t> if_version);

  int64_t count() const;
  int64_t byte_limit() const { return byte_limit_; }
  int64_t bytes() const { return bytes_; }
  // Of arrays that have lost their names, but that a running request still reads.
  int64_t orphaned_bytes() const { return orphaned_bytes_; }

 private:
  struct Entry;
  using EntryPtr = std::shared_ptr<Entry>;

  ResidentPtr Find(std::string_view name) const ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  absl::Status CheckLocked(std::span<const StoreRequest> stores) const
      ABSL_SHARED_LOCKS_REQUIRED(mutex_);
  // The caller drops the entry after unlocking, as freeing a large array takes a while.
  EntryPtr Remove(std::string_view name) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void FreeExpiredArrays();

  const int64_t byte_limit_;
  const int array_limit_;
  std::atomic<int64_t> bytes_ = 0;
  std::atomic<int64_t> orphaned_bytes_ = 0;

  mutable absl::Mutex mutex_;
  // In both, the names are views of the entries' own.
  std::map<std::string_view, EntryPtr> entries_ ABSL_GUARDED_BY(mutex_);
  std::set<std::pair<absl::Time, std::string_view>> expiries_ ABSL_GUARDED_BY(mutex_);
  uint64_t last_version_ ABSL_GUARDED_BY(mutex_) = 0;
  bool closing_ ABSL_GUARDED_BY(mutex_) = false;
  absl::CondVar expiries_changed_;
  std::thread reaper_;
};

}  // namespace warpset::internal::server
