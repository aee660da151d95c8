// What the handlers that move arrays share, whatever their messages.
#pragma once

#include <algorithm>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "warpset/server/rpc/call.h"
#include "warpset/server/rpc/state.h"

namespace warpset::internal::server {

// The host memory of a transfer of `bytes`. An upload has a chunk that is being copied, one that
// has arrived, and a flow-control window. A download has one that is being read, and one that is
// leaving. The margin is for the messages' other fields.
inline constexpr int64_t kMessageMargin = int64_t{64} << 10;
inline constexpr int64_t kUploadBuffers = int64_t{8} << 20;
inline int64_t UploadBuffers(int64_t bytes) {
  return std::min(bytes, kUploadBuffers) + kMessageMargin;
}
inline int64_t DownloadBuffers(int64_t bytes) {
  return std::min(bytes, 2 * Stream::kMaxReadBytes) + kMessageMargin;
}

// For a chunk of an array of `array_bytes`. It reserves whole units, so that a client's share
// doesn't depend on the size of its chunks.
void AwaitThrottle(ServerState& state, int64_t array_bytes, uint64_t offset, uint64_t length);

// Gives `write` whole elements inside `array`, copying each chunk while the one before leaves.
absl::Status SendChunks(ServerState& state, Call& call, const Array& array, int64_t offset,
                        int64_t length,
                        absl::FunctionRef<absl::Status(int64_t offset, absl::Cord data)> write);

}  // namespace warpset::internal::server
