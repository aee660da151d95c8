#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "warpset/cpu/program.h"
#include "warpset/ops/function.h"

namespace warpset::internal::cpu {

// Applies an operator to a block of pairs of rows at a time. For one thread.
class BlockOperator {
 public:
  // A block of elements for each column.
  using Rows = std::span<const void* const>;

  // What the threads share.
  static Program Compile(const RowOperator& combine, Inputs constants);

  explicit BlockOperator(const Program& program);

  // Of up to kBlockSize pairs. The results last until the next call, and may be operands' blocks.
  Rows Apply(Rows left, Rows right, int64_t count);

 private:
  const Program& program_;
  std::unique_ptr<Program::Block[]> blocks_;
  // Where each term's elements are.
  std::vector<const void*> values_;
  std::vector<const void*> results_;
};

}  // namespace warpset::internal::cpu
