#include "warpset/tests/support/column.h"

#include <algorithm>
#include <cstring>
#include <ostream>
#include <type_traits>

namespace warpset::internal {

Column Column::FromBytes(DType dtype, std::string_view bytes) {
  Column column = {dtype, std::vector<uint64_t>(bytes.size() / ByteWidth(dtype))};
  VisitWidth(dtype, [&]<typename T>(std::type_identity<T>) {
    for (int64_t i = 0; i < column.size(); ++i) {
      std::memcpy(&column.bits[i], &bytes[i * sizeof(T)], sizeof(T));
    }
  });
  return column;
}

std::string Column::ToBytes() const {
  std::string bytes(bits.size() * ByteWidth(dtype), '\0');
  VisitWidth(dtype, [&]<typename T>(std::type_identity<T>) {
    for (int64_t i = 0; i < size(); ++i) std::memcpy(&bytes[i * sizeof(T)], &bits[i], sizeof(T));
  });
  return bytes;
}

Number Column::operator[](int64_t index) const { return Decode(dtype, bits[index]); }

std::ostream& operator<<(std::ostream& out, const Column& column) {
  constexpr int64_t kShown = 6;
  const auto precision = out.precision(std::numeric_limits<Number>::max_digits10);
  out << DTypeName(column.dtype) << "[" << column.size() << "] {";
  for (int64_t i = 0; i < std::min(column.size(), kShown); ++i) out << (i ? ", " : "") << column[i];
  out.precision(precision);
  return out << (column.size() > kShown ? ", ...}" : "}");
}

Number Decode(DType dtype, uint64_t bits) {
  return VisitDType(dtype, [&]<typename T>(std::type_identity<T>) -> Number {
    return std::bit_cast<T>(static_cast<BitsOf<T>>(bits));
  });
}

uint64_t Encode(DType dtype, Number number) {
  if (dtype == DType::kBool) return number != 0;
  if (dtype == DType::kFloat32) return std::bit_cast<uint32_t>(static_cast<float>(number));
  if (dtype == DType::kFloat64) return std::bit_cast<uint64_t>(static_cast<double>(number));
  const auto magnitude = static_cast<uint64_t>(number < 0 ? -number : number);
  return (number < 0 ? -magnitude : magnitude) & BitMask(dtype);
}

uint64_t BitMask(DType dtype) {
  return dtype == DType::kBool ? 1 : ~uint64_t{0} >> (64 - 8 * ByteWidth(dtype));
}

}  // namespace warpset::internal
