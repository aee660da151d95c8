#pragma once

#include "warpset/cuda/fold_round.cuh"

namespace warpset::internal::gpu {

// What some rows leave unfinished.
template <typename Partial>
struct OpenEnds {
  // Those before their first head, if there are both.
  Partial lead;
  // Those from their last head on, or all of them.
  Partial trail;
};

// Rows that one warp has folded by itself.
template <typename Partial>
struct Stretch : OpenEnds<Partial> {
  int heads;
  bool has_lead;
};

// The run that a stretch's first head closes, which began in an earlier one.
template <typename Partial>
struct Crossing {
  Partial partial;
  // Within the tile.
  int heads_before;
  bool exists;

  // `next_run` is the one that the head starts.
  template <typename Fold>
  __device__ void Write(const Fold& fold, int64_t next_run) const {
    if (!exists) return;
    fold.Write([&]<typename Out>(Out* out) {
      out[next_run - 1] = static_cast<Out>(fold.Finish(partial));
    });
  }
};

// Where each tile of a pass posts the run that it leaves open, for the tile that closes it.
//
// That tile folds the pieces itself, 32 tiles or 32 groups of 32 at a time. It never takes a
// neighbour's running total, whose grouping would depend on who finished first. The board's Words()
// must be zero at the start, and whole warps call every method.
template <typename Fold>
class TrailBoard {
  using Partial = typename Fold::Partial;

 public:
  static constexpr int64_t Words(int64_t tiles) {
    return (tiles + tiles / kWarpSize) * int64_t{sizeof(Note) / sizeof(uint32_t)};
  }

  TrailBoard(uint32_t* words, int tiles)
      : tiles_(reinterpret_cast<Note*>(words)), groups_(tiles_ + tiles) {}

  // Lane i brings the i-th of the tile's `count` stretches, which are fewer than 32, and gets its
  // Crossing. In the `last` tile, lane `count` gets the last run of all. This waits for every
  // earlier tile to call it, and so must come before any other wait.
  __device__ Crossing<Partial> Join(const Fold& fold, int tile, bool last, int count,
                                    const Stretch<Partial>& mine) const {
    const int lane = LaneIndex();
    const PrefixSum<int> heads = WarpPrefixSum(mine.heads);
    const Partial through =
        ScanPartials(fold, mine.trail, WarpBallot(mine.heads > 0 || lane >= count));
    if (!last) Post(fold, tile, {WarpShuffle(through, count - 1), heads.total > 0});
    if (!last && heads.total == 0) return {};

    Partial open = WarpShuffle(through, lane - 1);
    if (tile > 0) {
      const Partial entering = Entering(fold, tile);
      if (lane <= count && heads.before == 0)
        open = lane == 0 ? entering : fold.Combine(entering, open);
    }
    if (mine.heads > 0 && mine.has_lead) open = fold.Combine(open, mine.lead);
    return {open, heads.before, mine.heads > 0 ? tile > 0 || lane > 0 : last && lane == count};
  }

 private:
  // The fold of some rows from their last head on, or of them all.
  struct Trail {
    Partial partial;
    bool has_head;
  };

  __device__ void Post(const Fold& fold, int tile, const Trail& trail) const {
    Write(tiles_[tile], trail);
    if (tile % kWarpSize < kWarpSize - 1) return;
    const int group = tile / kWarpSize;
    Write(groups_[group],
          trail.has_head ? trail
                         : Append(fold, FoldNotes(fold, tiles_, group * kWarpSize, tile), trail));
  }

  // The run that is open where `tile` begins. Tile 0 has none, and starts with a head.
  __device__ Partial Entering(const Fold& fold, int tile) const {
    int group = tile / kWarpSize;
    bool any = tile % kWarpSize > 0;
    Trail later = any ? FoldNotes(fold, tiles_, group * kWarpSize, tile) : Trail{};
    for (; !later.has_head; group -= kWarpSize, any = true) {
      const Trail earlier = FoldNotes(fold, groups_, max(group - kWarpSize, 0), group);
      later = any ? Append(fold, earlier, later) : earlier;
    }
    return later.partial;
  }

  // Each word holds 32 bits of the partial under a tag, so it shows by itself that it has arrived,
  // and neither side needs a fence.
  static constexpr int kPieces = CeilDiv(sizeof(Partial), sizeof(uint32_t));
  struct Note {
    uint64_t words[kPieces];
  };
  static constexpr uint64_t kPosted = uint64_t{1} << 32;
  static constexpr uint64_t kHasHead = uint64_t{1} << 33;

  __device__ static void Write(Note& note, const Trail& trail) {
    if (LaneIndex() != 0) return;
    uint32_t pieces[kPieces] = {};
    memcpy(pieces, &trail.partial, sizeof(Partial));
#pragma unroll
    for (int k = 0; k < kPieces; ++k) {
      asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(&note.words[k]),
                   "l"(kPosted | (trail.has_head ? kHasHead : 0) | pieces[k]));
    }
  }

  __device__ static Trail Await(const Note& note) {
    uint32_t pieces[kPieces];
    uint64_t tags = 0;
    while ((tags & kPosted) == 0) {
      tags = kPosted | kHasHead;
#pragma unroll
      for (int k = 0; k < kPieces; ++k) {
        uint64_t word = 0;
        asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(&note.words[k]));
        pieces[k] = static_cast<uint32_t>(word);
        tags &= word;
      }
    }
    Trail trail{.partial = {}, .has_head = (tags & kHasHead) != 0};
    memcpy(&trail.partial, pieces, sizeof(Partial));
    return trail;
  }

  // Of 1 to 32 notes.
  __device__ static Trail FoldNotes(const Fold& fold, const Note* notes, int begin, int end) {
    const bool real = LaneIndex() < end - begin;
    const Trail mine = real ? Await(notes[begin + LaneIndex()]) : Trail{};
    const Partial through = ScanPartials(fold, mine.partial, WarpBallot(mine.has_head || !real));
    return {WarpShuffle(through, end - begin - 1), WarpBallot(mine.has_head) != 0};
  }

  // `later` has no head.
  __device__ static Trail Append(const Fold& fold, const Trail& earlier, const Trail& later) {
    return {fold.Combine(earlier.partial, later.partial), earlier.has_head};
  }

  Note* tiles_;
  Note* groups_;
};

}  // namespace warpset::internal::gpu
