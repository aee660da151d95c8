// warpset's kernels, for programs that have their own device memory. Compile with nvcc.
//
// Every call runs on the context's stream and has finished when it returns. Addresses need only
// be aligned to their elements. Outputs must have room for the result and overlap no input.
// Keys and values are trivially copyable and default-constructible on the device, of at most 32
// bytes and aligned to at most 16. Comparators, predicates and operators have a const __device__
// operator(), and are given real elements only.
#pragma once

#include "warpset/base/device_ptr.h"
#include "warpset/cuda/device_context.h"
#include "warpset/cuda/fill.h"
#include "warpset/cuda/fold_runs.cuh"
#include "warpset/cuda/run_heads.cuh"
#include "warpset/cuda/set_algorithm.cuh"

namespace warpset {
namespace internal::gpu {

// An input takes its type from the output, so that it may be const or not.
template <typename T>
using In = DevicePtr<const std::type_identity_t<T>>;

// That each of `arrays` can have `length` elements.
template <typename... Ts>
absl::Status CheckArrays(int64_t length, DevicePtr<Ts>... arrays) {
  static_assert((std::is_trivially_copyable_v<Ts> && ...));
  if (length < 0) return absl::InvalidArgumentError("a length is negative");
  if (length > 0 && (!arrays || ...)) return absl::InvalidArgumentError("an array is null");
  return absl::OkStatus();
}

template <SetKind kKind>
struct SetFunction {
  template <typename Key, typename Less = Ascending>
    requires(!is_device_ptr_v<Less>)
  absl::StatusOr<int64_t> operator()(DeviceContext& context, In<Key> a, int64_t a_length, In<Key> b,
                                     int64_t b_length, DevicePtr<Key> out, Less less = {}) const {
    WARPSET_RETURN_IF_ERROR(CheckArrays(a_length, a));
    WARPSET_RETURN_IF_ERROR(CheckArrays(b_length, b));
    return SetAlgorithm(context.internal_workspace(), kKind, a.get(), a_length, b.get(), b_length,
                        less, out.get(), NoColumns{})
        .Run();
  }

  template <typename Key, typename Value, typename Less = Ascending>
  absl::StatusOr<int64_t> operator()(DeviceContext& context, In<Key> a, int64_t a_length, In<Key> b,
                                     int64_t b_length, DevicePtr<Key> out, In<Value> a_values,
                                     In<Value> b_values, DevicePtr<Value> out_values,
                                     Less less = {}) const {
    WARPSET_RETURN_IF_ERROR(CheckArrays(a_length, a, a_values));
    WARPSET_RETURN_IF_ERROR(CheckArrays(b_length, b));
    if (PolicyOf(kKind).emits_b()) WARPSET_RETURN_IF_ERROR(CheckArrays(b_length, b_values));
    if (!out != !out_values) return absl::InvalidArgumentError("only one of the outputs is null");
    return SetAlgorithm(context.internal_workspace(), kKind, a.get(), a_length, b.get(), b_length,
                        less, out.get(),
                        OneColumn<Value>{a_values.get(), b_values.get(), out_values.get()})
        .Run();
  }
};

}  // namespace internal::gpu

namespace device {

// Set operations on multisets that are sorted by `less`, as std::set_difference and its
// siblings define them. Each gives the result's length, and takes either of
//
//   (context, a, a_length, b, b_length, out, less = Ascending{})
//   (context, a, a_length, b, b_length, out, a_values, b_values, out_values, less = Ascending{})
//
// A null DevicePtr<Key> as `out` counts only. Difference and intersection never read `b_values`.
inline constexpr internal::gpu::SetFunction<internal::SetKind::kDifference> SetDifference;
inline constexpr internal::gpu::SetFunction<internal::SetKind::kIntersection> SetIntersection;
inline constexpr internal::gpu::SetFunction<internal::SetKind::kUnion> SetUnion;
inline constexpr internal::gpu::SetFunction<internal::SetKind::kSymmetricDifference>
    SetSymmetricDifference;
inline constexpr internal::gpu::SetFunction<internal::SetKind::kMerge> Merge;

// Sets `count` elements from `first` to `value`.
template <Element T>
absl::Status FillN(DeviceContext& context, DevicePtr<T> first, int64_t count,
                   std::type_identity_t<T> value) {
  WARPSET_RETURN_IF_ERROR(internal::gpu::CheckArrays(count, first));
  internal::gpu::FillElements(context.internal_workspace(), first.get(), count, &value, sizeof(T));
  return context.internal_workspace().Finish();
}

template <Element T>
absl::Status Fill(DeviceContext& context, DevicePtr<T> first, DevicePtr<T> last,
                  std::type_identity_t<T> value) {
  return FillN(context, first, last - first, value);
}

// Packs a mask into (length + 31) / 32 words: element i in bit i % 32 of word i / 32, the tail
// zero.
inline absl::Status Ballot(DeviceContext& context, DevicePtr<const bool> mask, int64_t length,
                           DevicePtr<uint32_t> words) {
  WARPSET_RETURN_IF_ERROR(internal::gpu::CheckArrays(length, mask, words));
  internal::gpu::PackMask(context.internal_workspace(), mask.get(), length, words.get());
  return context.internal_workspace().Finish();
}

// Copies the values whose mask is true, and gives their number. A null `out` counts only.
template <typename T>
absl::StatusOr<int64_t> Filter(DeviceContext& context, DevicePtr<const bool> mask,
                               internal::gpu::In<T> values, int64_t length, DevicePtr<T> out) {
  WARPSET_RETURN_IF_ERROR(internal::gpu::CheckArrays(length, mask, values));
  if (length == 0) return 0;
  internal::Workspace& workspace = context.internal_workspace();
  WARPSET_ASSIGN_OR_RETURN(const auto rows,
                           internal::gpu::SelectMask(workspace, mask.get(), length));
  if (out) internal::gpu::GatherRows(workspace, *rows, values.get(), out.get());
  return internal::gpu::AwaitTotal(workspace);
}

// Copies the first key of each run, and gives their number. A run goes on while
// same_run(previous key, key) holds.
template <typename Key, typename SameRun = KeysEqual>
absl::StatusOr<int64_t> Unique(DeviceContext& context, internal::gpu::In<Key> keys, int64_t length,
                               DevicePtr<Key> out, SameRun same_run = {}) {
  WARPSET_RETURN_IF_ERROR(internal::gpu::CheckArrays(length, keys, out));
  if (length == 0) return 0;
  internal::Workspace& workspace = context.internal_workspace();
  WARPSET_RETURN_IF_ERROR(
      internal::gpu::CompactRunHeads(workspace, keys.get(), length, same_run, out.get()).status());
  return internal::gpu::AwaitTotal(workspace);
}

// As Unique(), and folds each run's values with `combine`, which is associative and need not
// commute. The same input is always grouped the same way, so float results repeat bit for bit.
template <typename Key, typename Value, typename Combine, typename SameRun = KeysEqual>
absl::StatusOr<int64_t> ReduceByKey(DeviceContext& context, internal::gpu::In<Key> keys,
                                    internal::gpu::In<Value> values, int64_t length,
                                    DevicePtr<Key> out_keys, DevicePtr<Value> out_values,
                                    Combine combine, SameRun same_run = {}) {
  WARPSET_RETURN_IF_ERROR(internal::gpu::CheckArrays(length, keys, values, out_keys, out_values));
  if (length == 0) return 0;
  internal::Workspace& workspace = context.internal_workspace();
  WARPSET_ASSIGN_OR_RETURN(
      const auto heads,
      internal::gpu::CompactRunHeads(workspace, keys.get(), length, same_run, out_keys.get()));
  const absl::Status folding = internal::gpu::FoldRuns(
      workspace, *heads,
      internal::gpu::TypedFold<Value, Combine>{values.get(), out_values.get(), combine});
  const absl::StatusOr<int64_t> runs = internal::gpu::AwaitTotal(workspace);
  return folding.ok() ? runs : folding;
}

}  // namespace device
}  // namespace warpset
