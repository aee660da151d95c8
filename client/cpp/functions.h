// Scans, and the calls that take your own functions. See also KeyRuns::Same().
//
//   const auto compose = [](const LazyRow& f, const LazyRow& g) {
//     return LazyRow{f[0] * g[0], f[1] * g[0] + g[1]};
//   };
//   const KeyedColumns maps = FoldByKey({user}, {factor, term}, compose);
//   const LazyArray peak = Scan(price, Reduction::kMax, {.by = {user}});
#pragma once

#include <optional>
#include <vector>

#include "warpset/client/callables.h"
#include "warpset/client/lazy_array.h"
#include "warpset/client/operations.h"

namespace warpset {

// As ReduceByKey(), but folds each run's rows of `values` with `op`. That is associative, need not
// commute, and returns the dtypes that it is given. Beside its arguments it may use numbers, and
// arrays of one element. warpset.v1.Function has the limits.
KeyedColumns FoldByKey(const std::vector<LazyArray>& keys, const LazyRow& values,
                       const PairFunction& op, const KeyRuns& runs = {});

struct ScanOptions {
  // The scan starts again at each run of these keys.
  std::vector<LazyArray> by = {};
  // As for KeyRuns::Same().
  std::optional<PairFunction> same = {};
  // Leaves each row out of its own fold.
  bool exclusive = false;
  // What a run's first row then gets: by default the reducer's identity, NaN for a mean, or 0.
  LazyRow defaults = {};
};

// For each row, the fold of the rows up to it. `reduction` is one of those up to kXor.
LazyArray Scan(const LazyArray& values, Reduction reduction, const ScanOptions& options = {});
LazyArray Scan(const LazyArray& values, const PairFunction& op, const ScanOptions& options = {});
LazyRow ScanColumns(const LazyRow& values, const PairFunction& op, const ScanOptions& options = {});

// As their namesakes in operations.h, but elements are sorted and compared by key(element).

LazyArray Sort(const LazyArray& x, const KeyFunction& key, SortOrder order = {});
LazyArray SetDifference(const LazyArray& a, const LazyArray& b, const KeyFunction& key,
                        SortOrder order = {});
LazyArray SetIntersection(const LazyArray& a, const LazyArray& b, const KeyFunction& key,
                          SortOrder order = {});
LazyArray SetUnion(const LazyArray& a, const LazyArray& b, const KeyFunction& key,
                   SortOrder order = {});
LazyArray SetSymmetricDifference(const LazyArray& a, const LazyArray& b, const KeyFunction& key,
                                 SortOrder order = {});
LazyArray Merge(const LazyArray& a, const LazyArray& b, const KeyFunction& key,
                SortOrder order = {});

}  // namespace warpset
