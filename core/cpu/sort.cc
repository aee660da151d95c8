// Every sort is one of unsigned words. Keys alone are sorted as their ranks. Otherwise a word
// holds a row's keys, in no more bits than their ranges need, above its position, which makes
// the sort stable. Keys too wide for one word take several passes, the least significant first.
#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <numeric>
#include <span>
#include <type_traits>
#include <vector>

#include "absl/synchronization/mutex.h"
#include "warpset/base/key_order.h"
#include "warpset/base/status.h"
#include "warpset/cpu/columns.h"
#include "warpset/cpu/operations.h"
#include "warpset/cpu/ranks.h"
#include "warpset/cpu/sort_words.h"
#include "warpset/memory/buffer.h"

namespace warpset::internal::cpu {
namespace {

bool SortsAsRanks(size_t columns, DType dtype) { return columns == 1 && ByteWidth(dtype) >= 4; }

// The bits of a key that has this rank.
template <typename T>
BitsOf<T> BitsOfRank(BitsOf<T> rank) {
  constexpr auto kSign = BitsOf<T>{1} << (8 * sizeof(T) - 1);
  if constexpr (std::is_floating_point_v<T>) {
    return rank < kSign ? (kSign - rank) | kSign : rank - kSign;
  } else {
    return std::is_signed_v<T> ? rank ^ kSign : rank;
  }
}

template <typename T>
void SortKeys(Workers& workers, const ArrayView& input, bool descending,
              const MutableArrayView& output) {
  using Word = BitsOf<T>;
  const Word flip = descending ? ~Word{0} : 0;
  const std::span<const T> keys(input.as<T>(), input.length);
  const std::span<Word> sorted(output.as<Word>(), input.length);
  const auto rank_of = [flip](T key) { return KeyRank(key) ^ flip; };
  const auto source = [&](int64_t begin, std::span<Word> words) {
    std::ranges::transform(keys.subspan(begin, words.size()), words.begin(), rank_of);
  };
  SortWords<Word>(workers, source, sorted);

  // A rank doesn't tell a zero's sign or a NaN's payload, so those come from the input again.
  std::span<Word> zeros;
  std::span<Word> nans;
  if constexpr (std::is_floating_point_v<T>) {
    zeros = std::ranges::equal_range(sorted, rank_of(0));
    nans = std::ranges::equal_range(sorted, rank_of(std::numeric_limits<T>::quiet_NaN()));
  }
  if (std::is_signed_v<T> || descending) {
    workers.ForEachTile(input.length, [&](Tile tile) {
      for (Word& word : sorted.subspan(tile.begin, tile.size)) word = BitsOfRank<T>(word ^ flip);
    });
  }
  auto zero = zeros.begin();
  auto nan = nans.begin();
  for (auto key = keys.begin(); zero != zeros.end() || nan != nans.end(); ++key) {
    if (*key == 0) *zero++ = std::bit_cast<Word>(*key);
    if (*key != *key) *nan++ = std::bit_cast<Word>(*key);
  }
}

// A key column, as it is packed into words.
struct Field {
  Ranks ranks;
  uint64_t least;
  int bits;
};

Field MeasureField(Workers& workers, const Ranks& ranks) {
  absl::Mutex mutex;
  uint64_t least = ranks[0];
  uint64_t greatest = least;
  workers.ForEachTile(ranks.size(), [&](Tile tile) {
    std::array<uint64_t, kTileSize> buffer;
    const uint64_t* const loaded = ranks.Load(tile.begin, tile.size, buffer.data());
    uint64_t low = loaded[0];
    uint64_t high = low;
    for (int64_t i = 1; i < tile.size; ++i) {
      low = std::min(low, loaded[i]);
      high = std::max(high, loaded[i]);
    }
    const absl::MutexLock lock(mutex);
    least = std::min(least, low);
    greatest = std::max(greatest, high);
  });
  return {ranks, least, static_cast<int>(std::bit_width(greatest - least))};
}

int PositionBits(int64_t length) { return std::bit_width(static_cast<uint64_t>(length)); }

// Packs the rows from `begin` on. `order` lists the rows, or is null for the inputs' own order.
template <typename Word>
void PackRows(std::span<const Field> fields, int shift, const int64_t* order, int64_t begin,
              std::span<Word> words) {
  std::iota(words.begin(), words.end(), begin);
  const int64_t count = std::ssize(words);
  std::array<uint64_t, kTileSize> buffer;
  for (const Field& field : fields) {
    const uint64_t* ranks = buffer.data();
    if (order == nullptr) {
      ranks = field.ranks.Load(begin, count, buffer.data());
    } else {
      for (int64_t i = 0; i < count; ++i) buffer[i] = field.ranks[order[begin + i]];
    }
    for (int64_t i = 0; i < count; ++i) words[i] |= Word{ranks[i] - field.least} << shift;
    shift += field.bits;
  }
}

// `fields` begins with the least significant.
template <typename Word>
absl::Status SortRows(Context context, std::span<const Field> fields, Inputs inputs,
                      Outputs outputs) {
  const int64_t length = inputs[0].length;
  const int position_bits = PositionBits(length);
  WARPSET_ASSIGN_OR_RETURN(const auto buffer, Buffer<Word>::Allocate(context.allocator, length));
  const std::span<Word> words(buffer.data(), length);
  Buffer<int64_t> order;  // The rows, as earlier passes left them.
  const auto row_of = [&](Word word) {
    const auto position = static_cast<int64_t>(word & ((Word{1} << position_bits) - 1));
    return order.data() ? order.data()[position] : position;
  };

  while (true) {
    size_t taken = 0;
    int room = int{8 * sizeof(Word)} - position_bits;
    while (taken < fields.size() && fields[taken].bits <= room) room -= fields[taken++].bits;
    const auto source = [&](int64_t begin, std::span<Word> packed) {
      PackRows(fields.first(taken), position_bits, order.data(), begin, packed);
    };
    SortWords<Word>(context.workers, source, words);
    fields = fields.subspan(taken);
    if (fields.empty()) break;

    context.workers.ForEachTile(length, [&](Tile tile) {
      for (Word& word : words.subspan(tile.begin, tile.size)) word = row_of(word);
    });
    if (!order.data()) {
      WARPSET_ASSIGN_OR_RETURN(order, Buffer<int64_t>::Allocate(context.allocator, length));
    }
    context.workers.ForEachTile(length, [&](Tile tile) {
      std::ranges::copy(words.subspan(tile.begin, tile.size), order.data() + tile.begin);
    });
  }

  context.workers.ForEachTile(length, [&](Tile tile) {
    std::array<int64_t, kTileSize> rows;
    std::ranges::transform(words.subspan(tile.begin, tile.size), rows.begin(), row_of);
    for (size_t column = 0; column < inputs.size(); ++column) {
      Gather(inputs[column], std::span(rows).first(tile.size), From(outputs[column], tile.begin));
    }
  });
  return absl::OkStatus();
}

}  // namespace

Length Run(Context context, const Sort& op, Inputs inputs, Outputs outputs) {
  const int64_t length = inputs[0].length;
  if (length == 0) return 0;
  if (SortsAsRanks(inputs.size(), inputs[0].dtype)) {
    VisitDType(inputs[0].dtype, [&]<typename T>(std::type_identity<T>) {
      if constexpr (sizeof(T) >= 4)
        SortKeys<T>(context.workers, inputs[0], op.descending, outputs[0]);
    });
    return length;
  }

  std::vector<Field> fields;
  int bits = PositionBits(length);
  for (int column = op.key_columns - 1; column >= 0; --column) {
    const Field field = MeasureField(context.workers, Ranks(inputs[column], op.descending));
    if (field.bits > 0) fields.push_back(field);
    bits += field.bits;
  }
  WARPSET_RETURN_IF_ERROR(bits <= 64 ? SortRows<uint64_t>(context, fields, inputs, outputs)
                                     : SortRows<Uint128>(context, fields, inputs, outputs));
  return length;
}

int64_t ScratchBytes(int /*threads*/, const Sort& op, InputTypes inputs) {
  if (SortsAsRanks(inputs.size(), inputs[0].dtype)) return 0;
  const int64_t length = inputs[0].length.max;
  int bits = PositionBits(length);
  for (const ArrayType& key : inputs.first(op.key_columns)) bits += 8 * ByteWidth(key.dtype);
  if (bits <= 64) return BufferBytes<uint64_t>(length);
  return BufferBytes<Uint128>(length) + (bits <= 128 ? 0 : BufferBytes<int64_t>(length));
}

}  // namespace warpset::internal::cpu
