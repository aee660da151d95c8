// Between Arrow's record batches and elements. Only bools, which Arrow keeps as bits, are copied.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "warpset/server/codec/arrow_schema.h"

namespace warpset::internal::server {

// A batch with no nulls. It shares its message's body.
class ArrowBatch {
 public:
  // Of any message after the schema.
  static absl::StatusOr<ArrowBatch> Decode(std::string_view header, const absl::Cord& body,
                                           std::span<const ArrowColumn> columns);

  int64_t rows() const { return rows_; }
  // Elements as an array has them. The rows must lie inside the batch.
  absl::Cord Read(int column, int64_t first_row, int64_t count) const;

 private:
  struct Values {
    DType dtype;
    absl::Cord bytes;
  };

  int64_t rows_ = 0;
  std::vector<Values> columns_;
};

// Makes a batch of one column.
class ArrowBatchBuilder {
 public:
  struct Message {
    std::string header;
    absl::Cord body;
  };

  explicit ArrowBatchBuilder(DType dtype) : dtype_(dtype) {}

  // All but the last call give a multiple of 8 elements.
  void Append(absl::Cord elements);
  Message Finish() &&;

 private:
  const DType dtype_;
  int64_t rows_ = 0;
  absl::Cord values_;
};

}  // namespace warpset::internal::server
