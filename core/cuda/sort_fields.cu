#include <algorithm>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "warpset/base/key_order.h"
#include "warpset/cuda/minima.cuh"
#include "warpset/cuda/share.cuh"
#include "warpset/cuda/sort_fields.h"

namespace warpset::internal::gpu {
namespace {

// The greatest rank is found as the least complement.
enum KeyMeasure { kLeastRank, kLeastComplement, kLowestVaryingBit, kIrreversible, kKeyMeasures };

template <typename T>
__global__ void __launch_bounds__(kShareThreads)
    MeasureKeyKernel(const T* keys, Stretches stretches, uint64_t* minima) {
  using Rank = BitsOf<T>;
  constexpr Rank kTopRank = static_cast<Rank>(~Rank{0});
  const Rank first = KeyRank(keys[0]);
  Rank least = first;
  Rank greatest = first;
  uint64_t varying = 0;
  bool reversible = true;
  for (int64_t start = stretches.begin(); start < stretches.end(); start += ShareOf<T>::kTile) {
    const ShareOf<T> share(start, stretches.end());
    const auto x = share.Load(keys);
    share.ForEach([&](int item) {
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
  WarpOffer(minima + kLeastRank, least);
  WarpOffer(minima + kLeastComplement, ~uint64_t{greatest});
  WarpOffer(minima + kLowestVaryingBit, varying != 0 ? varying & -varying : kNothingOffered);
  WarpOffer(minima + kIrreversible, reversible ? kNothingOffered : 0);
}

using FieldShare = Share<2, 4>;
using FieldItems = FieldShare::Items<uint64_t>;

// A field, as the kernels need it. They serve every dtype, through 64-bit registers.
struct PlacedField {
  SortField field;
  // Of its lowest bit in the word.
  int position;
  // Its rank is its bits ^ sign, unless it is a float.
  uint64_t sign;
  bool is_float;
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
    layout.fields[layout.count++] = {*field, position, uint64_t{has_sign} << (8 * field->width - 1),
                                     IsFloat(field->dtype)};
    position += field->bits;
  }
  return layout;
}

template <typename Visitor>
__device__ void VisitBytes(int width, Visitor visit) {
  // clang-format off
  switch (width) {
    case 1:  return visit(uint8_t{});
    case 2:  return visit(uint16_t{});
    case 4:  return visit(uint32_t{});
    default: return visit(uint64_t{});
  }
  // clang-format on
}

__device__ FieldItems LoadWidened(const FieldShare& share, const void* array, int width) {
  FieldItems items;
  VisitBytes(width, [&]<typename Bits>(Bits) {
    const auto narrow = share.Load(static_cast<const Bits*>(array));
    items = share.Make([&](int item) { return uint64_t{narrow[item]}; });
  });
  return items;
}

__device__ void StoreNarrowed(const FieldShare& share, void* array, int width,
                              const FieldItems& items) {
  VisitBytes(width, [&]<typename Bits>(Bits) {
    share.Store(static_cast<Bits*>(array),
                share.Make([&](int item) { return static_cast<Bits>(items[item]); }));
  });
}

__device__ FieldItems LoadRanks(const FieldShare& share, const PlacedField& placed) {
  const SortField& field = placed.field;
  if (field.source == nullptr) {
    return share.Make([&](int item) { return static_cast<uint64_t>(share.Index(item)); });
  }
  const FieldItems bits = LoadWidened(share, field.source, field.width);
  if (!placed.is_float) return share.Make([&](int item) { return bits[item] ^ placed.sign; });
  return share.Make([&](int item) -> uint64_t {
    if (field.width == sizeof(double)) return KeyRank(BitCast<double>(bits[item]));
    return KeyRank(BitCast<float>(static_cast<uint32_t>(bits[item])));
  });
}

__global__ void __launch_bounds__(kShareThreads)
    PackKernel(const __grid_constant__ WordLayout layout, void* words, int width, int64_t length) {
  const FieldShare share(length);
  FieldItems packed = {};
  for (int i = 0; i < layout.count; ++i) {
    const PlacedField& placed = layout.fields[i];
    const SortField& field = placed.field;
    const FieldItems ranks = LoadRanks(share, placed);
    packed = share.Make([&](int item) {
      const uint64_t code = ((ranks[item] ^ field.flip) - field.least) >> field.shift;
      return packed[item] | code << placed.position;
    });
  }
  StoreNarrowed(share, words, width, packed);
}

__global__ void __launch_bounds__(kShareThreads)
    UnpackKernel(const __grid_constant__ WordLayout layout, const void* words, int width,
                 int64_t length) {
  const FieldShare share(length);
  const FieldItems packed = LoadWidened(share, words, width);
  for (int i = 0; i < layout.count; ++i) {
    const PlacedField& placed = layout.fields[i];
    const SortField& field = placed.field;
    if (field.target == nullptr) continue;
    const uint64_t mask = ~uint64_t{0} >> (64 - field.bits);
    StoreNarrowed(share, field.target, field.width, share.Make([&](int item) {
      const uint64_t code = packed[item] >> placed.position & mask;
      const uint64_t rank = ((code << field.shift) + field.least) ^ field.flip;
      // A negative float ranks as far below the middle as its magnitude.
      return placed.is_float && rank < placed.sign ? (placed.sign - rank) | placed.sign
                                                   : rank ^ placed.sign;
    }));
  }
}

}  // namespace

absl::StatusOr<SortField> MeasureKey(Workspace& workspace, const ArrayView& keys, bool descending) {
  const auto launch = [&](uint64_t* minima) {
    const Stretches stretches(keys.length);
    VisitNumber(keys.dtype, [&]<typename T>(std::type_identity<T>) {
      LaunchGrid(workspace, {stretches.blocks(), kShareWarps}, MeasureKeyKernel<T>, keys.as<T>(),
                 stretches, minima);
    });
  };
  WARPSET_ASSIGN_OR_RETURN(const auto minima, FindMinima<kKeyMeasures>(workspace, launch));
  const uint64_t least = minima[kLeastRank];
  const uint64_t greatest = ~minima[kLeastComplement];
  const int shift = std::countr_zero(minima[kLowestVaryingBit]);
  return SortField{
      .dtype = keys.dtype,
      .width = ByteWidth(keys.dtype),
      .source = keys.data,
      .flip = descending ? ~uint64_t{0} : 0,
      .least = descending ? ~greatest : least,
      .shift = shift,
      .bits = static_cast<int>(std::bit_width((greatest - least) >> shift | 1)),
      .end_bit = static_cast<int>(std::bit_width((greatest ^ least) | 1)),
      .reversible = minima[kIrreversible] == kNothingOffered,
  };
}

void PackFields(Workspace& workspace, std::span<const SortField> fields,
                const MutableArrayView& words) {
  LaunchTiles<FieldShare>(workspace, words.length, PackKernel, LayOut(fields), words.data,
                          ByteWidth(words.dtype), words.length);
}

void UnpackFields(Workspace& workspace, std::span<const SortField> fields, const ArrayView& words) {
  LaunchTiles<FieldShare>(workspace, words.length, UnpackKernel, LayOut(fields), words.data,
                          ByteWidth(words.dtype), words.length);
}

}  // namespace warpset::internal::gpu
