// An operator runs on blocks of rows, so a tile is cut into a block's worth of strips, which are
// scanned side by side, a row of each at a time. A first pass finds what each strip leaves open.
// Those carries are scanned in the same way, and a second pass starts each strip from its carry.
// A fold keeps the last row of each segment.
#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "warpset/base/status.h"
#include "warpset/cpu/block_operator.h"
#include "warpset/cpu/columns.h"
#include "warpset/cpu/operations.h"
#include "warpset/cpu/picks.h"
#include "warpset/memory/buffer.h"

namespace warpset::internal::cpu {
namespace {

constexpr int64_t kStripRows = kTileSize / kBlockSize;

// Each strip but the last leaves one.
constexpr int64_t CountCarries(int64_t rows) { return std::max<int64_t>(rows - 1, 0) / kStripRows; }

// Where each strip of a tile starts.
constexpr auto kStripStarts = [] {
  std::array<Pick, kBlockSize> starts = {};
  for (int64_t strip = 0; strip < kBlockSize; ++strip) starts[strip] = strip * kStripRows;
  return starts;
}();

// Rows in segments, and once they are found, the carries into every strip but the first.
struct SegmentedRows {
  std::vector<ArrayView> columns;
  // 1 for a row that starts a segment, as the first does.
  const uint8_t* heads;
  std::vector<Array> carries = {};

  int64_t size() const { return columns[0].length; }
};

// The inclusive scan of one tile.
class ScannedTile {
 public:
  ScannedTile(const RowOperator& combine, const Program& program, const SegmentedRows& rows,
              Tile tile)
      : combine_(combine),
        blocks_(std::make_unique_for_overwrite<Program::Block[]>(kBlocksPerColumn *
                                                                 combine.columns())) {
    const bool has_carries = !rows.carries.empty();
    if (has_carries) LoadCarries(rows, tile);
    BlockOperator block_operator(program);
    std::vector<const void*> before(combine.columns());
    std::vector<const void*> items(combine.columns());
    std::array<uint8_t, kBlockSize> heads;

    for (int64_t step = 0; step < std::min(kStripRows, tile.size); ++step) {
      const int64_t count = CeilDiv(tile.size - step, kStripRows);
      const Picks starts(kStripStarts.data(), count);
      const bool continues = step > 0 || has_carries;
      for (int column = 0; column < combine.columns(); ++column) {
        before[column] = After(column, step - 1).data;
        const MutableArrayView target = continues ? Items(column) : After(column, step);
        Load(From(rows.columns[column], tile.begin + step), starts, target);
        items[column] = target.data;
      }
      if (!continues) continue;

      GatherPicked({DType::kUint8, rows.heads + tile.begin + step}, starts,
                   {DType::kUint8, heads.data()});
      const BlockOperator::Rows joined = block_operator.Apply(before, items, count);
      for (int column = 0; column < combine.columns(); ++column) {
        const std::array<const void*, 3> operands = {heads.data(), items[column], joined[column]};
        LoopFor(Where{}, combine.dtype(column))(operands.data(), count, After(column, step).data);
      }
    }
  }

  // Writes, for each of `count` rows, the scan through row row_at(i). Or if `exclusive` the scan
  // before it, which is any value for a head.
  template <typename RowAt>
  void Write(int64_t count, RowAt row_at, bool exclusive, Outputs targets, int64_t offset) const {
    std::array<Pick, kBlockSize> slots;
    for (int64_t done = 0; done < count; done += kBlockSize) {
      const int64_t size = std::min(kBlockSize, count - done);
      for (int64_t i = 0; i < size; ++i) {
        const int64_t row = row_at(done + i);
        slots[i] = (row % kStripRows + (exclusive ? 0 : 1)) * kBlockSize + row / kStripRows;
      }
      for (int column = 0; column < combine_.columns(); ++column) {
        Load(After(column, -1).view(), Picks(slots.data(), size),
             From(targets[column], offset + done));
      }
    }
  }

 private:
  // The carries, the scan after each step, and the step's own rows.
  static constexpr int64_t kBlocksPerColumn = 1 + kStripRows + 1;

  MutableArrayView After(int column, int64_t step) const {
    const MutableArrayView all = {combine_.dtype(column), &blocks_[column * kBlocksPerColumn],
                                  kBlocksPerColumn * kBlockSize};
    return From(all, (step + 1) * kBlockSize);
  }
  MutableArrayView Items(int column) const { return After(column, kStripRows); }

  // Gathers up to a block of elements, and converts them.
  static void Load(const ArrayView& source, Picks picks, const MutableArrayView& target) {
    if (source.dtype == target.dtype) return GatherPicked(source, picks, target);
    Program::Block gathered;
    GatherPicked(source, picks, {source.dtype, gathered.data()});
    const void* const operand = gathered.data();
    LoopFor(Cast{target.dtype}, source.dtype)(&operand, std::ssize(picks), target.data);
  }

  // The very first strip gets zeros, which its head leaves out of every result.
  void LoadCarries(const SegmentedRows& rows, Tile tile) {
    const int64_t skipped = tile.begin == 0 ? 1 : 0;
    const int64_t count = CeilDiv(tile.size, kStripRows) - skipped;
    for (int column = 0; column < combine_.columns(); ++column) {
      const MutableArrayView target = After(column, -1);
      FillBits(0, skipped, target);
      if (count == 0) continue;
      std::memcpy(From(target, skipped).data,
                  From(rows.carries[column].view(), tile.begin / kStripRows + skipped - 1).data,
                  count * ByteWidth(target.dtype));
    }
  }

  const RowOperator& combine_;
  std::unique_ptr<Program::Block[]> blocks_;
};

std::vector<DType> OperatorDTypes(const RowOperator& combine) {
  return DTypesOf(std::span(combine.expression.terms).first(combine.columns()));
}

class SegmentScanner {
 public:
  SegmentScanner(Context context, const RowOperator& combine, Inputs constants)
      : context_(context),
        combine_(combine),
        program_(BlockOperator::Compile(combine, constants)) {}

  ScannedTile Scan(const SegmentedRows& rows, Tile tile) const {
    return {combine_, program_, rows, tile};
  }

  // Calls visit(tile, its scan) for each tile, unless the operation is cancelled.
  template <typename Visit>
  void ForEachTile(const SegmentedRows& rows, int64_t length, Visit visit) const {
    context_.workers.ForEachTile(length, [&](Tile tile) {
      if (!context_.cancellation.IsRequested()) visit(tile, Scan(rows, tile));
    });
  }

  absl::Status FindCarries(SegmentedRows& rows) const {
    const int64_t count = CountCarries(rows.size());
    WARPSET_ASSIGN_OR_RETURN(std::vector<Array> carries,
                             AllocateColumns(context_.allocator, OperatorDTypes(combine_), count));
    if (count > 0) WARPSET_RETURN_IF_ERROR(ScanStrips(rows, count, carries));
    rows.carries = std::move(carries);
    return absl::OkStatus();
  }

 private:
  absl::Status ScanStrips(const SegmentedRows& rows, int64_t count,
                          std::span<const Array> carries) const {
    WARPSET_ASSIGN_OR_RETURN(const auto heads,
                             Buffer<uint8_t>::Allocate(context_.allocator, count));
    SegmentedRows strips = {{}, heads.data()};
    std::vector<MutableArrayView> targets;
    for (const Array& column : carries) {
      strips.columns.push_back(targets.emplace_back(column.mutable_view()).view());
    }
    ForEachTile(rows, count * kStripRows, [&](Tile tile, const ScannedTile& scanned) {
      const int64_t first = tile.begin / kStripRows;
      const auto last_row = [](int64_t strip) { return (strip + 1) * kStripRows - 1; };
      scanned.Write(tile.size / kStripRows, last_row, /*exclusive=*/false, targets, first);
      for (int64_t strip = first; strip < tile.end() / kStripRows; ++strip) {
        heads.data()[strip] =
            std::memchr(rows.heads + strip * kStripRows, 1, kStripRows) != nullptr;
      }
    });
    WARPSET_RETURN_IF_ERROR(FindCarries(strips));
    ForEachTile(strips, count, [&](Tile tile, const ScannedTile& scanned) {
      scanned.Write(tile.size, std::identity(), /*exclusive=*/false, targets, tile.begin);
    });
    return absl::OkStatus();
  }

  Context context_;
  const RowOperator& combine_;
  Program program_;
};

// With a flag after the last row, which ends its segment.
absl::StatusOr<Buffer<uint8_t>> FlagSegmentHeads(Context context, const ArrayView& first_input,
                                                 bool is_keys) {
  const int64_t rows = first_input.length;
  WARPSET_ASSIGN_OR_RETURN(auto heads, Buffer<uint8_t>::Allocate(context.allocator, rows + 1));
  const DType bits = ByteWidth(first_input.dtype) == 4 ? DType::kUint32 : DType::kUint64;
  const MapLoop differ = LoopFor(Binary{BinaryFunction::kNotEqual}, bits);
  context.workers.ForEachTile(rows - 1, [&](Tile tile) {
    uint8_t* const flags = heads.data() + tile.begin + 1;
    const std::array operands = {From(first_input, tile.begin).data,
                                 From(first_input, tile.begin + 1).data};
    if (is_keys) {
      differ(operands.data(), tile.size, flags);
    } else {
      std::fill_n(flags, tile.size, 0);
    }
  });
  heads.data()[0] = heads.data()[rows] = 1;
  return heads;
}

int64_t SegmentedScratchBytes(const RowOperator& combine, int64_t rows) {
  int64_t bytes = BufferBytes<uint8_t>(rows + 1);
  while ((rows = CountCarries(rows)) > 0) {
    bytes += BufferBytes<uint8_t>(rows) + ColumnsBytes(OperatorDTypes(combine), rows);
  }
  return bytes;
}

}  // namespace

Length Run(Context context, const SegmentedFold& op, Inputs inputs, Outputs outputs) {
  const ArrayView& keys = inputs[0];
  if (keys.length == 0 || outputs.empty()) {
    return Run(context, ReduceByKey{1, {}}, inputs.first(1), {});
  }
  const Inputs columns = inputs.subspan(1, op.combine.columns());
  const SegmentScanner scanner(context, op.combine, inputs.subspan(1 + columns.size()));
  WARPSET_ASSIGN_OR_RETURN(const auto heads, FlagSegmentHeads(context, keys, /*is_keys=*/true));
  SegmentedRows rows = {{columns.begin(), columns.end()}, heads.data()};
  WARPSET_RETURN_IF_ERROR(scanner.FindCarries(rows));

  const auto pick_ends = [&](Tile tile, Pick* picks) {
    return PickFlagged(rows.heads + tile.begin + 1, tile.size, picks);
  };
  const auto emit = [&](Tile tile, Picks ends, int64_t offset) {
    if (ends.empty() || context.cancellation.IsRequested()) return;
    CopyPicked(From(keys, tile.begin), ends, From(outputs[0], offset));
    scanner.Scan(rows, tile)
        .Write(
            std::ssize(ends), [&](int64_t i) { return ends[i]; }, /*exclusive=*/false,
            outputs.subspan(1), offset);
  };
  return PickAndEmit(context, keys.length, /*count_only=*/false, pick_ends, emit);
}

Length Run(Context context, const SegmentedScan& op, Inputs inputs, Outputs outputs) {
  if (inputs[0].length == 0) return 0;
  const Inputs columns = op.Columns(inputs);
  const SegmentScanner scanner(context, op.combine, op.Constants(inputs));
  WARPSET_ASSIGN_OR_RETURN(const auto heads, FlagSegmentHeads(context, inputs[0], op.has_keys));
  SegmentedRows rows = {{columns.begin(), columns.end()}, heads.data()};
  WARPSET_RETURN_IF_ERROR(scanner.FindCarries(rows));

  scanner.ForEachTile(rows, rows.size(), [&](Tile tile, const ScannedTile& scanned) {
    scanned.Write(tile.size, std::identity(), op.exclusive, outputs, tile.begin);
    for (int column = 0; const ArrayView& value : op.Defaults(inputs)) {
      const MutableArrayView& target = outputs[column++];
      VisitWidth(value.dtype, [&]<typename T>(std::type_identity<T>) {
        for (int64_t row = tile.begin; row < tile.end(); ++row) {
          if (rows.heads[row] != 0) target.as<T>()[row] = *value.as<T>();
        }
      });
    }
  });
  return rows.size();
}

int64_t ScratchBytes(int threads, const SegmentedFold& op, InputTypes inputs) {
  const int64_t rows = inputs[0].length.max;
  return SegmentedScratchBytes(op.combine, rows) + PickScratchBytes(threads, rows);
}

int64_t ScratchBytes(int /*threads*/, const SegmentedScan& op, InputTypes inputs) {
  return SegmentedScratchBytes(op.combine, inputs[0].length.max);
}

}  // namespace warpset::internal::cpu
