#include "warpset/cpu/block_operator.h"

#include <array>

namespace warpset::internal::cpu {

Program BlockOperator::Compile(const RowOperator& combine, Inputs constants) {
  std::vector<ArrayView> inputs(size_t{2} * combine.columns());
  inputs.insert(inputs.end(), constants.begin(), constants.end());
  return CompileExpression(combine.expression, inputs, combine.results);
}

BlockOperator::BlockOperator(const Program& program)
    : program_(program),
      blocks_(std::make_unique_for_overwrite<Program::Block[]>(program.block_count)),
      results_(program.wanted.size()) {
  values_.reserve(program.registers.size());
  for (const Program::Register& each : program.registers) {
    values_.push_back(each.is_constant ? program.constants[each.block].data() : nullptr);
  }
}

// There is no filter, and the checks of casts are left out.
BlockOperator::Rows BlockOperator::Apply(Rows left, Rows right, int64_t count) {
  const auto columns = static_cast<int>(left.size());
  for (const Program::Instruction& step : program_.instructions) {
    if (step.code == Program::Code::kLoad) {
      values_[step.term] = (step.index < columns ? left : right)[step.index % columns];
    } else if (step.code == Program::Code::kApply) {
      std::array<const void*, 3> operands;
      for (size_t i = 0; i < step.operands.size(); ++i) operands[i] = values_[step.operands[i]];
      void* const block = blocks_[program_.registers[step.term].block].data();
      step.apply(operands.data(), count, block);
      values_[step.term] = block;
    }
  }
  for (int column = 0; column < columns; ++column) {
    results_[column] = values_[program_.wanted[column]];
  }
  return results_;
}

}  // namespace warpset::internal::cpu
