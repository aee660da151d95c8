// The three kernels of a SegmentedFold, in the order that they run. No block waits for another.
// A span's length depends on the number of rows alone, and so the grouping of operands does.
#pragma once

#include "warpset/cuda/jit/device/segmented_round.cuh"

namespace warpset::internal::gpu {

inline constexpr int kSpanThreads = Selection::kWarpsPerBlock * kWarpSize;

// The partial results that cross the edges of spans. Spans are in groups, one to a block of
// ScanCarriesKernel, which extends each span's trailing result back as far as its group's start.
template <typename Operator>
class Carries {
  using Partial = typename Operator::Partial;
  static constexpr int kGroupSpans = SegmentedArguments::kGroupSpans;

 public:
  __device__ Carries(const SegmentedArguments& arguments, const Operator& combine)
      : arguments_(arguments), combine_(combine) {}

  __device__ Partial& leading(int span) const {
    return static_cast<Partial*>(arguments_.leading)[span];
  }
  __device__ Partial& trailing(int span) const {
    return static_cast<Partial*>(arguments_.trailing)[span];
  }
  // Whether any of the spans from `first` to `last` does.
  __device__ bool HasHead(int first, int last) const {
    return arguments_.heads.offsets[last + 1] > arguments_.heads.offsets[first];
  }

  // Called by a warp, whose lanes that aren't `real` come last and are never combined.
  __device__ Partial ScanLanes(const Partial& partial, bool has_head, bool real) const {
    return WarpSegmentedScan(
        partial, WarpBallot(has_head || !real),
        [&](const Partial& left, const Partial& right) { return combine_(left, right); });
  }

  // The segment that is open after a span, once ScanCarriesKernel has run. Called by a warp, for
  // spans of one group.
  __device__ Partial OpenAfter(int span) const {
    const int group = span / kGroupSpans;
    const bool began_earlier = !HasHead(group * kGroupSpans, span);
    const Partial within = trailing(span);
    if (WarpBallot(began_earlier) == 0) return within;

    // The first span has a head, so there is an earlier group.
    const int first = min(LaneIndex(), group - 1) * kGroupSpans;
    const int last = first + kGroupSpans - 1;
    const Partial earlier = WarpShuffle(
        ScanLanes(trailing(last), HasHead(first, last), LaneIndex() < group), group - 1);
    return began_earlier ? combine_(earlier, within) : within;
  }

 private:
  const SegmentedArguments& arguments_;
  const Operator& combine_;
};

// Writes the segments that lie within a span, and leaves the others' parts in the carries.
template <typename Operator>
__global__ void __launch_bounds__(kSpanThreads)
    FoldSegmentsKernel(const __grid_constant__ SegmentedArguments arguments) {
  using Partial = typename Operator::Partial;
  const Selection& heads = arguments.heads;
  const int span = Selection::WarpSpan();
  if (span >= heads.spans) return;
  const Operator combine(arguments);
  const SpanWalker<Operator> walker(arguments, combine);
  const Carries<Operator> carries(arguments, combine);

  const int64_t heads_before = heads.offsets[span];
  int heads_seen = 0;
  bool continues = false;
  Partial open = {};
  walker.ForEachRound(heads.Begin(span), heads.End(span), [&](const auto& round) {
    // Each head closes the segment before it.
    const PrefixSum<int> place = WarpPrefixSum(__popc(round.heads));
    int closed = place.before + static_cast<int>(round.heads & 1);
    const Partial trailing =
        walker.FoldLane(round, [&](const Partial& part) { walker.partial(closed++) = part; });
    const Partial before = walker.JoinLanes(round, trailing, continues, open);
    if (round.heads != 0 && (continues || LaneIndex() > 0)) {
      Partial& first = walker.partial(place.before);
      first = (round.heads & 1) != 0 ? before : combine(before, first);
    }
    continues = true;
    if (place.total == 0) return;

    // The first segment that a span closes began in an earlier one.
    walker.Write(heads_before + heads_seen - 1, heads_seen == 0 ? 1 : 0, place.total);
    if (heads_seen == 0 && LaneIndex() == 0) carries.leading(span) = walker.partial(0);
    heads_seen += place.total;
  });
  if (LaneIndex() == 0) carries.trailing(span) = open;
}

template <typename Operator>
__global__ void __launch_bounds__(SegmentedArguments::kGroupSpans)
    ScanCarriesKernel(const __grid_constant__ SegmentedArguments arguments) {
  using Partial = typename Operator::Partial;
  auto& of_warps = StaticSharedStorage<Partial[kWarpSize]>();
  const Operator combine(arguments);
  const Carries<Operator> carries(arguments, combine);
  const int lane = LaneIndex();
  const int first = static_cast<int>(blockIdx.x) * SegmentedArguments::kGroupSpans;
  const int span = first + static_cast<int>(threadIdx.x);
  const bool real = span < arguments.heads.spans;

  const Partial within = carries.ScanLanes(real ? carries.trailing(span) : Partial{},
                                           real && carries.HasHead(span, span), real);
  if (lane == kWarpSize - 1) of_warps[WarpIndex()] = within;
  __syncthreads();
  if (span - lane >= arguments.heads.spans) return;

  const bool is_earlier = lane < WarpIndex();
  const int theirs = first + lane * kWarpSize;
  const Partial earlier = WarpShuffle(
      carries.ScanLanes(of_warps[lane],
                        is_earlier && carries.HasHead(theirs, theirs + kWarpSize - 1), is_earlier),
      WarpIndex() - 1);
  if (!real) return;
  const bool began_earlier = WarpIndex() > 0 && !carries.HasHead(span - lane, span);
  carries.trailing(span) = began_earlier ? combine(earlier, within) : within;
}

// A thread writes the segment that is open after its span, if that ends in the next span.
template <typename Operator>
__global__ void __launch_bounds__(kSpanThreads)
    FinishSegmentsKernel(const __grid_constant__ SegmentedArguments arguments) {
  const Selection& heads = arguments.heads;
  const int span = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  if (span - LaneIndex() >= heads.spans) return;
  const Operator combine(arguments);
  const Carries<Operator> carries(arguments, combine);

  typename Operator::Partial open = carries.OpenAfter(min(span, heads.spans - 1));
  const int next = span + 1;
  if (next > heads.spans) return;
  if (next < heads.spans) {
    if (!carries.HasHead(next, next)) return;
    if ((heads.words[heads.Begin(next) / kWarpSize] & 1) == 0)
      open = combine(open, carries.leading(next));
  }
  Operator::Result::From(open).Store(arguments.results, heads.offsets[next] - 1);
}

}  // namespace warpset::internal::gpu
