#include <cmath>
#include <vector>

#include "warpset/tests/backend/reference/reference.h"

namespace warpset::internal::reference {
namespace {

DType FoldedDType(Reducer reducer, DType input) {
  if (reducer == Reducer::kCount) return DType::kInt64;
  if (IsFloat(input)) return input;
  if (reducer == Reducer::kMean) return DType::kFloat64;
  if (reducer != Reducer::kSum && reducer != Reducer::kProd) return input;
  return IsUnsigned(input) ? DType::kUint64 : DType::kInt64;
}

// Appends a float that took `steps` operations in float64, on numbers up to `magnitude`, and was
// then rounded to the result's dtype.
void AppendRounded(Expected& result, Number value, Number magnitude, int64_t steps) {
  const DType dtype = result.column.dtype;
  result.computed = true;
  result.column.bits.push_back(Encode(dtype, value));
  const double last_place = dtype == DType::kFloat32 ? 0x1p-23 : 0x1p-52;
  result.slack.push_back(static_cast<double>(magnitude) * static_cast<double>(steps) * 0x1p-52 +
                         std::fabs(static_cast<double>(value)) * last_place);
}

void AppendFloatFold(Expected& result, Reducer reducer, const Column& values, int64_t begin,
                     int64_t end) {
  double total = reducer == Reducer::kProd ? 1 : 0;
  double magnitude = 0;
  for (int64_t i = begin; i < end; ++i) {
    const auto value = static_cast<double>(values[i]);
    total = reducer == Reducer::kProd ? total * value : total + value;
    magnitude += std::fabs(value);
  }
  const double divisor = reducer == Reducer::kMean ? static_cast<double>(end - begin) : 1;
  AppendRounded(result, total / divisor,
                reducer == Reducer::kProd ? std::fabs(total) : magnitude / divisor, end - begin);
}

// The row of the first NaN, or else of the first least or greatest value.
int64_t RowOfExtreme(Reducer reducer, const Column& values, int64_t begin, int64_t end) {
  int64_t best = begin;
  for (int64_t i = begin; i < end; ++i) {
    if (IsNan(values[i])) return i;
    if (reducer == Reducer::kMin ? values[i] < values[best] : values[i] > values[best]) best = i;
  }
  return best;
}

uint64_t ExactFold(Reducer reducer, const Column& values, int64_t begin, int64_t end) {
  if (reducer == Reducer::kCount) return end - begin;
  if (reducer == Reducer::kFirst) return values.bits[begin];
  if (reducer == Reducer::kLast) return values.bits[end - 1];
  if (reducer == Reducer::kMin || reducer == Reducer::kMax)
    return values.bits[RowOfExtreme(reducer, values, begin, end)];
  uint64_t total = reducer == Reducer::kAnd    ? BitMask(values.dtype)
                   : reducer == Reducer::kProd ? 1
                                               : 0;
  for (int64_t i = begin; i < end; ++i) {
    if (reducer == Reducer::kSum) total += static_cast<uint64_t>(WholeAt(values, i));
    if (reducer == Reducer::kProd) total *= static_cast<uint64_t>(WholeAt(values, i));
    if (reducer == Reducer::kAnd) total &= values.bits[i];
    if (reducer == Reducer::kOr) total |= values.bits[i];
    if (reducer == Reducer::kXor) total ^= values.bits[i];
  }
  return total;
}

// One result for the values between each two of `bounds`.
Expected FoldBetween(Reducer reducer, const Column& values, const Rows& bounds) {
  const bool rounds =
      reducer == Reducer::kMean ||
      (IsFloat(values.dtype) && (reducer == Reducer::kSum || reducer == Reducer::kProd));
  Expected result = {{FoldedDType(reducer, values.dtype)}};
  for (size_t i = 1; i < bounds.size(); ++i) {
    if (rounds) {
      AppendFloatFold(result, reducer, values, bounds[i - 1], bounds[i]);
    } else {
      result.column.bits.push_back(ExactFold(reducer, values, bounds[i - 1], bounds[i]));
    }
  }
  return result;
}

// Whether the key in `row` belongs with the one before it.
bool Continues(RunPredicate predicate, Number distance, const Column& keys, int64_t row) {
  if (KeyEqual(keys[row - 1], keys[row])) return true;
  if (predicate == RunPredicate::kEqual) return false;
  if (IsFloat(keys.dtype)) {
    const auto a = static_cast<double>(keys[row - 1]);
    const auto b = static_cast<double>(keys[row]);
    const auto width = static_cast<double>(distance);
    return predicate == RunPredicate::kGap ? std::fabs(a - b) <= width
                                           : std::floor(a / width) == std::floor(b / width);
  }
  const Int128 a = WholeAt(keys, row - 1);
  const Int128 b = WholeAt(keys, row);
  const Int128 width = static_cast<uint64_t>(distance);
  return predicate == RunPredicate::kGap ? a - b <= width && b - a <= width
                                         : FloorDivide(a, width) == FloorDivide(b, width);
}

}  // namespace

Results Expect(const ReduceByKey& op, const Columns& inputs) {
  const int last = op.key_columns - 1;
  const Number distance = ToNumber(op.distance);
  Rows bounds;
  for (int64_t row = 0; row < inputs[0].size(); ++row) {
    bool continues = row > 0 && Continues(op.predicate, distance, inputs[last], row);
    for (int column = 0; continues && column < last; ++column) {
      continues = Continues(RunPredicate::kEqual, 0, inputs[column], row);
    }
    if (!continues) bounds.push_back(row);
  }
  std::vector<Expected> results;
  results.reserve(inputs.size());
  for (int column = 0; column <= last; ++column)
    results.push_back({Select(inputs[column], bounds)});
  bounds.push_back(inputs[0].size());
  for (const Reducer reducer : op.reducers) {
    results.push_back(FoldBetween(reducer, inputs[results.size()], bounds));
  }
  return results;
}

Results Expect(const Reduce& op, const Columns& inputs) {
  return std::vector{FoldBetween(op.reducer, inputs[0], {0, inputs[0].size()})};
}

Results Expect(const Cumsum& /*op*/, const Columns& inputs) {
  const Column& values = inputs[0];
  Results results = Only({FoldedDType(Reducer::kSum, values.dtype)});
  Expected& sums = results->front();
  uint64_t whole = 0;
  double total = 0;
  double magnitude = 0;
  for (int64_t i = 0; i < values.size(); ++i) {
    if (IsFloat(values.dtype)) {
      total += static_cast<double>(values[i]);
      magnitude += std::fabs(static_cast<double>(values[i]));
      AppendRounded(sums, total, magnitude, i + 1);
    } else {
      sums.column.bits.push_back(whole += static_cast<uint64_t>(WholeAt(values, i)));
    }
  }
  return results;
}

}  // namespace warpset::internal::reference
