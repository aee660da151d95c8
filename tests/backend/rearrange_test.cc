#include <array>
#include <limits>
#include <optional>

#include "warpset/tests/backend/operation_test.h"

namespace warpset::internal {
namespace {

class RearrangeTest : public OperationTest {
 protected:
  // One that `dtype` holds, with bytes that differ.
  Scalar AnyValue(DType dtype) {
    const Number value = Decode(dtype, random.Next() & BitMask(dtype));
    if (IsFloat(dtype)) return value == value ? static_cast<double>(value) : -0.0;
    return value < 0 ? Scalar(static_cast<int64_t>(value)) : Scalar(static_cast<uint64_t>(value));
  }

  testing::AssertionResult FillsMatch(DType dtype, int64_t length) {
    const Columns input = {random.Anything(dtype, length)};
    const int64_t start = random.Between(0, length);
    Fill fill = {AnyValue(dtype), static_cast<uint64_t>(start)};
    if (!random.OneIn(4)) fill.count = random.Between(0, length - start);
    const testing::AssertionResult result = MatchesReference(fill, input);
    if (!result) return result;
    return random.OneIn(3)
               ? MatchesReference(Full{dtype, AnyValue(dtype)}, input)
               : MatchesReference(Full{dtype, AnyValue(dtype), static_cast<uint64_t>(length)}, {});
  }
};
WARPSET_ON_EVERY_BACKEND(RearrangeTest);

TEST_P(RearrangeTest, FillAtEverySize) {
  for (const int64_t size : random.Sizes()) {
    for (const DType dtype : kEachWidth) ASSERT_TRUE(FillsMatch(dtype, size));
  }
}

TEST_P(RearrangeTest, FillWithEveryDType) {
  for (const DType dtype : kAllDTypes) {
    ASSERT_TRUE(FillsMatch(dtype, random.Between(1, 100)));
    ASSERT_TRUE(MatchesReference(Fill{0}, {random.Anything(dtype, 77)}));
    ASSERT_TRUE(MatchesReference(Fill{1, 77, 0}, {random.Anything(dtype, 77)}));
  }
}

TEST_P(RearrangeTest, Arange) {
  for (const DType dtype : kAllDTypes) {
    ASSERT_TRUE(MatchesReference(Arange{dtype, 1, -1, 2}, {}));
    if (dtype == DType::kBool) continue;
    ASSERT_TRUE(MatchesReference(Arange{dtype, 3, 2}, {random.Anything(AnyDType(), 60)}));
  }
  for (const uint64_t size : random.Sizes()) {
    ASSERT_TRUE(MatchesReference(Arange{DType::kInt32, 1000, -7, size}, {}));
  }
  ASSERT_TRUE(
      MatchesReference(Arange{DType::kUint64, ~uint64_t{0}, -(int64_t{1} << 52), 4096}, {}));
  ASSERT_TRUE(MatchesReference(Arange{DType::kFloat32, -0.7, 0.1, 50'000}, {}));
  ASSERT_TRUE(MatchesReference(Arange{DType::kFloat64, 1e9, -1.0 / 3, 50'000}, {}));
}

TEST_P(RearrangeTest, TakeWithEveryWidthAndIndexDType) {
  for (const DType index : kAllDTypes) {
    if (!IsInteger(index)) continue;
    const int64_t length = ByteWidth(index) == 1 ? 127 : 30'000;
    for (const DType values : kEachWidth) {
      const Column indices = random.Uniform(index, random.OneOf(random.Sizes()),
                                            IsSigned(index) ? -length : 0, length - 1);
      ASSERT_TRUE(MatchesReference(Take{}, {random.Anything(values, length), indices}));
    }
  }
  ASSERT_TRUE(MatchesReference(Take{}, {{DType::kInt8}, {DType::kInt64}}));
}

TEST_P(RearrangeTest, TakeNamesTheFirstIndexOutOfRange) {
  for (const DType index : {DType::kInt8, DType::kUint32, DType::kInt64, DType::kUint64}) {
    for (const int64_t bad : {int64_t{100}, int64_t{-101}, std::numeric_limits<int64_t>::max()}) {
      Column indices = random.Uniform(index, 90'000, 0, 99);
      for (int i = 0; i < 3; ++i) indices.bits[random.Between(0, 89'999)] = Encode(index, bad);
      ASSERT_TRUE(MatchesReference(Take{}, {random.Anything(DType::kInt32, 100), indices}));
    }
  }
}

TEST_P(RearrangeTest, Slice) {
  constexpr std::array<int64_t, 7> kSteps = {
      1, -1, 2, -3, 1000, int64_t{1} << 62, -(int64_t{1} << 62)};
  for (const int64_t size : random.Sizes()) {
    const auto bound = [&] {
      return random.OneIn(2) ? std::nullopt : std::optional(random.Between(-size - 2, size + 2));
    };
    const Columns input = {random.Anything(random.OneOf(kEachWidth), size)};
    ASSERT_TRUE(MatchesReference(Slice{.step = -1}, input));
    ASSERT_TRUE(MatchesReference(Slice{bound(), bound(), random.OneOf(kSteps)}, input));
  }
}

TEST_P(RearrangeTest, Concatenate) {
  for (const DType dtype : kEachWidth) {
    for (const int parts : {1, 2, 7, 161, 400}) {
      Columns inputs;
      for (int i = 0; i < parts; ++i) {
        const int64_t length = i % 50 < 7 ? random.OneOf(random.Sizes()) : random.Between(1, 40);
        inputs.push_back(random.Anything(dtype, i == 3 ? 0 : length));
      }
      ASSERT_TRUE(MatchesReference(Concatenate{}, inputs));
    }
  }
}

TEST_P(RearrangeTest, LargeInputs) {
  for (const DType dtype : kEachWidth) ASSERT_TRUE(FillsMatch(dtype, Millions()));
  ASSERT_TRUE(MatchesReference(Arange{DType::kInt64, -5, 3, 3'000'001}, {}));
  const Column values = random.Anything(DType::kFloat32, 2'000'000);
  ASSERT_TRUE(MatchesReference(
      Take{}, {values, random.Uniform(DType::kInt64, 3'000'000, -2'000'000, 1'999'999)}));
  ASSERT_TRUE(MatchesReference(Slice{.step = -1}, {values}));
  const Column few = random.Anything(DType::kInt64, 5);
  ASSERT_TRUE(
      MatchesReference(Concatenate{}, {few, random.Anything(DType::kInt64, 2'200'000), few}));
}

}  // namespace
}  // namespace warpset::internal
