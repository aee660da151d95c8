// A sample gives a cutoff: a row that, almost surely, lies a little further from the wanted end of
// the sorted table than `count` rows. One pass copies the rows up to the cutoff, and those are
// sorted. A row's position counts as its last key, so ties don't add to them. Where the best row of
// each tile is known, those give a nearer cutoff, and most tiles aren't read.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "warpset/base/status.h"
#include "warpset/cpu/best_rows.h"
#include "warpset/cpu/columns.h"
#include "warpset/cpu/elementwise.h"
#include "warpset/cpu/operations.h"
#include "warpset/cpu/picks.h"
#include "warpset/cpu/ranks.h"
#include "warpset/cpu/sample.h"
#include "warpset/memory/buffer.h"

namespace warpset::internal::cpu {
namespace {

// With fewer rows than these, in all and for each that is wanted, sorting is as quick.
constexpr int64_t kFewestRows = 4096;
constexpr int64_t kFewestRowsPerResult = 8;

constexpr int kSamplesPerRoot = 2;
// Rows are compared with the cutoff by their first key so many at a time, and then where that
// doesn't rule them out, in full so many at a time.
constexpr int64_t kCoarseBatch = 1024;
constexpr int64_t kFineBatch = 32;

// The cutoff's place in the sorted sample: six standard deviations past the count's.
int64_t CutoffPlace(int64_t count, int64_t rows, int64_t samples) {
  const double mean = static_cast<double>(count) * samples / rows;
  return static_cast<int64_t>(mean + 6 * std::sqrt(mean)) + 8;
}

// More than six standard deviations past that, in rows of the table.
int64_t MostCandidates(int64_t count, int64_t rows) {
  const int64_t rows_per_sample = static_cast<int64_t>(std::sqrt(rows)) / kSamplesPerRoot + 2;
  return std::min(rows, 2 * count + 128 * rows_per_sample);
}

// The order of a stable sort, or its reverse.
class RowOrder {
 public:
  RowOrder(const Sort& sort, Inputs inputs, bool reversed) : reversed_(reversed) {
    for (const ArrayView& key : inputs.first(sort.key_columns)) {
      keys_.emplace_back(key, sort.descending != reversed);
    }
  }

  bool operator()(int64_t a, int64_t b) const {
    for (const Ranks& key : keys_) {
      if (const uint64_t left = key[a], right = key[b]; left != right) return left < right;
    }
    return reversed_ ? b < a : a < b;
  }

  bool FirstKeyIsAfter(int64_t a, int64_t b) const { return keys_[0][a] > keys_[0][b]; }

  // Flags which of `count` rows from `begin`, a fine batch at most, don't come after the row
  // `cutoff`.
  void FlagUpTo(int64_t cutoff, int64_t begin, int64_t count, uint8_t* __restrict flags) const {
    const int64_t split = std::clamp<int64_t>(cutoff - begin + (reversed_ ? 0 : 1), 0, count);
    std::fill(std::fill_n(flags, split, !reversed_), flags + count, reversed_);
    std::array<uint64_t, kFineBatch> buffer;
    for (auto key = keys_.rbegin(); key != keys_.rend(); ++key) {
      const uint64_t* const ranks = key->Load(begin, count, buffer.data());
      const uint64_t limit = (*key)[cutoff];
      for (int64_t i = 0; i < count; ++i)
        flags[i] = (ranks[i] < limit) | ((ranks[i] == limit) & flags[i]);
    }
  }

 private:
  std::vector<Ranks> keys_;
  bool reversed_;
};

absl::StatusOr<int64_t> ChooseCutoff(Context context, const TopK& op, Inputs inputs,
                                     const RowOrder& order) {
  const int64_t rows = inputs[0].length;
  const int64_t size = SampleSize(rows, kSamplesPerRoot);
  WARPSET_ASSIGN_OR_RETURN(const auto buffer, Buffer<int64_t>::Allocate(context.allocator, size));
  const std::span<int64_t> sample(buffer.data(), size);
  ForEachSampleBatch(context.workers, rows, size,
                     [&](int64_t first, std::span<const int64_t> drawn) {
                       std::ranges::copy(drawn, sample.begin() + first);
                       for (const int64_t row : drawn)
                         __builtin_prefetch(From(inputs[0], row).data);
                     });
  const auto cutoff = sample.begin() + CutoffPlace(op.count, rows, size);
  std::ranges::nth_element(sample, cutoff, std::cref(order));
  return *cutoff;
}

// At least `count` rows reach the last of any `count` rows.
int64_t NearerCutoff(int64_t cutoff, std::vector<int64_t> best_rows, int64_t count,
                     const RowOrder& order) {
  std::erase_if(best_rows, [&](int64_t row) { return !order(row, cutoff); });
  if (std::ssize(best_rows) < count) return cutoff;
  std::ranges::nth_element(best_rows, best_rows.begin() + count - 1, std::cref(order));
  return best_rows[count - 1];
}

// Rules out most rows that come after the cutoff, by one vectorised comparison of their first key.
class CoarseFilter {
 public:
  CoarseFilter(const TopK& op, const ArrayView& keys, int64_t cutoff)
      : op_(op), keys_(keys), cutoff_(cutoff) {
    using enum BinaryFunction;
    const bool falls = op.sort.descending != op.from_end;
    is_beyond_ = LoopFor(Binary{falls ? kLess : kGreater}, keys.dtype);
    is_beyond_or_tied_ = LoopFor(Binary{falls ? kLessEqual : kGreaterEqual}, keys.dtype);
    FillWithFirst(From(keys, cutoff), kCoarseBatch, limits_.data());
  }

  // Flags those of a coarse batch of rows that it rules out.
  void Flag(int64_t begin, int64_t count, uint8_t* flags) const {
    const bool loses_ties =
        op_.sort.key_columns == 1 && (op_.from_end ? begin + count <= cutoff_ : begin > cutoff_);
    const void* const operands[] = {From(keys_, begin).data, limits_.data()};
    (loses_ties ? is_beyond_or_tied_ : is_beyond_)(operands, count, flags);
  }

 private:
  const TopK& op_;
  ArrayView keys_;
  int64_t cutoff_;
  MapLoop is_beyond_;
  MapLoop is_beyond_or_tied_;
  std::array<uint64_t, kCoarseBatch> limits_;
};

// Copies the rows up to the cutoff, in the table's order, as far as there is room. Gives how many
// there are.
Length CopyCandidates(Context context, const TopK& op, Inputs inputs, const RowOrder& order,
                      int64_t cutoff, std::span<const int64_t> best_rows,
                      std::span<const Array> candidates) {
  const CoarseFilter coarse(op, inputs[0], cutoff);
  std::vector<Tile> tiles;
  for (int64_t index = 0; index < CountTiles(inputs[0].length); ++index) {
    if (!best_rows.empty() && order.FirstKeyIsAfter(best_rows[index], cutoff)) continue;
    tiles.push_back(TileAt(index, inputs[0].length));
  }
  const auto pick = [&](Tile listed, Pick* picks) {
    const Tile tile = tiles[listed.index];
    std::array<uint8_t, kTileSize> flags;
    for (int64_t row = 0; row < tile.size; row += kCoarseBatch) {
      coarse.Flag(tile.begin + row, std::min(kCoarseBatch, tile.size - row), flags.data() + row);
    }
    int64_t picked = 0;
    int64_t row = 0;
    while (const void* const open = std::memchr(flags.data() + row, 0, tile.size - row)) {
      row = static_cast<const uint8_t*>(open) - flags.data();
      const int64_t end = std::min(row + kFineBatch, tile.size);
      order.FlagUpTo(cutoff, tile.begin + row, end - row, flags.data() + row);
      for (; row < end; ++row) {
        picks[picked] = row;
        picked += flags[row];
      }
    }
    return picked;
  };
  const auto emit = [&](Tile listed, Picks picks, int64_t offset) {
    if (offset + std::ssize(picks) > candidates[0].length()) return;
    for (size_t i = 0; i < inputs.size(); ++i) {
      CopyPicked(From(inputs[i], tiles[listed.index].begin), picks,
                 From(candidates[i].mutable_view(), offset));
    }
  };
  const int64_t length = std::min(std::ssize(tiles) * kTileSize, inputs[0].length);
  return PickAndEmit(context, length, /*count_only=*/false, pick, emit);
}

// Of the first `length` rows.
absl::StatusOr<std::vector<Array>> SortedCopy(Context context, const Sort& sort,
                                              std::span<const Array> columns, int64_t length) {
  std::vector<ArrayView> inputs;
  for (const Array& column : columns) inputs.push_back(column.Subarray(0, length).view());
  WARPSET_ASSIGN_OR_RETURN(std::vector<Array> sorted,
                           AllocateColumns(context.allocator, DTypesOf(inputs), length));
  std::vector<MutableArrayView> outputs;
  outputs.reserve(sorted.size());
  for (const Array& column : sorted) outputs.push_back(column.mutable_view());
  WARPSET_RETURN_IF_ERROR(Run(context, sort, inputs, outputs).status());
  return sorted;
}

}  // namespace

FusedOutcome Run(Context context, const TopK& op, Inputs inputs) {
  const int64_t rows = inputs[0].length;
  if (rows < kFewestRows || op.count > rows / kFewestRowsPerResult) return std::nullopt;
  const RowOrder order(op.sort, inputs, op.from_end);
  const std::vector<int64_t> best_rows =
      BestRowOfEachTile(context.workers, inputs[0], /*greatest=*/op.sort.descending != op.from_end);
  WARPSET_ASSIGN_OR_RETURN(int64_t cutoff, ChooseCutoff(context, op, inputs, order));
  cutoff = NearerCutoff(cutoff, best_rows, op.count, order);
  const std::vector<DType> dtypes = DTypesOf(inputs);
  const int64_t room = MostCandidates(op.count, rows);
  WARPSET_ASSIGN_OR_RETURN(std::vector<Array> candidates,
                           AllocateColumns(context.allocator, dtypes, room));
  WARPSET_ASSIGN_OR_RETURN(const int64_t found, CopyCandidates(context, op, inputs, order, cutoff,
                                                               best_rows, candidates));
  if (found < op.count || found > room) return std::nullopt;

  WARPSET_ASSIGN_OR_RETURN(candidates, SortedCopy(context, op.sort, candidates, found));
  WARPSET_ASSIGN_OR_RETURN(std::vector<Array> results,
                           AllocateColumns(context.allocator, dtypes, op.count));
  for (size_t i = 0; i < results.size(); ++i) {
    Copy(context.workers, From(candidates[i].view(), op.from_end ? found - op.count : 0), op.count,
         results[i].mutable_view());
  }
  return FusedResults{std::move(results), rows};
}

int64_t ScratchBytes(int threads, const TopK& op, InputTypes inputs) {
  const int64_t rows = inputs[0].length.max;
  if (rows < kFewestRows || op.count > rows / kFewestRowsPerResult) return 0;
  const int64_t room = MostCandidates(op.count, rows);
  std::vector<ArrayType> candidates(inputs.begin(), inputs.end());
  for (ArrayType& column : candidates) column.length = {0, room};
  const int64_t table_bytes = ColumnsBytes(DTypesOf(inputs), room);
  // The sample takes less than the candidates, and is freed before they come.
  return table_bytes + std::max(PickScratchBytes(threads, rows),
                                table_bytes + ScratchBytes(threads, op.sort, candidates));
}

}  // namespace warpset::internal::cpu
