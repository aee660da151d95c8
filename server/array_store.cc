#include "warpset/server/array_store.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "warpset/base/byte_size.h"
#include "warpset/base/status.h"
#include "warpset/server/errors.h"

namespace warpset::internal::server {

std::string DescribeResident(const Resident& resident) {
  return absl::StrFormat("%s (version %d, %d of %s)", QuoteClientText(resident.name),
                         resident.version, resident.array.length(),
                         DTypeName(resident.array.dtype()));
}

absl::Status CheckArrayName(std::string_view name) {
  const auto allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '_' || c == '-';
  };
  if (!name.empty() && name.size() <= 128 && absl::ascii_isalnum(name.front()) &&
      std::ranges::all_of(name, allowed)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat(QuoteClientText(name),
                   " is not an array name: use 1 to 128 letters, digits, '.', '_' and '-', "
                   "starting with a letter or a digit"));
}

absl::Status CheckVersion(std::string_view name, const Resident* found,
                          std::optional<uint64_t> wanted) {
  const uint64_t version = found == nullptr ? 0 : found->version;
  if (!wanted || *wanted == version) return absl::OkStatus();
  const auto describe = [](uint64_t number) {
    return number == 0 ? "absent" : absl::StrCat("at version ", number);
  };
  return absl::AbortedError(absl::StrFormat("array %s is %s, not %s; read it again and retry",
                                            QuoteClientText(name), describe(version),
                                            describe(*wanted)));
}

absl::Status CheckFound(std::string_view name, const Resident* found,
                        std::optional<uint64_t> wanted) {
  WARPSET_RETURN_IF_ERROR(CheckVersion(name, found, wanted));
  if (found != nullptr) return absl::OkStatus();
  return absl::NotFoundError(
      absl::StrCat("no array is named ", QuoteClientText(name),
                   "; store it first, or again if it expired or the server restarted"));
}

struct ArrayStore::Entry : Resident {
  ~Entry() {
    array = {};
    if (orphaned_bytes != nullptr) *orphaned_bytes -= bytes;
  }

  int64_t bytes = 0;
  // Set once the entry has lost its name.
  std::atomic<int64_t>* orphaned_bytes = nullptr;
};

ArrayStore::ArrayStore(int64_t byte_limit, int array_limit)
    : byte_limit_(byte_limit),
      array_limit_(array_limit),
      reaper_(&ArrayStore::FreeExpiredArrays, this) {}

ArrayStore::~ArrayStore() {
  {
    const absl::MutexLock lock(mutex_);
    closing_ = true;
    expiries_changed_.Signal();
  }
  reaper_.join();
}

std::vector<ResidentPtr> ArrayStore::Snapshot(std::span<const std::string> names) const {
  std::vector<ResidentPtr> found;
  found.reserve(names.size());
  const absl::ReaderMutexLock lock(mutex_);
  for (const std::string& name : names) found.push_back(Find(name));
  return found;
}

std::vector<ResidentPtr> ArrayStore::List(std::string_view prefix, std::string_view after,
                                          size_t count) const {
  std::vector<ResidentPtr> page;
  const absl::Time now = absl::Now();
  const absl::ReaderMutexLock lock(mutex_);
  auto next = after < prefix ? entries_.lower_bound(prefix) : entries_.upper_bound(after);
  for (; next != entries_.end() && next->first.starts_with(prefix) && page.size() < count; ++next) {
    if (next->second->expiry > now) page.push_back(next->second);
  }
  return page;
}

absl::Status ArrayStore::CheckCommit(std::span<const StoreRequest> stores) const {
  const absl::ReaderMutexLock lock(mutex_);
  return CheckLocked(stores);
}

absl::StatusOr<std::vector<ResidentPtr>> ArrayStore::Commit(std::span<const StoreRequest> stores) {
  std::vector<ResidentPtr> stored;
  std::vector<EntryPtr> replaced;
  const absl::MutexLock lock(mutex_);
  WARPSET_RETURN_IF_ERROR(CheckLocked(stores));
  const absl::Time now = absl::Now();
  for (const StoreRequest& store : stores) {
    // Following the clock keeps versions from repeating after a restart. Microseconds, unlike
    // nanoseconds, survive a client that holds them in a double.
    last_version_ = std::max<uint64_t>(last_version_ + 1, absl::ToUnixMicros(now));
    const auto entry = std::make_shared<Entry>();
    entry->name = store.name;
    entry->version = last_version_;
    entry->expiry = now + store.ttl;
    entry->array = store.array;
    entry->bytes = store.bytes;

    replaced.push_back(Remove(store.name));
    entries_.emplace(entry->name, entry);
    bytes_ += entry->bytes;
    if (entry->expiry != absl::InfiniteFuture()) {
      expiries_.emplace(entry->expiry, entry->name);
      expiries_changed_.Signal();
    }
    stored.push_back(entry);
  }
  return stored;
}

absl::StatusOr<ResidentPtr> ArrayStore::Delete(std::string_view name,
                                               std::optional<uint64_t> if_version) {
  const absl::MutexLock lock(mutex_);
  WARPSET_RETURN_IF_ERROR(CheckFound(name, Find(name).get(), if_version));
  return Remove(name);
}

int64_t ArrayStore::count() const {
  const absl::ReaderMutexLock lock(mutex_);
  return std::ssize(entries_);
}

ResidentPtr ArrayStore::Find(std::string_view name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end() || found->second->expiry <= absl::Now()) return nullptr;
  return found->second;
}

absl::Status ArrayStore::CheckLocked(std::span<const StoreRequest> stores) const {
  int64_t arrays = std::ssize(entries_);
  int64_t free = byte_limit_ - bytes_;
  int64_t needed = 0;
  for (const StoreRequest& store : stores) {
    WARPSET_RETURN_IF_ERROR(CheckVersion(store.name, Find(store.name).get(), store.if_version));
    needed += store.bytes;
    if (const auto old = entries_.find(store.name); old != entries_.end()) {
      free += old->second->bytes;
    } else {
      ++arrays;
    }
  }
  if (arrays > array_limit_) {
    return Refuse(Refusal::kArrayLimit,
                  absl::StrFormat("a server keeps at most %d arrays; delete some", array_limit_));
  }
  if (needed > free) {
    return Refuse(Refusal::kResidentLimit,
                  absl::StrFormat("no room to store: %d bytes (%s) needed, %d bytes (%s) free of a "
                                  "resident limit of %s; delete arrays or raise --resident-limit",
                                  needed, FormatBytes(needed), free, FormatBytes(free),
                                  FormatBytes(byte_limit_)));
  }
  return absl::OkStatus();
}

ArrayStore::EntryPtr ArrayStore::Remove(std::string_view name) {
  const auto node = entries_.extract(name);
  if (node.empty()) return nullptr;
  const EntryPtr& entry = node.mapped();
  expiries_.erase({entry->expiry, entry->name});
  entry->orphaned_bytes = &orphaned_bytes_;
  orphaned_bytes_ += entry->bytes;
  bytes_ -= entry->bytes;
  return entry;
}

void ArrayStore::FreeExpiredArrays() {
  while (true) {
    EntryPtr expired;
    const absl::MutexLock lock(mutex_);
    if (closing_) return;
    const absl::Time next = expiries_.empty() ? absl::InfiniteFuture() : expiries_.begin()->first;
    if (next <= absl::Now()) {
      expired = Remove(expiries_.begin()->second);
    } else {
      expiries_changed_.WaitWithDeadline(&mutex_, next);
    }
  }
}

}  // namespace warpset::internal::server
