#include <cuda_runtime_api.h>

#include <array>

#include "absl/strings/str_cat.h"
#include "device_data.h"
#include "harness.h"
#include "peers.h"

namespace warpset::bench {
namespace {

using internal::Array;
using internal::SetKind;
using enum SetKind;

constexpr std::array kKeyTypes = {DType::kUint32, DType::kUint64};
constexpr std::array kKinds = {kDifference, kIntersection, kUnion, kSymmetricDifference};
constexpr std::array kKindNames = {"", "difference", "intersection", "union",
                                   "symmetric difference"};
constexpr int kSetLog = 27;
constexpr int kRowLog = 28;
constexpr uint64_t kOneRun = uint64_t{1} << 60;
constexpr KeyRecipe kDuplicates{.least_gap = 0, .most_gap = 1};
constexpr KeyRecipe kClustered{.rare_one_in = 4096, .rare_gap = 20'000};

Array Keys(Harness& harness, DType dtype, int log_length, KeyRecipe recipe, uint64_t seed) {
  Array keys = harness.Allocate(dtype, int64_t{1} << log_length);
  recipe.seed = seed;
  MakeKeys(recipe, keys.mutable_view());
  return keys;
}

Array Random(Harness& harness, DType dtype, int log_length, uint64_t seed, double density = 0.5) {
  Array values = harness.Allocate(dtype, int64_t{1} << log_length);
  MakeRandom(seed, values.mutable_view(), density);
  return values;
}

std::vector<Array> KeyPair(Harness& harness, DType dtype, int log_length,
                           const KeyRecipe& recipe = {}) {
  return {Keys(harness, dtype, log_length, recipe, 1), Keys(harness, dtype, log_length, recipe, 2)};
}

// 2^log_length keys over the same range as 2^kRowLog dense ones.
Array SparseKeys(Harness& harness, DType dtype, int log_length) {
  return Keys(harness, dtype, log_length, {.most_gap = (uint64_t{4} << (kRowLog - log_length)) - 1},
              3);
}

Case SetCase(std::string group, std::string_view detail, double target, SetKind kind,
             std::vector<Array> inputs, bool descending = false) {
  return {.group = std::move(group),
          .name = absl::StrCat(kKindNames[static_cast<int>(kind)], ", ",
                               DTypeName(inputs[0].dtype()), detail.empty() ? "" : ", ", detail),
          .target = target,
          .op = internal::SetOperation{kind, descending, inputs.size() > 2 ? 1 : 0},
          .inputs = std::move(inputs),
          .peer_name = "Thrust",
          .peer = [=](auto in, auto out) { return ThrustSetOperation(kind, descending, in, out); }};
}

void Distinct(Harness& harness, const std::string& group, DType dtype) {
  const auto inputs = KeyPair(harness, dtype, kSetLog);
  for (const SetKind kind : kKinds) {
    harness.Measure(
        SetCase(group, "", internal::PolicyOf(kind).emits_b() ? 1.35 : 1.5, kind, inputs));
  }
}

void Duplicates(Harness& harness, const std::string& group, DType dtype) {
  const auto inputs = KeyPair(harness, dtype, kSetLog, kDuplicates);
  for (const SetKind kind : kKinds) harness.Measure(SetCase(group, "", 1.25, kind, inputs));
}

void WithValues(Harness& harness, const std::string& group, DType dtype) {
  auto inputs = KeyPair(harness, dtype, kSetLog);
  for (const uint64_t seed : {3, 4})
    inputs.push_back(Random(harness, DType::kUint64, kSetLog, seed));
  for (const SetKind kind : kKinds) harness.Measure(SetCase(group, "", 1.25, kind, inputs));
}

void CountOnly(Harness& harness, const std::string& group, DType dtype) {
  const auto inputs = KeyPair(harness, dtype, kSetLog);
  for (const SetKind kind : {kDifference, kIntersection}) {
    Case test = SetCase(group, "", 2, kind, inputs);
    test.count_only = true;
    harness.Measure(test);
  }
}

void Lopsided(Harness& harness, const std::string& group, DType dtype) {
  const Array large = Keys(harness, dtype, kRowLog, {}, 1);
  const Array small = SparseKeys(harness, dtype, 16);
  harness.Measure(SetCase(group, "2^16 with 2^28", 20, kIntersection, {small, large}));
  harness.Measure(SetCase(group, "2^28 with 2^16", 20, kIntersection, {large, small}));
  harness.Measure(SetCase(group, "2^16 minus 2^28", 20, kDifference, {small, large}));
  harness.Measure(SetCase(group, "2^28 minus 2^16", 1.25, kDifference, {large, small}));
}

void Tiny(Harness& harness, const std::string& group, DType dtype) {
  harness.Measure(SetCase(group, "4,096 + 4,096", 1.75, kDifference, KeyPair(harness, dtype, 12)));
}

void Shapes(Harness& harness, const std::string& group, DType dtype) {
  const auto measure = [&](std::string_view detail, const std::vector<Array>& inputs) {
    for (const SetKind kind : {kDifference, kUnion})
      harness.Measure(SetCase(group, detail, 1, kind, inputs));
  };
  const bool wide = dtype == DType::kUint64;
  const uint64_t top = wide ? ~uint64_t{0} : ~uint32_t{0};
  measure("whole range",
          KeyPair(harness, dtype, kSetLog, {.spread = top / (uint64_t{17} << (kSetLog - 3))}));
  measure("clustered", KeyPair(harness, dtype, kSetLog, kClustered));
  measure("one key", KeyPair(harness, dtype, kSetLog, {.least_gap = 0, .most_gap = 0}));
  const Array keys = Keys(harness, dtype, kSetLog, {}, 1);
  measure("identical", {keys, Keys(harness, dtype, kSetLog, {}, 1)});
  measure("disjoint", {keys, Keys(harness, dtype, kSetLog, {.start = top / 2}, 2)});
  harness.Measure(SetCase(group, "", 1, kDifference,
                          KeyPair(harness, wide ? DType::kFloat64 : DType::kFloat32, kSetLog)));
  if (wide) {
    harness.Measure(SetCase(group, "descending", 1, kDifference,
                            KeyPair(harness, dtype, kSetLog, {.descending = true}), true));
  }
}

void Ratios(Harness& harness, const std::string& group, DType dtype) {
  const Array large = Keys(harness, dtype, kRowLog, {}, 1);
  for (const int log_ratio : {0, 2, 4, 5, 6, 7, 8, 10, 13, 16}) {
    harness.Measure(SetCase(group, absl::StrCat("1 to 2^", log_ratio), 1, kIntersection,
                            {SparseKeys(harness, dtype, kRowLog - log_ratio), large}));
  }
  // Here the keys' values mislead a search that guesses from them. The mean gap is about 7.
  const Array clustered = Keys(harness, dtype, kRowLog, kClustered, 1);
  for (const int log_ratio : {7, 12}) {
    const Array few =
        Keys(harness, dtype, kRowLog - log_ratio, {.most_gap = (uint64_t{14} << log_ratio) - 1}, 3);
    harness.Measure(SetCase(group, absl::StrCat("1 to 2^", log_ratio, ", clustered"), 1,
                            kIntersection, {few, clustered}));
  }
}

void Sizes(Harness& harness, const std::string& group, DType dtype) {
  for (const int log_length : {10, 13, 14, 16, 18, 20, 22, 24, 30}) {
    harness.Measure(SetCase(group, absl::StrCat("2^", log_length, " each"), 1, kDifference,
                            KeyPair(harness, dtype, log_length)));
  }
}

Case SumCase(Harness& harness, const std::string& group, DType dtype, int log_length,
             uint64_t mean_run, int columns) {
  const DType value_type = dtype == DType::kUint32 ? DType::kFloat32 : DType::kFloat64;
  Case test{
      .group = group,
      .name =
          absl::StrCat(DTypeName(dtype), " + ", DTypeName(value_type),
                       mean_run == kOneRun ? ", one key" : absl::StrCat(", mean run ", mean_run)),
      .op = internal::ReduceByKey{1, std::vector(columns, internal::Reducer::kSum)},
      .peer_name = "CUB",
      .peer = CubSumByKey,
      // CUB adds float32 in float32.
      .tolerance = value_type == DType::kFloat32 ? (mean_run == kOneRun ? 1e-3 : 1e-4) : 1e-11};
  test.inputs.push_back(
      Keys(harness, dtype, log_length,
           {.least_gap = 0, .most_gap = 0, .rare_one_in = mean_run, .rare_gap = 1}, 1));
  for (int column = 0; column < columns; ++column) {
    test.inputs.push_back(Random(harness, value_type, log_length, 2 + column));
  }
  return test;
}

void Sums(Harness& harness, const std::string& group, DType dtype) {
  for (const uint64_t mean_run : {1, 16, 1'000, 1'000'000}) {
    Case test = SumCase(harness, group, dtype, kRowLog, mean_run, 1);
    test.target_near_copy = 0.97;
    harness.Measure(test);
  }
}

void ThreeSums(Harness& harness, const std::string& group, DType dtype) {
  Case test = SumCase(harness, group, dtype, kRowLog, 16, 3);
  test.target = 1.3;
  harness.Measure(test);
}

void SumSizes(Harness& harness, const std::string& group, DType dtype) {
  const auto measure = [&](int log_length, uint64_t mean_run) {
    Case test = SumCase(harness, group, dtype, log_length, mean_run, 1);
    absl::StrAppend(&test.name, ", 2^", log_length);
    harness.Measure(test);
  };
  for (const int log_length : {10, 14, 18, 20, 21, 22, 23, 24, 25, 30}) measure(log_length, 16);
  for (const int log_length : {20, 22, 25}) {
    for (const uint64_t mean_run : {uint64_t{1}, kOneRun}) measure(log_length, mean_run);
  }
}

void Filters(Harness& harness) {
  const auto measure = [&](const char* group, int log_length, int percent, double target) {
    harness.Measure({.group = group,
                     .name = absl::StrCat("uint32, 2^", log_length, ", ", percent, "% kept"),
                     .target = target,
                     .op = internal::Filter{},
                     .inputs = {Random(harness, DType::kBool, log_length, 1, percent / 100.0),
                                Random(harness, DType::kUint32, log_length, 2)},
                     .peer_name = "CUB",
                     .peer = CubSelect});
  };
  for (const int percent : {1, 50}) measure("filter", kRowLog, percent, 1.1);
  measure("filter sizes", kRowLog, 99, 1);
  for (const int log_length : {10, 14, 18, 20, 22, 24, 26, 30})
    measure("filter sizes", log_length, 50, 1);
}

void Fills(Harness& harness) {
  constexpr int kByte = 0x5a;
  for (const DType dtype : {DType::kUint8, DType::kUint16, DType::kUint32, DType::kUint64}) {
    const int width = ByteWidth(dtype);
    const uint64_t value = ~uint64_t{0} / 0xff * kByte >> (64 - 8 * width);
    for (const int offset : {0, 1}) {
      harness.Measure(
          {.group = "fill",
           .name = absl::StrCat(DTypeName(dtype), ", 2 GiB", offset ? ", odd offset" : ""),
           .target = 0.98,
           .op = internal::Full{dtype, value, (uint64_t{1} << 31) / width},
           .peer_name = "cudaMemsetAsync",
           .peer =
               [](auto, auto out) {
                 cudaMemsetAsync(out[0].data, kByte, out[0].bytes());
                 cudaStreamSynchronize(nullptr);
                 return out[0].length;
               },
           .output_offset = offset});
    }
  }
}

}  // namespace

void RunCases(Harness& harness) {
  using Family = void (*)(Harness&, const std::string&, DType);
  const std::vector<std::pair<std::string, Family>> families = {
      {"sets", Distinct},
      {"sets with duplicates", Duplicates},
      {"sets with values", WithValues},
      {"sets counted", CountOnly},
      {"sets lopsided", Lopsided},
      {"sets tiny", Tiny},
      {"sums", Sums},
      {"sums of three columns", ThreeSums},
      {"set shapes", Shapes},
      {"set ratios", Ratios},
      {"set sizes", Sizes},
      {"sum sizes", SumSizes}};
  for (const auto& [group, family] : families) {
    if (!harness.Wants(group)) continue;
    for (const DType dtype : kKeyTypes) family(harness, group, dtype);
  }
  if (harness.Wants("filter")) Filters(harness);
  if (harness.Wants("fill")) Fills(harness);
}

}  // namespace warpset::bench
