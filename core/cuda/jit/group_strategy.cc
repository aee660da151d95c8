#include "warpset/cuda/jit/group_strategy.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "warpset/base/arithmetic.h"

namespace warpset::internal::gpu {
namespace {

constexpr int kFloatBias = 1023;
// A value may be 2^kHeadroom times the sample's greatest before the rows must be folded again.
constexpr int kHeadroom = 12;
// Where a group has fewer rows, one tiny value may be all of its sum.
constexpr int kRowsThatHideTruncation = 64;

constexpr double kFullestTable = 0.6;
// Of the rows, the share that may have keys which the sample lacks, and so may miss a block's
// table.
constexpr double kMostUnseenShare = 0.02;

// Places the integer's bits so that the sample's values fit. Empty if they are too far apart.
std::optional<FixedPointScale> ChooseScale(const GroupSample& sample, int sum,
                                           bool groups_are_small) {
  const uint32_t values = sample.sums.values[sum];
  if (values == 0) return ScaleUpTo(kFloatBias + kHeadroom);
  const FixedPointScale scale =
      ScaleUpTo(static_cast<int>(sample.maxima.highest_exponent[sum]) + kHeadroom);
  const auto typical =
      static_cast<int>(groups_are_small ? ~sample.maxima.inverted_lowest_exponent[sum]
                                        : sample.sums.exponents[sum] / values);
  return scale.highest - typical < FixedPointScale::kExactRange ? std::optional(scale)
                                                                : std::nullopt;
}

int64_t GroupsPerBlock(int block_slots) {
  return static_cast<int64_t>(kFullestTable * block_slots);
}
// With more, the records are partitioned twice.
int64_t GroupsPerRound(int block_slots) { return GroupsPerBlock(block_slots) * Batches::kBins; }

// Compares two models of the time to group the kept rows, in picoseconds.
bool BeatsSorting(const FusedGroupBy& op, const GroupLayout& layout, const GroupStrategy& strategy,
                  int key_bits, int block_slots) {
  const int64_t rows = strategy.kept_rows;
  // Fewer passes are enough for keys that seldom repeat.
  const int passes = std::min(CeilDiv(key_bits, 8), rows < 20 * strategy.groups ? 5 : 8);
  const int64_t sorted_row = (27 + 28 * layout.record_words) * (passes + 1) / 10;
  const bool partitions_twice = strategy.groups > GroupsPerRound(block_slots);
  const int64_t partitioned_row =
      14 + 3 * layout.record_words + (partitions_twice ? 3 + 2 * layout.record_words : 0);
  const int64_t group = sorted_row + 30 * std::ssize(op.aggregates);
  constexpr int64_t kLaunchesAndWaits = 170'000'000;
  return rows >= kFewestPartitionedRows && rows >= 3 * strategy.groups &&
         kLaunchesAndWaits + rows * partitioned_row + strategy.groups * group < rows * sorted_row;
}

int64_t CountDistinct(const PartitionReport& report) {
  constexpr double kRegisters = PartitionReport::kRegisters;
  double sum = 0;
  for (const uint32_t zeros : report.registers)
    sum += 1 / static_cast<double>(uint64_t{1} << zeros);
  return std::llround(0.72 * kRegisters * kRegisters / sum);
}

uint32_t EvenBuckets(int64_t wanted, int most) {
  return static_cast<uint32_t>(std::min<int64_t>(wanted, most)) & ~1U;
}

}  // namespace

FixedPointScale ScaleUpTo(int exponent) {
  // A scaled value is below 2^62, and the factor must be a finite float64.
  constexpr int kTop = kFloatBias + 61;
  const int highest = std::clamp(exponent, kTop - kFloatBias, 2 * kFloatBias);
  return {highest, highest - kTop - 32, std::ldexp(1.0, kTop - highest)};
}

std::optional<GroupStrategy> ChooseStrategy(const FusedGroupBy& op, const GroupLayout& layout,
                                            const GroupSample& sample, int samples, int64_t rows,
                                            int block_slots) {
  const GroupSample::Sums& seen = sample.sums;
  if (seen.declines > 0 || (op.descending ? seen.rises : seen.falls) == 0) return std::nullopt;

  GroupStrategy strategy;
  strategy.kept_rows = rows * seen.kept_rows / samples;
  // Below this share, most sectors of the other columns have no kept row.
  strategy.loads_eagerly = int64_t{seen.kept_rows} * 8 >= samples;
  // Chao's estimate; and Good and Turing's, that keys seen once are as likely as those not seen.
  const int64_t singles = seen.singles;
  strategy.groups = seen.keys + singles * (singles - 1) / (2 * (int64_t{seen.doubles} + 1));
  strategy.most_groups = seen.keys + (singles + 2) * rows / samples;

  strategy.partitions = strategy.groups > GroupsPerBlock(block_slots) ||
                        static_cast<double>(singles) > kMostUnseenShare * seen.kept_rows;
  if (strategy.partitions &&
      !BeatsSorting(op, layout, strategy, sample.maxima.key_bits, block_slots)) {
    return std::nullopt;
  }

  const bool groups_are_small = strategy.kept_rows < kRowsThatHideTruncation * strategy.groups;
  for (int sum = 0; sum < layout.exact_sums; ++sum) {
    const std::optional<FixedPointScale> scale = ChooseScale(sample, sum, groups_are_small);
    if (!scale) return std::nullopt;
    strategy.scales[sum] = *scale;
  }
  return strategy;
}

BlockTable ChooseBlockTable(int64_t groups, int block_slots) {
  // What a table leaves of the shared memory is cache, which loads in flight need.
  const int slots = static_cast<int>(std::clamp<int64_t>(4 * groups, block_slots / 2, block_slots));
  int replica_bits = 0;
  while (replica_bits < 5 && (3 * groups + 8) << (replica_bits + 1) <= slots) ++replica_bits;
  return {EvenBuckets(slots >> replica_bits, slots), replica_bits};
}

int BitsToDivideBy(const PartitionReport& report, int block_slots) {
  const auto parts =
      static_cast<uint64_t>(CeilDiv(CountDistinct(report), GroupsPerRound(block_slots)));
  return std::min<int>(std::bit_width(parts - 1), Batches::kBinBits);
}

PartitionPlan PlanPartitions(const PartitionReport& report, int block_slots, int multiprocessors) {
  constexpr int kMostBins = 8;
  PartitionPlan plan;
  plan.groups = CountDistinct(report);
  const int64_t groups_per_bin = CeilDiv(plan.groups, Batches::kBins);
  const int bins = static_cast<int>(
      std::clamp<int64_t>(GroupsPerBlock(block_slots) / groups_per_bin, 1, kMostBins));
  plan.buckets = EvenBuckets(4 * groups_per_bin * bins + 512, block_slots);

  // A frequent key makes its partition long. That is cut up, so that no block is left to end alone.
  const int64_t rows = RowsInBins(report, 0, Batches::kBins);
  const int64_t usual_rows =
      std::max(rows * bins / Batches::kBins, rows / (8 * multiprocessors)) + 1;
  for (int first = 0; first < Batches::kBins; first += bins) {
    const int end = std::min(first + bins, Batches::kBins);
    const int64_t length = RowsInBins(report, first, end);
    if (length == 0) continue;
    const int64_t pieces = std::clamp<int64_t>(length / usual_rows, 1, report.batches);
    if (pieces > 1) plan.shared_groups += groups_per_bin * bins;
    for (int64_t piece = 0; piece < pieces; ++piece) {
      plan.partitions.push_back(
          {.first_bin = static_cast<uint16_t>(first),
           .end_bin = static_cast<uint16_t>(end),
           .first_batch = static_cast<uint32_t>(report.batches * piece / pieces),
           .end_batch = static_cast<uint32_t>(report.batches * (piece + 1) / pieces),
           .is_shared = pieces > 1});
    }
  }
  // Those are the slowest, so they start first.
  std::ranges::stable_partition(plan.partitions, &Partition::is_shared);
  return plan;
}

int64_t RowsInBins(const PartitionReport& report, int first_bin, int end_bin) {
  return std::accumulate(report.bin_rows + first_bin, report.bin_rows + end_bin, int64_t{0});
}

}  // namespace warpset::internal::gpu
