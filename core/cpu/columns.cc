#include "warpset/cpu/columns.h"

#include <algorithm>
#include <cstring>

namespace warpset::internal::cpu {

void Copy(Workers& workers, const ArrayView& source, int64_t count,
          const MutableArrayView& target) {
  workers.ForEachTile(count, [&](Tile tile) {
    std::memcpy(From(target, tile.begin).data, From(source, tile.begin).data,
                tile.size * ByteWidth(source.dtype));
  });
}

void FillBits(uint64_t bits, int64_t count, const MutableArrayView& target) {
  VisitWidth(target.dtype, [&]<typename T>(std::type_identity<T>) {
    std::fill_n(target.as<T>(), count, static_cast<T>(bits));
  });
}

void Gather(const ArrayView& source, std::span<const int64_t> rows,
            const MutableArrayView& target) {
  VisitWidth(source.dtype, [&]<typename T>(std::type_identity<T>) {
    std::ranges::transform(rows, target.as<T>(),
                           [values = source.as<T>()](int64_t row) { return values[row]; });
  });
}

}  // namespace warpset::internal::cpu
