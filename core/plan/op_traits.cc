#include "warpset/plan/op_traits.h"

#include <variant>

namespace warpset::internal {
namespace {

bool RowsAreSorted(const Sort& op, InputTypes inputs) {
  for (const ArrayType& key : inputs.first(op.key_columns)) {
    if (!IsSorted(key.order, op.descending)) return false;
    if (key.order.distinct) break;  // Later columns have no ties to settle.
  }
  return true;
}

}  // namespace

absl::InlinedVector<OrderNeed, 2> OrderNeeds(const Op& op) {
  constexpr auto kSort = OrderNeed::Otherwise::kSort;
  if (const auto* set = std::get_if<SetOperation>(&op)) {
    return {{.input = 0, .descending = set->descending},
            {.input = 1, .descending = set->descending}};
  }
  if (const auto* unique = std::get_if<Unique>(&op)) {
    return {{.input = 0, .otherwise = kSort, .gains_from_distinct = !unique->with_counts}};
  }
  if (std::holds_alternative<IsIn>(op)) return {{.input = 1, .otherwise = kSort}};
  if (std::holds_alternative<SearchSorted>(op)) return {{.input = 0}};
  return {};
}

bool SharesInputs(const Op& op, InputTypes inputs) {
  if (const auto* sort = std::get_if<Sort>(&op)) return RowsAreSorted(*sort, inputs);
  if (const auto* unique = std::get_if<Unique>(&op)) {
    return !unique->with_counts && inputs[0].order.ascending && inputs[0].order.distinct;
  }
  if (const auto* cast = std::get_if<Cast>(&op)) return cast->dtype == inputs[0].dtype;
  if (const auto* slice = std::get_if<Slice>(&op)) return slice->step == 1;
  return std::holds_alternative<Concatenate>(op) && inputs.size() == 1;
}

bool MayShareInputs(const Op& op) {
  const auto* unique = std::get_if<Unique>(&op);
  return unique ? !unique->with_counts : std::holds_alternative<Sort>(op);
}

bool CanRefuseElements(const Op& op) {
  return std::holds_alternative<Cast>(op) || std::holds_alternative<Take>(op);
}

}  // namespace warpset::internal
