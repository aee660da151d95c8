#include "warpset/cuda/cuda_stream.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "warpset/base/overloaded.h"
#include "warpset/base/status.h"
#include "warpset/base/streaming_copy.h"
#include "warpset/cuda/event_stopwatch.h"
#include "warpset/cuda/jit/program_cache.h"
#include "warpset/cuda/kernels.h"

namespace warpset::internal {
namespace {

static_assert(Stream::kMaxReadBytes <= StagingPool::kBufferBytes);

// A transfer this small gains nothing from a staging buffer.
constexpr int64_t kTinyTransferBytes = int64_t{32} << 10;
// A stream waits for its pageable copies once they hold this much, or are this many.
constexpr int64_t kMaxPageableBytes = int64_t{1} << 20;
constexpr size_t kMaxPageableCopies = 256;

struct DestroyEvent {
  void operator()(cudaEvent_t event) const { static_cast<void>(cudaEventDestroy(event)); }
};
using Event = std::unique_ptr<CUevent_st, DestroyEvent>;

absl::StatusOr<Event> CreateEvent() {
  cudaEvent_t event = nullptr;
  WARPSET_RETURN_IF_CUDA_ERROR(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return Event(event);
}

// A fault counts, as it ends every copy.
bool HasHappened(const Event& event) {
  if (cudaEventQuery(event.get()) != cudaErrorNotReady) return true;
  static_cast<void>(cudaGetLastError());
  return false;
}

// For a buffer that only the card will read.
void StreamingCopyCord(const absl::Cord& bytes, std::byte* target) {
  for (const std::string_view chunk : bytes.Chunks()) {
    StreamingCopy(std::as_bytes(std::span(chunk)), target);
    target += chunk.size();
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<CudaStream>> CudaStream::Create(const Context& context,
                                                               Priority priority) {
  WARPSET_RETURN_IF_CUDA_ERROR(cudaSetDevice(context.pool.device()));
  int lowest = 0;
  int highest = 0;
  WARPSET_RETURN_IF_CUDA_ERROR(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
  cudaStream_t handle = nullptr;
  WARPSET_RETURN_IF_CUDA_ERROR(cudaStreamCreateWithPriority(
      &handle, cudaStreamNonBlocking, priority == Priority::kUrgent ? highest : lowest));
  std::unique_ptr<CudaStream> stream(new CudaStream(context, handle));
  WARPSET_ASSIGN_OR_RETURN(
      stream->workspace_,
      Workspace::Create(stream->stream_, stream->allocator_, context.bulk_copies));
  // Events would cost a small plan more than its kernels do.
  if (priority == Priority::kUrgent) {
    stream->stopwatch_ = std::make_unique<HostStopwatch>();
  } else {
    stream->stopwatch_ = std::make_unique<EventStopwatch>(context.pool.device(), stream->stream_);
  }
  return stream;
}

CudaStream::CudaStream(const Context& context, cudaStream_t stream)
    : context_(context),
      stream_(stream),
      pool_allocator_(context.pool, stream_),
      allocator_(pool_allocator_, context.budget) {}

CudaStream::~CudaStream() {
  SelectDevice().IgnoreError();
  static_cast<void>(cudaStreamSynchronize(stream_.untracked()));
  stopwatch_.reset();
  static_cast<void>(cudaStreamDestroy(stream_.untracked()));
}

absl::Status CudaStream::SelectDevice() {
  const cudaError_t error = cudaSetDevice(context_.pool.device());
  // So that the next Synchronize() finds out whether the device has faulted.
  if (error != cudaSuccess) stream_.ForWork();
  return CudaStatus(error);
}

template <typename T>
absl::StatusOr<T> CudaStream::Started(absl::StatusOr<T> result) {
  absl::Status status = result.status();
  status.Update(workspace_->TakeLaunchError());
  if (status.ok()) return result;
  Synchronize().IgnoreError();
  return status;
}

absl::StatusOr<int64_t> CudaStream::Start(const Op& op, Inputs inputs, Outputs outputs) {
  WARPSET_RETURN_IF_ERROR(SelectDevice());
  const auto run = [&](const auto& chosen) -> gpu::Length {
    if constexpr (requires {
                    gpu::Run(*workspace_, *context_.programs, chosen, inputs, outputs);
                  }) {
      if (context_.programs == nullptr) {
        return absl::FailedPreconditionError(
            "this server can't compile the kernels of scans and functions, since it started "
            "without NVRTC's library; see its log");
      }
      return gpu::Run(*workspace_, *context_.programs, chosen, inputs, outputs);
    } else {
      return gpu::Run(*workspace_, chosen, inputs, outputs);
    }
  };
  return Started(std::visit(run, op));
}

FusedOutcome CudaStream::Start(const FusedOp& op, Inputs inputs) {
  WARPSET_RETURN_IF_ERROR(SelectDevice());
  const Overloaded run = {[&](const TopK& top) { return gpu::Run(*workspace_, top, inputs); },
                          [&](const auto& generated) {
                            return gpu::Run(*workspace_, *context_.programs->Find(op), generated,
                                            inputs);
                          }};
  FusedOutcome outcome = Started(std::visit(run, op));
  if (absl::IsUnimplemented(outcome.status())) return std::nullopt;
  return outcome;
}

void CudaStream::Prefetch(const FusedOp& op) {
  if (!std::holds_alternative<TopK>(op)) context_.programs->Find(op);
}

absl::StatusOr<OrderReport> CudaStream::CheckOrder(const ArrayView& keys) {
  WARPSET_RETURN_IF_ERROR(SelectDevice());
  return Started(gpu::CheckOrder(*workspace_, keys));
}

absl::StatusOr<std::optional<Array>> CudaStream::Pack(const Array& set) {
  WARPSET_RETURN_IF_ERROR(SelectDevice());
  return Started(gpu::Pack(*workspace_, set.view(), set.summary().prefixes));
}

absl::Status CudaStream::Synchronize() {
  absl::Status status = stream_.idle() ? absl::OkStatus() : SelectDevice();
  if (status.ok()) status = workspace_->Finish();
  // A failed launch is reported once. A fault is reported by all later work, for good.
  if (!status.ok() && !CudaStatus(cudaStreamSynchronize(stream_.untracked())).ok())
    context_.on_fault(status);
  pageable_.clear();
  pageable_bytes_ = 0;
  return status;
}

StagingPool::Lease CudaStream::Stage(int64_t bytes) const {
  return bytes <= kTinyTransferBytes ? nullptr : context_.staging.TryAcquire();
}

absl::Status CudaStream::Write(const Array& target, int64_t byte_offset, const absl::Cord& bytes) {
  WARPSET_RETURN_IF_ERROR(SelectDevice());
  std::byte* const first = target.mutable_view().as<std::byte>() + byte_offset;
  const auto size = static_cast<int64_t>(bytes.size());
  for (int64_t done = 0; done < size; done += StagingPool::kBufferBytes) {
    const int64_t count = std::min(size - done, StagingPool::kBufferBytes);
    const absl::Cord piece = bytes.Subcord(done, count);
    StagingPool::Lease buffer = Stage(count);
    WARPSET_RETURN_IF_ERROR(buffer ? WriteStaged(first + done, piece, std::move(buffer))
                                   : WritePageable(first + done, piece));
  }
  if (target.dtype() != DType::kBool) return absl::OkStatus();

  const ArrayView raw = {DType::kUint8, first, size};
  const MutableArrayView bools = {DType::kBool, first, size};
  WARPSET_RETURN_IF_ERROR(
      gpu::Run(*workspace_, Cast{DType::kBool}, {&raw, 1}, {&bools, 1}).status());
  return workspace_->TakeLaunchError();
}

absl::Status CudaStream::WriteStaged(std::byte* target, const absl::Cord& bytes,
                                     StagingPool::Lease buffer) {
  WARPSET_ASSIGN_OR_RETURN(Event copied, CreateEvent());
  StreamingCopyCord(bytes, buffer.get());
  WARPSET_RETURN_IF_CUDA_ERROR(cudaMemcpyAsync(target, buffer.get(), bytes.size(),
                                               cudaMemcpyHostToDevice, stream_.ForWork()));
  WARPSET_RETURN_IF_CUDA_ERROR(cudaEventRecord(copied.get(), stream_.ForWork()));
  context_.staging.ReleaseWhen(std::move(buffer),
                               [copied = std::move(copied)] { return HasHappened(copied); });
  return absl::OkStatus();
}

absl::Status CudaStream::WritePageable(std::byte* target, const absl::Cord& bytes) {
  std::vector<char>& copy = pageable_.emplace_back(bytes.size());
  pageable_bytes_ += static_cast<int64_t>(absl::CopyCordToSpan(bytes, absl::MakeSpan(copy)));
  WARPSET_RETURN_IF_CUDA_ERROR(
      cudaMemcpyAsync(target, copy.data(), copy.size(), cudaMemcpyHostToDevice, stream_.ForWork()));
  const bool full = pageable_bytes_ >= kMaxPageableBytes || pageable_.size() >= kMaxPageableCopies;
  return full ? Synchronize() : absl::OkStatus();
}

absl::StatusOr<absl::Cord> CudaStream::Read(const Array& source, int64_t byte_offset,
                                            int64_t byte_count) {
  WARPSET_RETURN_IF_ERROR(SelectDevice());
  const int64_t count = std::min(byte_count, kMaxReadBytes);
  if (source.is_packed()) {
    // Like a staging buffer, this little is outside the budget, so a download never lacks room.
    const int width = ByteWidth(source.dtype());
    const Array part = source.Subarray(byte_offset / width, count / width);
    WARPSET_ASSIGN_OR_RETURN(const Array plain,
                             Array::Allocate(pool_allocator_, part.dtype(), part.length()));
    WARPSET_RETURN_IF_ERROR(
        Start(Unpack{}, std::array{part.view()}, std::array{plain.mutable_view()}).status());
    return Read(plain, 0, count);
  }
  const std::byte* const first = source.view().as<std::byte>() + byte_offset;
  if (StagingPool::Lease buffer = Stage(count)) {
    WARPSET_RETURN_IF_ERROR(CopyToHost(buffer.get(), first, count));
    const std::string_view view(reinterpret_cast<const char*>(buffer.get()), count);
    return absl::MakeCordFromExternal(view, [lent = std::move(buffer)] {});
  }
  std::string pageable(count, '\0');
  WARPSET_RETURN_IF_ERROR(CopyToHost(pageable.data(), first, count));
  return absl::Cord(std::move(pageable));
}

absl::Status CudaStream::CopyToHost(void* target, const void* source, int64_t bytes) {
  absl::Status status;
  if (bytes > 0) {
    status = CudaStatus(
        cudaMemcpyAsync(target, source, bytes, cudaMemcpyDeviceToHost, stream_.ForWork()));
  }
  status.Update(Synchronize());
  return status;
}

}  // namespace warpset::internal
