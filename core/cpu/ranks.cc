#include "warpset/cpu/ranks.h"

#include "warpset/base/key_order.h"
#include "warpset/cpu/columns.h"

namespace warpset::internal::cpu {
namespace {

template <typename T>
void WriteRanks(const T* __restrict keys, int64_t count, uint64_t flip,
                uint64_t* __restrict ranks) {
  for (int64_t i = 0; i < count; ++i) ranks[i] = KeyRank(keys[i]) ^ flip;
}

}  // namespace

Ranks::Ranks(const ArrayView& keys, bool descending)
    : keys_(keys.data),
      size_(keys.length),
      dtype_(keys.dtype),
      flip_(descending ? ~uint64_t{0} : 0) {
  VisitNumber(dtype_, [&]<typename T>(std::type_identity<T>) {
    rank_ = [](const void* data, int64_t index) -> uint64_t {
      return KeyRank(static_cast<const T*>(data)[index]);
    };
  });
}

const uint64_t* Ranks::Load(int64_t begin, int64_t count, uint64_t* buffer) const {
  if (dtype_ == DType::kUint64 && flip_ == 0) return static_cast<const uint64_t*>(keys_) + begin;
  VisitNumber(dtype_, [&]<typename T>(std::type_identity<T>) {
    WriteRanks(static_cast<const T*>(keys_) + begin, count, flip_, buffer);
  });
  return buffer;
}

}  // namespace warpset::internal::cpu
