#include "warpset/ops/op.h"

#include <algorithm>

#include "warpset/base/overloaded.h"

namespace warpset::internal {

std::string_view OpName(const Op& op) {
  return std::visit([](const auto& alternative) { return Name(alternative); }, op);
}

ResultTypes InferResults(const Op& op, InputTypes inputs) {
  return std::visit([&](const auto& alternative) { return Infer(alternative, inputs); }, op);
}

OpTraits TraitsOf(const Op& op, InputTypes inputs) {
  return std::visit([&](const auto& alternative) { return Traits(alternative, inputs); }, op);
}

void AllowRows(Op& op, int64_t rows) {
  const auto raise = [rows](int64_t& allowed) { allowed = std::max(allowed, rows); };
  if (auto* join = std::get_if<Join>(&op)) raise(join->allowed_rows);
  if (auto* repeat = std::get_if<Repeat>(&op)) raise(repeat->allowed_rows);
}

bool ReadsPacked(const Op& op, int input, int input_count) {
  const Overloaded reads = {
      [](const Unpack&) { return true; },
      [](const CombineBitmaps&) { return true; },
      [&](const Take&) { return input == 0; },
      [&](const SearchSorted&) { return input == 0; },
      [&](const IsIn&) { return input == 1; },
      [&](const FilterCandidates& filter) { return input != filter.candidates; },
      [&](const Overlaps& overlaps) {
        using enum Overlaps::Method;
        const bool is_row = input < input_count - overlaps.columns;
        return overlaps.method == kBitmaps ||
               overlaps.method == (is_row ? kLookUpColumns : kLookUpRows);
      },
      [](const auto&) { return false; }};
  return std::visit(reads, op);
}

}  // namespace warpset::internal
