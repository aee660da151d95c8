#include "warpset/cpu/cpu_backend.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "warpset/base/status.h"
#include "warpset/cpu/host_pool.h"
#include "warpset/cpu/operations.h"
#include "warpset/cpu/usable_memory.h"
#include "warpset/cpu/workers.h"

namespace warpset::internal {
namespace {

// For one thread of a Xeon. All but `call` shrink alike with more.
constexpr SetRates kCpuSetRates = {.call = 3e6,
                                   .merged_byte = 350,
                                   .unpacked_byte = 250,
                                   .sorted_byte = 2'500,
                                   .lookup = 60'000,
                                   .streamed_key = 3'000,
                                   .candidate = 3'000,
                                   .hashed_key = 10'000,
                                   .partition = 6e6,
                                   .bucketed_key = std::numeric_limits<double>::infinity(),
                                   .visited_block = 400'000,
                                   .bitmap = 500'000,
                                   .listed_key = 1'000,
                                   .bitmap_pair = 800'000};

// Every call has finished when it returns.
class CpuStream final : public Stream {
 public:
  CpuStream(Allocator& allocator, int threads, Priority priority)
      : allocator_(allocator), workers_(threads, priority) {}

  Allocator& allocator() override { return allocator_; }

  absl::StatusOr<int64_t> Start(const Op& op, Inputs inputs, Outputs outputs) override {
    cpu::Length length = std::visit(
        [&](const auto& each) { return cpu::Run(context(), each, inputs, outputs); }, op);
    WARPSET_RETURN_IF_ERROR(cancellation_.status());
    return length;
  }

  FusedOutcome Start(const FusedOp& op, Inputs inputs) override {
    FusedOutcome outcome =
        std::visit([&](const auto& each) { return cpu::Run(context(), each, inputs); }, op);
    WARPSET_RETURN_IF_ERROR(cancellation_.status());
    return outcome;
  }

  void Prefetch(const FusedOp& /*op*/) override {}

  absl::StatusOr<OrderReport> CheckOrder(const ArrayView& keys) override {
    return cpu::CheckOrder(workers_, keys);
  }

  absl::StatusOr<std::optional<Array>> Pack(const Array& set) override {
    return cpu::Pack(context(), set.view());
  }

  absl::Status Write(const Array& target, int64_t byte_offset, const absl::Cord& bytes) override {
    char* next = target.mutable_view().as<char>() + byte_offset;
    for (const std::string_view chunk : bytes.Chunks()) {
      if (target.dtype() == DType::kBool) {
        std::ranges::transform(chunk, next, [](char byte) { return byte != 0; });
      } else {
        std::memcpy(next, chunk.data(), chunk.size());
      }
      next += chunk.size();
    }
    return absl::OkStatus();
  }

  absl::StatusOr<absl::Cord> Read(const Array& source, int64_t byte_offset,
                                  int64_t byte_count) override {
    // A Cord adopts a string whole, where it would cut a view into pages.
    if (!source.is_packed()) {
      return absl::Cord(std::string(source.view().as<char>() + byte_offset, byte_count));
    }
    const int width = ByteWidth(source.dtype());
    const Array part = source.Subarray(byte_offset / width, byte_count / width);
    std::string bytes(byte_count, '\0');
    const MutableArrayView elements = {part.dtype(), bytes.data(), part.length()};
    WARPSET_RETURN_IF_ERROR(Start(Unpack{}, std::array{part.view()}, {&elements, 1}).status());
    return absl::Cord(std::move(bytes));
  }

  absl::Status Synchronize() override { return absl::OkStatus(); }

  void SetCancellation(const absl::FunctionRef<absl::Status()>* check) override {
    cancellation_.Reset(check);
  }

  Stopwatch& stopwatch() override { return stopwatch_; }

 private:
  cpu::Context context() { return {workers_, allocator_, cancellation_}; }

  Allocator& allocator_;
  cpu::Workers workers_;
  cpu::Cancellation cancellation_;
  HostStopwatch stopwatch_;
};

class CpuBackend final : public Backend {
 public:
  CpuBackend(int64_t memory_limit, int threads, int64_t min_pooled_bytes)
      : threads_(threads),
        budget_(memory_limit),
        pool_(memory_limit, min_pooled_bytes),
        allocator_(pool_, budget_) {}

  std::string_view name() const override { return "cpu"; }
  std::string device() const override {
    return absl::StrCat("CPU, ", threads_, threads_ == 1 ? " thread" : " threads");
  }

  const Budget& budget() const override { return budget_; }
  int64_t reserved_bytes() const override { return pool_.reserved_bytes(); }

  // A stream is a few words, so there is nothing to gain by keeping it.
  absl::StatusOr<StreamLease> AcquireStream(Priority priority) override {
    return StreamLease(new CpuStream(allocator_, threads_, priority),
                       std::default_delete<Stream>());
  }

  int64_t ScratchBytes(const Op& op, InputTypes inputs) const override {
    return std::visit([&](const auto& each) { return cpu::ScratchBytes(threads_, each, inputs); },
                      op);
  }

  int64_t ScratchBytes(const FusedOp& op, InputTypes inputs) const override {
    return std::visit([&](const auto& each) { return cpu::ScratchBytes(threads_, each, inputs); },
                      op);
  }

  bool Offers(const FusedOp& /*op*/, InputTypes /*inputs*/) const override { return true; }

  const SetRates& set_rates() const override { return kCpuSetRates; }

  absl::Status Health() const override { return absl::OkStatus(); }

 private:
  const int threads_;
  Budget budget_;
  cpu::HostPool pool_;
  BudgetedAllocator allocator_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Backend>> CreateCpuBackend(const CpuOptions& options) {
  const int64_t memory_limit = options.memory_limit.value_or(cpu::UsableMemoryBytes() / 2);
  const int threads = options.threads.value_or(cpu::Workers::AvailableThreads());
  if (memory_limit <= 0) return absl::InvalidArgumentError("the memory limit must be positive");
  if (threads <= 0) return absl::InvalidArgumentError("the number of threads must be positive");
  return std::make_unique<CpuBackend>(memory_limit, threads, options.min_pooled_bytes);
}

}  // namespace warpset::internal
