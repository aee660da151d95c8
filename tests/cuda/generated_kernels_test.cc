// Compiles what the server would generate, which needs no GPU.
#include <gmock/gmock.h>

#include <array>
#include <vector>

#include "warpset/cuda/jit/nvrtc.h"
#include "warpset/cuda/jit/segmented_source.h"
#include "warpset/ops/op.h"
#include "warpset/tests/support/functions.h"

namespace warpset::internal::gpu {
namespace {

class GeneratedKernelsTest : public testing::Test {
 protected:
  int Load(DType dtype, bool is_constant = false) {
    return Append({Expression::Load{inputs_++, is_constant}, dtype});
  }

  // Empty if the function doesn't take such operands.
  template <typename Function>
  std::optional<int> Apply(Function function, absl::InlinedVector<int, 3> operands) {
    std::vector<ArrayType> types;
    for (const int operand : operands) types.push_back({expression_.terms[operand].dtype, {2, 2}});
    const ResultTypes results = InferResults(function, types);
    if (!results.ok()) return std::nullopt;
    return Append({function, results->front().dtype, std::move(operands), expression_.mask});
  }

  // One term that depends on all of them, so that none is left out of the source.
  int Combine(const std::vector<std::optional<int>>& terms) {
    int total = Load(DType::kFloat64, /*is_constant=*/true);
    for (const std::optional<int> term : terms) {
      if (term) total = *Apply(Binary{}, {total, *Apply(Cast{DType::kFloat64}, {*term})});
    }
    return total;
  }

  // Two filters, with casts that can fail before, between and after them. Gives the last cast.
  int Filter() {
    const int column = Load(DType::kFloat32);
    const int limit = Load(DType::kInt32, /*is_constant=*/true);
    const auto below = [&] {
      return *Apply(Binary{BinaryFunction::kLess}, {*Apply(Cast{DType::kInt32}, {column}), limit});
    };
    expression_.mask = below();
    const int outer = expression_.mask;
    expression_.mask = *Apply(Binary{BinaryFunction::kAnd}, {outer, below()});
    return *Apply(Cast{DType::kInt16}, {Load(DType::kFloat64)});
  }

  // Every reducer that `Fused` supports and that takes the dtype.
  template <typename Fused>
  void AddAggregates(DType dtype, std::vector<Aggregate>& aggregates) {
    const int term = Load(dtype);
    const std::array<ArrayType, 1> input = {{{dtype, {2, 2}}}};
    for (int code = 1; code <= static_cast<int>(Reducer::kXor); ++code) {
      const auto reducer = static_cast<Reducer>(code);
      if (Fused::Supports(reducer) && InferResults(Reduce{reducer}, input).ok()) {
        aggregates.push_back({reducer, term});
      }
    }
  }

  static void ExpectToCompile(const FusedOp& op, int architecture = 90) {
    ExpectToCompile(KernelsOf(op), architecture);
  }

  static void ExpectToCompile(const std::vector<KernelSource>& sources, int architecture = 90) {
    const absl::StatusOr<Nvrtc> compiler = Nvrtc::Load();
    ASSERT_TRUE(compiler.ok()) << compiler.status();
    EXPECT_FALSE(sources.empty());
    for (const KernelSource& source : sources) {
      const absl::StatusOr<Nvrtc::Binary> binary = compiler->Compile(source, architecture);
      ASSERT_TRUE(binary.ok()) << source.name << ": " << binary.status() << source.definitions;
      EXPECT_FALSE(binary->image.empty());
    }
  }

  Expression expression_;

 private:
  int Append(Expression::Term term) {
    expression_.terms.push_back(std::move(term));
    return static_cast<int>(expression_.terms.size()) - 1;
  }

  int inputs_ = 0;
};

TEST_F(GeneratedKernelsTest, EveryFunctionOfEveryDType) {
  std::vector<int> results;
  const int mask = Load(DType::kBool);
  for (const DType dtype : kAllDTypes) {
    const int x = Load(dtype, /*is_constant=*/true);
    std::vector<std::optional<int>> terms = {Apply(Where{}, {mask, x, x})};
    for (int code = 1; code <= static_cast<int>(UnaryFunction::kLog); ++code) {
      terms.push_back(Apply(Unary{static_cast<UnaryFunction>(code)}, {x}));
    }
    for (int code = 1; code <= static_cast<int>(BinaryFunction::kPower); ++code) {
      terms.push_back(Apply(Binary{static_cast<BinaryFunction>(code)}, {x, x}));
    }
    for (const DType to : kAllDTypes) terms.push_back(Apply(Cast{to}, {x}));
    results.push_back(Combine(terms));
  }
  ExpectToCompile(FusedMap{expression_, results});
}

TEST_F(GeneratedKernelsTest, AFilteredMapOfEveryWidthAndItsCount) {
  const std::vector results = {Filter(), Load(DType::kBool), Load(DType::kUint32),
                               Load(DType::kInt64)};
  ExpectToCompile(FusedMap{expression_, results}, 80);
  ExpectToCompile(FusedMap{expression_, {}}, 120);
}

TEST_F(GeneratedKernelsTest, EveryReducerOfNumbers) {
  Filter();
  std::vector<Aggregate> aggregates;
  for (const DType dtype : {DType::kInt8, DType::kFloat32})
    AddAggregates<FusedReduce>(dtype, aggregates);
  ExpectToCompile(FusedReduce{expression_, aggregates});
}

TEST_F(GeneratedKernelsTest, EveryReducerOfBoolsForACardNewerThanTheCompiler) {
  std::vector<Aggregate> aggregates;
  AddAggregates<FusedReduce>(DType::kBool, aggregates);
  ExpectToCompile(FusedReduce{expression_, aggregates}, 990);
}

TEST_F(GeneratedKernelsTest, AGroupByWithSeveralKeysAndEveryReducer) {
  const std::vector keys = {Filter(), Load(DType::kFloat32), Load(DType::kBool)};
  std::vector<Aggregate> aggregates;
  for (const DType dtype : {DType::kInt64, DType::kFloat32})
    AddAggregates<FusedGroupBy>(dtype, aggregates);
  ExpectToCompile(FusedGroupBy{expression_, keys, aggregates});
}

TEST_F(GeneratedKernelsTest, AGroupByWithNoAggregates) {
  const std::vector keys = {Load(DType::kUint8)};
  ExpectToCompile(FusedGroupBy{expression_, keys, {}}, 80);
}

TEST_F(GeneratedKernelsTest, AFoldOfMixedWidthsWithAConstant) {
  using enum DType;
  ExpectToCompile(
      KernelsOf(SegmentedFold{OperatorOn(LastRowWithout(3), {kInt8, kFloat64, kBool, kInt8})}), 80);
}

TEST_F(GeneratedKernelsTest, AnExclusiveScanThatWidens) {
  const RowOperator add = OperatorOn(FunctionOf(BinaryFunction::kAdd), {DType::kFloat64});
  const std::vector<ArrayType> inputs(2, {DType::kFloat32, {1, 1}});
  ExpectToCompile(KernelsOf(SegmentedScan{add, /*has_keys=*/false, /*exclusive=*/true}, inputs));
}

TEST_F(GeneratedKernelsTest, AFoldOfTheMostLongTerms) {
  TracedFunction function = {1, 0, {}, {TracedFunction::kMostTerms + 1}};
  for (uint32_t i = 0; i < TracedFunction::kMostTerms; ++i) {
    const Binary term = {i % 2 == 0 ? BinaryFunction::kPower : BinaryFunction::kFloorDivide};
    function.terms.push_back({term, {i, i + 1}});
  }
  ExpectToCompile(KernelsOf(SegmentedFold{OperatorOn(function, {DType::kFloat64})}));
}

TEST_F(GeneratedKernelsTest, AScanOfTheWidestRow) {
  const std::vector dtypes(TracedFunction::kMostColumns, DType::kInt64);
  const std::vector<ArrayType> inputs(dtypes.size(), {DType::kInt64, {1, 1}});
  ExpectToCompile(KernelsOf(
      SegmentedScan{OperatorOn(MultiplyMatrices(4), dtypes), /*has_keys=*/false}, inputs));
}

}  // namespace
}  // namespace warpset::internal::gpu
