#include "warpset/client/internal/runs.h"

#include <span>
#include <vector>

namespace warpset::internal::client {
namespace {

DType SumDType(DType dtype) {
  if (IsFloat(dtype)) return dtype;
  return IsUnsigned(dtype) ? DType::kUint64 : DType::kInt64;
}

DType MeanDType(DType dtype) { return IsFloat(dtype) ? dtype : DType::kFloat64; }

LazyRow BreaksOf(std::span<const TypedOperand> answers) {
  if (answers[0].dtype == DType::kBool) return {~answers[0].array};
  return {Refusal("`same` must return a bool, such as a comparison's")};
}

}  // namespace

ResultRule ReducedFrom(size_t operand, Reduction reduction) {
  switch (reduction) {
    case Reduction::kSum:
    case Reduction::kProd:
      return ResultRule::Like(operand, SumDType);
    case Reduction::kMean:
    case Reduction::kVar:
    case Reduction::kStd:
    case Reduction::kMedian:
      return ResultRule::Like(operand, MeanDType);
    case Reduction::kCount:
    case Reduction::kNunique:
    case Reduction::kArgmin:
    case Reduction::kArgmax:
      return ResultRule::Fixed(DType::kInt64);
    case Reduction::kAny:
    case Reduction::kAll:
      return ResultRule::Fixed(DType::kBool);
    default:
      return ResultRule::Like(operand);
  }
}

LazyArray NumberRuns(const LazyRow& keys, const PairFunction& same) {
  if (keys.empty()) return Refusal("`same` needs a key column");
  LazyRow earlier;
  LazyRow later;
  for (const LazyArray& column : keys) {
    earlier.push_back(Slice(column, 0, -1));
    later.push_back(Slice(column, 1));
  }
  const LazyRow answers = same(earlier, later);
  if (answers.size() != 1) return Refusal("`same` must return one bool; join several with &");
  const LazyArray breaks = Apply(answers, {.results = {ResultRule::Like(0)}, .expand = BreaksOf});
  // An answer that ignores the keys has one element.
  const LazyArray each = breaks | FullLike(later[0], false, DType::kBool);
  return Cumsum(Concatenate({FullLike(Slice(keys[0], 0, 1), false, DType::kBool), each}));
}

LazyRow FirstKeys(const LazyArray& numbers, const LazyRow& keys) {
  std::vector<Aggregation> firsts;
  firsts.reserve(keys.size());
  for (const LazyArray& column : keys) firsts.push_back({column, Reduction::kFirst});
  return ReduceByKey({numbers}, firsts).values;
}

}  // namespace warpset::internal::client
