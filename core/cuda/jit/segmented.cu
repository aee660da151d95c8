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

static_assert(OperatorArguments::kMostColumns == TracedFunction::kMostColumns &&
              OperatorArguments::kMostConstants == TracedFunction::kMostConstants);

void SetColumns(OperatorArguments& arguments, Inputs columns, Inputs constants, Outputs results) {
  std::ranges::transform(columns, arguments.columns, &ArrayView::data);
  std::ranges::transform(constants, arguments.constants, &ArrayView::data);
  std::ranges::transform(results, arguments.results, &MutableArrayView::data);
}

std::shared_ptr<Program> ProgramOf(ProgramCache& programs,
                                   const std::vector<KernelSource>& kernels) {
  return programs.Find(absl::StrCat(kernels.back().name, kernels.back().definitions),
                       [&] { return kernels; });
}

// How a scan divides its rows.
struct ScanTiles {
  ScanTiles(const RowOperator& combine, int64_t rows) {
    int registers = 0;
    for (int column = 0; column < combine.columns(); ++column) {
      registers += CeilDiv(ByteWidth(combine.dtype(column)), int{sizeof(uint32_t)});
    }
    const int warps = ScanArguments::Warps(registers);
    grid = {CeilDiv(rows, warps * kWarpSize * LaneRows(registers)), warps};
    state_words = ScanArguments::StateWords(grid.blocks, registers);
  }

  Grid grid;
  int64_t state_words;
};

}  // namespace

Length Run(Workspace& workspace, ProgramCache& programs, const SegmentedFold& op, Inputs inputs,
           Outputs outputs) {
  const int64_t rows = inputs[0].length;
  if (rows == 0 || outputs.empty()) return Run(workspace, ReduceByKey{1, {}}, inputs.first(1), {});
  const auto compact = [&]<typename Key>(const Key* keys) {
    return CompactRunHeads(workspace, keys, rows, KeysEqual{}, outputs[0].as<Key>());
  };
  WARPSET_ASSIGN_OR_RETURN(const auto heads, ByteWidth(inputs[0].dtype) == 4
                                                 ? compact(inputs[0].as<uint32_t>())
                                                 : compact(inputs[0].as<uint64_t>()));
  const int columns = op.combine.columns();
  SegmentedArguments arguments = {};
  SetColumns(arguments, inputs.subspan(1, columns), inputs.subspan(1 + columns),
             outputs.subspan(1));
  arguments.heads = *heads;
  const int spans = arguments.heads.spans;
  // No column is wider than a word, and no row is aligned to more than two.
  const int64_t words = spans * RoundUp(columns, 2);
  WARPSET_ASSIGN_OR_RETURN(const auto carries, workspace.Scratch<uint64_t>(2 * words));
  arguments.leading = carries.data();
  arguments.trailing = carries.data() + words;

  constexpr int kGroupSpans = SegmentedArguments::kGroupSpans;
  constexpr int kWarps = Selection::kWarpsPerBlock;
  const std::array grids = {WarpPerSpan(arguments.heads),
                            Grid{CeilDiv(spans, kGroupSpans), kGroupSpans / kWarpSize},
                            Grid{CeilDiv(spans, kWarps * kWarpSize), kWarps}};
  const std::vector<KernelSource> kernels = KernelsOf(op);
  const std::shared_ptr<Program> program = ProgramOf(programs, kernels);
  for (size_t i = 0; i < grids.size(); ++i) {
    WARPSET_RETURN_IF_ERROR(program->Launch(workspace, kernels[i].name, grids[i], arguments));
  }
  return AwaitTotal(workspace);
}

Length Run(Workspace& workspace, ProgramCache& programs, const SegmentedScan& op, Inputs inputs,
           Outputs outputs) {
  const int64_t rows = inputs[0].length;
  if (rows == 0) return 0;
  const ScanTiles tiles(op.combine, rows);
  WARPSET_ASSIGN_OR_RETURN(const auto state, workspace.ZeroedScratch<uint64_t>(tiles.state_words));
  ScanArguments arguments = {};
  SetColumns(arguments, op.Columns(inputs), op.Constants(inputs), outputs);
  std::ranges::transform(op.Defaults(inputs), arguments.defaults, &ArrayView::data);
  if (op.has_keys) arguments.keys = inputs[0].data;
  arguments.rows = rows;
  arguments.state = state.data();

  std::vector<ArrayType> types;
  for (const ArrayView& input : inputs) types.push_back(TypeOf(input));
  const std::vector<KernelSource> kernels = KernelsOf(op, types);
  const std::shared_ptr<Program> program = ProgramOf(programs, kernels);
  WARPSET_RETURN_IF_ERROR(program->Launch(workspace, kernels[0].name, tiles.grid, arguments));
  return rows;
}

// A bit for each row, and two partial results for each span, take under half a byte a row.
int64_t ScratchBytes(const SegmentedFold&, InputTypes inputs) { return inputs[0].length.max / 2; }

int64_t ScratchBytes(const SegmentedScan& op, InputTypes inputs) {
  return ScanTiles(op.combine, inputs[0].length.max).state_words * int64_t{sizeof(uint64_t)};
}

}  // namespace warpset::internal::gpu
