// The operations on lazy arrays. warpset/v1/operations.proto defines each exactly.
//
// Operands that must share a dtype are widened to one. Keys are widened only where that loses
// nothing, and element-wise operands as NumPy does. uint64 with a signed integer is refused, except
// in comparisons and IsIn, which are exact, and in `/`. An identifier meets only its own dtype.
//
// rows.h has the calls whose keys are several columns, joins.h has joins and repeats, and
// functions.h has scans and the calls that take your own functions.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "warpset/base/dtype.h"
#include "warpset/base/scalar.h"
#include "warpset/client/callables.h"
#include "warpset/client/lazy_array.h"

namespace warpset {

enum class SortOrder : uint8_t { kAscending, kDescending };

// Keys, and the columns that follow them.
struct KeyedArray {
  LazyArray keys;
  std::vector<LazyArray> values = {};
};

// The same with several key columns, the most significant first.
struct KeyedColumns {
  std::vector<LazyArray> keys;
  std::vector<LazyArray> values = {};
};

// Sorted multisets, as for std::set_difference and its siblings.

LazyArray SetDifference(const LazyArray& a, const LazyArray& b, SortOrder order = {});
LazyArray SetIntersection(const LazyArray& a, const LazyArray& b, SortOrder order = {});
LazyArray SetUnion(const LazyArray& a, const LazyArray& b, SortOrder order = {});
LazyArray SetSymmetricDifference(const LazyArray& a, const LazyArray& b, SortOrder order = {});
LazyArray Merge(const LazyArray& a, const LazyArray& b, SortOrder order = {});

KeyedArray SetDifference(const KeyedArray& a, const LazyArray& b, SortOrder order = {});
KeyedArray SetIntersection(const KeyedArray& a, const LazyArray& b, SortOrder order = {});
KeyedArray SetUnion(const KeyedArray& a, const KeyedArray& b, SortOrder order = {});
KeyedArray SetSymmetricDifference(const KeyedArray& a, const KeyedArray& b, SortOrder order = {});
KeyedArray Merge(const KeyedArray& a, const KeyedArray& b, SortOrder order = {});

// Sets in any order, as for NumPy's calls of these names. Results are ascending and distinct.

LazyArray SetDiff1d(const LazyArray& a, const LazyArray& b);
LazyArray Intersect1d(const LazyArray& a, const LazyArray& b);
LazyArray Union1d(const LazyArray& a, const LazyArray& b);
LazyArray SetXor1d(const LazyArray& a, const LazyArray& b);
LazyArray Unique(const LazyArray& x);
// The one value column holds the int64 counts.
KeyedArray UniqueCounts(const LazyArray& x);
// Three int64 value columns: where each key first occurs, the place among the keys of each element
// of `x`, and the counts.
KeyedArray UniqueAll(const LazyArray& x);
// Two int64 value columns: where each key first occurs in `a`, and in `b`.
KeyedArray Intersect1dIndices(const LazyArray& a, const LazyArray& b);

// From 1 to 16,384 sets, each in any order and perhaps with repeats, in one step.

// These three are ascending and distinct.
LazyArray Union(const std::vector<LazyArray>& sets);
LazyArray Intersection(const std::vector<LazyArray>& sets);
// The elements that are in `threshold` or more of the sets. It must be positive.
LazyArray AtLeast(int64_t threshold, const std::vector<LazyArray>& sets);
// How many distinct elements each pair of sets shares: int64, row by row, for up to 2^24 pairs.
LazyArray Overlaps(const std::vector<LazyArray>& sets);
LazyArray Overlaps(const std::vector<LazyArray>& rows, const std::vector<LazyArray>& columns);

// Sampling.

// A uint64 for each element, which is the same in every release and on every back end.
LazyArray Hash(const LazyArray& x, uint64_t seed = 0);
// The elements whose hash is below floor(fraction * 2^64), in their order. So for one seed, an
// element is kept from every array or from none, and a larger sample holds a smaller one.
LazyArray Sample(const LazyArray& x, double fraction, uint64_t seed = 0);

// Sorting, which is stable, and searching.

enum class SearchSide : uint8_t { kLeft, kRight };

LazyArray Sort(const LazyArray& x, SortOrder order = {});
KeyedColumns Sort(const KeyedColumns& columns, SortOrder order = {});
// With an order for each key column.
KeyedColumns Sort(const KeyedColumns& columns, const std::vector<SortOrder>& orders);
// The int64 rows in the order that Sort() gives them.
LazyArray Argsort(const LazyArray& x, SortOrder order = {});
LazyArray Argsort(const std::vector<LazyArray>& keys, const std::vector<SortOrder>& orders);
LazyArray IsIn(const LazyArray& x, const LazyArray& set);
LazyArray SearchSorted(const LazyArray& sorted, const LazyArray& x, SearchSide side = {});

// Reductions.

// Up to kXor the numbers match warpset.v1.Reducer. The rest are warpset.v1.Statistic, in its order.
enum class Reduction : uint8_t {
  kSum = 1,
  kProd,
  kMin,
  kMax,
  kMean,
  kCount,
  kFirst,
  kLast,
  kAnd,
  kOr,
  kXor,
  kVar,
  kMedian,
  kNunique,
  kArgmin,
  kArgmax,
  kAny,
  kAll,
  kStd,
};

struct Aggregation {
  LazyArray values;
  Reduction reduction = Reduction::kSum;
  // Leaves out the NaNs.
  bool skip_nan = false;
  // A variance divides by the count less this: by default 1 by key, and 0 for a whole array.
  std::optional<uint32_t> ddof = {};
};

// When neighbours in the last key column belong together; by default, when they are equal.
class KeyRuns {
 public:
  enum class Kind : uint8_t { kEqual, kBucket, kGap };

  KeyRuns() = default;
  // When they have the same floor(key / width).
  static KeyRuns Bucket(Scalar width) { return {Kind::kBucket, width}; }
  // When they are at most this far apart.
  static KeyRuns Gap(Scalar distance) { return {Kind::kGap, distance}; }
  // When this is true of a row of all the key columns and the next.
  static KeyRuns Same(PairFunction same) {
    KeyRuns runs;
    runs.same_ = std::move(same);
    return runs;
  }

  Kind kind() const { return kind_; }
  const Scalar& distance() const { return distance_; }
  // If there is one, kind() doesn't apply.
  const std::optional<PairFunction>& same() const { return same_; }

 private:
  KeyRuns(Kind kind, Scalar distance) : kind_(kind), distance_(distance) {}

  Kind kind_ = Kind::kEqual;
  Scalar distance_;
  std::optional<PairFunction> same_;
};

// Folds each run of consecutive keys, giving its first key and a value for each aggregation.
KeyedColumns ReduceByKey(const std::vector<LazyArray>& keys,
                         const std::vector<Aggregation>& aggregations, const KeyRuns& runs = {});
// Sorts first, so that each key appears once. kArgmin and kArgmax give rows from before the sort.
KeyedColumns GroupBy(const std::vector<LazyArray>& keys,
                     const std::vector<Aggregation>& aggregations, const KeyRuns& runs = {});
// An array of length 1.
LazyArray Reduce(const LazyArray& x, Reduction reduction);
LazyArray Reduce(const Aggregation& aggregation);
LazyArray Cumsum(const LazyArray& x);

// New arrays.

LazyArray Full(int64_t length, Scalar value, DType dtype);
LazyArray FullLike(const LazyArray& like, Scalar value, DType dtype);
LazyArray Arange(int64_t length, DType dtype, Scalar start = 0, Scalar step = 1);
LazyArray ArangeLike(const LazyArray& like, DType dtype, Scalar start = 0, Scalar step = 1);
// A copy of `x` with a range set to `value`.
LazyArray Fill(const LazyArray& x, Scalar value, int64_t start = 0,
               std::optional<int64_t> stop = {});
LazyArray FillN(const LazyArray& x, int64_t count, Scalar value, int64_t start = 0);

// Selection.

// Packs a mask into uint32 words, element i in bit i % 32 of word i / 32.
LazyArray Ballot(const LazyArray& mask);
LazyArray Filter(const LazyArray& x, const LazyArray& mask);
std::vector<LazyArray> FilterColumns(const std::vector<LazyArray>& columns, const LazyArray& mask);
LazyArray Take(const LazyArray& x, const LazyArray& indices);
// Python's x[start:stop:step].
LazyArray Slice(const LazyArray& x, std::optional<int64_t> start, std::optional<int64_t> stop = {},
                int64_t step = 1);
LazyArray Concatenate(const std::vector<LazyArray>& parts);

// Element-wise, beside LazyArray's operators. An operand of length 1 broadcasts.

LazyArray Cast(const LazyArray& x, DType dtype);
LazyArray Where(const LazyArray& mask, const LazyArray& if_true, const LazyArray& if_false);
LazyArray Abs(const LazyArray& x);
LazyArray Floor(const LazyArray& x);
LazyArray Ceil(const LazyArray& x);
LazyArray IsNan(const LazyArray& x);
LazyArray IsFinite(const LazyArray& x);
LazyArray Sqrt(const LazyArray& x);
LazyArray Exp(const LazyArray& x);
LazyArray Log(const LazyArray& x);
LazyArray Power(const LazyArray& base, const LazyArray& exponent);
LazyArray FloorDivide(const LazyArray& x, const LazyArray& y);
LazyArray Minimum(const LazyArray& x, const LazyArray& y);
LazyArray Maximum(const LazyArray& x, const LazyArray& y);

}  // namespace warpset
