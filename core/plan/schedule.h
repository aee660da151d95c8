// Which steps of a plan run, and how long each value lives.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "warpset/plan/plan.h"

namespace warpset::internal {

class Schedule {
 public:
  // The plan's references must have been checked.
  Schedule(const Plan& plan, size_t source_count);

  // Whether an output depends on the step.
  bool runs(int step) const { return result_count(step) > 0; }
  // Whether nothing reads the elements of the step's results.
  bool only_counted(int step) const;
  // How many of its results have a slot: those up to the last that is wanted.
  int result_count(int step) const { return first_slot_[step + 1] - first_slot_[step]; }

  // Numbers the sources and the wanted results from 0.
  int slot(Plan::Value value) const {
    return value.is_source() ? value.index : first_slot_[value.step] + value.index;
  }
  // For each slot, how many step inputs and outputs read its elements.
  const std::vector<int>& readers() const { return readers_; }

 private:
  std::vector<int> first_slot_;
  std::vector<int> readers_;
};

// Keeps a handle for each value until its last reader takes it.
template <typename Handle>
class LiveValues {
 public:
  explicit LiveValues(const Schedule& schedule)
      : schedule_(schedule), readers_(schedule.readers()), handles_(readers_.size()) {}

  // Drops at once those that nothing reads.
  void PutSources(std::vector<Handle> sources) {
    for (int i = 0; i < std::ssize(sources); ++i) Put(Plan::Value::Source(i), sources[i]);
  }
  void PutResults(int step, std::vector<Handle> results) {
    for (int i = 0; i < schedule_.result_count(step); ++i) {
      Put(Plan::Value::Result(step, i), results[i]);
    }
  }

  Handle Take(Plan::Value value) {
    const int slot = schedule_.slot(value);
    return --readers_[slot] > 0 ? handles_[slot] : std::exchange(handles_[slot], Handle());
  }
  std::vector<Handle> TakeInputs(const Plan::Step& step) {
    std::vector<Handle> inputs;
    inputs.reserve(step.inputs.size());
    for (const Plan::Value input : step.inputs) inputs.push_back(Take(input));
    return inputs;
  }

 private:
  void Put(Plan::Value value, Handle& handle) {
    const int slot = schedule_.slot(value);
    if (readers_[slot] > 0) handles_[slot] = std::move(handle);
  }

  const Schedule& schedule_;
  std::vector<int> readers_;
  std::vector<Handle> handles_;
};

}  // namespace warpset::internal
