#include "warpset/server/rpc/transfers.h"

#include <thread>
#include <utility>

#include "warpset/base/status.h"

namespace warpset::internal::server {

void AwaitThrottle(ServerState& state, int64_t array_bytes, uint64_t offset, uint64_t length) {
  constexpr uint64_t kUnitBytes = 2 << 20;
  const uint64_t units = (offset % kUnitBytes + length) / kUnitBytes;
  if (array_bytes <= TransferLimiter::kLargeBytes || units == 0) return;
  std::this_thread::sleep_until(state.throttle.Reserve(static_cast<int64_t>(units * kUnitBytes),
                                                       TransferThrottle::Clock::now()));
}

absl::Status SendChunks(ServerState& state, Call& call, const Array& array, int64_t offset,
                        int64_t length,
                        absl::FunctionRef<absl::Status(int64_t offset, absl::Cord data)> write) {
  WARPSET_RETURN_IF_ERROR(call.account().ReserveBuffers(DownloadBuffers(length)));
  const int64_t end = offset + length;
  return state.limiter.Run(call, length, [&]() -> absl::Status {
    WARPSET_ASSIGN_OR_RETURN(const StreamLease stream,
                             state.backend.AcquireStream(Priority::kBulk));
    for (int64_t next = offset; next < end; next += Stream::kMaxReadBytes) {
      const int64_t count = std::min(Stream::kMaxReadBytes, end - next);
      AwaitThrottle(state, array.bytes(), next, count);
      WARPSET_ASSIGN_OR_RETURN(absl::Cord data, stream->Read(array, next, count));
      WARPSET_RETURN_IF_ERROR(write(next, std::move(data)));
      state.metrics.Sent(count);
      call.NoteMoved(count);
    }
    return absl::OkStatus();
  });
}

}  // namespace warpset::internal::server
