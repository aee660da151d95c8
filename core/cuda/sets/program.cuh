// Runs a SetProgram, with each thread on its own part of the keys.
#pragma once

#include <vector>

#include "warpset/cuda/sets/operands.cuh"
#include "warpset/ops/set_program.h"

namespace warpset::internal::gpu {

// An instruction beside the input that it reads, if any.
struct ProgramStep {
  SetOperand operand;
  SetInstruction instruction;
};

inline std::vector<ProgramStep> StepsOf(const SetProgram& program, Inputs inputs) {
  std::vector<ProgramStep> steps;
  steps.reserve(program.instructions.size());
  auto input = inputs.begin();
  for (const SetInstruction& instruction : program.instructions) {
    steps.push_back(
        {instruction.reads_input() ? SetOperand::Of(*input++) : SetOperand{}, instruction});
  }
  return steps;
}

// `Word` has the bitwise operators. `Slots` has Load(slot) and Store(slot, word), which involve no
// other thread.
template <typename Word, typename Slots>
struct SetMachine {
  // `read_input` is called only by an instruction that reads one.
  template <typename ReadInput>
  __device__ void Run(SetInstruction instruction, ReadInput read_input) {
    using enum SetInstruction::Code;
    const int slot = instruction.slot;
    if (instruction.code <= kXor) {
      const Word x = slot == SetInstruction::kNextInput ? read_input() : slots.Load(slot);
      // The case of each instruction is the same in all threads.
      if (instruction.code == kLoad) accumulator = x;
      if (instruction.code == kOr) accumulator = accumulator | x;
      if (instruction.code == kAnd) accumulator = accumulator & x;
      if (instruction.code == kAndNot) accumulator = accumulator & ~x;
      if (instruction.code == kXor) accumulator = accumulator ^ x;
    } else if (instruction.code == kNot) {
      accumulator = ~accumulator;
    } else if (instruction.code == kStore) {
      slots.Store(slot, accumulator);
    } else if (instruction.code == kResetCounter) {
      for (int digit = 0; digit <= instruction.digits; ++digit) {
        slots.Store(slot + digit, (instruction.start >> digit & 1) != 0 ? ~Word{} : Word{});
      }
    } else {
      for (int digit = slot; digit < slot + instruction.digits; ++digit) {
        const Word before = slots.Load(digit);
        slots.Store(digit, before ^ accumulator);
        accumulator = accumulator & before;
      }
      const int overflow = slot + instruction.digits;
      slots.Store(overflow, slots.Load(overflow) | accumulator);
    }
  }

  Slots slots;
  Word accumulator = {};
};

}  // namespace warpset::internal::gpu
