// The public templates, with types and functors of a user's own, and the warp pieces.
#include <gtest/gtest.h>

#include <algorithm>
#include <optional>
#include <random>
#include <vector>

#include "warpset/cuda/algorithms.cuh"
#include "warpset/tests/support/backend_test.h"

namespace warpset {
namespace {

// From cudaMalloc and of the exact size, so that memcheck sees any access past an end.
template <typename T>
class DeviceVector {
 public:
  explicit DeviceVector(size_t size) : size_(static_cast<int64_t>(size)) {
    EXPECT_EQ(cudaMalloc(&data_, size * sizeof(T)), cudaSuccess);
  }
  explicit DeviceVector(const std::vector<T>& host) : DeviceVector(host.size()) {
    EXPECT_EQ(cudaMemcpy(data_, host.data(), host.size() * sizeof(T), cudaMemcpyDefault),
              cudaSuccess);
  }
  DeviceVector(const DeviceVector&) = delete;
  DeviceVector& operator=(const DeviceVector&) = delete;
  ~DeviceVector() { cudaFree(data_); }

  DevicePtr<T> ptr() const { return DevicePointerCast(data_); }
  int64_t size() const { return size_; }

  std::vector<T> ToHost() const {
    std::vector<T> host(size_);
    EXPECT_EQ(cudaMemcpy(host.data(), data_, size_ * sizeof(T), cudaMemcpyDefault), cudaSuccess);
    return host;
  }

 private:
  T* data_ = nullptr;
  int64_t size_;
};

// Marks what a test made. The functors below trap on anything else.
constexpr uint32_t kReal = 0x5ea1ed;

__host__ __device__ void RequireReal([[maybe_unused]] uint32_t mark) {
#ifdef __CUDA_ARCH__
  if (mark != kReal) __trap();
#endif
}

// Twelve bytes, ordered by `rank` alone, from high to low.
struct Record {
  uint32_t rank;
  uint32_t tag;
  uint32_t mark;
  bool operator==(const Record&) const = default;
};

struct HigherRank {
  __host__ __device__ bool operator()(const Record& a, const Record& b) const {
    RequireReal(a.mark);
    RequireReal(b.mark);
    return a.rank > b.rank;
  }
};

// x -> scale * x + shift. Composition is associative and doesn't commute.
struct Affine {
  uint32_t scale;
  uint32_t shift;
  uint32_t mark;
  bool operator==(const Affine&) const = default;
};

struct Compose {
  __host__ __device__ Affine operator()(const Affine& first, const Affine& second) const {
    RequireReal(first.mark);
    RequireReal(second.mark);
    return {first.scale * second.scale, first.shift * second.scale + second.shift, kReal};
  }
};

// Not symmetric, so it shows which neighbour is passed first.
struct CountsUp {
  __host__ __device__ bool operator()(uint32_t previous, uint32_t key) const {
    return key == previous + 1;
  }
};

class DeviceAlgorithmsTest : public testing::Test {
 protected:
  void SetUp() override {
    absl::StatusOr<DeviceContext> created = DeviceContext::Create();
    if (!created.ok() && !internal::GpuIsRequired()) GTEST_SKIP() << "no GPU: " << created.status();
    ASSERT_TRUE(created.ok()) << created.status();
    context_.emplace(*std::move(created));
  }

  DeviceContext& context() { return *context_; }
  uint32_t Below(uint32_t bound) { return random_() % bound; }

  std::vector<Record> SortedRecords(int count, uint32_t ranks) {
    std::vector<Record> records(count);
    for (Record& record : records) record = {Below(ranks), Below(~0U), kReal};
    std::sort(records.begin(), records.end(), HigherRank{});
    return records;
  }

 private:
  std::optional<DeviceContext> context_;
  std::mt19937 random_{7};
};

std::vector<uint32_t> Tags(const std::vector<Record>& records) {
  std::vector<uint32_t> tags(records.size());
  std::ranges::transform(records, tags.begin(), &Record::tag);
  return tags;
}

TEST_F(DeviceAlgorithmsTest, SetOperationsTakeAUsersKeysAndComparator) {
  for (const auto& [a_length, b_length] :
       {std::pair{0, 5}, {1, 1}, {700, 45}, {9001, 12345}, {37, 20000}, {20000, 37}}) {
    const std::vector<Record> a = SortedRecords(a_length, 3000);
    const std::vector<Record> b = SortedRecords(b_length, 3000);
    const DeviceVector<Record> device_a(a);
    const DeviceVector<Record> device_b(b);
    const DeviceVector<uint32_t> a_tags(Tags(a));
    const DeviceVector<uint32_t> b_tags(Tags(b));

    const auto check = [&](const auto& ours, const auto& reference) {
      std::vector<Record> expected;
      reference(a, b, std::back_inserter(expected), HigherRank{});
      const DeviceVector<Record> keys(expected.size());
      const DeviceVector<uint32_t> tags(expected.size());
      const auto run = [&](auto... rest) {
        return ours(context(), device_a.ptr(), device_a.size(), device_b.ptr(), device_b.size(),
                    rest..., HigherRank{})
            .value_or(-1);
      };
      SCOPED_TRACE(testing::Message() << a.size() << " with " << b.size());
      EXPECT_EQ(run(DevicePtr<Record>()), keys.size());
      EXPECT_EQ(run(keys.ptr()), keys.size());
      EXPECT_TRUE(keys.ToHost() == expected);
      EXPECT_EQ(run(keys.ptr(), a_tags.ptr(), b_tags.ptr(), tags.ptr()), keys.size());
      EXPECT_EQ(tags.ToHost(), Tags(expected));
    };
    check(device::SetDifference, std::ranges::set_difference);
    check(device::SetIntersection, std::ranges::set_intersection);
    check(device::SetUnion, std::ranges::set_union);
    check(device::SetSymmetricDifference, std::ranges::set_symmetric_difference);
    check(device::Merge, std::ranges::merge);
  }
}

TEST_F(DeviceAlgorithmsTest, ReduceByKeyKeepsTheOrderOfOperandsAndShowsNoPadding) {
  for (const int length : {1, 17, 513, 1025, 8193, 1'100'003}) {
    for (const uint32_t mean_run : {1U, 5U, 3000U, ~0U}) {
      std::vector<uint32_t> keys;
      std::vector<Affine> values;
      std::vector<uint32_t> expected_keys;
      std::vector<Affine> expected_values;
      for (int row = 0; row < length; ++row) {
        const bool head = row == 0 || Below(mean_run) == 0;
        keys.push_back(row == 0 ? 0 : head ? keys.back() - 1 : keys.back() + 1);
        values.push_back({Below(~0U) | 1, Below(~0U), kReal});
        if (head) {
          expected_keys.push_back(keys.back());
          expected_values.push_back(values.back());
        } else {
          expected_values.back() = Compose{}(expected_values.back(), values.back());
        }
      }
      const DeviceVector<uint32_t> device_keys(keys);
      const DeviceVector<Affine> device_values(values);
      const DeviceVector<uint32_t> out_keys(expected_keys.size());
      const DeviceVector<Affine> out_values(expected_keys.size());
      SCOPED_TRACE(testing::Message() << length << " rows in runs of " << mean_run);
      ASSERT_EQ(device::ReduceByKey(context(), device_keys.ptr(), device_values.ptr(), length,
                                    out_keys.ptr(), out_values.ptr(), Compose{}, CountsUp{})
                    .value_or(-1),
                out_keys.size());
      ASSERT_TRUE(out_keys.ToHost() == expected_keys);
      ASSERT_TRUE(out_values.ToHost() == expected_values);
    }
  }
}

TEST_F(DeviceAlgorithmsTest, FillsInPlace) {
  std::vector<int16_t> expected(40'001, 1);
  const DeviceVector<int16_t> values(expected);
  ASSERT_TRUE(device::Fill(context(), values.ptr() + 3, values.ptr() + 39'998, -2).ok());
  ASSERT_TRUE(device::FillN(context(), values.ptr() + 5, 1, 300).ok());
  std::fill(expected.begin() + 3, expected.begin() + 39'998, -2);
  expected[5] = 300;
  EXPECT_EQ(values.ToHost(), expected);
  EXPECT_TRUE(absl::IsInvalidArgument(device::FillN(context(), values.ptr(), -1, 0)));
}

TEST_F(DeviceAlgorithmsTest, BallotsFiltersAndDropsRepeats) {
  std::vector<uint8_t> even(33);
  std::vector<uint32_t> counting(33);
  std::vector<uint32_t> kept;
  for (uint32_t row = 0; row < 33; ++row) {
    even[row] = row % 2 == 0 ? 1 : 0;
    counting[row] = row % 20;
    if (row % 2 == 0) kept.push_back(counting[row]);
  }
  const DeviceVector<uint8_t> bytes(even);
  const auto mask = DevicePointerCast(reinterpret_cast<const bool*>(bytes.ptr().get()));
  const DeviceVector<uint32_t> values(counting);

  const DeviceVector<uint32_t> two(2);
  ASSERT_TRUE(device::Ballot(context(), mask, 33, two.ptr()).ok());
  EXPECT_EQ(two.ToHost(), (std::vector<uint32_t>{0x55555555, 0x1}));
  EXPECT_EQ(device::Unique(context(), values.ptr(), 33, two.ptr(), CountsUp{}).value_or(-1), 2);
  EXPECT_EQ(two.ToHost(), (std::vector<uint32_t>{0, 0}));

  const DeviceVector<uint32_t> out(kept.size());
  EXPECT_EQ(device::Filter(context(), mask, values.ptr(), 33, out.ptr()).value_or(-1), out.size());
  EXPECT_EQ(out.ToHost(), kept);
}

struct LaneReport {
  uint32_t ballot;
  int rank;
  Affine reduced;
};

__global__ void WarpPiecesKernel(const Affine* values, LaneReport* reports) {
  namespace gpu = internal::gpu;
  const Affine mine = values[threadIdx.x];
  const uint32_t ballot = gpu::WarpBallot(mine.shift % 3 == 0);
  reports[threadIdx.x] = {ballot, gpu::WarpRank(ballot), gpu::WarpReduce(mine, Compose{})};
}

TEST_F(DeviceAlgorithmsTest, AWarpBallotsRanksAndReducesInLaneOrder) {
  std::vector<Affine> values(32);
  for (Affine& value : values) value = {Below(~0U) | 1, Below(~0U), kReal};
  const DeviceVector<Affine> device_values(values);
  const DeviceVector<LaneReport> device_reports(32);
  WarpPiecesKernel<<<1, 32>>>(device_values.ptr().get(), device_reports.ptr().get());
  const std::vector<LaneReport> reports = device_reports.ToHost();

  Affine reduced{1, 0, kReal};
  uint32_t ballot = 0;
  for (int lane = 0; lane < 32; ++lane) {
    EXPECT_EQ(reports[lane].rank, std::popcount(ballot));
    if (values[lane].shift % 3 == 0) ballot |= 1U << lane;
    reduced = Compose{}(reduced, values[lane]);
  }
  for (const LaneReport& report : reports) {
    EXPECT_EQ(report.ballot, ballot);
    EXPECT_TRUE(report.reduced == reduced);
  }
}

}  // namespace
}  // namespace warpset
