// A user's own function of two rows.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "warpset/ops/expression.h"

namespace warpset::internal {

// A function with every term's dtype, as the back ends take it. No term fails: a cast of a float
// that doesn't fit gives 0.
struct RowOperator {
  // Its first terms load inputs 0, 1, 2 and so on: the left row's columns, the right row's, and
  // then the constants. It has no filter.
  Expression expression;
  // A term for each column, of that column's dtype.
  std::vector<int> results;

  int columns() const { return static_cast<int>(results.size()); }
  int CountConstants() const;
  DType dtype(int column) const { return expression.terms[column].dtype; }
  std::string ToString() const;
};

// A function as it is sent, and not yet checked. See warpset.v1.Function.
struct TracedFunction {
  static constexpr int kMostColumns = 16;
  static constexpr int kMostConstants = 64;
  static constexpr int kMostTerms = 256;

  struct Term {
    std::variant<Unary, Binary, Cast, Where> operation;
    absl::InlinedVector<uint32_t, 3> operands;
  };

  int columns = 1;
  int constants = 0;
  std::vector<Term> terms;
  std::vector<uint32_t> results;

  // `inputs` are the columns, and then the constants.
  absl::StatusOr<RowOperator> Check(InputTypes inputs) const;
  std::string ToString() const;
};

// Refuses a function that is past a limit, or lacks a result for each column.
absl::Status ExpectFunctionSize(int64_t columns, int64_t constants, int64_t terms, int64_t results);

}  // namespace warpset::internal
