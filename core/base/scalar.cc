#include "warpset/base/scalar.h"

#include <bit>
#include <charconv>

namespace warpset {

std::optional<uint64_t> Scalar::Bits(DType dtype) const {
  return internal::VisitDType(dtype,
                              [this]<typename T>(std::type_identity<T>) -> std::optional<uint64_t> {
                                const std::optional<T> number = As<T>();
                                if (!number) return std::nullopt;
                                return std::bit_cast<internal::BitsOf<T>>(*number);
                              });
}

std::string Scalar::ToString() const {
  std::array<char, 32> text{};
  char* const end = std::visit(
      [&](auto number) { return std::to_chars(text.begin(), text.end(), number).ptr; }, value_);
  return {text.begin(), end};
}

}  // namespace warpset
