// The Flight methods that take a stream of batches.
#include <algorithm>
#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/bind_front.h"
#include "absl/strings/str_cat.h"
#include "warpset/base/byte_size.h"
#include "warpset/base/status.h"
#include "warpset/server/codec/query_codec.h"
#include "warpset/server/errors.h"
#include "warpset/server/rpc/call_gate.h"
#include "warpset/server/rpc/flight_handlers.h"
#include "warpset/server/rpc/transfers.h"

namespace warpset::internal::server {
namespace {

// A client's stream: a path, a schema, and then batches. A message with no header carries only what
// applications add, and is passed over. Call the methods in the order declared.
template <typename CallType>
class FlightReader {
 public:
  FlightReader(ServerState& state, CallType& call) : state_(state), call_(call) {}

  absl::StatusOr<std::string> ReadPath() {
    WARPSET_ASSIGN_OR_RETURN(first_, ReadMessage());
    return DecodePath(first_ ? first_->flight_descriptor() : flight::FlightDescriptor());
  }

  // False if the stream has ended without one.
  absl::StatusOr<bool> ReadSchema() {
    std::optional<flight::FlightData> message = std::exchange(first_, std::nullopt);
    while (message && message->data_header().empty()) {
      WARPSET_ASSIGN_OR_RETURN(message, ReadMessage());
    }
    if (!message) return false;
    WARPSET_ASSIGN_OR_RETURN(
        schema_, DecodeArrowSchema(message->data_header(), state_.options.limits.plan_outputs));
    // Before any wait, since the client sends its first batches meanwhile.
    WARPSET_RETURN_IF_ERROR(call_.account().ReserveBuffers(UploadBuffers(kUploadBuffers)));
    return true;
  }
  const ArrowSchema& schema() const { return schema_; }

  // Reads one message. If that is a batch, calls `use` with it while the next arrives.
  absl::Status ReadBatch(absl::FunctionRef<absl::Status(const ArrowBatch&)> use) {
    WARPSET_ASSIGN_OR_RETURN(const std::optional<flight::FlightData> message, ReadMessage());
    has_ended_ = !message;
    if (has_ended_ || message->data_header().empty()) return absl::OkStatus();
    const auto bytes = static_cast<int64_t>(message->data_body().size());
    // This batch and the next, where they are larger than chunks.
    WARPSET_RETURN_IF_ERROR(call_.account().ReserveBuffers(2 * bytes + kUploadBuffers / 2));
    call_.ReadAhead();
    const absl::StatusOr<ArrowBatch> batch =
        ArrowBatch::Decode(message->data_header(), message->data_body(), schema_.columns);
    if (!batch.ok()) return WithContext(batch.status(), absl::StrCat("batch ", batches_));
    WARPSET_RETURN_IF_ERROR(use(*batch));

    ++batches_;
    state_.metrics.Received(bytes);
    if (batch->rows() > 0) call_.NoteMoved(bytes);
    AwaitThrottle(state_, bytes_ + bytes, bytes_, bytes);
    bytes_ += bytes;
    return absl::OkStatus();
  }
  bool has_ended() const { return has_ended_; }
  int64_t bytes() const { return bytes_; }

 private:
  absl::StatusOr<std::optional<flight::FlightData>> ReadMessage() {
    WARPSET_ASSIGN_OR_RETURN(std::optional<flight::FlightData> message, call_.Read());
    if (message && message->data_header().empty() && !message->data_body().empty()) {
      return absl::InvalidArgumentError("a message has a data_body, but no data_header");
    }
    return message;
  }

  ServerState& state_;
  CallType& call_;
  std::optional<flight::FlightData> first_;
  ArrowSchema schema_;
  int64_t batches_ = 0;
  int64_t bytes_ = 0;
  bool has_ended_ = false;
};

absl::Status ReceiveTable(ServerState& state, DoPutCall& call, FlightReader<DoPutCall>& reader,
                          TableUpload& upload) {
  const auto append = [&](const ArrowBatch& batch) {
    return upload.Append(batch.rows(), absl::bind_front(&ArrowBatch::Read, &batch));
  };
  // It needs one of the limiter's slots only once it has turned out to be large.
  while (!reader.has_ended() && reader.bytes() <= TransferLimiter::kLargeBytes) {
    WARPSET_RETURN_IF_ERROR(reader.ReadBatch(append));
  }
  if (reader.has_ended()) return absl::OkStatus();
  return state.limiter.Run(call, reader.bytes(), [&]() -> absl::Status {
    while (!reader.has_ended()) WARPSET_RETURN_IF_ERROR(reader.ReadBatch(append));
    return absl::OkStatus();
  });
}

// Each batch is a job of its own, so that an exchange holds no array's memory between them.
absl::StatusOr<flight::FlightData> AnswerMembership(ServerState& state, Call& call,
                                                    const std::string& set, DType dtype,
                                                    const ArrowBatch& batch) {
  // An exchange has no time limit, so it would otherwise outlast its token for ever.
  WARPSET_ASSIGN_OR_RETURN(const GrantPtr grant, Authenticate(state, call.context()));
  WARPSET_RETURN_IF_ERROR(grant->CheckRead(set));
  const QueryDecoder queries(state.store, call, state.options);
  WARPSET_ASSIGN_OR_RETURN(JobSpec spec, queries.Membership(dtype, batch.rows(), set));
  Job job(state.job_services, call, std::move(spec), Pace::kServer);
  WARPSET_RETURN_IF_ERROR(job.Admit());
  WARPSET_ASSIGN_OR_RETURN(std::vector<Array> inputs, job.AllocateInputs());
  WARPSET_RETURN_IF_ERROR(
      WriteRows(job.stream(), inputs.front(), absl::bind_front(&ArrowBatch::Read, &batch), 0, 0));
  WARPSET_RETURN_IF_ERROR(job.Execute(std::move(inputs)));

  const Array& found = *job.returned(0);
  ArrowBatchBuilder answer(DType::kBool);
  for (int64_t offset = 0; offset < found.bytes(); offset += Stream::kMaxReadBytes) {
    const int64_t count = std::min(Stream::kMaxReadBytes, found.bytes() - offset);
    WARPSET_ASSIGN_OR_RETURN(absl::Cord bools, job.stream().Read(found, offset, count));
    answer.Append(std::move(bools));
  }
  state.metrics.Sent(found.bytes());
  job.Finish();
  return EncodeFlightData(std::move(answer));
}

// Answers that wait to be sent, since many clients write all their batches before they read any.
// The call is charged for the most that has waited.
class AnswerQueue {
 public:
  explicit AnswerQueue(DoExchangeCall& call) : call_(call) {}

  bool empty() const { return answers_.empty(); }

  absl::Status Push(flight::FlightData answer) {
    bytes_ += HeldBytes(answer);
    answers_.push_back(std::move(answer));
    if (bytes_ <= charged_bytes_) return absl::OkStatus();
    if (call_.account().Charge(bytes_ - std::exchange(charged_bytes_, bytes_)).ok()) {
      return absl::OkStatus();
    }
    return Refuse(Refusal::kQueue,
                  absl::StrCat("the server has no host memory for ", FormatBytes(bytes_),
                               " of unread answers; read them while writing, or retry later"));
  }

  absl::Status SendNext() {
    bytes_ -= HeldBytes(answers_.front());
    WARPSET_RETURN_IF_ERROR(call_.Write(std::move(answers_.front())));
    answers_.pop_front();
    call_.NoteMoved(0);
    return absl::OkStatus();
  }

 private:
  static int64_t HeldBytes(const flight::FlightData& answer) {
    constexpr int64_t kOverheadBytes = 512;
    return static_cast<int64_t>(answer.data_body().size()) + kOverheadBytes;
  }

  DoExchangeCall& call_;
  std::deque<flight::FlightData> answers_;
  int64_t bytes_ = 0;
  int64_t charged_bytes_ = 0;
};

}  // namespace

absl::Status HandleDoPut(ServerState& state, DoPutCall& call) {
  FlightReader reader(state, call);
  WARPSET_ASSIGN_OR_RETURN(const std::string name, reader.ReadPath());
  WARPSET_ASSIGN_OR_RETURN(const bool has_schema, reader.ReadSchema());
  if (!has_schema) return absl::InvalidArgumentError("the stream ended before its schema");
  WARPSET_ASSIGN_OR_RETURN(TableSpec table, DecodeTable(name, reader.schema(), state.options));

  TableUpload upload(state.job_services, call, std::move(table));
  WARPSET_RETURN_IF_ERROR(upload.Admit());
  call.BeginTransfer(std::nullopt, state.options.limits.transfer_timeout);
  WARPSET_RETURN_IF_ERROR(ReceiveTable(state, call, reader, upload));
  // When gRPC itself ends a call, as for too long a message, the read can fail before the call
  // shows as cancelled, just as at the stream's proper end. But then nothing can be sent. A message
  // would do too, but some clients take it for success.
  call.SendHeaders();
  WARPSET_RETURN_IF_ERROR(call.Flush());
  call.EndTransfer();
  return upload.Commit();
}

absl::Status HandleDoExchange(ServerState& state, DoExchangeCall& call) {
  FlightReader reader(state, call);
  WARPSET_ASSIGN_OR_RETURN(const std::string set, reader.ReadPath());
  WARPSET_RETURN_IF_ERROR(QueryDecoder(state.store, call, state.options).Find(set).status());
  WARPSET_RETURN_IF_ERROR(call.Write(EncodeFlightData({"found", DType::kBool})));
  WARPSET_ASSIGN_OR_RETURN(const bool has_schema, reader.ReadSchema());
  if (!has_schema) return call.Flush();
  const std::vector<ArrowColumn>& columns = reader.schema().columns;
  if (columns.size() != 1) {
    return absl::InvalidArgumentError(
        absl::StrCat("the schema has ", columns.size(), " columns; send only the one to look up"));
  }

  AnswerQueue answers(call);
  const auto answer = [&](const ArrowBatch& batch) -> absl::Status {
    WARPSET_ASSIGN_OR_RETURN(flight::FlightData found,
                             AnswerMembership(state, call, set, columns.front().dtype, batch));
    return answers.Push(std::move(found));
  };
  while (!reader.has_ended()) {
    bool can_send = false;
    if (!answers.empty()) {
      WARPSET_ASSIGN_OR_RETURN(can_send, call.AwaitWriteOrRead());
    }
    WARPSET_RETURN_IF_ERROR(can_send ? answers.SendNext() : reader.ReadBatch(answer));
  }
  while (!answers.empty()) WARPSET_RETURN_IF_ERROR(answers.SendNext());
  return call.Flush();
}

}  // namespace warpset::internal::server
