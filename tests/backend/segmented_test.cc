#include <cmath>
#include <vector>

#include "warpset/tests/backend/operation_test.h"
#include "warpset/tests/support/functions.h"

namespace warpset::internal {
namespace {

class SegmentedTest : public OperationTest {
 protected:
  static constexpr int64_t kOneSegment = int64_t{1} << 40;

  Column Keys(int64_t length, int64_t mean_run) {
    return random.Wandering(random.OneIn(2) ? DType::kInt32 : DType::kUint64, length, mean_run);
  }
  int64_t AnyMeanRun() {
    return random.OneOf(std::array<int64_t, 5>{1, 3, 40, 3'000, kOneSegment});
  }

  // Odd, so that a product forgets none of its factors.
  Column Odd(DType dtype, int64_t length) {
    Column column = random.Anything(dtype, length);
    for (uint64_t& bits : column.bits) bits |= 1;
    return column;
  }

  // A fold, and a scan of either kind. `operands` are the columns and the constants.
  void CompareAll(const TracedFunction& function, const Columns& operands, const Column& keys) {
    std::vector<DType> dtypes;
    for (const Column& operand : operands) dtypes.push_back(operand.dtype);
    const RowOperator combine = OperatorOn(function, dtypes);
    Columns inputs = operands;
    inputs.insert(inputs.begin(), keys);
    ASSERT_TRUE(MatchesReference(SegmentedFold{combine}, inputs));

    const SegmentedScan scan = {combine, !random.OneIn(4), random.OneIn(2)};
    if (!scan.has_keys) inputs = operands;
    for (int i = 0; scan.exclusive && i < function.columns; ++i) {
      inputs.push_back(random.Anything(dtypes[i], 1));
    }
    ASSERT_TRUE(MatchesReference(scan, inputs));
  }
};
WARPSET_ON_EVERY_BACKEND(SegmentedTest);

TEST_P(SegmentedTest, KeepsOperandsInOrder) {
  std::vector<int64_t> sizes = random.Sizes();
  sizes.insert(sizes.end(), {15, 16, 17, 257, 511, 512, 513, 4095, 4096, 4097, 135'168});
  for (const int64_t length : sizes) {
    ASSERT_NO_FATAL_FAILURE(CompareAll(
        ComposeAffineMaps(), {Odd(DType::kUint32, length), random.Anything(DType::kUint32, length)},
        Keys(length, AnyMeanRun())));
  }
}

TEST_P(SegmentedTest, TakesRowsOfMixedWidthsAndAConstant) {
  using enum DType;
  for (const std::vector<DType>& dtypes : std::vector<std::vector<DType>>{
           {kInt8}, {kUint16, kBool, kFloat32}, {kInt8, kFloat64, kBool}, {kInt64, kUint64}}) {
    for (const int64_t mean_run : {int64_t{2}, int64_t{700}, kOneSegment}) {
      const int64_t length = random.Between(2'000, 5'000);
      Columns operands = {random.Uniform(dtypes[0], length, 0, 1)};
      for (size_t i = 1; i < dtypes.size(); ++i)
        operands.push_back(random.Anything(dtypes[i], length));
      operands.push_back({dtypes[0], {1}});
      ASSERT_NO_FATAL_FAILURE(CompareAll(LastRowWithout(static_cast<int>(dtypes.size())), operands,
                                         Keys(length, mean_run)));
    }
  }
}

TEST_P(SegmentedTest, MultipliesMatricesUpToTheWidestRow) {
  for (const uint32_t side : {2, 4}) {
    for (const int64_t mean_run : {int64_t{5}, kOneSegment}) {
      // The identity modulo 2, so that no product vanishes.
      Columns cells;
      for (uint32_t cell = 0; cell < side * side; ++cell) {
        cells.push_back(Odd(DType::kInt64, 2'100));
        for (uint64_t& bits : cells.back().bits) bits -= cell % (side + 1) == 0 ? 0 : 1;
      }
      ASSERT_NO_FATAL_FAILURE(CompareAll(MultiplyMatrices(side), cells, Keys(2'100, mean_run)));
    }
  }
}

// So long that a GPU calls it, and its remainders, in place of copying their code.
TEST_P(SegmentedTest, TakesALongFunction) {
  const Binary modulo = {BinaryFunction::kRemainder};
  const TracedFunction product = {1,
                                  1,
                                  {{modulo, {0, 2}},
                                   {modulo, {1, 2}},
                                   {Binary{BinaryFunction::kMultiply}, {3, 4}},
                                   {modulo, {5, 2}}},
                                  {6}};
  const Column factors = random.Uniform(DType::kInt64, 3'000, 1, 1'000'000);
  CompareAll(product, {factors, Column::Of<int64_t>({1'000'003})}, Keys(3'000, 700));
}

TEST_P(SegmentedTest, WidensANarrowColumn) {
  const TracedFunction add = FunctionOf(BinaryFunction::kAdd);
  const Column keys = Keys(20'000, 3'000);
  EXPECT_TRUE(MatchesReference(SegmentedScan{OperatorOn(add, {DType::kInt64})},
                               {keys, random.Anything(DType::kInt8, 20'000)}));
  // The sums are exact in float64 alone.
  EXPECT_TRUE(MatchesReference(
      SegmentedScan{OperatorOn(add, {DType::kFloat64}), true, true},
      {keys, random.Uniform(DType::kFloat32, 20'000, 0, 1 << 24), Column::Of({0.5F})}));
}

TEST_P(SegmentedTest, ANanOrAHugeValueStaysInItsSegment) {
  const Column keys = Keys(20'000, 300);
  Column values = random.Uniform(DType::kFloat64, 20'000, -9, 9);
  // As a segment's last row, so that it is rounded only once.
  for (int64_t row = 0; row + 1 < keys.size(); ++row) {
    if (keys.bits[row] == keys.bits[row + 1]) continue;
    values.bits[row] =
        Encode(values.dtype, random.OneOf(std::array<double, 3>{NAN, INFINITY, 1e300}));
  }
  const RowOperator add = OperatorOn(FunctionOf(BinaryFunction::kAdd), {values.dtype});
  EXPECT_TRUE(MatchesReference(SegmentedScan{add}, {keys, values}));
}

TEST_P(SegmentedTest, ACastThatDoesNotFitGivesZero) {
  const TracedFunction function = {
      1, 0, {{Cast{DType::kInt8}, {1}}, {Cast{DType::kFloat32}, {2}}}, {3}};
  const Columns results = Evaluate(SegmentedScan{OperatorOn(function, {DType::kFloat32}), false},
                                   {Column::Of({1.5F, 2.5F, NAN, 300.0F})});
  EXPECT_EQ(results, Columns{Column::Of({1.5F, 2.0F, 0.0F, 0.0F})});
}

// Each run has its arrays at other addresses.
TEST_P(SegmentedTest, AFunctionThatIsNotAssociativeStillRepeats) {
  const RowOperator subtract = OperatorOn(FunctionOf(BinaryFunction::kSubtract), {DType::kInt64});
  const Columns inputs = {Keys(70'000, 9'000), random.Anything(DType::kInt64, 70'000)};
  for (const Op& op : {Op(SegmentedFold{subtract}), Op(SegmentedScan{subtract})}) {
    const Columns first = Evaluate(op, inputs);
    for (int run = 0; run < 3; ++run) EXPECT_TRUE(Evaluate(op, inputs) == first);
  }
}

// The serial reference is too slow for these, so it is written out here.
TEST_P(SegmentedTest, LargeSegmentsCrossGroupsOfSpansAndOfTiles) {
  const int64_t length = 3'300'001;
  const Column m = Odd(DType::kUint32, length);
  const Column k = random.Anything(DType::kUint32, length);
  const RowOperator compose = OperatorOn(ComposeAffineMaps(), {m.dtype, k.dtype});
  for (const int64_t mean_run : {int64_t{400'000}, kOneSegment}) {
    const Column keys = Keys(length, mean_run);
    Columns scanned = {m, k};
    Columns folded = {{keys.dtype}, {m.dtype}, {k.dtype}};
    uint64_t* const factors = scanned[0].bits.data();
    uint64_t* const terms = scanned[1].bits.data();
    const uint64_t* const key = keys.bits.data();
    for (int64_t row = 0; row < length; ++row) {
      if (row > 0 && key[row] == key[row - 1]) {
        terms[row] = static_cast<uint32_t>(terms[row - 1] * factors[row] + terms[row]);
        factors[row] = static_cast<uint32_t>(factors[row - 1] * factors[row]);
      }
      if (row + 1 < length && key[row] == key[row + 1]) continue;
      folded[0].bits.push_back(key[row]);
      folded[1].bits.push_back(factors[row]);
      folded[2].bits.push_back(terms[row]);
    }
    EXPECT_TRUE(Evaluate(SegmentedFold{compose}, {keys, m, k}) == folded) << mean_run;
    EXPECT_TRUE(Evaluate(SegmentedScan{compose}, {keys, m, k}) == scanned) << mean_run;
  }
}

}  // namespace
}  // namespace warpset::internal
