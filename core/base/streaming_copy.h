#pragma once

#include <cstddef>
#include <span>

namespace warpset::internal {

// Copies as memcpy does, but writes straight to memory where the processor can, so it evicts
// nothing from the caches. It is for bytes that no core will read soon. glibc does the same only
// for a single copy of megabytes, and gRPC's blocks have at most 64 KiB.
void StreamingCopy(std::span<const std::byte> source, std::byte* target);

}  // namespace warpset::internal
