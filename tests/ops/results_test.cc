// The dtypes, lengths and order that operations promise.
#include <gtest/gtest.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "warpset/ops/element_dispatch.h"
#include "warpset/tests/ops/inference.h"

namespace warpset::internal {
namespace {

using enum DType;

TEST(ResultsTest, SetOperations) {
  const auto of_kind = [](SetKind kind) {
    return Inferred(SetOperation{kind}, {Of(kUint8, 10, kRising), Of(kUint8, 3, kRisingSet)});
  };
  EXPECT_EQ(of_kind(SetKind::kDifference), "uint8[7..10] up");
  EXPECT_EQ(of_kind(SetKind::kIntersection), "uint8[0..3] up distinct");
  EXPECT_EQ(of_kind(SetKind::kUnion), "uint8[10..13] up");
  EXPECT_EQ(of_kind(SetKind::kSymmetricDifference), "uint8[7..13] up");
  EXPECT_EQ(of_kind(SetKind::kMerge), "uint8[13] up");

  const ArrayType set = Of(kInt64, 4, kRisingSet);
  EXPECT_EQ(Inferred(SetOperation{SetKind::kUnion}, {set, set}), "int64[4..8] up distinct");
  EXPECT_EQ(Inferred(SetOperation{SetKind::kMerge}, {set, set}), "int64[8] up");
  EXPECT_EQ(Inferred(SetOperation{.descending = true, .value_columns = 1},
                     {Between(kInt64, 0, 9), Of(kInt64, 2), Of(kBool, 4, kRising)}),
            "int64[2..4] down, bool[2..4] up");
}

TEST(ResultsTest, Reductions) {
  using enum Reducer;
  const ArrayType keys = Of(kInt32, 9, kRising);
  EXPECT_EQ(Inferred(ReduceByKey{}, {keys}), "int32[1..9] up distinct");
  EXPECT_EQ(Inferred(ReduceByKey{2, {kSum, kLast}}, {keys, Of(kBool, 9), keys, keys}),
            "int32[1..9] up, bool[1..9], int64[1..9], int32[1..9] up");
  EXPECT_EQ(Inferred(Reduce{kProd}, {Of(kUint8, 0)}), "uint64[1]");
  EXPECT_EQ(Inferred(Reduce{kMean}, {Of(kFloat32, 0)}), "float32[1]");
  EXPECT_EQ(Inferred(Reduce{kMin}, {Between(kInt8, 0, 1)}), "int8[1]");
  EXPECT_EQ(Inferred(Cumsum{}, {Of(kBool, 3)}), "int64[3] up");
  EXPECT_EQ(Inferred(Cumsum{}, {Of(kUint64, 3, kRisingSet)}), "uint64[3]");
}

TEST(ResultsTest, GeneratedArrays) {
  EXPECT_EQ(Inferred(Full{kInt8, -128, 5}, {}), "int8[5] up down");
  EXPECT_EQ(Inferred(Full{kBool, true}, {Between(kInt8, 2, 4)}), "bool[2..4] up down");
  EXPECT_EQ(Inferred(Arange{kUint8, 255, -1, 256}, {}), "uint8[256] down distinct");
  EXPECT_EQ(Inferred(Arange{kInt64, INT64_MIN, UINT64_MAX, 2}, {}), "int64[2] up distinct");
  EXPECT_EQ(Inferred(Arange{kFloat32, 1e9, 0.5, 4}, {}), "float32[4] up");
  EXPECT_EQ(Inferred(Arange{kInt8}, {Between(kInt8, 0, 999)}), "int8[0..999] up distinct");
  EXPECT_EQ(Inferred(Fill{1, 5, 0}, {Of(kInt8, 5, kRising)}), "int8[5]");
}

TEST(ResultsTest, CompactionSortAndSearch) {
  const ArrayType set = Of(kInt64, 33, kRisingSet);
  EXPECT_EQ(Inferred(Ballot{}, {Between(kBool, 32, 33)}), "uint32[1..2]");
  EXPECT_EQ(Inferred(Filter{}, {Between(kBool, 0, 99), set}), "int64[0..33] up distinct");
  EXPECT_EQ(Inferred(Unique{true}, {Of(kUint8, 999)}), "uint8[1..256] up distinct, int64[1..256]");
  EXPECT_EQ(Inferred(Unique{}, {set}), "int64[33] up distinct");
  EXPECT_EQ(Inferred(Sort{2, true}, {set, set}), "int64[33] down distinct, int64[33]");
  EXPECT_EQ(Inferred(IsIn{}, {set, Of(kInt64, 2)}), "bool[33]");
  EXPECT_EQ(Inferred(SearchSorted{}, {Of(kInt64, 2), set}), "int64[33] up");
  EXPECT_EQ(Inferred(Take{}, {set, Of(kUint8, 2)}), "int64[2]");
  EXPECT_EQ(Inferred(Slice{.step = -2}, {set}), "int64[17] down distinct");
  EXPECT_EQ(Inferred(Concatenate{}, {set, set}), "int64[66]");
}

TEST(ResultsTest, CastsKeepOnlyTheOrderThatCannotBeLost) {
  const auto cast = [](DType from, DType to) {
    return Inferred(Cast{to}, {Of(from, 2, kRisingSet)});
  };
  EXPECT_EQ(cast(kUint32, kInt64), "int64[2] up distinct");
  EXPECT_EQ(cast(kInt32, kFloat64), "float64[2] up distinct");
  EXPECT_EQ(cast(kBool, kInt8), "int8[2] up distinct");
  EXPECT_EQ(cast(kInt32, kFloat32), "float32[2] up");
  EXPECT_EQ(cast(kFloat32, kInt64), "int64[2] up");
  EXPECT_EQ(cast(kInt32, kUint64), "uint64[2]");
  EXPECT_EQ(cast(kUint64, kInt64), "int64[2]");
  EXPECT_EQ(cast(kFloat64, kBool), "bool[2]");
}

TEST(ResultsTest, LengthOneBroadcasts) {
  EXPECT_EQ(Inferred(Binary{}, {Of(kInt8, 1), Of(kInt8, 0)}), "int8[0]");
  EXPECT_EQ(Inferred(Binary{}, {Of(kInt8, 1), Between(kInt8, 0, 7)}), "int8[0..7]");
  EXPECT_EQ(Inferred(Binary{}, {Between(kInt8, 0, 3), Of(kInt8, 7)}), "int8[7]");
  EXPECT_EQ(Inferred(Where{}, {Between(kBool, 2, 6), Of(kInt8, 1), Between(kInt8, 4, 9)}),
            "int8[4..6]");
}

std::optional<DType> InferredDType(const Op& op, const std::vector<ArrayType>& inputs) {
  const ResultTypes results = InferResults(op, inputs);
  return results.ok() ? std::optional(results->front().dtype) : std::nullopt;
}

// Otherwise a back end would write elements of one width into an array of another.
TEST(ResultsTest, ElementwiseDTypesAreThoseThatTheFunctionsCompute) {
  for (const DType dtype : kAllDTypes) {
    for (int number = 0; number < 32; ++number) {
      const Unary unary = {static_cast<UnaryFunction>(number)};
      const Binary binary = {static_cast<BinaryFunction>(number)};
      std::optional<DType> of_one;
      std::optional<DType> of_two;
      VisitDType(dtype, [&]<typename T>(std::type_identity<T>) {
        element::VisitUnary<T>(unary.function,
                               [&](auto f) { of_one = DTypeOf<decltype(f(T{}))>(); });
        element::VisitBinary<T>(binary.function,
                                [&](auto f) { of_two = DTypeOf<decltype(f(T{}, T{}))>(); });
      });
      const ArrayType operand = Of(dtype, 2);
      EXPECT_EQ(InferredDType(unary, {operand}), of_one) << Name(unary);
      EXPECT_EQ(InferredDType(binary, {operand, operand}), of_two) << Name(binary);
    }
  }
}

TEST(ResultsTest, FunctionsHaveTheirOwnNames) {
  EXPECT_EQ(OpName(Unary{UnaryFunction::kIsFinite}), "isfinite");
  EXPECT_EQ(OpName(Binary{BinaryFunction::kXor}), "xor");
  EXPECT_EQ(OpName(Binary{BinaryFunction::kGreaterEqual}), "greater_equal");
  EXPECT_EQ(OpName(Binary{static_cast<BinaryFunction>(99)}), "binary");
}

}  // namespace
}  // namespace warpset::internal
