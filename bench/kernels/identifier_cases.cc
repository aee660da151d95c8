#include <array>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "device_data.h"
#include "harness.h"
#include "peers.h"

namespace warpset::bench {
namespace {

void IdentifierSets(Harness& harness, const std::string& group, DType dtype) {
  constexpr int64_t kLength = int64_t{1} << 26;
  std::vector<internal::Array> inputs;
  for (const uint64_t seed : {1, 2}) {
    inputs.push_back(harness.Allocate(dtype, kLength));
    // The mean gap is 2, so these nearly fill the range, as hashes do.
    MakeKeys({.seed = seed, .spread = ~uint64_t{0} / (kLength / 8 * 17)},
             inputs.back().mutable_view());
  }
  for (const auto& [kind, name] : {std::pair{internal::SetKind::kDifference, "difference"},
                                   {internal::SetKind::kIntersection, "intersection"}}) {
    harness.Measure({.group = group,
                     .name = absl::StrCat(name, ", ", DTypeName(dtype)),
                     .target = 1.3,
                     .op = internal::SetOperation{kind},
                     .inputs = inputs,
                     .peer_name = "Thrust",
                     .peer = [kind](auto in, auto out) {
                       return ThrustIdentifierSetOperation(kind, in, out);
                     }});
  }
}

void AsSet(Harness& harness, const std::string& group) {
  constexpr int64_t kLength = 100'000'000;
  constexpr double kHashedTarget = 1 / 1.6;
  constexpr uint64_t kAll = ~uint64_t{0};
  const std::vector<std::pair<std::string, IdentifierRecipe>> recipes = {
      {"hashed", {}},
      {"6 bytes shared", {.first_mask = 0xffff}},
      {"15 bytes shared", {.first_mask = 0, .second_mask = 0xff}},
      {"a day's UUIDs of version 7", {.first_mask = 0x7ff'ffff'0fff, .second_mask = kAll >> 2}},
      {"first words in runs of 10", {.first_words = kLength / 10}},
      {"first words in runs of 1,000", {.first_words = kLength / 1'000}}};
  const internal::Array keys = harness.Allocate(DType::kBytes16, kLength);
  const internal::Array words = harness.Allocate(DType::kUint64, kLength);
  MakeRandom(1, words.mutable_view());
  for (const auto& [name, recipe] : recipes) {
    MakeIdentifiers(recipe, keys.mutable_view());
    harness.Measure({.group = group,
                     .name = name,
                     .target = name == "hashed" ? kHashedTarget : kHashedTarget / 3,
                     .op = internal::Sort{},
                     .then = internal::Unique{},
                     .inputs = {keys},
                     .peer_name = "CUB's sort of uint64",
                     .peer = [&](auto, auto out) { return CubSort(words.view(), out[0].data); },
                     .reference = ThrustAsSet});
  }
}

}  // namespace

void RunIdentifierCases(Harness& harness) {
  if (const std::string group = "identifier sets"; harness.Wants(group)) {
    for (const DType dtype : {DType::kBytes16, DType::kBytes32})
      IdentifierSets(harness, group, dtype);
  }
  if (const std::string group = "identifiers as a set"; harness.Wants(group)) AsSet(harness, group);
}

}  // namespace warpset::bench
