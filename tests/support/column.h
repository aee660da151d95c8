#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "warpset/base/dtype.h"

namespace warpset::internal {

// Holds every value of every dtype exactly, so that test code needs no templates.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);

// An array on the host. Each element is its bits, zero-extended, so == is bit for bit.
struct Column {
  DType dtype = DType::kBool;
  std::vector<uint64_t> bits = {};

  template <Element T>
  static Column Of(std::initializer_list<T> values) {
    Column column = {DTypeOf<T>()};
    for (const T value : values) column.bits.push_back(std::bit_cast<BitsOf<T>>(value));
    return column;
  }

  // To and from the layout of a back end's array.
  static Column FromBytes(DType dtype, std::string_view bytes);
  std::string ToBytes() const;

  int64_t size() const { return std::ssize(bits); }
  Number operator[](int64_t index) const;

  friend bool operator==(const Column&, const Column&) = default;
};

using Columns = std::vector<Column>;

// The dtype, the length and the first few elements.
std::ostream& operator<<(std::ostream& out, const Column& column);

Number Decode(DType dtype, uint64_t bits);
// A float dtype rounds. For an integer dtype, `number` must be within int64 or uint64: it is
// truncated, and wraps. A bool is whether it isn't zero.
uint64_t Encode(DType dtype, Number number);
// The low bits that an element of `dtype` has: for a bool, one.
uint64_t BitMask(DType dtype);

}  // namespace warpset::internal
