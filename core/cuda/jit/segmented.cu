#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "warpset/cuda/jit/device/segmented_arguments.h"
#include "warpset/cuda/jit/program_cache.h"
#include "warpset/cuda/jit/segmented_source.h"
#include "warpset/cuda/kernels.h"
#include "warpset/cuda/run_heads.cuh"

namespace warpset::internal::gpu {
namespace {

static_assert(SegmentedArguments::kMostColumns == TracedFunction::kMostColumns &&
              SegmentedArguments::kMostConstants == TracedFunction::kMostConstants);

struct MarkFirstRow {
  __device__ uint32_t operator()(int64_t first, int /*count*/) const {
    return first == 0 && LaneIndex() == 0 ? 1 : 0;
  }
};

template <typename Visit>
auto VisitSegmentKeys(const ArrayView& keys, Visit visit) {
  return ByteWidth(keys.dtype) == 4 ? visit(keys.as<uint32_t>()) : visit(keys.as<uint64_t>());
}

absl::StatusOr<SelectionBuffer> FindSegments(Workspace& workspace, const ArrayView& first_input,
                                             bool is_keys) {
  WARPSET_ASSIGN_OR_RETURN(auto heads, SelectionBuffer::Create(workspace, first_input.length));
  if (is_keys) {
    VisitSegmentKeys(first_input, [&]<typename Key>(const Key* keys) {
      MarkRows(workspace, *heads, MarkWhere<StartsRun<const Key*, KeysEqual>>{{keys, {}}});
    });
  } else {
    MarkRows(workspace, *heads, MarkFirstRow{});
  }
  PlaceRows(workspace, *heads);
  return heads;
}

SegmentedArguments ArgumentsFor(const Selection& heads, Inputs columns, Inputs constants,
                                Inputs defaults, Outputs results) {
  SegmentedArguments arguments = {};
  arguments.heads = heads;
  std::ranges::transform(columns, arguments.columns, &ArrayView::data);
  std::ranges::transform(constants, arguments.constants, &ArrayView::data);
  std::ranges::transform(defaults, arguments.defaults, &ArrayView::data);
  std::ranges::transform(results, arguments.results, &MutableArrayView::data);
  return arguments;
}

// Queues an operation's three kernels. They differ in the grid of the last.
absl::Status LaunchSegmented(Workspace& workspace, ProgramCache& programs,
                             const std::vector<KernelSource>& kernels, int columns,
                             SegmentedArguments arguments, Grid last_grid) {
  const std::shared_ptr<Program> program = programs.Find(
      absl::StrCat(kernels.back().name, kernels.back().definitions), [&] { return kernels; });
  const int spans = arguments.heads.spans;
  // No column is wider than a word, and no row is aligned to more than two.
  const int64_t words = spans * RoundUp(columns, 2);
  WARPSET_ASSIGN_OR_RETURN(const auto carries, workspace.Scratch<uint64_t>(2 * words));
  arguments.leading = carries.data();
  arguments.trailing = carries.data() + words;

  constexpr int kGroupSpans = SegmentedArguments::kGroupSpans;
  const std::array grids = {WarpPerSpan(arguments.heads),
                            Grid{CeilDiv(spans, kGroupSpans), kGroupSpans / kWarpSize}, last_grid};
  for (size_t i = 0; i < grids.size(); ++i) {
    WARPSET_RETURN_IF_ERROR(program->Launch(workspace, kernels[i].name, grids[i], arguments));
  }
  return absl::OkStatus();
}

}  // namespace

Length Run(Workspace& workspace, ProgramCache& programs, const SegmentedFold& op, Inputs inputs,
           Outputs outputs) {
  const int64_t rows = inputs[0].length;
  if (rows == 0 || outputs.empty()) return Run(workspace, ReduceByKey{1, {}}, inputs.first(1), {});
  const auto compact = [&]<typename Key>(const Key* keys) {
    return CompactRunHeads(workspace, keys, rows, KeysEqual{}, outputs[0].as<Key>());
  };
  WARPSET_ASSIGN_OR_RETURN(const auto heads, VisitSegmentKeys(inputs[0], compact));
  const int columns = op.combine.columns();
  const Grid thread_per_span = {CeilDiv((*heads).spans, Selection::kWarpsPerBlock * kWarpSize),
                                Selection::kWarpsPerBlock};
  WARPSET_RETURN_IF_ERROR(
      LaunchSegmented(workspace, programs, KernelsOf(op), columns,
                      ArgumentsFor(*heads, inputs.subspan(1, columns), inputs.subspan(1 + columns),
                                   {}, outputs.subspan(1)),
                      thread_per_span));
  return AwaitTotal(workspace);
}

Length Run(Workspace& workspace, ProgramCache& programs, const SegmentedScan& op, Inputs inputs,
           Outputs outputs) {
  if (inputs[0].length == 0) return 0;
  std::vector<ArrayType> types;
  for (const ArrayView& input : inputs) types.push_back(TypeOf(input));
  WARPSET_ASSIGN_OR_RETURN(const auto heads, FindSegments(workspace, inputs[0], op.has_keys));
  WARPSET_RETURN_IF_ERROR(LaunchSegmented(
      workspace, programs, KernelsOf(op, types), op.combine.columns(),
      ArgumentsFor(*heads, op.Columns(inputs), op.Constants(inputs), op.Defaults(inputs), outputs),
      WarpPerSpan(*heads)));
  return inputs[0].length;
}

// A bit for each row, and two partial results for each span, take under half a byte a row.
int64_t ScratchBytes(const SegmentedFold&, InputTypes inputs) { return inputs[0].length.max / 2; }
int64_t ScratchBytes(const SegmentedScan&, InputTypes inputs) { return inputs[0].length.max / 2; }

}  // namespace warpset::internal::gpu
