// Operations on any number of sets. A plan's AtLeast and Overlaps take arrays in any order, and
// lowering (plan/sets) turns them into nodes within the limits stated here. So a back end gets
// only sets: ascending and distinct.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "warpset/base/packed_set.h"
#include "warpset/ops/set_program.h"
#include "warpset/ops/signature.h"
#include "warpset/ops/traits.h"

namespace warpset::internal {

inline constexpr int kMostSets = 16'384;
inline constexpr int64_t kMostOverlaps = int64_t{1} << 24;

// The blocks in which an operation by bitmaps can find results. Its inputs are integers of two
// bytes or more.
struct BlockDomain {
  // All of these...
  PrefixRange prefixes = {};
  // ...or, if there are any, all the blocks of these inputs, which are packed.
  std::vector<int> listed_by = {};
  int64_t most_blocks = 0;
};

// Inputs: sets. Result: the keys that are in `threshold` or more of them. A back end gets only
// plain integers.
struct AtLeast {
  // Up to so many are cut at the same keys, and read where they lie.
  static constexpr int kMostTiledSets = 128;

  int64_t threshold = 1;
};

// Inputs: the rows' sets, then the columns'. Result: the size of each pair's intersection. A back
// end gets no identifiers.
struct Overlaps {
  enum class Method : uint8_t {
    // Every set is plain.
    kHashTables,
    kBitmaps,
    // Each key of one side, which is plain, is looked up in the other.
    kLookUpRows,
    kLookUpColumns,
  };

  // With none, the rows are the columns too.
  int columns = 0;
  Method method = Method::kHashTables;
  BlockDomain domain = {};
};

// Evaluates the program on each block's bitmaps. Result: the keys that it keeps.
struct CombineBitmaps {
  SetProgram program;
  BlockDomain domain;
  int64_t most_results = 0;
};

// Evaluates the program on the keys of one plain input, which must hold all that it can keep.
// Result: those keys. The inputs are integers.
struct FilterCandidates {
  SetProgram program;
  int candidates = 0;
};

#define WARPSET_MANY_SETS_OPS(X) X(AtLeast) X(Overlaps)

inline std::string_view Name(const AtLeast&) { return "at_least"; }
inline std::string_view Name(const Overlaps&) { return "overlaps"; }
inline std::string_view Name(const CombineBitmaps&) { return "combine_bitmaps"; }
inline std::string_view Name(const FilterCandidates&) { return "filter_candidates"; }

ResultTypes Infer(const AtLeast& op, InputTypes inputs);
ResultTypes Infer(const Overlaps& op, InputTypes inputs);
ResultTypes Infer(const CombineBitmaps& op, InputTypes inputs);
ResultTypes Infer(const FilterCandidates& op, InputTypes inputs);

inline OpTraits Traits(const AtLeast&, InputTypes inputs) { return PlainTraits(inputs); }
OpTraits Traits(const Overlaps& op, InputTypes inputs);
inline OpTraits Traits(const CombineBitmaps&, InputTypes inputs) { return PlainTraits(inputs); }
OpTraits Traits(const FilterCandidates& op, InputTypes inputs);

// Some neighbouring inputs.
struct InputRange {
  int first = 0;
  int count = 0;

  friend bool operator==(InputRange, InputRange) = default;
};

// Which of an Overlaps' inputs are its matrix's rows, and which its columns.
struct OverlapMatrix {
  // The most rows, and the most columns, of a piece.
  static constexpr int kPieceSide = 32;

  OverlapMatrix(const Overlaps& op, size_t inputs);

  bool is_symmetric() const { return rows == columns; }
  // Leaves out the pieces below a symmetric matrix's diagonal.
  void ForEachPiece(absl::FunctionRef<void(InputRange rows, InputRange columns)> visit) const;

  InputRange rows;
  InputRange columns;
};

// What a back end's ways of combining sets take, in picoseconds, for lowering to choose among them.
struct SetRates {
  // To start an operation and wait for its length.
  double call;
  // For each byte of keys: a two-operand operation's input, what is unpacked or written from a
  // bitmap, and a sort of concatenated sets with the pass that finds their runs.
  double merged_byte;
  double unpacked_byte;
  double sorted_byte;
  // To find one key in a far larger set.
  double lookup;
  // FilterCandidates: for each key of another input, and each candidate for each input.
  double streamed_key;
  double candidate;
  // AtLeast, and Overlaps by hash tables: for each key, and to cut the inputs into tiles.
  double hashed_key;
  double partition;
  // AtLeast of more than kMostTiledSets, for each key. Infinite where a sort is always quicker.
  double bucketed_key;
  // By bitmaps: for each input in each block, whether or not it has keys there; more if it does;
  // for each key of a list; and for each pair of bitmaps that overlap.
  double visited_block;
  double bitmap;
  double listed_key;
  double bitmap_pair;
};

}  // namespace warpset::internal
