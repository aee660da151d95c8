// The FlatBuffers header that each of Arrow's messages has.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "arrow_ipc_generated.h"

namespace warpset::internal::server {

// A view of `bytes`, which must be aligned to 8, with every offset in it verified.
absl::StatusOr<const ipc::Message*> VerifyArrowHeader(std::string_view bytes);

// `contents` is the last thing that `builder` made. The length is a multiple of 8.
std::string FinishArrowHeader(flatbuffers::FlatBufferBuilder& builder, ipc::Header kind,
                              flatbuffers::Offset<void> contents, int64_t body_bytes);

}  // namespace warpset::internal::server
