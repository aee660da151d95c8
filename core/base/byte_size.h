#pragma once

#include <cstdint>
#include <string>

namespace warpset::internal {

// For people: "512 B", "1.5 GiB".
std::string FormatBytes(int64_t bytes);

}  // namespace warpset::internal
