#include "warpset/server/transfer/table_upload.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_format.h"
#include "warpset/base/status.h"
#include "warpset/ops/packing.h"

namespace warpset::internal::server {
namespace {

// What an upload of unknown length waits for before it starts.
constexpr int64_t kFirstReservation = int64_t{16} << 20;
// A segment adds a quarter to the table, within these bounds, or else the rest of a batch.
constexpr int64_t kLeastSegmentBytes = int64_t{64} << 10;
constexpr int64_t kMostSegmentBytes = int64_t{256} << 20;
// For a column's segment, and its place in the compiled plan.
constexpr int64_t kHostBytesPerSegment = 2 << 10;

// Its sources are, for each segment in turn, an array for each column. The last segment ends with
// `spare_rows` that were never written.
Plan PlanOfSegments(const TableSpec& table, int sources, int64_t spare_rows) {
  Plan plan;
  const auto columns = static_cast<int>(table.columns.size());
  for (int column = 0; column < columns; ++column) {
    const auto add_step = [&](Op op, std::vector<Plan::Value> inputs) {
      plan.steps.push_back({table.columns[column].store.name, std::move(op), std::move(inputs)});
      return Plan::Value::Result(static_cast<int>(plan.steps.size()) - 1);
    };
    std::vector<Plan::Value> parts;
    for (int source = column; source < sources; source += columns) {
      parts.push_back(Plan::Value::Source(source));
    }
    if (spare_rows > 0) parts.back() = add_step(Slice{.stop = -spare_rows}, {parts.back()});
    Plan::Value value = parts.size() == 1 ? parts.front() : add_step(Concatenate{}, parts);
    if (table.as_sets) value = add_step(Unique{}, {value});
    plan.outputs.push_back({value, Plan::Use::kStore});
  }
  return plan;
}

// It has only its stores, unless the rows are declared.
JobSpec JobOfTable(const TableSpec& table) {
  JobSpec spec;
  for (const TableSpec::Column& column : table.columns) {
    spec.stores.push_back(
        {.output = static_cast<int>(spec.stores.size()), .request = column.store});
    if (table.rows) spec.inputs.push_back({column.dtype, Extent::Exactly(*table.rows)});
  }
  if (table.rows) spec.plan = PlanOfSegments(table, static_cast<int>(spec.inputs.size()), 0);
  return spec;
}

}  // namespace

absl::Status WriteRows(Stream& stream, const Array& target, BatchReader read, int column,
                       int64_t first_row) {
  const int width = ByteWidth(target.dtype());
  const int64_t chunk_rows = Stream::kMaxReadBytes / width;
  for (int64_t done = 0; done < target.length(); done += chunk_rows) {
    const int64_t rows = std::min(chunk_rows, target.length() - done);
    WARPSET_RETURN_IF_ERROR(
        stream.Write(target, done * width, read(column, first_row + done, rows)));
  }
  return absl::OkStatus();
}

TableUpload::TableUpload(const JobServices& services, RequestContext& context, TableSpec table)
    : services_(services),
      context_(context),
      table_(std::move(table)),
      job_(services, context, JobOfTable(table_), Pace::kClient) {}

absl::Status TableUpload::Admit() {
  WARPSET_RETURN_IF_ERROR(
      context_.ChargeHostBytes(std::ssize(table_.columns) * kHostBytesPerSegment));
  if (!table_.rows) {
    WARPSET_RETURN_IF_ERROR(job_.AdmitOpenEnded(kFirstReservation));
    return CheckQuota(0);
  }
  WARPSET_RETURN_IF_ERROR(job_.Admit());
  WARPSET_ASSIGN_OR_RETURN(segments_, job_.AllocateInputs());
  spare_rows_ = *table_.rows;
  return absl::OkStatus();
}

absl::Status TableUpload::Append(int64_t rows, BatchReader read) {
  if (table_.rows && rows > *table_.rows - rows_) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "the stream has more than the %d rows declared; nothing was stored", *table_.rows));
  }
  const auto columns = static_cast<int>(table_.columns.size());
  for (int64_t done = 0; done < rows;) {
    if (spare_rows_ == 0) WARPSET_RETURN_IF_ERROR(AddSegment(rows - done));
    const int64_t count = std::min(rows - done, spare_rows_);
    for (int column = 0; column < columns; ++column) {
      const Array& segment = segments_[segments_.size() - columns + column];
      const Array target = segment.Subarray(segment.length() - spare_rows_, count);
      WARPSET_RETURN_IF_ERROR(WriteRows(job_.stream(), target, read, column, done));
    }
    done += count;
    rows_ += count;
    spare_rows_ -= count;
  }
  return absl::OkStatus();
}

absl::Status TableUpload::CheckQuota(int64_t rows) const {
  std::vector<StoreRequest> stores;
  for (const auto& [dtype, store] : table_.columns) {
    stores.push_back(store);
    stores.back().bytes = Charged(LeastStoredBytes(dtype, table_.as_sets ? 0 : rows));
  }
  return services_.store.CheckCommit(stores);
}

int64_t TableUpload::SegmentBytes(int64_t rows) const {
  int64_t bytes = 0;
  for (const TableSpec::Column& column : table_.columns) {
    bytes += Charged(rows * ByteWidth(column.dtype));
  }
  return bytes;
}

absl::Status TableUpload::AddSegment(int64_t least_rows) {
  WARPSET_RETURN_IF_ERROR(CheckQuota(rows_ + least_rows));
  WARPSET_RETURN_IF_ERROR(
      context_.ChargeHostBytes(std::ssize(table_.columns) * kHostBytesPerSegment));
  int64_t row_bytes = 0;
  for (const TableSpec::Column& column : table_.columns) row_bytes += ByteWidth(column.dtype);
  // The first has no spare rows, so a table that fits it is stored where it arrived.
  const bool is_first = segments_.empty();
  const int64_t bytes = std::clamp(allocated_bytes_ / 4, kLeastSegmentBytes, kMostSegmentBytes);
  spare_rows_ = is_first ? least_rows : std::max(least_rows, bytes / row_bytes);

  allocated_bytes_ += SegmentBytes(spare_rows_);
  const int64_t copy_bytes = is_first ? 0 : SegmentBytes(rows_ + least_rows);
  WARPSET_RETURN_IF_ERROR(
      job_.Grow(allocated_bytes_ + copy_bytes, (is_first ? 1 : 2) * allocated_bytes_));
  for (const TableSpec::Column& column : table_.columns) {
    WARPSET_ASSIGN_OR_RETURN(segments_.emplace_back(),
                             Array::Allocate(job_.stream().allocator(), column.dtype, spare_rows_));
  }
  return absl::OkStatus();
}

absl::Status TableUpload::SetPlan() {
  if (segments_.empty()) WARPSET_RETURN_IF_ERROR(AddSegment(0));
  std::vector<ArrayType> inputs;
  inputs.reserve(segments_.size());
  for (const Array& segment : segments_) {
    inputs.push_back({segment.dtype(), Extent::Exactly(segment.length())});
  }
  return job_.SetPlan(PlanOfSegments(table_, static_cast<int>(segments_.size()), spare_rows_),
                      std::move(inputs));
}

absl::Status TableUpload::Commit() {
  if (table_.rows && *table_.rows != rows_) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "the stream ended after %d rows, where %d were declared; nothing was stored", rows_,
        *table_.rows));
  }
  if (!table_.rows) WARPSET_RETURN_IF_ERROR(SetPlan());
  WARPSET_RETURN_IF_ERROR(job_.stream().Synchronize());
  WARPSET_RETURN_IF_ERROR(job_.Execute(std::move(segments_)));
  return job_.Commit().status();
}

}  // namespace warpset::internal::server
