#include "warpset/cuda/cuda_backend.h"

#include <cuda_runtime_api.h>

#include <array>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/strings/str_format.h"
#include "absl/synchronization/mutex.h"
#include "warpset/base/byte_size.h"
#include "warpset/base/status.h"
#include "warpset/cuda/cuda_stream.h"
#include "warpset/cuda/device_pool.h"
#include "warpset/cuda/jit/program_cache.h"
#include "warpset/cuda/kernels.h"
#include "warpset/cuda/workspace.h"
#include "warpset/memory/staging_pool.h"

namespace warpset::internal {
namespace {

// For each priority. Making a stream pins memory, which can stall the others.
constexpr int kWarmStreams = 8;

// Why no kernel could run on the device, in terms of what its owner can change.
absl::Status CheckDevice(int device) {
  int driver = 0;
  WARPSET_RETURN_IF_CUDA_ERROR(cudaDriverGetVersion(&driver));
  if (driver == 0) return absl::UnavailableError("no NVIDIA driver is loaded");
  if (driver / 1000 < CUDART_VERSION / 1000) {
    return absl::UnavailableError(absl::StrFormat(
        "an old driver: it runs CUDA up to %d.%d, and this build needs CUDA %d; install driver 580 "
        "or later",
        driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000));
  }
  cudaDeviceProp card = {};
  WARPSET_RETURN_IF_CUDA_ERROR(cudaGetDeviceProperties(&card, device));
  if (card.major < 8) {
    return absl::UnavailableError(
        absl::StrFormat("the %s is sm_%d%d, and no card before sm_80 runs the kernels", card.name,
                        card.major, card.minor));
  }
  if (card.memoryPoolsSupported == 0) {
    return absl::UnavailableError(absl::StrFormat(
        "the %s has no memory pools (cudaDevAttrMemoryPoolsSupported), as on a vGPU "
        "whose profile has unified memory switched off",
        card.name));
  }
  return absl::OkStatus();
}

// Null if there is no compiler.
std::unique_ptr<gpu::ProgramCache> CreateProgramCache(const CudaOptions& options,
                                                      const cudaDeviceProp& card) {
  absl::StatusOr<gpu::Nvrtc> compiler = gpu::Nvrtc::Load();
  if (!compiler.ok()) {
    options.warn(absl::StrFormat(
        "large plans will be slower, and scans and users' operators refused, since no kernel can "
        "be generated without NVRTC's library: %s",
        compiler.status().message()));
    return nullptr;
  }
  return std::make_unique<gpu::ProgramCache>(gpu::Program::Target{
      *std::move(compiler), options.device, 10 * card.major + card.minor, options.warn});
}

// Any kernel may keep a few words for each tile that it reads.
int64_t TileStateBytes(int64_t bytes_read) { return (int64_t{1} << 20) + bytes_read / 20; }

// For an H100.
constexpr SetRates kCudaSetRates = {.call = 20e6,
                                    .merged_byte = 0.6,
                                    .unpacked_byte = 0.5,
                                    .sorted_byte = 5.5,
                                    .lookup = 100,
                                    .streamed_key = 4,
                                    .candidate = 0.6,
                                    .hashed_key = 20,
                                    .partition = 150e6,
                                    .bucketed_key = 36,
                                    .visited_block = 300,
                                    .bitmap = 3'000,
                                    .listed_key = 2.5,
                                    .bitmap_pair = 100};

class CudaBackend final : public Backend {
 public:
  static absl::StatusOr<std::unique_ptr<Backend>> Create(const CudaOptions& options);

  ~CudaBackend() override { static_cast<void>(cudaSetDevice(pool_->device())); }

  std::string_view name() const override { return "cuda"; }
  std::string device() const override { return card_; }
  const Budget& budget() const override { return budget_; }
  int64_t reserved_bytes() const override { return pool_->reserved_bytes(); }

  absl::StatusOr<StreamLease> AcquireStream(Priority priority) override;
  int64_t ScratchBytes(const Op& op, InputTypes inputs) const override;
  int64_t ScratchBytes(const FusedOp& op, InputTypes inputs) const override;
  bool Offers(const FusedOp& op, InputTypes inputs) const override;

  const SetRates& set_rates() const override { return kCudaSetRates; }

  absl::Status Health() const override {
    const absl::MutexLock lock(mutex_);
    return health_;
  }

 private:
  CudaBackend(std::string card, int64_t memory_limit, bool bulk_copies,
              std::unique_ptr<DevicePool> pool, std::unique_ptr<Allocator> pinned,
              std::unique_ptr<StagingPool> staging, std::unique_ptr<gpu::ProgramCache> programs)
      : card_(std::move(card)),
        budget_(memory_limit),
        pool_(std::move(pool)),
        pinned_(std::move(pinned)),
        staging_(std::move(staging)),
        programs_(std::move(programs)),
        context_{*pool_,      budget_,
                 *staging_,   programs_.get(),
                 bulk_copies, [this](const absl::Status& fault) { RecordFault(fault); }} {}

  absl::Status WarmUp();

  void RecordFault(const absl::Status& fault) {
    const absl::MutexLock lock(mutex_);
    health_.Update(WithContext(fault, "the GPU has faulted, and the server must restart"));
  }

  std::vector<std::unique_ptr<Stream>>& Idle(Priority priority)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return idle_[static_cast<int>(priority)];
  }

  const std::string card_;
  Budget budget_;
  const std::unique_ptr<DevicePool> pool_;
  const std::unique_ptr<Allocator> pinned_;
  const std::unique_ptr<StagingPool> staging_;
  const std::unique_ptr<gpu::ProgramCache> programs_;
  const CudaStream::Context context_;

  mutable absl::Mutex mutex_;
  absl::Status health_ ABSL_GUARDED_BY(mutex_);
  // A stream lasts as long as the back end, because arrays are freed on the one that made them.
  std::array<std::vector<std::unique_ptr<Stream>>, 2> idle_ ABSL_GUARDED_BY(mutex_);
};

absl::StatusOr<std::unique_ptr<Backend>> CudaBackend::Create(const CudaOptions& options) {
  WARPSET_RETURN_IF_ERROR(CheckDevice(options.device));
  WARPSET_ASSIGN_OR_RETURN(auto pool, DevicePool::Create(options.device));
  cudaDeviceProp properties = {};
  WARPSET_RETURN_IF_CUDA_ERROR(cudaGetDeviceProperties(&properties, options.device));
  size_t free = 0;
  size_t total = 0;
  WARPSET_RETURN_IF_CUDA_ERROR(cudaMemGetInfo(&free, &total));
  const int64_t limit = options.memory_limit.value_or(static_cast<int64_t>(free / 10 * 9));
  if (std::cmp_greater(limit, total)) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "the memory limit of %s is more than the %s of the %s; lower it", FormatBytes(limit),
        FormatBytes(static_cast<int64_t>(total)), properties.name));
  }
  WARPSET_RETURN_IF_ERROR(pool->KeepUpTo(limit));

  auto pinned = std::make_unique<PinnedAllocator>();
  WARPSET_ASSIGN_OR_RETURN(auto staging, StagingPool::Create(*pinned, options.staging_bytes));
  std::unique_ptr<CudaBackend> backend(new CudaBackend(
      properties.name, limit, options.bulk_copies, std::move(pool), std::move(pinned),
      std::move(staging), CreateProgramCache(options, properties)));
  WARPSET_RETURN_IF_ERROR(backend->WarmUp());
  return backend;
}

// Running a kernel also shows, at the start, whether this build has code for the card.
absl::Status CudaBackend::WarmUp() {
  // The probe is no part of the budget, whose peak would show it.
  TrackedStream own_stream(cudaStreamPerThread);
  PoolAllocator allocator(*pool_, own_stream);
  WARPSET_ASSIGN_OR_RETURN(const Array probe, Array::Allocate(allocator, DType::kInt64, 1));
  WARPSET_RETURN_IF_CUDA_ERROR(own_stream.Synchronize());
  const MutableArrayView output = probe.mutable_view();

  std::vector<StreamLease> streams;
  for (const Priority priority : {Priority::kBulk, Priority::kUrgent}) {
    for (int i = 0; i < kWarmStreams; ++i) {
      WARPSET_ASSIGN_OR_RETURN(streams.emplace_back(), AcquireStream(priority));
      WARPSET_RETURN_IF_ERROR(streams.back()->Run(Arange{.length = 1}, {}, {&output, 1}).status());
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<StreamLease> CudaBackend::AcquireStream(Priority priority) {
  std::unique_ptr<Stream> stream;
  {
    const absl::MutexLock lock(mutex_);
    WARPSET_RETURN_IF_ERROR(health_);
    if (auto& idle = Idle(priority); !idle.empty()) {
      stream = std::move(idle.back());
      idle.pop_back();
    }
  }
  if (!stream) {
    WARPSET_ASSIGN_OR_RETURN(stream, CudaStream::Create(context_, priority));
  }
  return StreamLease(stream.release(), [this, priority](Stream* returned) {
    returned->Synchronize().IgnoreError();
    const absl::MutexLock lock(mutex_);
    Idle(priority).emplace_back(returned);
  });
}

int64_t CudaBackend::ScratchBytes(const Op& op, InputTypes inputs) const {
  return TileStateBytes(std::min(TraitsOf(op, inputs).bytes_read, MostBytes(inputs))) +
         std::visit([&](const auto& each) { return gpu::ScratchBytes(each, inputs); }, op);
}

int64_t CudaBackend::ScratchBytes(const FusedOp& op, InputTypes inputs) const {
  return TileStateBytes(0) +
         std::visit([&](const auto& each) { return gpu::ScratchBytes(each, inputs); }, op);
}

bool CudaBackend::Offers(const FusedOp& op, InputTypes inputs) const {
  // On fewer rows a group-by gains little, and its sample is a large part of the time if it
  // declines.
  constexpr int64_t kFewestGroupedRows = int64_t{1} << 22;
  if (std::holds_alternative<TopK>(op)) return true;
  const auto* group = std::get_if<FusedGroupBy>(&op);
  return programs_ != nullptr &&
         (group == nullptr || group->expression.Rows(inputs).max >= kFewestGroupedRows);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> CreateCudaBackend(const CudaOptions& options) {
  absl::StatusOr<std::unique_ptr<Backend>> backend = CudaBackend::Create(options);
  if (backend.ok() || absl::IsInvalidArgument(backend.status())) return backend;
  return absl::UnavailableError(absl::StrFormat("no usable GPU as device %d: %s", options.device,
                                                backend.status().message()));
}

}  // namespace warpset::internal
