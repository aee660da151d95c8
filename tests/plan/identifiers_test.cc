// Every uint64 here stands for an identifier, by a map that keeps the order. The reference works on
// the numbers, and the plan on the identifiers.
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <string>
#include <variant>
#include <vector>

#include "warpset/tests/backend/reference/reference.h"
#include "warpset/tests/plan/checked_plan_fixture.h"
#include "warpset/tests/support/transfer.h"

namespace warpset::internal {
namespace {

using ::testing::HasSubstr;

constexpr DType kStandIn = DType::kUint64;

std::string BigEndian(uint64_t number, int bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(number >> (8 * bytes));
  return text;
}

// Puts a number's bytes at eight places, in order. The other bytes are alike in all identifiers, or
// else depend on the bytes before them, and so decide no comparison.
class IdentifierMap {
 public:
  IdentifierMap(Generator& random, DType dtype)
      : dtype_(dtype), is_place_(ByteWidth(dtype)), mixes_(random.OneIn(2)) {
    const int64_t layout = random.Between(0, 3);
    for (int placed = 0; placed < 8;) {
      const int64_t last = std::ssize(is_place_) - 1;
      const int64_t place = layout == 0   ? placed
                            : layout == 1 ? last - placed
                                          : random.Between(0, last);
      if (!is_place_[place]) ++placed;
      is_place_[place] = true;
    }
  }

  DType dtype() const { return dtype_; }

  std::string operator()(uint64_t number) const {
    std::string bytes;
    uint64_t filler = 0xf0;
    for (const bool is_place : is_place_) {
      bytes += static_cast<char>(is_place ? number >> 56 : filler);
      if (mixes_) filler = filler * 37 + static_cast<uint8_t>(bytes.back());
      if (is_place) number <<= 8;
    }
    return bytes;
  }

  std::string BytesOf(const Column& column) const {
    if (column.dtype != kStandIn) return column.ToBytes();
    std::string bytes;
    for (const uint64_t number : column.bits) bytes += (*this)(number);
    return bytes;
  }

 private:
  DType dtype_;
  std::vector<bool> is_place_;
  bool mixes_;
};

class IdentifiersTest : public CheckedPlanFixture {
 protected:
  // Starts a plan, and says whether there is a round left to do.
  bool NextRound(int rounds) {
    StartPlan();
    results_.clear();
    length_ =
        random_.OneOf(std::array<int64_t, 6>{0, 2, 33, 1000, 16'385, random_.Between(3, 40'000)});
    return ++round_ <= rounds && !HasFailure();
  }

  // Spread evenly, with few values, or in a narrow range beside the extremes.
  Column Keys(int64_t length) {
    const int64_t kind = random_.Between(0, 3);
    Column keys = random_.Uniform(kStandIn, length, 0, kind == 0 ? 5 : length);
    for (uint64_t& key : keys.bits) key = kind == 1 ? key * 0x9e37'79b9'7f4a'7c15 : key;
    if (kind == 2 && length > 0) keys.bits[random_.Between(0, length - 1)] = ~uint64_t{0};
    return keys;
  }
  Known Ids() { return KnownSource(Keys(length_)); }
  Known IdsOrOne() { return KnownSource(Keys(random_.OneIn(3) ? 1 : length_)); }
  Known Numbers() { return KnownSource(random_.Uniform(DType::kInt16, length_, -3, 3)); }

  std::vector<Known> Apply(const Op& op, const std::vector<Known>& inputs) {
    return TryStep(op, inputs, /*may_fail=*/false);
  }
  void Want(const Op& op, const std::vector<Known>& inputs) {
    for (const Known& result : Apply(op, inputs)) {
      Output(result.value,
             random_.OneOf(std::array{Use::kReturn, Use::kReturn, Use::kCount, Use::kStore}));
      results_.push_back(result);
    }
  }

  void RunOnIdentifiers() {
    const IdentifierMap map(random_, random_.OneOf(kIdentifierDTypes));
    SCOPED_TRACE(testing::Message() << DTypeName(map.dtype()) << " in round " << round_);
    for (Array& source : sources_) {
      if (source.dtype() != kStandIn) continue;
      source = UploadBytes(stream(), map.dtype(), map.BytesOf(Download(source))).value();
    }
    const auto identifier = [&](const Scalar& number) {
      return Scalar::OfBytes(map(number.As<uint64_t>().value()));
    };
    for (Plan::Step& step : plan_.steps) {
      if (auto* fill = std::get_if<Fill>(&step.op)) fill->value = identifier(fill->value);
      if (auto* full = std::get_if<Full>(&step.op))
        *full = {map.dtype(), identifier(full->value), full->length};
    }
    plan_.optimize = !random_.OneIn(4);
    options_.small_bytes = 0;
    const absl::StatusOr<PlanOutcome> outcome = Execute();
    ASSERT_EQ(outcome.status(), absl::OkStatus());
    for (size_t i = 0; i < results_.size(); ++i) {
      SCOPED_TRACE(OpName(plan_.steps[results_[i].value.step].op));
      const Column& expected = results_[i].column;
      const auto& [dtype, length, array] = outcome->outputs[i];
      EXPECT_EQ(dtype, expected.dtype == kStandIn ? map.dtype() : expected.dtype);
      EXPECT_EQ(length, expected.size());
      if (plan_.outputs[i].use == Use::kCount) continue;
      EXPECT_TRUE(Bytes(array) == map.BytesOf(expected));
      const Order truth = reference::ExpectOrder(expected).order();
      EXPECT_LE(array.order().ascending, truth.ascending);
      EXPECT_LE(array.order().descending, truth.descending);
      EXPECT_LE(array.order().distinct, truth.distinct);
    }
  }

  Value BytesSource(DType dtype, const std::string& bytes) {
    sources_.push_back(UploadBytes(stream(), dtype, bytes).value());
    return Value::Source(static_cast<int>(sources_.size()) - 1);
  }
  std::string Bytes(const Array& array) { return DownloadBytes(stream(), array).value(); }
  std::string BytesOf(Value value) { return Bytes(Only(value, Use::kReturn).array); }

  int64_t length_ = 0;

 private:
  int round_ = 0;
  std::vector<Known> results_;
};
WARPSET_ON_EVERY_BACKEND(IdentifiersTest);

TEST_P(IdentifiersTest, SetOperations) {
  while (NextRound(40)) {
    const SetOperation op = {static_cast<SetKind>(random_.Between(1, 5)), random_.OneIn(3), 1};
    const int64_t b_length = random_.OneIn(3) ? length_ / 100 : length_;
    const Columns keys =
        random_.SortedPair(kStandIn, random_.OneOf(kAllShapes), length_, b_length, op.descending);
    Want(op, {KnownSource(keys[0]), KnownSource(keys[1]), Ids(), KnownSource(Keys(b_length))});
    RunOnIdentifiers();
  }
}

TEST_P(IdentifiersTest, ManySets) {
  while (NextRound(30)) {
    std::vector<Known> sets(4);
    for (Known& set : sets)
      set = Apply(Unique{}, {KnownSource(Keys(random_.Between(0, length_ / 4)))})[0];
    Known chain = Apply(AtLeast{random_.Between(1, 5)}, sets)[0];
    for (const Known& set : sets) {
      chain = Apply(SetOperation{static_cast<SetKind>(random_.Between(1, 4))}, {chain, set})[0];
    }
    Want(Unique{}, {chain});
    Want(AtLeast{random_.Between(1, 4)}, sets);
    Want(Overlaps{static_cast<int>(random_.Between(0, 3))}, sets);
    RunOnIdentifiers();
  }
}

TEST_P(IdentifiersTest, Sorts) {
  while (NextRound(30)) {
    const bool descending = random_.OneIn(2);
    Want(Sort{1, descending}, {Ids()});
    Want(Sort{random_.OneIn(2) ? 1 : 2, descending}, {Ids(), Numbers(), Numbers()});
    if (random_.OneIn(2)) Want(Sort{random_.OneIn(2) ? 1 : 2, descending}, {Numbers(), Ids()});
    if (random_.OneIn(2)) Want(Slice{0, 5}, Apply(Sort{1, descending}, {Ids()}));
    RunOnIdentifiers();
  }
}

TEST_P(IdentifiersTest, GroupsAndReductions) {
  using enum Reducer;
  const std::array reducers = {kMin, kMax, kFirst, kLast, kCount};
  while (NextRound(20)) {
    const std::vector<Known> rows = Apply(Sort{}, {Ids(), Ids(), Numbers()});
    Want(ReduceByKey{1, {random_.OneOf(reducers), kSum}}, rows);
    Want(ReduceByKey{1, {random_.OneOf(reducers)}}, {Numbers(), rows[1]});
    Want(Unique{.with_counts = true}, {Ids()});
    for (const Reducer reducer : reducers) Want(Reduce{reducer}, {rows[1]});
    RunOnIdentifiers();
  }
}

TEST_P(IdentifiersTest, Searches) {
  while (NextRound(16)) {
    // With these, a directory is built.
    if (random_.OneIn(3)) length_ = 35'000;
    const Known set = Ids();
    Column values = Keys(length_);
    for (uint64_t& value : values.bits)
      value = random_.OneIn(2) ? random_.OneOf(set.column.bits) : value;
    const Known sought = KnownSource(values);
    Want(IsIn{}, {sought, set});
    Want(SearchSorted{random_.OneIn(2)}, {Apply(Sort{}, {set})[0], sought});
    RunOnIdentifiers();
  }
}

TEST_P(IdentifiersTest, ComparisonsAndMoves) {
  using enum BinaryFunction;
  while (NextRound(20)) {
    const Known ids = Ids();
    const Binary compare = {
        random_.OneOf(std::array{kEqual, kNotEqual, kLess, kLessEqual, kGreater, kGreaterEqual})};
    const Known mask = Apply(compare, {ids, IdsOrOne()})[0];
    Want(Reduce{}, Apply(Filter{}, {Apply(compare, {IdsOrOne(), ids})[0], Numbers()}));
    Want(Filter{}, {mask, ids});
    Want(Filter{}, {mask, Numbers()});
    Want(Where{}, {mask, IdsOrOne(), IdsOrOne()});
    Want(Binary{random_.OneIn(2) ? kMinimum : kMaximum}, {ids, IdsOrOne()});
    Want(Take{}, {ids, KnownSource(random_.Uniform(DType::kInt32, 100, -length_,
                                                   std::max<int64_t>(length_ - 1, 0)))});
    Want(Slice{1, -1, random_.OneOf(std::array{1, 3, -2})}, {ids});
    Want(Concatenate{}, {ids, IdsOrOne()});
    Want(Fill{random_.Next(), static_cast<uint64_t>(length_ / 2)}, {ids});
    Want(Full{kStandIn, random_.Next()}, {ids});
    RunOnIdentifiers();
  }
}

TEST_P(IdentifiersTest, AHashIsThatOfEachWordInTurn) {
  for (const DType dtype : kIdentifierDTypes) {
    std::string bytes;
    uint64_t hash = 7;
    while (std::ssize(bytes) < ByteWidth(dtype)) {
      const uint64_t word = random_.Next();
      bytes += BigEndian(word, 8);
      hash = reference::Expect(Hash{hash}, {Column::Of({word})}).value()[0].column.bits[0];
    }
    EXPECT_EQ(Results({Step(Hash{7}, {BytesSource(dtype, bytes)})})[0], Column::Of({hash}));
  }
}

TEST_P(IdentifiersTest, PackedKeysAreOrderedAsTheirRowsAndUnpackToThem) {
  while (NextRound(24)) {
    const DType packed =
        random_.OneOf(std::array{DType::kUint64, DType::kBytes16, DType::kBytes32});
    std::vector<Known> columns;
    std::vector<Value> values;
    UnpackKeys unpack;
    for (int room = ByteWidth(packed); columns.size() < 5;) {
      const DType dtype = random_.OneOf(kAllDTypes);
      room -= ByteWidth(dtype);
      if (room < 0) break;
      values.push_back(
          columns.emplace_back(KnownSource(random_.Anything(dtype, length_ / 2))).value);
      unpack.dtypes.push_back(dtype);
    }
    const int step = Step(unpack, {Step(Sort{}, {Step(PackKeys{packed}, values)})}).step;
    const std::vector<Known> sorted = Apply(Sort{static_cast<int>(columns.size())}, columns);
    for (int i = 0; i < std::ssize(values); ++i) values[i] = Value::Result(step, i);
    const Columns results = Results(values);
    for (size_t i = 0; i < results.size(); ++i) {
      ASSERT_EQ(results[i].size(), length_ / 2);
      for (int64_t row = 0; row < results[i].size(); ++row) {
        ASSERT_TRUE(reference::KeyEqual(results[i][row], sorted[i].column[row])) << results[i];
      }
    }
  }
}

TEST_P(IdentifiersTest, PackedKeysHaveTheDocumentedBytes) {
  const std::string id = BigEndian(1, 8) + BigEndian(2, 8);
  const Value small = Source(Column::Of<int16_t>({-2}));
  const Value real = Source(Column::Of({-1.0F}));
  const Value key = Step(PackKeys{DType::kBytes32}, {small, BytesSource(DType::kUuid, id), real});
  EXPECT_EQ(BytesOf(key),
            BigEndian(0x7ffe, 2) + id + BigEndian(0x4080'0000, 4) + std::string(10, '\0'));
  EXPECT_EQ(BytesOf(Second(Step(UnpackKeys{{DType::kInt16, DType::kUuid}}, {key}))), id);
  EXPECT_EQ(Results({Step(PackKeys{DType::kUint64}, {small, real})})[0],
            Column::Of<uint64_t>({0x7ffe'4080'0000'0000}));
  EXPECT_EQ(Results({Step(UnpackKeys{{DType::kBool}}, {key})})[0], Column::Of({true}));
}

TEST_P(IdentifiersTest, ACastChangesOnlyTheDType) {
  const std::string bytes = BigEndian(1, 8) + BigEndian(2, 8);
  const Array cast =
      Only(Step(Cast{DType::kUuid}, {BytesSource(DType::kBytes16, bytes)}), Use::kStore).array;
  EXPECT_EQ(cast.dtype(), DType::kUuid);
  EXPECT_EQ(Bytes(cast), bytes);
  EXPECT_THAT(spy_->TakeLog(), testing::IsEmpty());
}

TEST_P(IdentifiersTest, WhatTheyLackIsRefused) {
  const Value ids = BytesSource(DType::kUuid, std::string(16, 'b') + std::string(16, 'a'));
  const Value bytes = BytesSource(DType::kBytes16, std::string(32, 'a'));
  const Value numbers = Ints({1, 2});
  const auto error_of = [&](const Op& op, const std::vector<Value>& inputs) {
    plan_.steps.clear();
    return ErrorOf(Step(op, inputs));
  };
  for (const Op& op :
       std::vector<Op>{Unary{UnaryFunction::kInvert}, Cumsum{}, Reduce{Reducer::kXor},
                       Arange{DType::kUuid}, ReduceByKey{1, {}, RunPredicate::kGap, 1}}) {
    EXPECT_THAT(error_of(op, {ids}), HasSubstr("uuid has no arithmetic"));
  }
  EXPECT_THAT(error_of(Binary{BinaryFunction::kXor}, {ids, ids}), HasSubstr("no arithmetic"));
  EXPECT_THAT(error_of(IsIn{}, {ids, bytes}), HasSubstr("cast them to one dtype"));
  EXPECT_THAT(error_of(IsIn{}, {ids, numbers}), HasSubstr("different kinds of key"));
  EXPECT_THAT(error_of(Cast{DType::kBytes32}, {ids}), HasSubstr("can't be cast"));
  EXPECT_THAT(error_of(Cast{DType::kUuid}, {numbers}), HasSubstr("can't be cast"));
  EXPECT_THAT(error_of(Take{}, {numbers, ids}), HasSubstr("not integers"));
  EXPECT_THAT(error_of(Fill{0}, {ids}), HasSubstr("doesn't fit in uuid"));
  EXPECT_THAT(error_of(Fill{Uuid{}}, {numbers}), HasSubstr("doesn't fit in int32"));
  EXPECT_THAT(error_of(SetOperation{}, {ids, ids}), HasSubstr("index 1 is less"));
  EXPECT_THAT(error_of(PackKeys{DType::kBytes16}, {ids, numbers}), HasSubstr("a row has 20 bytes"));
  EXPECT_THAT(error_of(PackKeys{}, {}), HasSubstr("no columns"));
  EXPECT_THAT(error_of(UnpackKeys{{DType::kInt8}}, {numbers}), HasSubstr("not int32"));
}

}  // namespace
}  // namespace warpset::internal
