#include "warpset/server/codec/arrow_header.h"

#include "warpset/base/arithmetic.h"

namespace warpset::internal::server {

absl::StatusOr<const ipc::Message*> VerifyArrowHeader(std::string_view bytes) {
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  if (!ipc::VerifyMessageBuffer(verifier)) {
    return absl::InvalidArgumentError("data_header is not the header of an Arrow message");
  }
  const ipc::Message* message = ipc::GetMessage(bytes.data());
  if (message->version() != ipc::Version::V4 && message->version() != ipc::Version::V5) {
    return absl::InvalidArgumentError(
        "the message's version of Arrow's format is neither V4 nor V5");
  }
  return message;
}

std::string FinishArrowHeader(flatbuffers::FlatBufferBuilder& builder, ipc::Header kind,
                              flatbuffers::Offset<void> contents, int64_t body_bytes) {
  builder.Finish(ipc::CreateMessage(builder, ipc::Version::V5, kind, contents, body_bytes));
  std::string header(reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize());
  header.resize(RoundUp(std::ssize(header), int64_t{8}));
  return header;
}

}  // namespace warpset::internal::server
