// What warpset/client/client.h brought in at the last release for scans and users' functions.
#include <concepts>
#include <optional>
#include <type_traits>
#include <vector>

#include "warpset/client/client.h"
#include "warpset/tests/release/declarations.h"

namespace release::functions {

using namespace warpset;

// A user's own callables.
template <typename Result, typename Argument>
struct Combine {
  Result operator()(const Argument& left, const Argument& right) const;
};
template <typename Result>
struct KeyOf {
  Result operator()(const LazyArray& element) const;
};

// Operands, which have no definitions.
extern const LazyArray x;
extern const LazyRow row;
extern const PairFunction op;
extern const KeyFunction key;
extern const KeyRuns runs;
extern const ScanOptions options;
extern const SortOrder order;

static_assert(std::is_same_v<LazyRow, std::vector<LazyArray>>);
static_assert(std::copyable<PairFunction> && std::copyable<KeyFunction>);
static_assert(std::is_convertible_v<Combine<LazyArray, LazyArray>, PairFunction> &&
              std::is_convertible_v<Combine<LazyRow, LazyArray>, PairFunction> &&
              std::is_convertible_v<Combine<LazyArray, LazyRow>, PairFunction> &&
              std::is_convertible_v<Combine<LazyRow, LazyRow>, PairFunction>);
static_assert(std::is_convertible_v<KeyOf<LazyArray>, KeyFunction> &&
              std::is_convertible_v<KeyOf<LazyRow>, KeyFunction>);
ASSERT_TYPE(LazyRow, op(row, row));
ASSERT_TYPE(LazyRow, key(x));

ASSERT_TYPE(KeyRuns, KeyRuns::Same(op));
ASSERT_TYPE(const std::optional<PairFunction>&, runs.same());

// Operations, each with its fewest arguments and with its most.

ASSERT_TYPE(KeyedColumns, FoldByKey(row, row, op));
ASSERT_TYPE(KeyedColumns, FoldByKey({x}, {x, x}, Combine<LazyRow, LazyRow>{}, runs));
ASSERT_TYPE(LazyArray, Scan(x, Reduction::kMax));
ASSERT_TYPE(LazyArray, Scan(x, Reduction::kMax, options));
ASSERT_TYPE(LazyArray, Scan(x, op));
ASSERT_TYPE(LazyArray, Scan(x, Combine<LazyArray, LazyArray>{}, options));
ASSERT_TYPE(LazyRow, ScanColumns(row, op));
ASSERT_TYPE(LazyRow, ScanColumns({x, x}, Combine<LazyRow, LazyRow>{}, options));

ASSERT_TYPE(LazyArray, Sort(x, key));
ASSERT_TYPE(LazyArray, Sort(x, KeyOf<LazyArray>{}, order));
ASSERT_TYPE(LazyArray, SetDifference(x, x, key));
ASSERT_TYPE(LazyArray, SetDifference(x, x, KeyOf<LazyRow>{}, order));
ASSERT_TYPE(LazyArray, SetIntersection(x, x, key));
ASSERT_TYPE(LazyArray, SetIntersection(x, x, KeyOf<LazyRow>{}, order));
ASSERT_TYPE(LazyArray, SetUnion(x, x, key));
ASSERT_TYPE(LazyArray, SetUnion(x, x, KeyOf<LazyRow>{}, order));
ASSERT_TYPE(LazyArray, SetSymmetricDifference(x, x, key));
ASSERT_TYPE(LazyArray, SetSymmetricDifference(x, x, KeyOf<LazyRow>{}, order));
ASSERT_TYPE(LazyArray, Merge(x, x, key));
ASSERT_TYPE(LazyArray, Merge(x, x, KeyOf<LazyRow>{}, order));

}  // namespace release::functions
