#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "warpset/base/key_order.h"
#include "warpset/base/wide_key.h"
#include "warpset/cuda/launch.cuh"
#include "warpset/cuda/minima.cuh"
#include "warpset/cuda/sort_fields.h"
#include "warpset/cuda/thread_tile.cuh"

namespace warpset::internal::gpu {
namespace {

// The greatest rank is found as the least complement.
enum KeyMeasure { kLeastRank, kLeastComplement, kLowestVaryingBit, kIrreversible, kKeyMeasures };

// One word of each of a column's identifiers.
struct WordColumn {
  const uint64_t* first;
  int stride;

  __device__ uint64_t operator[](int64_t row) const { return SwapBytes(first[row * stride]); }
};

template <typename Tile, typename T>
__device__ auto LoadKeys(const Tile& tile, const T* keys) {
  return tile.Load(keys);
}

template <typename Tile>
__device__ auto LoadKeys(const Tile& tile, WordColumn keys) {
  return tile.Make([&](int item) { return tile.Has(item) ? keys[tile.Index(item)] : 0; });
}

template <typename T, typename Keys = const T*>
__global__ void __launch_bounds__(kTileThreads)
    MeasureKeyKernel(Keys keys, BlockRanges ranges, uint64_t* minima) {
  using Rank = BitsOf<T>;
  constexpr Rank kTopRank = static_cast<Rank>(~Rank{0});
  const Rank first = KeyRank(keys[0]);
  Rank least = first;
  Rank greatest = first;
  uint64_t varying = 0;
  bool reversible = true;
  for (int64_t start = ranges.begin(); start < ranges.end(); start += ThreadTileOf<T>::kTile) {
    const ThreadTileOf<T> tile(start, ranges.end());
    const auto x = LoadKeys(tile, keys);
    tile.ForEach([&](int item) {
      const Rank rank = KeyRank(x[item]);
      if (rank < least) least = rank;
      if (rank > greatest) greatest = rank;
      varying |= rank ^ first;
      if constexpr (std::is_floating_point_v<T>) {
        if (x[item] != x[item] || BitCast<Rank>(x[item]) == BitCast<Rank>(T{-0.0})) {
          reversible = false;
        }
      }
    });
    // Hashes and random IDs show at once that they need every bit.
    if (std::is_integral_v<T> && varying % 2 == 1 && greatest - least > kTopRank / 2) {
      least = 0;
      greatest = kTopRank;
      break;
    }
  }
  WarpAtomicMin(minima + kLeastRank, least);
  WarpAtomicMin(minima + kLeastComplement, ~uint64_t{greatest});
  WarpAtomicMin(minima + kLowestVaryingBit, varying != 0 ? varying & -varying : kNoMinimum);
  WarpAtomicMin(minima + kIrreversible, reversible ? kNoMinimum : 0);
}

using FieldTile = ThreadTile<2, 4>;
using FieldItems = FieldTile::Items<uint64_t>;

// A field, as the kernels need it. They serve every dtype, through 64-bit registers.
struct PlacedField {
  SortField field;
  // Of its lowest bit in the word.
  int position;
  // Its rank is its bits ^ sign, unless it is a float.
  uint64_t sign;
  bool is_float;
  // How many words its key has. Only an identifier has several.
  int stride;
};

struct WordLayout {
  PlacedField fields[kMaxSortFields];
  int count;
};

WordLayout LayOut(std::span<const SortField> fields) {
  WordLayout layout = {};  // NOLINT(bugprone-invalid-enum-default-initialization): unused fields.
  int position = 0;
  for (auto field = fields.rbegin(); field != fields.rend(); ++field) {
    const bool has_sign = IsSigned(field->dtype) || IsFloat(field->dtype);
    layout.fields[layout.count++] = {*field, position,
                                     uint64_t{has_sign} << (BitCount(field->width) - 1),
                                     IsFloat(field->dtype), CeilDiv(ByteWidth(field->dtype), 8)};
    position += field->bits;
  }
  return layout;
}

__device__ FieldItems LoadWidened(const FieldTile& tile, const void* array, Width width) {
  FieldItems items;
  VisitBits(width, [&]<typename Bits>(Bits) {
    const auto narrow = tile.Load(static_cast<const Bits*>(array));
    items = tile.Make([&](int item) { return uint64_t{narrow[item]}; });
  });
  return items;
}

__device__ void StoreNarrowed(const FieldTile& tile, void* array, Width width,
                              const FieldItems& items) {
  VisitBits(width, [&]<typename Bits>(Bits) {
    tile.Store(static_cast<Bits*>(array),
               tile.Make([&](int item) { return static_cast<Bits>(items[item]); }));
  });
}

__device__ FieldItems LoadRanks(const FieldTile& tile, const PlacedField& placed) {
  const SortField& field = placed.field;
  if (field.source == nullptr) {
    return tile.Make([&](int item) { return static_cast<uint64_t>(tile.Index(item)); });
  }
  if (placed.stride > 1) {
    return LoadKeys(
        tile, WordColumn{static_cast<const uint64_t*>(field.source) + field.word, placed.stride});
  }
  const FieldItems bits = LoadWidened(tile, field.source, field.width);
  if (!placed.is_float) return tile.Make([&](int item) { return bits[item] ^ placed.sign; });
  return tile.Make([&](int item) -> uint64_t {
    if (field.width == kWidthOf<double>) return KeyRank(BitCast<double>(bits[item]));
    return KeyRank(BitCast<float>(static_cast<uint32_t>(bits[item])));
  });
}

__global__ void __launch_bounds__(kTileThreads)
    PackKernel(const __grid_constant__ WordLayout layout, void* words, Width width,
               int64_t length) {
  const FieldTile tile(length);
  FieldItems packed = {};
  for (int i = 0; i < layout.count; ++i) {
    const PlacedField& placed = layout.fields[i];
    const SortField& field = placed.field;
    const FieldItems ranks = LoadRanks(tile, placed);
    packed = tile.Make([&](int item) {
      const uint64_t code = ((ranks[item] ^ field.flip) - field.least) >> field.shift;
      return packed[item] | code << placed.position;
    });
  }
  StoreNarrowed(tile, words, width, packed);
}

__global__ void __launch_bounds__(kTileThreads)
    UnpackKernel(const __grid_constant__ WordLayout layout, const void* words, Width width,
                 int64_t length) {
  const FieldTile tile(length);
  const FieldItems packed = LoadWidened(tile, words, width);
  for (int i = 0; i < layout.count; ++i) {
    const PlacedField& placed = layout.fields[i];
    const SortField& field = placed.field;
    if (field.target == nullptr) continue;
    const uint64_t mask = ~uint64_t{0} >> (64 - field.bits);
    const FieldItems elements = tile.Make([&](int item) {
      const uint64_t code = packed[item] >> placed.position & mask;
      const uint64_t rank = ((code << field.shift) + field.least) ^ field.flip;
      // A negative float ranks as far below the middle as its magnitude.
      return placed.is_float && rank < placed.sign ? (placed.sign - rank) | placed.sign
                                                   : rank ^ placed.sign;
    });
    if (placed.stride == 1) {
      StoreNarrowed(tile, field.target, field.width, elements);
    } else {
      uint64_t* const first = static_cast<uint64_t*>(field.target) + field.word;
      tile.ForEach(
          [&](int item) { first[tile.Index(item) * placed.stride] = SwapBytes(elements[item]); });
    }
  }
}

}  // namespace

absl::StatusOr<SortField> MeasureKey(Workspace& workspace, const ArrayView& keys, int word,
                                     bool descending) {
  const auto launch = [&](uint64_t* minima) {
    const BlockRanges ranges(keys.length);
    const Grid grid = {ranges.blocks(), kTileWarps};
    VisitKey(keys.dtype, [&]<typename T>(std::type_identity<T>) {
      if constexpr (Wide<T>) {
        LaunchGrid(workspace, grid, MeasureKeyKernel<uint64_t, WordColumn>,
                   {keys.as<uint64_t>() + word, T::kWords}, ranges, minima);
      } else {
        LaunchGrid(workspace, grid, MeasureKeyKernel<T>, keys.as<T>(), ranges, minima);
      }
    });
  };
  WARPSET_ASSIGN_OR_RETURN(const auto minima, FindMinima<kKeyMeasures>(workspace, launch));
  const uint64_t least = minima[kLeastRank];
  const uint64_t greatest = ~minima[kLeastComplement];
  const int shift = std::countr_zero(minima[kLowestVaryingBit]);
  return SortField{
      .dtype = keys.dtype,
      .width = IsIdentifier(keys.dtype) ? Width::k8 : WidthOf(keys.dtype),
      .source = keys.data,
      .word = word,
      .flip = descending ? ~uint64_t{0} : 0,
      .least = descending ? ~greatest : least,
      .shift = shift,
      .bits = static_cast<int>(std::bit_width((greatest - least) >> shift | 1)),
      .end_bit = static_cast<int>(std::bit_width((greatest ^ least) | 1)),
      .reversible = minima[kIrreversible] == kNoMinimum,
  };
}

void PackFields(Workspace& workspace, std::span<const SortField> fields,
                const MutableArrayView& words) {
  LaunchTiles<FieldTile>(workspace, words.length, PackKernel, LayOut(fields), words.data,
                         WidthOf(words.dtype), words.length);
}

void UnpackFields(Workspace& workspace, std::span<const SortField> fields, const ArrayView& words) {
  LaunchTiles<FieldTile>(workspace, words.length, UnpackKernel, LayOut(fields), words.data,
                         WidthOf(words.dtype), words.length);
}

}  // namespace warpset::internal::gpu
