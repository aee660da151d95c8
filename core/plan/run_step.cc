#include "warpset/plan/run_step.h"

#include <array>
#include <span>
#include <utility>
#include <variant>

#include "absl/container/inlined_vector.h"
#include "absl/numeric/int128.h"
#include "warpset/base/status.h"
#include "warpset/plan/ordering.h"

namespace warpset::internal {
namespace {

// Room for the worst case saves a pass over the inputs. Past this size, it would take too much
// from other requests.
constexpr int64_t kMostSpeculativeBytes = int64_t{8} << 30;
// A top-k of fewer rows isn't worth a wait to learn whether they are sorted.
constexpr int64_t kFewestExaminedRows = int64_t{1} << 16;

template <typename T>
using PerColumn = absl::InlinedVector<T, 4>;

struct Operands {
  explicit Operands(std::span<const Array> inputs) {
    views.reserve(inputs.size());
    types.reserve(inputs.size());
    for (const Array& input : inputs) types.push_back(TypeOf(views.emplace_back(input.view())));
  }

  PerColumn<ArrayView> views;
  PerColumn<ArrayType> types;
};

// Runs the operation into new arrays with room for `capacity` elements.
absl::StatusOr<std::vector<Array>> RunWithRoom(const Op& op, Inputs inputs, InputTypes results,
                                               int64_t capacity, Stream& stream) {
  std::vector<Array> arrays;
  arrays.reserve(results.size());
  PerColumn<MutableArrayView> outputs;
  for (const ArrayType& result : results) {
    WARPSET_ASSIGN_OR_RETURN(arrays.emplace_back(),
                             Array::Allocate(stream.allocator(), result.dtype, capacity));
    outputs.push_back(arrays.back().mutable_view());
  }
  if (capacity == 0) return arrays;

  WARPSET_ASSIGN_OR_RETURN(const int64_t length, stream.Start(op, inputs, outputs));
  for (size_t i = 0; i < arrays.size(); ++i) {
    arrays[i] = arrays[i].Subarray(0, length);
    arrays[i].LearnOrder(results[i].order, /*exact=*/false);
  }
  return arrays;
}

bool WorstCaseIsHuge(InputTypes results) {
  absl::int128 bytes = 0;
  for (const ArrayType& result : results) bytes += result.length.max * ByteWidth(result.dtype);
  return bytes > kMostSpeculativeBytes;
}

absl::StatusOr<std::vector<Array>> Compute(const Op& op, Inputs inputs, InputTypes results,
                                           Stream& stream) {
  const Extent length = results[0].length;
  if (length.exact() || !WorstCaseIsHuge(results)) {
    absl::StatusOr<std::vector<Array>> arrays =
        RunWithRoom(op, inputs, results, length.max, stream);
    if (length.exact() || !absl::IsResourceExhausted(arrays.status())) return arrays;
  }
  WARPSET_ASSIGN_OR_RETURN(const int64_t count, stream.Start(op, inputs, {}));
  return RunWithRoom(op, inputs, results, count, stream);
}

std::vector<Array> Share(const Op& op, std::vector<Array> inputs) {
  if (const auto* slice = std::get_if<Slice>(&op)) {
    const Slice::Span span = slice->Resolve(inputs[0].length());
    inputs[0] = inputs[0].Subarray(span.first, span.count);
  }
  if (const auto* cast = std::get_if<Cast>(&op)) inputs[0] = inputs[0].WithDType(cast->dtype);
  return inputs;
}

}  // namespace

absl::StatusOr<StepResults> RunStep(const Op& op, std::vector<Array> inputs, bool only_counts,
                                    Stream& stream) {
  const auto [views, types] = Operands(inputs);
  StepResults results;
  WARPSET_ASSIGN_OR_RETURN(results.types, InferResults(op, types));
  const OpTraits traits = TraitsOf(op, types);
  results.shared = traits.sharing == Sharing::kAlways;
  const Extent bounds = results.types[0].length;
  int64_t length = bounds.max;
  if (results.shared) {
    results.arrays = Share(op, std::move(inputs));
  } else if (only_counts && !bounds.exact()) {
    WARPSET_ASSIGN_OR_RETURN(length, stream.Start(op, views, {}));
  } else if (!only_counts) {
    WARPSET_ASSIGN_OR_RETURN(results.arrays, Compute(op, views, results.types, stream));
    length = results.arrays[0].length();
  }
  for (ArrayType& type : results.types) type.length = Extent::Exactly(length);
  return results;
}

FusedOutcome RunFusion(const Fusion& fusion, std::span<const Array> inputs, int64_t small_bytes,
                       Stream& stream) {
  const auto [views, types] = Operands(inputs);
  if (const auto* merged = std::get_if<Op>(&fusion.op)) {
    const ResultTypes results = InferResults(*merged, types);
    if (!results.ok()) return std::nullopt;
    WARPSET_ASSIGN_OR_RETURN(std::vector<Array> arrays, Compute(*merged, views, *results, stream));
    return FusedResults{std::move(arrays)};
  }

  const FusedOp& op = std::get<FusedOp>(fusion.op);
  if (!Accepts(op, types) || MostBytes(types) <= small_bytes) return std::nullopt;
  if (const auto* top = std::get_if<TopK>(&op);
      top != nullptr && inputs[0].length() >= kFewestExaminedRows) {
    // The sort as written starts with the same check, and won't repeat it.
    WARPSET_RETURN_IF_ERROR(
        ExamineKeys(inputs.first(top->sort.key_columns), top->sort.descending, stream));
    if (IsSortedAlready(op, TypesOf(inputs))) return std::nullopt;
  }
  FusedOutcome outcome = stream.Start(op, views);
  if (!outcome.ok() || !outcome->has_value()) return outcome;
  const std::vector<ArrayType> results = InferResults(op, types);
  for (size_t i = 0; i < results.size(); ++i) {
    (*outcome)->arrays[i].LearnOrder(results[i].order, /*exact=*/false);
  }
  return outcome;
}

std::vector<ArrayType> TypesOf(std::span<const Array> arrays) {
  std::vector<ArrayType> types;
  types.reserve(arrays.size());
  for (const Array& array : arrays) types.push_back(TypeOf(array.view()));
  return types;
}

absl::StatusOr<Array> CopyArray(const Array& array, Stream& stream) {
  const ArrayView view = array.view();
  WARPSET_ASSIGN_OR_RETURN(
      std::vector<Array> copies,
      RunWithRoom(Slice{}, std::array{view}, std::array{TypeOf(view)}, view.length, stream));
  if (array.order_is_exact()) copies[0].LearnOrder(array.order(), /*exact=*/true);
  copies[0].LearnPrefixes(array.summary().prefixes);
  return std::move(copies[0]);
}

}  // namespace warpset::internal
