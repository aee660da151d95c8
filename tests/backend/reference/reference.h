// What each operation should give, worked out serially and plainly. It shares no arithmetic,
// comparison or predicate with the back ends.
#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "warpset/ops/op.h"
#include "warpset/ops/order_report.h"
#include "warpset/tests/support/column.h"

namespace warpset::internal::reference {

// One result. By default it must be matched bit for bit.
struct Expected {
  Column column;
  // The floats are computed, so any NaN matches any other.
  bool computed = false;
  // For floats whose rounding depends on the order of work: how far off each may be.
  std::vector<double> slack = {};
};

using Results = absl::StatusOr<std::vector<Expected>>;

Results Expect(const SetOperation& op, const Columns& inputs);
Results Expect(const ReduceByKey& op, const Columns& inputs);
Results Expect(const Reduce& op, const Columns& inputs);
Results Expect(const Cumsum& op, const Columns& inputs);
Results Expect(const Fill& op, const Columns& inputs);
Results Expect(const Full& op, const Columns& inputs);
Results Expect(const Arange& op, const Columns& inputs);
Results Expect(const Ballot& op, const Columns& inputs);
Results Expect(const Filter& op, const Columns& inputs);
Results Expect(const Unique& op, const Columns& inputs);
Results Expect(const Sort& op, const Columns& inputs);
Results Expect(const IsIn& op, const Columns& inputs);
Results Expect(const SearchSorted& op, const Columns& inputs);
Results Expect(const Take& op, const Columns& inputs);
Results Expect(const Slice& op, const Columns& inputs);
Results Expect(const Concatenate& op, const Columns& inputs);
Results Expect(const Cast& op, const Columns& inputs);
Results Expect(const Where& op, const Columns& inputs);
Results Expect(const Unary& op, const Columns& inputs);
Results Expect(const Binary& op, const Columns& inputs);
Results Expect(const AtLeast& op, const Columns& inputs);
Results Expect(const Overlaps& op, const Columns& inputs);
Results Expect(const Hash& op, const Columns& inputs);
Results Expect(const Join& op, const Columns& inputs);
Results Expect(const Repeat& op, const Columns& inputs);
Results Expect(const Lookup& op, const Columns& inputs);
Results Expect(const SortMixed& op, const Columns& inputs);
Results Expect(const Statistics& op, const Columns& inputs);
Results Expect(const FoldByKey& op, const Columns& inputs);
Results Expect(const Scan& op, const Columns& inputs);
Results Expect(const SegmentedFold& op, const Columns& inputs);
Results Expect(const SegmentedScan& op, const Columns& inputs);
// These are tested through plans: no step has the first three, and a Column can't hold the keys of
// the last two.
Results Expect(
    const std::variant<Unpack, CombineBitmaps, FilterCandidates, PackKeys, UnpackKeys>& op,
    const Columns& inputs);

OrderReport ExpectOrder(const Column& keys);

// Pieces that the files of the reference share.

using Int128 = __int128_t;
using Rows = std::vector<int64_t>;

inline bool IsNan(Number x) { return x != x; }
inline bool KeyLess(Number a, Number b) { return a < b || (IsNan(b) && !IsNan(a)); }
inline bool KeyEqual(Number a, Number b) { return a == b || (IsNan(a) && IsNan(b)); }

Number ToNumber(const Scalar& scalar);
// For a column of integers or bools.
Int128 WholeAt(const Column& column, int64_t index);
Int128 FloorDivide(Int128 a, Int128 b);
Column Select(const Column& column, const Rows& rows);
Results Only(Column column, bool computed = false);

}  // namespace warpset::internal::reference
