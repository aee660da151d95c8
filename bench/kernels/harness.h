// Times an operation of ours beside its peer, and reports.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "warpset/ops/backend.h"

namespace warpset::bench {

struct Case {
  std::string group;
  std::string name;
  // The least ratio of the peer's time to ours that we aim for.
  double target = 1;
  // What the target is instead where the peer itself is past 90% of a copy's bandwidth.
  std::optional<double> target_near_copy = {};
  internal::Op op;
  // An operation on the one result of `op`, which is then a temporary of the input's type.
  std::optional<internal::Op> then = {};
  std::vector<internal::Array> inputs = {};
  bool count_only = false;
  std::string peer_name;
  std::function<int64_t(internal::Inputs, internal::Outputs)> peer;
  // Gives the right answer, where the peer does another job and is only there to be timed.
  std::function<int64_t(internal::Inputs, internal::Outputs)> reference = {};
  // For float results that may differ from the peer's. Ours must then repeat bit for bit.
  double tolerance = 0;
  // Elements by which the outputs are misaligned.
  int64_t output_offset = 0;
};

class Harness {
 public:
  // Runs only the groups whose name contains `filter`.
  explicit Harness(std::string filter);

  bool Wants(std::string_view group) const { return group.find(filter_) != std::string::npos; }
  internal::Array Allocate(DType dtype, int64_t length);
  // For an operation of ours that is the peer.
  int64_t Run(const internal::Op& op, internal::Inputs inputs, internal::Outputs outputs);

  // Runs ours and the peer in turn, checks the results, and prints a row.
  void Measure(const Case& test);

  bool all_agree() const { return all_agree_; }
  std::string Json() const;

 private:
  struct Sample {
    double our_seconds;
    double peer_seconds;
    int64_t length;
    bool agree;
  };

  Sample Compare(const Case& test);

  std::string filter_;
  std::unique_ptr<internal::Backend> backend_;
  internal::StreamLease stream_;
  double copy_bytes_per_second_ = 0;
  std::vector<std::string> json_rows_;
  bool all_agree_ = true;
};

void RunCases(Harness& harness);
void RunIdentifierCases(Harness& harness);
void RunFunctionCases(Harness& harness);

}  // namespace warpset::bench
