#include <cmath>
#include <limits>
#include <vector>

#include "warpset/tests/backend/operation_test.h"

namespace warpset::internal {
namespace {

class ElementwiseTest : public OperationTest {
 protected:
  static bool Accepts(const Op& op, const Columns& inputs) {
    return InferResults(op, reference::TypesOf(inputs)).ok();
  }

  // Every pair of extremes, then anything.
  Columns Operands(DType dtype) {
    Columns operands = {random.Anything(dtype, 3000), random.Anything(dtype, 3000)};
    const std::vector<uint64_t> extremes = Generator::Extremes(dtype).bits;
    for (size_t i = 0; i < extremes.size() * extremes.size(); ++i) {
      operands[0].bits[i] = extremes[i / extremes.size()];
      operands[1].bits[i] = extremes[i % extremes.size()];
    }
    return operands;
  }
};
WARPSET_ON_EVERY_BACKEND(ElementwiseTest);

TEST_P(ElementwiseTest, EveryUnaryFunctionAndDType) {
  int refused = 0;
  for (const DType dtype : kAllDTypes) {
    const Columns input = {Operands(dtype)[0]};
    for (int function = 1; function <= static_cast<int>(UnaryFunction::kLog); ++function) {
      const Unary op = {static_cast<UnaryFunction>(function)};
      if (Accepts(op, input)) {
        ASSERT_TRUE(MatchesReference(op, input));
      } else {
        ++refused;
      }
    }
  }
  EXPECT_EQ(refused, 3) << "the negative of bools, and the inverse of floats";
}

TEST_P(ElementwiseTest, EveryBinaryFunctionAndDType) {
  int refused = 0;
  for (const DType dtype : kAllDTypes) {
    const Columns inputs = Operands(dtype);
    for (int function = 1; function <= static_cast<int>(BinaryFunction::kPower); ++function) {
      const Binary op = {static_cast<BinaryFunction>(function)};
      if (Accepts(op, inputs)) {
        ASSERT_TRUE(MatchesReference(op, inputs));
      } else {
        ++refused;
      }
    }
  }
  EXPECT_EQ(refused, 11) << "the difference of bools, and five bitwise functions of floats";
}

// Random bits mostly overflow or underflow.
TEST_P(ElementwiseTest, ExponentialsAndPowersOfOrdinaryNumbers) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64}) {
    Columns operands = {{dtype}, {dtype}};
    for (int i = 0; i < 3000; ++i) {
      operands[0].bits.push_back(Encode(dtype, random.Between(-50'000, 50'000) / 997.0));
      operands[1].bits.push_back(Encode(dtype, random.Between(-40, 40) / 4.0));
    }
    ASSERT_TRUE(MatchesReference(Unary{UnaryFunction::kExp}, {operands[0]}));
    ASSERT_TRUE(MatchesReference(Binary{BinaryFunction::kPower}, operands));
  }
}

TEST_P(ElementwiseTest, EverySizeWithBroadcasts) {
  for (const int64_t size : random.Sizes()) {
    const DType dtype = random.OneOf(kEachWidth);
    const auto length = [&] { return random.OneIn(3) ? 1 : size; };
    const auto operand = [&] { return random.Anything(dtype, length()); };
    ASSERT_TRUE(MatchesReference(Unary{UnaryFunction::kNegative}, {random.Anything(dtype, size)}));
    ASSERT_TRUE(MatchesReference(Cast{DType::kFloat64}, {random.Anything(dtype, size)}));
    ASSERT_TRUE(MatchesReference(Binary{BinaryFunction::kSubtract}, {operand(), operand()}));
    ASSERT_TRUE(MatchesReference(Binary{BinaryFunction::kLess}, {operand(), operand()}));
    ASSERT_TRUE(MatchesReference(Where{}, {random.Mask(length(), 0.5), operand(), operand()}));
  }
  ASSERT_TRUE(MatchesReference(Binary{}, {Column::Of({1}), {DType::kInt32}}));
}

TEST_P(ElementwiseTest, CastBetweenEveryTwoDTypes) {
  for (const DType from : kAllDTypes) {
    for (const DType to : kAllDTypes) {
      Column values = Operands(from)[0];
      if (IsFloat(from) && IsInteger(to)) {
        const Number end = (Number{1} + BitMask(to)) / (IsSigned(to) ? 2 : 1);
        const Number least = IsSigned(to) ? -end : 0;
        std::erase_if(values.bits, [&](uint64_t bits) {
          const Number whole = std::trunc(Decode(from, bits));
          return !(whole >= least && whole < end);
        });
        // The float just below the range's end, and the one at its start.
        values.bits.insert(values.bits.end(), {Encode(from, end) - 1, Encode(from, least - 0.75)});
      }
      ASSERT_TRUE(MatchesReference(Cast{to}, {values}));
    }
  }
}

TEST_P(ElementwiseTest, CastNamesTheFirstFloatThatDoesNotFit) {
  for (const DType from : {DType::kFloat32, DType::kFloat64}) {
    for (const DType to : kAllDTypes) {
      if (!IsInteger(to)) continue;
      const Number end = (Number{1} + BitMask(to)) / (IsSigned(to) ? 2 : 1);
      const Number below = IsSigned(to) ? -end * 1.01 : -1;
      for (const Number bad : {end, below, std::numeric_limits<Number>::quiet_NaN()}) {
        Column values = random.Uniform(from, 20'000, 0, 127);
        for (int i = 0; i < 3; ++i) values.bits[random.Between(0, 19'999)] = Encode(from, bad);
        ASSERT_TRUE(MatchesReference(Cast{to}, {values}));
      }
    }
  }
}

TEST_P(ElementwiseTest, LargeInputs) {
  const int64_t length = 3'000'001;
  const Column left = random.Anything(DType::kInt32, length);
  const Column right = random.Anything(DType::kInt32, length);
  ASSERT_TRUE(MatchesReference(Unary{UnaryFunction::kInvert}, {left}));
  ASSERT_TRUE(MatchesReference(Binary{BinaryFunction::kMultiply}, {left, right}));
  ASSERT_TRUE(MatchesReference(Cast{DType::kFloat32}, {left}));
  ASSERT_TRUE(MatchesReference(Where{}, {random.Mask(length, 0.5), left, right}));
}

}  // namespace
}  // namespace warpset::internal
