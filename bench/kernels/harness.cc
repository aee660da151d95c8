#include "harness.h"

#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <stdexcept>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "device_data.h"
#include "peers.h"
#include "warpset/cuda/cuda_backend.h"

namespace warpset::bench {
namespace {

using internal::Array;
using internal::ArrayView;
using internal::MutableArrayView;

template <typename T>
T Take(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

template <typename Work>
double Seconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double Median(std::vector<double> times) {
  std::ranges::sort(times);
  return times[times.size() / 2];
}

int64_t InputBytes(const Case& test) {
  int64_t bytes = 0;
  for (const Array& input : test.inputs) bytes += input.bytes();
  return bytes;
}

internal::ResultTypes ResultsOf(const Case& test) {
  std::vector<internal::ArrayType> types;
  types.reserve(test.inputs.size());
  for (const Array& input : test.inputs) types.push_back(internal::TypeOf(input.view()));
  return internal::InferResults(test.op, types);
}

}  // namespace

Harness::Harness(std::string filter)
    : filter_(std::move(filter)),
      backend_(Take(internal::CreateCudaBackend({}))),
      stream_(Take(backend_->AcquireStream(internal::Priority::kBulk))) {
  const Array source = Allocate(DType::kUint64, int64_t{1} << 28);
  const Array target = Allocate(DType::kUint64, source.length());
  MakeRandom(1, source.mutable_view());
  std::vector<double> times(9);
  for (double& time : times) {
    time = Seconds([&] {
      cudaMemcpy(target.mutable_view().data, source.view().data, source.bytes(),
                 cudaMemcpyDeviceToDevice);
      cudaDeviceSynchronize();
    });
  }
  copy_bytes_per_second_ = 2.0 * static_cast<double>(source.bytes()) / Median(times);
  absl::PrintF("%s, %s, copy %.0f GB/s\n%-58s %8s %8s %6s %6s %5s\n", backend_->device(),
               PeerVersion(), copy_bytes_per_second_ / 1e9, "case", "ours ms", "peer ms", "ratio",
               "target", "copy");
}

Array Harness::Allocate(DType dtype, int64_t length) {
  Array array = Take(Array::Allocate(stream_->allocator(), dtype, length));
  if (!stream_->Synchronize().ok()) throw std::runtime_error("the device has failed");
  return array;
}

int64_t Harness::Run(const internal::Op& op, internal::Inputs inputs, internal::Outputs outputs) {
  return Take(stream_->Run(op, inputs, outputs));
}

Harness::Sample Harness::Compare(const Case& test) {
  std::vector<ArrayView> inputs;
  inputs.reserve(test.inputs.size());
  for (const Array& input : test.inputs) inputs.push_back(input.view());

  // Random bits in the outputs show an element that was never written.
  std::vector<Array> owners;
  const auto make_outputs = [&] {
    std::vector<MutableArrayView> views;
    for (const internal::ArrayType& type : Take(ResultsOf(test))) {
      owners.push_back(Allocate(type.dtype, type.length.max + test.output_offset)
                           .Subarray(test.output_offset, type.length.max));
      views.push_back(owners.back().mutable_view());
      MakeRandom(owners.size(), views.back());
    }
    return views;
  };
  const auto run = [&](internal::Outputs outputs) {
    if (!test.then) return Take(stream_->Run(test.op, inputs, outputs));
    const Array middle =
        Take(Array::Allocate(stream_->allocator(), inputs[0].dtype, inputs[0].length));
    Take(stream_->Start(test.op, inputs, std::array{middle.mutable_view()}));
    return Take(stream_->Run(*test.then, std::array{middle.view()}, outputs));
  };
  const auto ours = test.count_only ? std::vector<MutableArrayView>() : make_outputs();
  const auto theirs = make_outputs();
  const auto again = test.tolerance > 0 ? make_outputs() : std::vector<MutableArrayView>();

  Sample sample{.our_seconds = 0, .peer_seconds = 0, .length = run(ours), .agree = true};
  test.peer(inputs, theirs);
  // Before the timing, where it would clean the cache for one side alone.
  for (int rerun = 0; rerun < 10 && !again.empty(); ++rerun) {
    run(again);
    for (size_t column = 0; column < again.size(); ++column) {
      sample.agree &= Agree(ours[column].view(), again[column].view(), sample.length);
    }
  }

  // Taking turns means that each finds the cache as the other left it.
  const bool small = InputBytes(test) + theirs[0].bytes() < int64_t{1} << 30;
  std::vector<double> our_times;
  std::vector<double> peer_times;
  for (int turn = 0; turn < (small ? 101 : 11); ++turn) {
    our_times.push_back(Seconds([&] { run(ours); }));
    peer_times.push_back(Seconds([&] { test.peer(inputs, theirs); }));
  }
  sample.agree &= (test.reference ? test.reference : test.peer)(inputs, theirs) == sample.length;
  for (size_t column = 0; column < ours.size(); ++column) {
    sample.agree &=
        Agree(ours[column].view(), theirs[column].view(), sample.length, test.tolerance);
  }
  sample.our_seconds = Median(our_times);
  sample.peer_seconds = Median(peer_times);
  return sample;
}

void Harness::Measure(const Case& test) {
  Sample sample{};
  try {
    sample = Compare(test);
  } catch (const std::exception& error) {
    absl::PrintF("%s: %s FAILED: %s\n", test.group, test.name, error.what());
    all_agree_ = false;
    return;
  }
  all_agree_ &= sample.agree;

  int64_t bytes = InputBytes(test);
  for (const internal::ArrayType& type : Take(ResultsOf(test))) {
    if (!test.count_only) bytes += sample.length * ByteWidth(type.dtype);
  }
  const double ratio = sample.peer_seconds / sample.our_seconds;
  const double of_copy = static_cast<double>(bytes) / sample.our_seconds / copy_bytes_per_second_;
  const double target =
      of_copy / ratio > 0.9 ? test.target_near_copy.value_or(test.target) : test.target;
  absl::PrintF("%-58s %8.4f %8.4f %6.2f %6.2f %4.0f%%%s\n", test.group + ": " + test.name,
               sample.our_seconds * 1e3, sample.peer_seconds * 1e3, ratio, target, 100 * of_copy,
               !sample.agree    ? " WRONG"
               : ratio < target ? " short"
                                : "");
  std::fflush(stdout);
  json_rows_.push_back(absl::StrFormat(
      R"({"group": "%s", "case": "%s", "peer": "%s", "ms": %.4f, "peer_ms": %.4f, "ratio": %.3f, )"
      R"("target": %g, "of_copy": %.3f, "agree": %v})",
      test.group, test.name, test.peer_name, sample.our_seconds * 1e3, sample.peer_seconds * 1e3,
      ratio, target, of_copy, sample.agree));
}

std::string Harness::Json() const {
  return absl::StrFormat(
      "{\"device\": \"%s\", \"peers\": \"%s\", \"copy_gb_per_s\": %.0f, \"cases\": [\n%s\n]}\n",
      backend_->device(), PeerVersion(), copy_bytes_per_second_ / 1e9,
      absl::StrJoin(json_rows_, ",\n"));
}

}  // namespace warpset::bench
