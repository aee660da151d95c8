// Order is checked once, remembered, and spares later steps their work.
#include <gmock/gmock.h>

#include <cmath>
#include <cstdint>

#include "warpset/tests/plan/plan_fixture.h"

namespace warpset::internal {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

using OrderingTest = PlanFixture;
WARPSET_ON_EVERY_BACKEND(OrderingTest);

TEST_P(OrderingTest, UnsortedInputIsRefusedWithItsFirstIndexOutOfOrder) {
  const Value all = Step(SetOperation{SetKind::kUnion}, {Ints({3, 1}), Ints({2})});
  for (int attempt = 0; attempt < 2; ++attempt) {
    EXPECT_THAT(ErrorOf(all), StartsWith(R"(INVALID_ARGUMENT: step "s0" (set_union): the first )"
                                         "input isn't sorted ascending: index 1 "));
  }
  const Value zigzag = Ints({5, 5, 4, 6, 0, 7});
  EXPECT_THAT(ErrorOf(Step(SetOperation{.descending = true}, {Ints({3, 1}), zigzag})),
              HasSubstr("the second input isn't sorted descending: index 3 "));
  EXPECT_THAT(ErrorOf(Step(SearchSorted{}, {zigzag, zigzag})),
              HasSubstr("the first input isn't sorted ascending: index 2 "));
}

TEST_P(OrderingTest, EachSourceIsCheckedOnceEverAndNoResultAtAll) {
  const Value a = Ints({1, 2, 3, 5});
  const Value b = Ints({2, 4, 6});
  const Value all = Step(SetOperation{SetKind::kUnion}, {a, b});
  const Value rest = Step(SetOperation{}, {Step(Slice{.start = 1}, {all}), a});
  EXPECT_EQ(Results({rest})[0], Column::Of({4, 6}));
  EXPECT_EQ(spy_->TakeLog(), (Log{"check", "check", "set_union", "set_difference"}));
  for (const ArrayView& input : spy_->last_inputs()) EXPECT_TRUE(input.order.distinct);

  EXPECT_TRUE(Only(rest, Use::kStore).array.order().distinct);
  EXPECT_EQ(spy_->TakeLog(), (Log{"set_union", "set_difference", "slice"}));
}

TEST_P(OrderingTest, DistinctnessIsLearntForAStoredArrayButNotForATemporary) {
  const Value sorted = Step(Sort{}, {Ints({3, 1, 2})});
  Only(Step(Unique{}, {sorted}), Use::kReturn);
  EXPECT_EQ(spy_->TakeLog(), (Log{"check", "sort", "unique"}));

  sources_.push_back(Only(sorted, Use::kStore).array);
  Only(Step(Unique{}, {Value::Source(1)}), Use::kReturn);
  EXPECT_EQ(spy_->TakeLog(), (Log{"sort", "check"}));
}

TEST_P(OrderingTest, UniqueAndIsInSortOnlyWhatIsUnsorted) {
  const Value messy = Ints({2, 9, 2, 1});
  const Value tidy = Ints({1, 2, 2});
  EXPECT_EQ(Results({Step(Unique{}, {messy}), Step(Unique{}, {tidy})}),
            (Columns{Column::Of({1, 2, 9}), Column::Of({1, 2})}));
  EXPECT_EQ(spy_->TakeLog(), (Log{"check", "sort", "unique", "check", "unique"}));

  EXPECT_EQ(Results({Step(IsIn{}, {messy, tidy}), Step(IsIn{}, {tidy, messy})}),
            (Columns{Column::Of({true, false, true, true}), Column::Of({true, true, true})}));
  EXPECT_EQ(spy_->TakeLog(), (Log{"isin", "sort", "isin"}));
  EXPECT_EQ(Download(sources_[0]), Column::Of({2, 9, 2, 1}));
}

TEST_P(OrderingTest, UniqueKeepsTheFirstOfEqualFloats) {
  const Value floats = Source(Column::Of({NAN, -0.0F, -NAN, 0.0F}));
  EXPECT_EQ(Results({Step(Unique{}, {floats})})[0], Column::Of({-0.0F, NAN}));
}

TEST_P(OrderingTest, StepsThatWouldChangeNothingAreSkipped) {
  Value value = Step(Arange{DType::kInt32, 0, 2, 3});
  for (const Op& op : {Op(Sort{}), Op(Unique{}), Op(Cast{DType::kInt32}), Op(Concatenate{})}) {
    value = Step(op, {value});
  }
  EXPECT_EQ(Results({value})[0], Column::Of({0, 2, 4}));
  EXPECT_EQ(spy_->TakeLog(), Log{"arange"});

  EXPECT_EQ(Results({Second(Step(Unique{true}, {value}))})[0], Column::Of<int64_t>({1, 1, 1}));
  EXPECT_EQ(Results({Step(Sort{.descending = true}, {value})})[0], Column::Of({4, 2, 0}));
}

TEST_P(OrderingTest, ASortIsSkippedOnlyIfLaterKeysHaveNoTiesToSettle) {
  const Value ties = Ints({1, 1, 2});
  const Value falling = Ints({9, 8, 7});
  const auto second_column = [&](int key_columns, Value first) {
    return Results({Second(Step(Sort{key_columns}, {first, falling}))})[0];
  };
  EXPECT_EQ(second_column(1, ties), Column::Of({9, 8, 7}));
  EXPECT_EQ(second_column(2, Ints({1, 2, 3})), Column::Of({9, 8, 7}));
  EXPECT_EQ(spy_->TakeLog(), (Log{"check", "check"}));
  EXPECT_EQ(second_column(2, ties), Column::Of({8, 9, 7}));
  EXPECT_EQ(spy_->TakeLog(), (Log{"check", "sort"}));
}

}  // namespace
}  // namespace warpset::internal
