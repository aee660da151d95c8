#include <gmock/gmock.h>

#include <array>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "warpset/tests/backend/operation_test.h"
#include "warpset/tests/support/transfer.h"

namespace warpset::internal {
namespace {

using StreamTest = OperationTest;
WARPSET_ON_EVERY_BACKEND(StreamTest);

TEST_P(StreamTest, WritesAndReadsRangesOfBytes) {
  const std::string bytes = random.Anything(DType::kUint32, 1'300'001).ToBytes();
  const Array array = Array::Allocate(stream().allocator(), DType::kUint32, 1'300'001).value();
  constexpr size_t kSplit = 1'000'003;  // In the middle of an element.
  absl::Cord fragments;
  for (size_t at = kSplit; at < bytes.size(); at += 70'001) {
    fragments.Append(absl::MakeCordFromExternal(std::string_view(bytes).substr(at, 70'001), [] {}));
  }
  ASSERT_TRUE(Passes(stream().Write(array, kSplit, fragments)));
  ASSERT_TRUE(Passes(stream().Write(array, 0, absl::Cord(bytes.substr(0, kSplit)))));
  ASSERT_TRUE(Passes(stream().Synchronize()));
  EXPECT_TRUE(DownloadBytes(stream(), array).value() == bytes);
  EXPECT_EQ(stream().Read(array, kSplit - 2, 7).value(), bytes.substr(kSplit - 2, 7));
  EXPECT_EQ(stream().Read(array, array.bytes(), 0).value(), "");
}

TEST_P(StreamTest, WhatWasReadDoesNotKeepItsArray) {
  const int64_t before = backend().budget().used();
  Array array = Array::Allocate(stream().allocator(), DType::kUint8, 1 << 20).value();
  const std::string bytes(array.bytes(), 'x');
  ASSERT_TRUE(stream().Write(array, 0, absl::Cord(bytes)).ok());
  const absl::Cord read = stream().Read(array, 0, array.bytes()).value();
  array = {};
  ASSERT_TRUE(stream().Synchronize().ok());
  EXPECT_EQ(backend().budget().used(), before);
  EXPECT_TRUE(read == bytes);
}

TEST_P(StreamTest, StoresAnyNonZeroBoolAsOne) {
  const Array bools = UploadBytes(stream(), DType::kBool, {0, 1, 2, '\x80', '\xff', 0}).value();
  EXPECT_EQ(DownloadBytes(stream(), bools).value(), std::string({0, 1, 1, 1, 1, 0}));
}

TEST_P(StreamTest, WhatIsReadOutlivesTheArray) {
  const std::string bytes(100'000, 'a');
  const absl::Cord read =
      stream().Read(UploadBytes(stream(), DType::kUint8, bytes).value(), 0, 100'000).value();
  const Array reuse = UploadBytes(stream(), DType::kUint8, std::string(100'000, 'b')).value();
  EXPECT_TRUE(read == bytes);
}

TEST_P(StreamTest, LargeConcurrentStreams) {
  std::array<absl::Status, 4> outcomes;
  std::vector<std::jthread> threads;
  threads.reserve(outcomes.size());
  for (absl::Status& outcome : outcomes) {
    const Priority priority = threads.size() % 2 == 0 ? Priority::kBulk : Priority::kUrgent;
    threads.emplace_back([&outcome, priority, this, own = Generator(random.Next())]() mutable {
      const StreamLease lease = backend().AcquireStream(priority).value();
      for (const SetKind kind : kAllSetKinds) {
        const int64_t length = own.Between(1, 600'000);
        const Columns pair = own.SortedPair(DType::kUint32, own.OneOf(kAllShapes), length, length);
        outcome.Update(reference::Compare(*lease, own, SetOperation{kind}, pair));
        outcome.Update(reference::Compare(*lease, own, ReduceByKey{1, {Reducer::kSum}}, pair));
        outcome.Update(reference::Compare(*lease, own, Filter{}, {own.Mask(length, 0.5), pair[0]}));
      }
    });
  }
  threads.clear();
  for (const absl::Status& outcome : outcomes) EXPECT_TRUE(Passes(outcome));
}

TEST_P(StreamTest, LargeSortPastTheLimitIsRefusedAndLeavesItsInput) {
  constexpr int64_t kLength = 1'000'000;
  // Room for the inputs and the outputs, and for no scratch.
  const auto tight = CreateTestBackend(GetParam(), 4 * 8 * kLength + 100'000).value();
  {
    const StreamLease lease = tight->AcquireStream(Priority::kBulk).value();
    const Column keys = random.Anything(DType::kUint64, kLength);
    const std::vector<Array> arrays = {
        UploadColumn(*lease, keys).value(), UploadColumn(*lease, keys).value(),
        UploadColumn(*lease, keys).value(), UploadColumn(*lease, keys).value()};
    const ArrayView inputs[] = {arrays[0].view(), arrays[1].view()};
    const MutableArrayView outputs[] = {arrays[2].mutable_view(), arrays[3].mutable_view()};
    const absl::Status status = lease->Run(Sort{2}, inputs, outputs).status();
    EXPECT_TRUE(absl::IsResourceExhausted(status)) << status;
    EXPECT_THAT(status.message(),
                testing::AllOf(testing::HasSubstr("needed"), testing::HasSubstr("free")));
    EXPECT_EQ(DownloadColumn(*lease, arrays[0]).value(), keys);
  }
  EXPECT_EQ(tight->budget().used(), 0);
  EXPECT_TRUE(Passes(tight->Health()));
}

TEST_P(StreamTest, LargeHeldMemoryStaysNearTheLimit) {
  constexpr int64_t kLimit = int64_t{256} << 20;
  const auto tight = CreateTestBackend(GetParam(), kLimit).value();
  // No stream can use what another has freed and not yet waited for.
  std::vector<StreamLease> leases(6);
  for (StreamLease& lease : leases) {
    lease = tight->AcquireStream(Priority::kBulk).value();
    const Array array = Array::Allocate(lease->allocator(), DType::kUint8, kLimit / 8 * 7).value();
    const Full zeros = {DType::kUint8, 0, static_cast<uint64_t>(array.length())};
    ASSERT_TRUE(Passes(lease->Start(zeros, {}, std::array{array.mutable_view()}).status()));
  }
  leases.clear();
  EXPECT_LE(tight->reserved_bytes(), kLimit + (int64_t{96} << 20));
}

TEST_P(StreamTest, LargeNumberOfAggregatesCanBeCancelled) {
  constexpr int kAggregates = 3'000;
  const Array zeros = UploadBytes(stream(), DType::kUint8, std::string(1 << 24, '\0')).value();
  const Array results =
      Array::Allocate(stream().allocator(), DType::kUint8, kAggregates + 1).value();
  std::vector<MutableArrayView> maxima;
  for (int i = 0; i <= kAggregates; ++i) maxima.push_back(results.Subarray(i, 1).mutable_view());

  const auto cancel = [] { return absl::CancelledError("enough"); };
  const absl::FunctionRef<absl::Status()> check = cancel;
  stream().SetCancellation(&check);
  const ReduceByKey op = {1, std::vector(kAggregates, Reducer::kMax)};
  EXPECT_EQ(stream().Run(op, std::vector(kAggregates + 1, zeros.view()), maxima).status(),
            cancel());
  stream().SetCancellation(nullptr);
}

TEST_P(StreamTest, LargeScratchStaysWithinItsEstimate) {
  constexpr int64_t kLength = 1'000'000;
  const Columns pair = random.SortedPair(DType::kUint64, Shape::kDuplicates, kLength, kLength);
  const Column any = random.Anything(DType::kUint64, kLength);
  const std::vector<std::pair<Op, Columns>> jobs = {
      {SetOperation{SetKind::kUnion}, pair},
      {SetOperation{SetKind::kDifference, false, 1}, {pair[0], pair[1], any}},
      {ReduceByKey{2, {Reducer::kMean}, RunPredicate::kGap, 1}, {pair[0], pair[1], any}},
      {Reduce{Reducer::kMin}, {any}},
      {Cumsum{}, {any}},
      {Filter{}, {random.Mask(kLength, 0.5), any}},
      {Unique{.with_counts = true}, {pair[0]}},
      {IsIn{}, pair},
      {Sort{}, {any}},
      {Sort{2}, {any, any, any}}};

  // The budget's peak never falls, so ballast first brings the bytes in use up to it.
  const auto fresh = CreateTestBackend(GetParam(), int64_t{2} << 30).value();
  const Budget& budget = fresh->budget();
  const StreamLease lease = fresh->AcquireStream(Priority::kBulk).value();
  for (const auto& [op, columns] : jobs) {
    const std::vector<ArrayType> types = reference::TypesOf(columns);
    const std::vector<ArrayType> results = InferResults(op, types).value();
    std::vector<Array> held;
    std::vector<ArrayView> inputs;
    std::vector<MutableArrayView> outputs;
    for (const Column& column : columns) {
      held.push_back(UploadColumn(*lease, column).value());
      held.back().LearnOrder(types[inputs.size()].order, /*exact=*/true);
      inputs.push_back(held.back().view());
    }
    for (const ArrayType& result : results) {
      held.push_back(Array::Allocate(lease->allocator(), result.dtype, result.length.max).value());
      outputs.push_back(held.back().mutable_view());
    }
    held.push_back(
        Array::Allocate(lease->allocator(), DType::kUint8, budget.peak() - budget.used()).value());
    const int64_t before = budget.used();
    ASSERT_TRUE(Passes(lease->Run(op, inputs, outputs).status()));
    EXPECT_LE(budget.peak() - before, fresh->ScratchBytes(op, types)) << OpName(op);
    EXPECT_EQ(budget.used(), before) << OpName(op);
  }
}

// The executor checks the order first. Should it ever be wrong, no memory may be harmed.
TEST_P(StreamTest, UnsortedKeysStayWithinBounds) {
  for (const DType dtype : {DType::kUint32, DType::kUint64, DType::kFloat32}) {
    for (const SetKind kind : kAllSetKinds) {
      for (const int64_t b_length : {40, 9000, 60'000}) {
        const int64_t a_length = b_length == 9000 ? 7000 : 50'000;
        const Columns inputs = {random.Wandering(dtype, a_length, 2),
                                random.Uniform(dtype, b_length, 0, 200)};
        std::vector<ArrayType> types = reference::TypesOf(inputs);
        const Order claimed = {.ascending = true, .distinct = random.OneIn(2)};
        for (ArrayType& type : types) type.order = claimed;
        const absl::Status status =
            reference::RunGuarded(stream(), random, SetOperation{kind}, inputs, types).status();
        ASSERT_TRUE(status.ok() || absl::IsInvalidArgument(status))
            << status << " in " << Name(SetOperation{kind}) << " of " << inputs[0] << " and "
            << inputs[1];
      }
    }
  }
}

}  // namespace
}  // namespace warpset::internal
