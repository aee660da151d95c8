#include <algorithm>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "warpset/base/status.h"
#include "warpset/server/codec/plan_codec.h"
#include "warpset/server/codec/result_codec.h"
#include "warpset/server/codec/value_codec.h"
#include "warpset/server/errors.h"
#include "warpset/server/exec/job.h"
#include "warpset/server/rpc/handlers.h"
#include "warpset/server/rpc/transfers.h"
#include "warpset/server/transfer/uploads.h"

namespace warpset::internal::server {
namespace {

// Copies one chunk while the next arrives.
template <typename CallType>
absl::Status ReceiveChunk(ServerState& state, CallType& call, Uploads::Writer& writer,
                          uint32_t input, const v1::Chunk& chunk) {
  call.ReadAhead();
  WARPSET_RETURN_IF_ERROR(writer.Write(input, chunk.offset(), chunk.data()));
  state.metrics.Received(static_cast<int64_t>(chunk.data().size()));
  if (!chunk.data().empty()) call.NoteMoved(static_cast<int64_t>(chunk.data().size()));
  AwaitThrottle(state, writer.array_bytes(input), chunk.offset(), chunk.data().size());
  return absl::OkStatus();
}

template <typename Request, typename Response>
absl::Status SendRange(ServerState& state, StreamingCall<Request, Response>& call,
                       const Array& result, uint32_t output, uint64_t offset, uint64_t length) {
  WARPSET_RETURN_IF_ERROR(WithContext(CheckInside(offset, length, result.bytes(), "bytes"),
                                      absl::StrCat("output ", output)));
  if (const int width = ByteWidth(result.dtype()); offset % width != 0 || length % width != 0) {
    return absl::InvalidArgumentError(
        absl::StrFormat("output %d: %d bytes from offset %d split an element; use multiples of %d",
                        output, length, offset, width));
  }
  const auto write = [&](int64_t chunk_offset, const absl::Cord& data) {
    Response message;
    v1::Chunk& chunk = *message.mutable_chunk();
    chunk.set_index(output);
    chunk.set_offset(chunk_offset);
    chunk.set_data(data);
    return call.Write(std::move(message));
  };
  return SendChunks(state, call, result, static_cast<int64_t>(offset), static_cast<int64_t>(length),
                    write);
}

// A RunStream call from its `start` message on.
class StreamedRun {
 public:
  StreamedRun(ServerState& state, RunStreamCall& call, JobSpec spec,
              std::optional<uint64_t> stripe_bytes)
      : state_(state),
        call_(call),
        job_(state.job_services, call, std::move(spec), Pace::kClient),
        stripe_bytes_(stripe_bytes) {}

  absl::Status Run(v1::Timings& timings) {
    WARPSET_RETURN_IF_ERROR(job_.Admit());
    WARPSET_ASSIGN_OR_RETURN(std::vector<Array> inputs, Upload());
    call_.EndTransfer();
    WARPSET_RETURN_IF_ERROR(job_.Execute(std::move(inputs)));
    WARPSET_RETURN_IF_ERROR(Download());
    EncodeTimings(job_.Finish(), kMostReplyBytes, timings);
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<std::vector<Array>> Upload() {
    WARPSET_ASSIGN_OR_RETURN(std::vector<Array> inputs, job_.AllocateInputs());
    const auto input_count = static_cast<uint32_t>(inputs.size());
    Uploads uploads(std::move(inputs), state_.options.limits);
    call_.BeginTransfer(uploads.bytes(), state_.options.limits.transfer_timeout);
    {
      HandleTable::Lease lease(state_.handles, call_);
      if (stripe_bytes_) {
        v1::RunStreamResponse message;
        v1::RunStreamResponse::Admitted& admitted = *message.mutable_admitted();
        for (uint32_t input = 0; input < input_count; ++input) {
          *admitted.add_handles() = lease.Issue({.index = input, .uploads = &uploads});
        }
        WARPSET_RETURN_IF_ERROR(call_.Write(std::move(message)));
      }
      WARPSET_RETURN_IF_ERROR(
          state_.limiter.Run(call_, uploads.bytes(), [&] { return ReceiveChunks(uploads); }));
    }
    return uploads.Take();
  }

  absl::Status ReceiveChunks(Uploads& uploads) {
    Uploads::Writer writer(uploads, job_.stream());
    while (true) {
      WARPSET_ASSIGN_OR_RETURN(const std::optional<v1::RunStreamRequest> message, call_.Read());
      if (!message) return writer.Flush();
      if (message->has_inputs_sent()) {
        can_fetch_ = stripe_bytes_.has_value();
        return writer.Flush();
      }
      if (!message->has_chunk()) {
        return absl::InvalidArgumentError(
            "after start, send only chunks, and then inputs_sent or a half-close");
      }
      const v1::Chunk& chunk = message->chunk();
      WARPSET_RETURN_IF_ERROR(ReceiveChunk(state_, call_, writer, chunk.index(), chunk));
    }
  }

  absl::Status Download() {
    int64_t bytes = 0;
    for (int output = 0; output < job_.output_count(); ++output) {
      if (const Array* result = job_.returned(output)) bytes += result->bytes();
    }
    WARPSET_RETURN_IF_ERROR(call_.account().ReserveBuffers(DownloadBuffers(bytes)));
    HandleTable::Lease lease(state_.handles, call_);
    v1::RunStreamResponse message;
    v1::RunStreamResponse::Results& results = *message.mutable_results();
    WARPSET_ASSIGN_OR_RETURN(const std::vector<OutputInfo> outputs, job_.Commit());
    EncodeResults(outputs, *results.mutable_results());
    call_.BeginTransfer(bytes, state_.options.limits.transfer_timeout);
    const auto output_count = static_cast<uint32_t>(job_.output_count());
    for (uint32_t output = 0; stripe_bytes_ && output < output_count; ++output) {
      v1::Handle& handle = *results.add_handles();
      if (const Array* result = Fetchable(output)) {
        handle = lease.Issue({.index = output, .result = result});
      }
    }
    WARPSET_RETURN_IF_ERROR(call_.Write(std::move(message)));

    for (uint32_t output = 0; output < output_count; ++output) {
      const Array* result = job_.returned(static_cast<int>(output));
      if (result == nullptr || Fetchable(output) != nullptr) continue;
      WARPSET_RETURN_IF_ERROR(SendRange(state_, call_, *result, output, 0, result->bytes()));
    }
    if (!lease.empty()) WARPSET_RETURN_IF_ERROR(ServeFetches());
    return call_.Flush();
  }

  absl::Status ServeFetches() {
    while (true) {
      WARPSET_ASSIGN_OR_RETURN(const std::optional<v1::RunStreamRequest> message, call_.Read());
      if (!message) return absl::OkStatus();
      if (!message->has_fetch()) {
        return absl::InvalidArgumentError(
            "after inputs_sent, send only fetches, and then half-close");
      }
      const v1::RunStreamRequest::Fetch& fetch = message->fetch();
      const Array* result = Fetchable(fetch.index());
      if (result == nullptr) {
        return absl::InvalidArgumentError(
            absl::StrCat("output ", fetch.index(), " has no handle, so it can't be fetched"));
      }
      WARPSET_RETURN_IF_ERROR(
          SendRange(state_, call_, *result, fetch.index(), fetch.offset(), fetch.length()));
    }
  }

  // The result, if it is one that gets a handle.
  const Array* Fetchable(uint32_t output) const {
    if (!can_fetch_ || std::cmp_greater_equal(output, job_.output_count())) return nullptr;
    const Array* result = job_.returned(static_cast<int>(output));
    const bool large = result != nullptr && std::cmp_greater_equal(result->bytes(), *stripe_bytes_);
    return large ? result : nullptr;
  }

  ServerState& state_;
  RunStreamCall& call_;
  Job job_;
  // Set if the client stripes: a result of at least this many bytes gets a handle.
  const std::optional<uint64_t> stripe_bytes_;
  // Whether the client stripes, and ended its upload with `inputs_sent`.
  bool can_fetch_ = false;
};

absl::Status ReceiveRange(ServerState& state, WriteRangeCall& call, const HandleTarget& input,
                          std::optional<v1::WriteRangeRequest>& message,
                          v1::WriteRangeResponse& response) {
  WARPSET_ASSIGN_OR_RETURN(const StreamLease stream, state.backend.AcquireStream(Priority::kBulk));
  Uploads::Writer writer(*input.uploads, *stream);
  call.SendHeaders();
  while (message) {
    if (message->has_chunk()) {
      WARPSET_RETURN_IF_ERROR(ReceiveChunk(state, call, writer, input.index, message->chunk()));
      response.set_bytes_written(response.bytes_written() + message->chunk().data().size());
    }
    message.reset();
    WARPSET_ASSIGN_OR_RETURN(message, call.Read());
  }
  return writer.Flush();
}

}  // namespace

absl::Status HandleRunStream(ServerState& state, RunStreamCall& call) {
  WARPSET_ASSIGN_OR_RETURN(std::optional<v1::RunStreamRequest> first, call.Read());
  if (!first || !first->has_start()) {
    return absl::InvalidArgumentError("the first message of RunStream must be start");
  }
  const v1::RunStreamRequest::Start& start = first->start();
  WARPSET_ASSIGN_OR_RETURN(JobSpec spec, DecodePlan(start.plan(), start.inputs(), state.options));
  std::optional<uint64_t> stripe_bytes;
  if (start.has_stripe()) stripe_bytes = start.stripe().min_result_bytes();
  first.reset();
  // Before the wait, since the client sends its first chunks meanwhile.
  int64_t bytes = 0;
  for (const ArrayType& input : spec.inputs) bytes += std::min(input.most_bytes(), kUploadBuffers);
  WARPSET_RETURN_IF_ERROR(call.account().ReserveBuffers(UploadBuffers(bytes)));

  // The job has given its memory back by the time that the client learns of its end.
  v1::RunStreamResponse last;
  WARPSET_RETURN_IF_ERROR(
      StreamedRun(state, call, std::move(spec), stripe_bytes).Run(*last.mutable_timings()));
  WARPSET_RETURN_IF_ERROR(call.Write(std::move(last)));
  return call.Flush();
}

absl::Status HandleWriteRange(ServerState& state, WriteRangeCall& call,
                              v1::WriteRangeResponse& response) {
  WARPSET_ASSIGN_OR_RETURN(std::optional<v1::WriteRangeRequest> first, call.Read());
  const v1::Handle handle = first ? first->handle() : v1::Handle();
  return state.handles.Use(handle, call, [&](const HandleTarget& target) {
    if (target.uploads == nullptr) {
      return absl::InvalidArgumentError("the handle is a result's, which can only be read");
    }
    // gRPC keeps megabytes of spare buffers for every connection that has carried an upload, until
    // it closes, and one more connection would gain nothing here.
    const int64_t bytes = target.uploads->bytes(target.index);
    if (state.limiter.IsFull() || !call.account().ReserveBuffers(UploadBuffers(bytes)).ok()) {
      return absl::FailedPreconditionError(
          "the server is busy with other transfers; move these bytes on the RunStream call");
    }
    return state.limiter.Run(call, bytes,
                             [&] { return ReceiveRange(state, call, target, first, response); });
  });
}

absl::Status HandleReadRange(ServerState& state, ReadRangeCall& call,
                             const v1::ReadRangeRequest& request) {
  return state.handles.Use(request.handle(), call, [&](const HandleTarget& target) {
    if (target.result == nullptr) {
      return absl::InvalidArgumentError("the handle is an input's, which can only be written");
    }
    WARPSET_RETURN_IF_ERROR(
        SendRange(state, call, *target.result, target.index, request.offset(), request.length()));
    return call.Flush();
  });
}

absl::Status HandleBackup(ServerState& state, BackupCall& call, const v1::BackupRequest& request) {
  WARPSET_RETURN_IF_ERROR(CheckServing(state.job_services));
  WARPSET_ASSIGN_OR_RETURN(const Prefixes names, call.grant().Narrow(request.prefix()));
  // As a bulk download, which reserves no memory but keeps old versions alive.
  constexpr Demand kDownload = {.work_bytes = std::numeric_limits<int64_t>::max(),
                                .pace = Pace::kClient};
  WARPSET_ASSIGN_OR_RETURN(const Admission::Reservation reservation,
                           state.admission.Admit(call, kDownload, [] {}));
  std::vector<ResidentPtr> arrays = state.store.List(names, "", std::numeric_limits<size_t>::max());
  int64_t bytes = 0;
  for (const ResidentPtr& resident : arrays) bytes += resident->array.bytes();
  WARPSET_RETURN_IF_ERROR(call.account().Charge(std::ssize(arrays) * int64_t{sizeof(ResidentPtr)}));
  WARPSET_RETURN_IF_ERROR(call.account().ReserveBuffers(DownloadBuffers(bytes)));
  call.BeginTransfer(bytes, state.options.limits.transfer_timeout);
  for (uint32_t index = 0; index < arrays.size(); ++index) {
    const ResidentPtr resident = std::move(arrays[index]);
    v1::BackupResponse message;
    EncodeArrayInfo(InfoOf(*resident), *message.mutable_array());
    WARPSET_RETURN_IF_ERROR(call.Write(std::move(message)));
    call.NoteMoved(0);
    WARPSET_RETURN_IF_ERROR(
        SendRange(state, call, resident->array, index, 0, resident->array.bytes()));
  }
  return call.Flush();
}

}  // namespace warpset::internal::server
