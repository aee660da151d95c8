#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "warpset/server/exec/job.h"

namespace warpset::internal::server {

// Columns that are each stored as an array.
struct TableSpec {
  // Few enough that the bytes of all its columns can be added up.
  static constexpr int64_t kMostRows = int64_t{1} << 40;

  struct Column {
    DType dtype = DType::kBool;
    StoreRequest store;
  };

  std::vector<Column> columns;
  // Whether each is sorted, and loses its repeats.
  bool as_sets = false;
  // If set, any other number of rows is refused.
  std::optional<int64_t> rows;
};

// Gives elements of a batch.
using BatchReader = absl::FunctionRef<absl::Cord(int column, int64_t first_row, int64_t rows)>;

// Starts to copy a batch's rows, from `first_row` on, to all of `target`, a chunk at a time.
absl::Status WriteRows(Stream& stream, const Array& target, BatchReader read, int column,
                       int64_t first_row);

// Stores rows that arrive in batches, of which any number may come. They fill segments, which
// grow with the table, and which a plan concatenates at the end. So it takes twice their memory.
// If their number is declared, there is one segment, and the job is admitted like any other.
// Call the methods in the order declared, and stop at an error.
class TableUpload {
 public:
  // `services` and `context` must outlive it.
  TableUpload(const JobServices& services, RequestContext& context, TableSpec table);

  // Checks the names, and waits for its turn.
  absl::Status Admit();
  absl::Status Append(int64_t rows, BatchReader read);
  // Stores every column or none.
  absl::Status Commit();

 private:
  // These are for a table of unknown length. The first says whether the store could take so many
  // rows now.
  absl::Status CheckQuota(int64_t rows) const;
  int64_t SegmentBytes(int64_t rows) const;
  absl::Status AddSegment(int64_t least_rows);
  absl::Status SetPlan();

  const JobServices& services_;
  RequestContext& context_;
  const TableSpec table_;
  int64_t rows_ = 0;
  // The rows of the last segment that have yet to be written.
  int64_t spare_rows_ = 0;
  int64_t allocated_bytes_ = 0;
  Job job_;
  // For each segment in turn, an array for each column. They come from the job's stream, and are
  // freed before it gives up its reservation.
  std::vector<Array> segments_;
};

}  // namespace warpset::internal::server
