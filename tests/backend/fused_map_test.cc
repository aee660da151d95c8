#include <cmath>
#include <vector>

#include "warpset/tests/backend/reference/fused_fixture.h"

namespace warpset::internal {
namespace {

using FusedMapTest = FusedTest;
WARPSET_ON_EVERY_BACKEND(FusedMapTest);

TEST_P(FusedMapTest, EveryFunctionOfEveryDType) {
  for (const DType dtype : kAllDTypes) {
    // Half of the functions at a time, to stay within the most results.
    for (const int first : {1, 2}) {
      reference::ExpressionBuilder builder;
      const int x = builder.AddColumn(dtype);
      const int y = builder.AddColumn(dtype);
      std::vector<int> results;
      const auto add = [&](const Expression::Function& function, const std::vector<int>& operands) {
        if (builder.Accepts(function, operands))
          results.push_back(builder.Apply(function, operands));
      };
      for (int i = first; i <= static_cast<int>(UnaryFunction::kLog); i += 2) {
        add(Unary{static_cast<UnaryFunction>(i)}, {x});
      }
      for (int i = first; i <= static_cast<int>(BinaryFunction::kPower); i += 2) {
        add(Binary{static_cast<BinaryFunction>(i)}, {x, y});
      }
      add(Where{}, {builder.AddColumn(DType::kBool), x, y});
      ASSERT_TRUE(Runs(FusedMap{builder.expression(), results},
                       reference::RandomInputs(random, builder.expression(), 5000, false)));
    }
  }
}

TEST_P(FusedMapTest, EveryCast) {
  for (const DType from : kAllDTypes) {
    reference::ExpressionBuilder builder;
    const int x = builder.AddColumn(from);
    std::vector<int> results;
    for (const DType to : kAllDTypes) {
      if (to != from) results.push_back(builder.Apply(Cast{to}, {x}));
    }
    const FusedMap op = {builder.expression(), results};
    for (const bool small : {false, true}) {
      ASSERT_TRUE(Runs(op, reference::RandomInputs(random, op.expression, 3000, small)));
    }
  }
}

TEST_P(FusedMapTest, RandomExpressions) {
  for (int shape = 0; shape < 12; ++shape) {
    FusedMap op = {reference::RandomExpression(random, shape % 4).expression(), {}};
    for (int64_t i = random.Between(1, 5); i > 0; --i) {
      op.results.push_back(reference::RandomTerm(random, op.expression));
    }
    for (int trial = 0; trial < 6; ++trial) {
      const int64_t rows = trial == 0 ? random.OneOf(Sizes()) : random.Between(1, 5000);
      ASSERT_TRUE(Runs(op, reference::RandomInputs(random, op.expression, rows, trial % 2 == 0)));
    }
  }
}

// Inputs: a mask, an int16 column and a float64 column and constant.
FusedMap FilteredProduct() {
  reference::ExpressionBuilder builder;
  builder.Keep(builder.AddColumn(DType::kBool));
  const int carried = builder.AddColumn(DType::kInt16);
  const int x = builder.AddColumn(DType::kFloat64);
  const int product =
      builder.Apply(Binary{BinaryFunction::kMultiply}, {x, builder.AddConstant(DType::kFloat64)});
  return {builder.expression(), {carried, product}};
}

TEST_P(FusedMapTest, FiltersAndCountsAtEverySize) {
  const FusedMap op = FilteredProduct();
  for (const int64_t rows : Sizes()) {
    Columns inputs = reference::RandomInputs(random, op.expression, rows, false);
    for (const double share : {random.OneIn(2) ? 0.0 : 1.0, random.OneIn(2) ? 0.001 : 0.5}) {
      inputs[0] = random.Mask(rows, share);
      ASSERT_TRUE(Runs(op, inputs));
    }
    ASSERT_TRUE(Runs(FusedMap{op.expression, {}}, inputs));
  }
}

TEST_P(FusedMapTest, KeepsTheOrderWhereFewAndManyRowsAreKeptInTurn) {
  const FusedMap op = FilteredProduct();
  Columns inputs = reference::RandomInputs(random, op.expression, SeveralTiles(), false);
  for (int64_t row = 0; row < inputs[0].size(); ++row) {
    inputs[0].bits[row] = random.OneIn(row / 3000 % 2 == 0 ? 100 : 2);
  }
  ASSERT_TRUE(Runs(op, inputs));
}

TEST_P(FusedMapTest, FiltersColumnsByAComputedMask) {
  reference::ExpressionBuilder builder;
  const int x = builder.AddColumn(DType::kFloat32);
  const int carried = builder.AddColumn(DType::kUint8);
  builder.Keep(builder.Apply(Binary{BinaryFunction::kLess},
                             {builder.Apply(Cast{DType::kUint8}, {x}), carried}));
  const FusedMap op = {builder.expression(), {carried, x}};
  for (const int64_t rows : {int64_t{1}, int64_t{1025}, SeveralTiles()}) {
    Columns inputs = reference::RandomInputs(random, op.expression, rows, true);
    ASSERT_TRUE(Runs(op, inputs));
    inputs[0].bits[rows / 2] = Encode(DType::kFloat32, 256);
    ASSERT_TRUE(MustDecline(op, inputs));
  }
}

TEST_P(FusedMapTest, ACastFailsOnlyInRowsThatReachIt) {
  // The cast lies between two filters, and nothing reads it.
  reference::ExpressionBuilder builder;
  builder.Keep(builder.AddColumn(DType::kBool));
  const int x = builder.AddColumn(DType::kFloat32);
  builder.Apply(Cast{DType::kInt8}, {x});
  builder.Keep(builder.AddColumn(DType::kBool));
  const FusedMap op = {builder.expression(), {x}};

  constexpr int64_t kRows = 40'000;
  for (const int64_t row : {int64_t{0}, random.Between(1, kRows - 2), kRows - 1}) {
    Columns inputs = reference::RandomInputs(random, op.expression, kRows, true);
    inputs[1].bits[row] = Encode(DType::kFloat32, row == 0 ? 128 : NAN);
    inputs[0].bits[row] = 0;
    inputs[2].bits[row] = 1;
    ASSERT_TRUE(Runs(op, inputs));
    inputs[0].bits[row] = 1;
    ASSERT_TRUE(MustDecline(op, inputs));
    inputs[2] = random.Mask(kRows, 0);
    ASSERT_TRUE(MustDecline(op, inputs));
  }
}

TEST_P(FusedMapTest, ACastBeforeTheFilterFailsInAnyRow) {
  reference::ExpressionBuilder builder;
  const int whole = builder.Apply(Cast{DType::kUint32}, {builder.AddColumn(DType::kFloat64)});
  builder.Keep(builder.AddColumn(DType::kBool));
  const FusedMap op = {builder.expression(), {whole}};
  Columns inputs = reference::RandomInputs(random, op.expression, 20'000, true);
  ASSERT_TRUE(Runs(op, inputs));
  inputs[0].bits[17'000] = Encode(DType::kFloat64, -1);
  inputs[1].bits[17'000] = 0;
  ASSERT_TRUE(MustDecline(op, inputs));
}

TEST_P(FusedMapTest, LargeFilter) {
  const FusedMap op = FilteredProduct();
  ASSERT_TRUE(Runs(op, reference::RandomInputs(random, op.expression, 2'000'003, false)));
}

}  // namespace
}  // namespace warpset::internal
