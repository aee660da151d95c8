#include "warpset/server/codec/arrow_batch.h"

#include <cstring>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "warpset/base/arithmetic.h"
#include "warpset/base/status.h"
#include "warpset/server/codec/arrow_header.h"
#include "warpset/server/errors.h"

namespace warpset::internal::server {
namespace {

int64_t BitmapBytes(int64_t bits) { return (bits + 7) / 8; }

// A byte of 0 or 1 for each bit, the lowest first.
std::string BitsToBools(const absl::Cord& bitmap) {
  std::string bools(8 * bitmap.size(), '\0');
  char* next = bools.data();
  for (const std::string_view chunk : bitmap.Chunks()) {
    for (const uint8_t bits : chunk) {
      // Byte i keeps bit i, which the sum carries to its top.
      const uint64_t spread = bits * uint64_t{0x0101010101010101} & 0x8040201008040201;
      const uint64_t eight = (spread + 0x7F7F7F7F7F7F7F7F) >> 7 & 0x0101010101010101;
      std::memcpy(std::exchange(next, next + 8), &eight, 8);
    }
  }
  return bools;
}

std::string BoolsToBits(std::string bools) {
  std::string bitmap(BitmapBytes(std::ssize(bools)), '\0');
  bools.resize(8 * bitmap.size());
  for (size_t index = 0; index < bitmap.size(); ++index) {
    uint64_t eight = 0;
    std::memcpy(&eight, &bools[8 * index], 8);
    // The product has byte i's bit at place 56 + i.
    bitmap[index] = static_cast<char>(eight * 0x0102040810204080 >> 56);
  }
  return bitmap;
}

// The verifier doesn't check that a list of structs is aligned.
template <typename Struct>
Struct CopyOfItem(const flatbuffers::Vector<const Struct*>& list, size_t index) {
  Struct item;
  std::memcpy(&item, list.Data() + index * sizeof(Struct), sizeof(Struct));
  return item;
}

absl::StatusOr<const ipc::RecordBatch*> VerifyRecordBatch(std::string_view header, size_t columns) {
  WARPSET_ASSIGN_OR_RETURN(const ipc::Message* message, VerifyArrowHeader(header));
  if (message->header_type() == ipc::Header::Schema) {
    return absl::InvalidArgumentError(
        "the stream has a second schema; a schema can't change, so send it in another call");
  }
  const ipc::RecordBatch* batch = message->header_as_RecordBatch();
  if (batch == nullptr) {
    return absl::InvalidArgumentError("after the schema, send only record batches");
  }
  if (const ipc::Compression* compression = batch->compression()) {
    return absl::InvalidArgumentError(
        absl::StrCat("the batch uses compression (", ipc::EnumNameCodec(compression->codec()),
                     "), which the server doesn't read; send it uncompressed"));
  }
  const size_t nodes = flatbuffers::VectorLength(batch->nodes());
  const size_t buffers = flatbuffers::VectorLength(batch->buffers());
  if (nodes != columns || buffers != 2 * columns) {
    return absl::InvalidArgumentError(
        absl::StrFormat("the batch has %d columns and %d buffers, where its schema needs %d and %d",
                        nodes, buffers, columns, 2 * columns));
  }
  return batch;
}

// A column has a validity bitmap, which means nothing without nulls, and then its values.
absl::StatusOr<absl::Cord> ValuesOfColumn(const ipc::RecordBatch& batch, size_t column, DType dtype,
                                          const absl::Cord& body) {
  const int64_t rows = batch.length();
  const ipc::FieldNode node = CopyOfItem(*batch.nodes(), column);
  if (rows < 0 || node.length() != rows) {
    return absl::InvalidArgumentError(
        absl::StrFormat("its length is %d, in a batch of %d rows", node.length(), rows));
  }
  if (node.null_count() != 0) {
    return absl::InvalidArgumentError(
        absl::StrFormat("%d of a batch's %d rows are null, and warpset has no nulls; drop or fill "
                        "them",
                        node.null_count(), rows));
  }
  const auto size = static_cast<int64_t>(body.size());
  const ipc::Buffer values = CopyOfItem(*batch.buffers(), 2 * column + 1);
  for (const ipc::Buffer& buffer : {CopyOfItem(*batch.buffers(), 2 * column), values}) {
    if (buffer.offset() < 0 || buffer.length() < 0 || buffer.length() > size - buffer.offset()) {
      return absl::InvalidArgumentError(
          absl::StrFormat("a buffer of %d bytes at offset %d lies outside the body, which has %d",
                          buffer.length(), buffer.offset(), size));
    }
  }
  const bool is_bitmap = dtype == DType::kBool;
  if (rows > (is_bitmap ? 8 * values.length() : values.length() / ByteWidth(dtype))) {
    return absl::InvalidArgumentError(
        absl::StrFormat("a buffer of %d bytes is too short for %d rows of the schema's %s",
                        values.length(), rows, DTypeName(dtype)));
  }
  return body.Subcord(values.offset(), is_bitmap ? BitmapBytes(rows) : rows * ByteWidth(dtype));
}

}  // namespace

absl::StatusOr<ArrowBatch> ArrowBatch::Decode(std::string_view header, const absl::Cord& body,
                                              std::span<const ArrowColumn> columns) {
  WARPSET_ASSIGN_OR_RETURN(const ipc::RecordBatch* encoded,
                           VerifyRecordBatch(header, columns.size()));
  ArrowBatch batch;
  batch.rows_ = encoded->length();
  size_t used_bytes = 0;
  for (size_t index = 0; index < columns.size(); ++index) {
    const auto& [name, dtype] = columns[index];
    absl::StatusOr<absl::Cord> values = ValuesOfColumn(*encoded, index, dtype, body);
    if (!values.ok()) return WithContext(values.status(), "column " + QuoteClientText(name));
    used_bytes += values->size();
    if (used_bytes > body.size()) {
      return absl::InvalidArgumentError("the batch's buffers overlap; give each column its own");
    }
    batch.columns_.push_back({dtype, *std::move(values)});
  }
  return batch;
}

absl::Cord ArrowBatch::Read(int column, int64_t first_row, int64_t count) const {
  const auto& [dtype, bytes] = columns_[column];
  const int width = ByteWidth(dtype);
  if (dtype != DType::kBool) return bytes.Subcord(first_row * width, count * width);
  const int64_t skipped = first_row % 8;
  return absl::Cord(BitsToBools(bytes.Subcord(first_row / 8, BitmapBytes(skipped + count))))
      .Subcord(skipped, count);
}

void ArrowBatchBuilder::Append(absl::Cord elements) {
  rows_ += static_cast<int64_t>(elements.size()) / ByteWidth(dtype_);
  if (dtype_ == DType::kBool) return values_.Append(BoolsToBits(std::string(elements)));
  values_.Append(std::move(elements));
}

ArrowBatchBuilder::Message ArrowBatchBuilder::Finish() && {
  const auto bytes = static_cast<int64_t>(values_.size());
  const int64_t padded = RoundUp(bytes, int64_t{8});
  values_.Append(std::string(padded - bytes, '\0'));
  flatbuffers::FlatBufferBuilder builder;
  const std::vector nodes = {ipc::FieldNode(rows_, 0)};
  const std::vector buffers = {ipc::Buffer(0, 0), ipc::Buffer(0, bytes)};
  const auto batch = ipc::CreateRecordBatchDirect(builder, rows_, &nodes, &buffers);
  return {FinishArrowHeader(builder, ipc::Header::RecordBatch, batch.Union(), padded),
          std::move(values_)};
}

}  // namespace warpset::internal::server
