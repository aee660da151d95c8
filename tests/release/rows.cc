// What warpset/client/client.h brought in at the last release for joins and rows as keys.
#include <optional>
#include <vector>

#include "warpset/client/client.h"
#include "warpset/tests/release/declarations.h"

namespace release::rows {

using namespace warpset;
using Columns = std::vector<LazyArray>;

// Operands, which have no definitions.
extern const LazyArray x;
extern const Columns several;
extern const KeyedArray keyed;
extern const KeyedColumns columns;
extern const SortOrder order;

// Joins and repeats, each with its fewest arguments and with its most.

ASSERT_TYPE(JoinedRows, Join(x, x));
ASSERT_TYPE(Columns, Lookup(x, keyed));
ASSERT_TYPE(Columns, Lookup(x, keyed, several));
ASSERT_TYPE(LazyArray, Lookup(x, x, x));
ASSERT_TYPE(LazyArray, Lookup(x, x, x, Any<std::optional<LazyArray>>()));
ASSERT_TYPE(LazyArray, Repeat(x, x));
ASSERT_TYPE(Columns, RepeatColumns(several, x));
ASSERT_TYPE(LazyArray, Bincount(x));
ASSERT_TYPE(LazyArray, Bincount(x, Any<const BincountOptions&>()));

// Rows as keys.

ASSERT_TYPE(LazyArray, Pack(several));
ASSERT_TYPE(LazyArray, Pack(several, Any<std::optional<DType>>()));
ASSERT_TYPE(Columns, Unpack(x, Any<const std::vector<DType>&>()));

ASSERT_TYPE(KeyedColumns, SetDifference(columns, several));
ASSERT_TYPE(KeyedColumns, SetDifference(columns, several, order));
ASSERT_TYPE(KeyedColumns, SetIntersection(columns, several));
ASSERT_TYPE(KeyedColumns, SetIntersection(columns, several, order));
ASSERT_TYPE(KeyedColumns, SetUnion(columns, columns));
ASSERT_TYPE(KeyedColumns, SetUnion(columns, columns, order));
ASSERT_TYPE(KeyedColumns, SetSymmetricDifference(columns, columns));
ASSERT_TYPE(KeyedColumns, SetSymmetricDifference(columns, columns, order));
ASSERT_TYPE(KeyedColumns, Merge(columns, columns));
ASSERT_TYPE(KeyedColumns, Merge(columns, columns, order));

ASSERT_TYPE(Columns, SetDiff1d(several, several));
ASSERT_TYPE(Columns, SetDiff1d({x, x}, {x, x}));
ASSERT_TYPE(Columns, Intersect1d(several, several));
ASSERT_TYPE(Columns, Union1d(several, several));
ASSERT_TYPE(Columns, SetXor1d(several, several));
ASSERT_TYPE(Columns, Unique(several));
ASSERT_TYPE(KeyedColumns, UniqueCounts(several));
ASSERT_TYPE(KeyedColumns, UniqueAll(several));
ASSERT_TYPE(KeyedColumns, Intersect1dIndices(several, several));

ASSERT_TYPE(LazyArray, IsIn(several, several));
ASSERT_TYPE(LazyArray, SearchSorted(several, several));
ASSERT_TYPE(LazyArray, SearchSorted(several, several, SearchSide::kRight));

ASSERT_TYPE(JoinedRows, Join(several, several));
ASSERT_TYPE(Columns, Lookup(several, columns));
ASSERT_TYPE(Columns, Lookup(several, columns, several));

}  // namespace release::rows
