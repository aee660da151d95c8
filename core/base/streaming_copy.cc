#include "warpset/base/streaming_copy.h"

#include <algorithm>
#include <cstdint>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace warpset::internal {

#ifdef __SSE2__

void StreamingCopy(std::span<const std::byte> source, std::byte* target) {
  constexpr size_t kLineBytes = 64;
  // The source is often in another core's cache. Reading it at several places at once keeps more
  // lines in flight, since the processor prefetches for each.
  constexpr size_t kParts = 4;

  // Only whole lines are streamed: part of one would cost a read of memory.
  const size_t head = std::min(-reinterpret_cast<uintptr_t>(target) % kLineBytes, source.size());
  target = std::ranges::copy(source.first(head), target).out;
  source = source.subspan(head);

  const size_t part_bytes = source.size() / (kParts * kLineBytes) * kLineBytes;
  const size_t body = kParts * part_bytes;
  for (size_t offset = 0; offset < part_bytes; offset += kLineBytes) {
    for (size_t line = offset; line < body; line += part_bytes) {
      const auto* const from = reinterpret_cast<const __m128i_u*>(&source[line]);
      auto* const to = reinterpret_cast<__m128i*>(target + line);
      for (size_t i = 0; i < kLineBytes / sizeof(__m128i); ++i) {
        _mm_stream_si128(to + i, _mm_loadu_si128(from + i));
      }
    }
  }
  std::ranges::copy(source.subspan(body), target + body);
  // Otherwise a later store, such as the one that starts a DMA, could overtake these.
  _mm_sfence();
}

#else

void StreamingCopy(std::span<const std::byte> source, std::byte* target) {
  std::ranges::copy(source, target);
}

#endif

}  // namespace warpset::internal
