#pragma once

#include <gtest/gtest.h>

#include <array>

#include "warpset/tests/backend/reference/trial.h"
#include "warpset/tests/support/backend_test.h"
#include "warpset/tests/support/column.h"
#include "warpset/tests/support/generator.h"

namespace warpset::internal {

// A dtype of each width, for columns that are only moved.
inline constexpr std::array kEachWidth = {DType::kUint8, DType::kInt16, DType::kFloat32,
                                          DType::kUint64};

inline constexpr std::array kAllSetKinds = {SetKind::kDifference, SetKind::kIntersection,
                                            SetKind::kUnion, SetKind::kSymmetricDifference,
                                            SetKind::kMerge};

// Tests loop over their cases, and stop at the first that fails. Those named Large take millions
// of elements or thousands of cases, and those named Huge billions of elements; the rest are
// light enough for a sanitizer. $WARPSET_TEST_SEED gives other inputs.
class OperationTest : public BackendTest {
 protected:
  testing::AssertionResult MatchesReference(const Op& op, const Columns& inputs) {
    return Passes(reference::Compare(stream(), random, op, inputs));
  }

  // The results, or none after a failure.
  Columns Evaluate(const Op& op, const Columns& inputs) {
    const absl::StatusOr<Columns> results =
        reference::RunGuarded(stream(), random, op, inputs, reference::TypesOf(inputs));
    EXPECT_TRUE(Passes(results.status()));
    return results.value_or(Columns());
  }

  static testing::AssertionResult Passes(const absl::Status& status) {
    if (status.ok()) return testing::AssertionSuccess();
    return testing::AssertionFailure() << status.message() << "; seed " << Generator::DefaultSeed();
  }

  int64_t SeveralTiles() { return random.Between(40'000, 70'000); }
  int64_t Millions() { return random.OneIn(4) ? 5'000'003 : random.Between(1'000'000, 2'500'000); }
  DType AnyDType() { return random.OneOf(kAllDTypes); }

  Generator random{Generator::DefaultSeed()};
};

}  // namespace warpset::internal
