#include "warpset/server/store/restore.h"

#include <fcntl.h>

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/log/log.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "warpset/base/byte_size.h"
#include "warpset/base/status.h"
#include "warpset/plan/ordering.h"
#include "warpset/server/store/array_file.h"
#include "warpset/server/store/recovery.h"
#include "warpset/server/store/replay.h"

namespace warpset::internal::server {
namespace {

// Visits each array, and gives those for which the visit found no damage.
absl::StatusOr<std::vector<Resident>> KeepIntact(Recovery& recovery,
                                                 std::vector<Resident> residents,
                                                 absl::FunctionRef<absl::Status(Resident&)> visit) {
  std::vector<Resident> intact;
  for (Resident& resident : residents) {
    const absl::Status status = visit(resident);
    WARPSET_RETURN_IF_ERROR(absl::IsDataLoss(status) ? recovery.SetAside(resident, status)
                                                     : status);
    if (status.ok()) intact.push_back(std::move(resident));
  }
  return intact;
}

// About the most memory that a replay takes beyond the set that it leaves. A pass holds the set and
// its next version, which is unpacked.
int64_t ReplayBytes(int64_t file_bytes, const LoadedSize& size, const LogGrowth& growth) {
  return file_bytes + growth.at_most + (size.packed ? 0 : growth.at_most - growth.in_the_end);
}

}  // namespace

absl::Status RestoreArrays(DataFolder& folder, Backend& backend, ArrayStore& store,
                           Receipts& receipts) {
  const absl::Time start = absl::Now();
  Recovery recovery(folder);
  std::vector<Receipt> found_receipts;
  WARPSET_ASSIGN_OR_RETURN(std::vector<Resident> residents, recovery.FindArrays(found_receipts));
  const Directory& directory = folder.directory();

  absl::flat_hash_map<std::string, LoadedSize> sizes;
  absl::flat_hash_map<std::string, int64_t> replay_bytes;
  int64_t needed = 0;
  const auto measure = [&](Resident& resident) -> absl::Status {
    const std::string path = directory.PathTo(resident.files->array.ToString());
    WARPSET_ASSIGN_OR_RETURN(sizes[resident.name], MeasureArrayFile(path));
    WARPSET_ASSIGN_OR_RETURN(const LogGrowth growth, CheckLogs(directory, resident));
    if (resident.version != resident.files->array.version) {
      WARPSET_ASSIGN_OR_RETURN(const File file, File::Open(path, O_RDONLY));
      WARPSET_ASSIGN_OR_RETURN(const int64_t file_bytes, file.Size());
      replay_bytes[resident.name] = ReplayBytes(file_bytes, sizes[resident.name], growth);
    }
    // The logs may remove keys.
    needed += Charged(std::max<int64_t>(0, sizes[resident.name].bytes - resident.files->log_bytes));
    return absl::OkStatus();
  };
  WARPSET_ASSIGN_OR_RETURN(residents, KeepIntact(recovery, std::move(residents), measure));
  if (const int64_t limit = backend.budget().limit(); needed > limit) {
    return absl::ResourceExhaustedError(
        absl::StrFormat("its arrays need %d bytes (%s), and the memory limit is %s; raise "
                        "--memory-limit, or move some arrays out of the folder, each with all "
                        "of its NAME@* files",
                        needed, FormatBytes(needed), FormatBytes(limit)));
  }
  LOG_IF(INFO, !residents.empty())
      << "loading " << residents.size() << " persisted arrays, " << FormatBytes(needed);

  WARPSET_ASSIGN_OR_RETURN(const StreamLease stream, backend.AcquireStream(Priority::kBulk));
  // Of all orders, this one has the lowest peak.
  std::ranges::sort(residents, std::greater(),
                    [&](const Resident& resident) { return replay_bytes[resident.name]; });
  const auto read = [&](Resident& resident) -> absl::Status {
    const ArrayFileName& file = resident.files->array;
    WARPSET_ASSIGN_OR_RETURN(resident.array, ReadArrayFile(directory.PathTo(file.ToString()), file,
                                                           sizes[resident.name], *stream));
    // One more pass is cheap beside the read, and restores what was known of the array's order.
    if (const Array& array = resident.array; !array.is_packed()) {
      (IsInteger(array.dtype()) ? ExamineIntegers : DetermineOrder)(array, *stream).IgnoreError();
    }
    return WithContext(ReplayLogs(directory, resident, backend, *stream, found_receipts),
                       "replaying the log of " + QuoteClientText(resident.name));
  };
  WARPSET_ASSIGN_OR_RETURN(residents, KeepIntact(recovery, std::move(residents), read));
  WARPSET_RETURN_IF_ERROR(recovery.DropEarlierVersions());
  WARPSET_RETURN_IF_ERROR(store.Adopt(std::move(residents)));
  std::ranges::sort(found_receipts, {}, &Receipt::expiry);
  receipts.Add(found_receipts);

  LOG(INFO) << "loaded " << store.count() << " persisted arrays in "
            << absl::Trunc(absl::Now() - start, absl::Milliseconds(1));
  // Not fatal: the default limit follows the card's free memory, which differs between starts.
  LOG_IF(WARNING, store.bytes() > store.byte_limit())
      << "they pass the resident limit of " << FormatBytes(store.byte_limit())
      << ", so no store may add to them; delete arrays or raise --resident-limit";
  return absl::OkStatus();
}

}  // namespace warpset::internal::server
