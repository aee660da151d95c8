#include "warpset/base/dtype.h"

namespace warpset {

std::string_view DTypeName(DType dtype) {
  static constexpr std::array<std::string_view, kAllDTypes.size()> kNames = {
      "bool",   "int8",   "int16",  "int32",   "int64",  "uint8",
      "uint16", "uint32", "uint64", "float32", "float64"};
  return kNames[static_cast<int>(dtype) - static_cast<int>(DType::kBool)];
}

std::optional<DType> ParseDType(std::string_view name) {
  for (const DType dtype : kAllDTypes) {
    if (DTypeName(dtype) == name) return dtype;
  }
  return std::nullopt;
}

}  // namespace warpset
