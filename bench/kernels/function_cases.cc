// Folds with a user's own operator, and scans.
#include <array>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "device_data.h"
#include "function_peers.h"
#include "harness.h"

namespace warpset::bench {
namespace {

using internal::Binary;

constexpr int64_t kFoldedRows = int64_t{1} << 28;
constexpr std::array<uint64_t, 4> kMeanRuns = {1, 16, 1'000, 1'000'000};

// The inputs and the name of a case: keys in runs, and random columns.
Case CaseOnRuns(Harness& harness, const std::string& group, DType keys, uint64_t mean_run,
                const std::vector<DType>& columns) {
  Case test;
  test.group = group;
  test.name = absl::StrCat(DTypeName(keys), " + ", DTypeName(columns[0]), ", mean run ", mean_run);
  test.inputs = {harness.Allocate(keys, kFoldedRows)};
  MakeKeys({.seed = 1, .least_gap = 0, .most_gap = 0, .rare_one_in = mean_run, .rare_gap = 1},
           test.inputs[0].mutable_view());
  for (const DType dtype : columns) {
    test.inputs.push_back(harness.Allocate(dtype, kFoldedRows));
    MakeRandom(test.inputs.size(), test.inputs.back().mutable_view());
  }
  return test;
}

internal::RowOperator OnColumnsOf(DType dtype, const internal::TracedFunction& function) {
  return function.Check(std::vector<internal::ArrayType>(function.columns, {dtype, {}})).value();
}

internal::RowOperator Plus(DType dtype) {
  return OnColumnsOf(dtype, {1, 0, {{Binary{}, {0, 1}}}, {2}});
}

// Of 64-bit values, since the built-in sum widens others and the function doesn't.
void OwnSums(Harness& harness, const std::string& group, DType keys, uint64_t mean_run) {
  Case test = CaseOnRuns(harness, group, keys, mean_run, {DType::kInt64});
  test.target = 1 / 1.15;
  test.op = internal::SegmentedFold{Plus(DType::kInt64)};
  test.peer_name = "the built-in sum";
  test.peer = [&](auto in, auto out) {
    return harness.Run(internal::ReduceByKey{1, {internal::Reducer::kSum}}, in, out);
  };
  harness.Measure(test);
}

void AffineMaps(Harness& harness, const std::string& group, DType dtype, uint64_t mean_run) {
  const Binary times = {internal::BinaryFunction::kMultiply};
  Case test = CaseOnRuns(harness, group, dtype, mean_run, {dtype, dtype});
  test.target = 0.95;
  test.op = internal::SegmentedFold{
      OnColumnsOf(dtype, {2, 0, {{times, {0, 2}}, {times, {1, 2}}, {Binary{}, {5, 3}}}, {4, 6}})};
  test.peer_name = "CUB";
  test.peer = CubComposeByKey;
  harness.Measure(test);
}

void RunningSums(Harness& harness, const std::string& group, DType keys, uint64_t mean_run) {
  const DType values = keys == DType::kUint32 ? DType::kFloat32 : DType::kFloat64;
  Case test = CaseOnRuns(harness, group, keys, mean_run, {values});
  test.target = 0.95;
  test.op = internal::SegmentedScan{Plus(DType::kFloat64)};
  test.peer_name = "CUB";
  test.peer = CubScanByKey;
  // CUB adds float32 in float32.
  test.tolerance = values == DType::kFloat32 ? 1e-4 : 1e-11;
  harness.Measure(test);
}

}  // namespace

void RunFunctionCases(Harness& harness) {
  using Family = void (*)(Harness&, const std::string&, DType, uint64_t);
  const std::vector<std::pair<std::string, Family>> families = {{"functions, a + b", OwnSums},
                                                                {"functions on pairs", AffineMaps},
                                                                {"functions, scan", RunningSums}};
  for (const auto& [group, family] : families) {
    if (!harness.Wants(group)) continue;
    for (const DType keys : {DType::kUint32, DType::kUint64}) {
      for (const uint64_t mean_run : kMeanRuns) family(harness, group, keys, mean_run);
    }
  }
}

}  // namespace warpset::bench
