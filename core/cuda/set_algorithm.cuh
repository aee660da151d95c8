// Picks the kernels for a set operation by the sizes of its inputs, and queues them.
#pragma once

#include "warpset/cuda/selection.cuh"
#include "warpset/cuda/set_kernels.cuh"

namespace warpset::internal::gpu {

// The `Values` of keys alone, and of one column.
struct NoValues {
  WARPSET_HOST_DEVICE bool empty() const { return true; }
  template <typename Visit>
  __device__ void ForEach(Visit) const {}
  void Gather(Workspace&, const Selection&, const int64_t*) const {}
};

template <typename T>
struct TypedValues {
  const T* a;
  const T* b;
  T* out;

  WARPSET_HOST_DEVICE bool empty() const { return false; }
  template <typename Visit>
  __device__ void ForEach(Visit visit) const {
    visit(a, b, out);
  }
  // GatherRows() of A's values.
  void Gather(Workspace& workspace, const Selection& selection, const int64_t* indirection) const {
    GatherRows(workspace, selection, a, out, indirection);
  }
};

template <typename Key, typename Less, typename Values, typename Shape = SetShape<Key>>
class SetAlgorithm {
  static_assert(sizeof(Key) <= 32 && alignof(Key) <= TilePart::kGranule);

 public:
  // A null `out` counts only.
  SetAlgorithm(Workspace& workspace, SetKind kind, const Key* a, int64_t a_length, const Key* b,
               int64_t b_length, Less less, Key* out, Values values)
      : workspace_(workspace),
        policy_(PolicyOf(kind)),
        inputs_{a, b, a_length, b_length, less, kind != SetKind::kMerge},
        out_(out),
        values_(values) {}

  // Gives the result's length, once the result is whole.
  absl::StatusOr<int64_t> Run() {
    const int64_t a_length = inputs_.a_length;
    const int64_t b_length = inputs_.b_length;
    const int64_t unpaired_length = ResultLength(policy_, a_length, b_length, 0);
    const bool no_pairs = a_length == 0 || b_length == 0 || !inputs_.pair_up;
    if (no_pairs && (out_ == nullptr || unpaired_length == 0)) return unpaired_length;

    if (a_length + b_length <= SmallSetShape<Key>::kItems && values_.empty()) return RunSmall();

    // Searching serves wherever the longer side needn't be copied.
    const bool a_is_short = a_length <= b_length;
    const bool emits_longer = a_is_short ? policy_.unpaired_b : policy_.unpaired_a;
    const auto [shorter, longer] = std::minmax(a_length, b_length);
    if (longer / kSearchRatio<Key> >= shorter && !no_pairs && (out_ == nullptr || !emits_longer)) {
      return Search(a_is_short);
    }
    return Merge();
  }

 private:
  static constexpr int kSearchWarps = 2;

  absl::StatusOr<int64_t> RunSmall() {
    using Small = SmallSetShape<Key>;
    LaunchGrid(workspace_,
               {1, Small::kWarps, sizeof(typename SingleTile<Small, Key, Less>::Storage)},
               SmallSetKernel<Small, Key, Less>, inputs_, policy_, out_, workspace_.mailbox(),
               workspace_.bulk_copies());
    return AwaitTotal(workspace_);
  }

  absl::StatusOr<int64_t> Search(bool a_is_short) {
    SetInputs<Key, Less> lookup = inputs_;
    if (!a_is_short) {
      std::swap(lookup.a, lookup.b);
      std::swap(lookup.a_length, lookup.b_length);
    }
    const int64_t rows = lookup.a_length;
    const bool writing = out_ != nullptr;
    // A pair's element comes from A, even where B's keys are the ones looked up.
    WARPSET_ASSIGN_OR_RETURN(auto partners,
                             workspace_.Scratch<int64_t>(writing && !a_is_short ? rows : 0));
    WARPSET_ASSIGN_OR_RETURN(auto marks, workspace_.Scratch<bool>(rows));
    LaunchGrid(workspace_, {CeilDiv(rows, kSearchWarps * kWarpSize), kSearchWarps},
               FindPartnersKernel<Key, Less>, lookup, !writing || policy_.paired_a, marks.data(),
               partners.data());

    WARPSET_ASSIGN_OR_RETURN(const auto selection, SelectMask(workspace_, marks.data(), rows));
    if (!writing) return LengthFromPairs();
    GatherRows(workspace_, *selection, inputs_.a, out_, partners.data());
    values_.Gather(workspace_, *selection, partners.data());
    return AwaitTotal(workspace_);
  }

  absl::StatusOr<int64_t> Merge() {
    const auto tiles =
        static_cast<int>(CeilDiv(inputs_.a_length + inputs_.b_length, Shape::kItems));
    // The cuts, then the ledger, four words to a cut.
    WARPSET_ASSIGN_OR_RETURN(auto scratch, workspace_.Scratch<Cut<int64_t>>(
                                               tiles + 1 + CeilDiv(TileLedger::Words(tiles), 4)));
    Cut<int64_t>* const cuts = scratch.data();
    auto* const words = reinterpret_cast<uint32_t*>(cuts + tiles + 1);
    LaunchGrid(workspace_, {CeilDiv(tiles + 1, kSearchWarps * kWarpSize), kSearchWarps},
               CutTilesKernel<Key, Less>, inputs_, Shape::kItems, tiles, cuts, words);

    if (out_ == nullptr) {
      auto* const pairs = reinterpret_cast<unsigned long long*>(words);
      LaunchGrid(workspace_,
                 {tiles, Shape::kWarps, sizeof(typename SingleTile<Shape, Key, Less>::Storage)},
                 CountPairsKernel<Shape, Key, Less>, inputs_, cuts, pairs,
                 workspace_.bulk_copies());
      WARPSET_RETURN_IF_CUDA_ERROR(cudaMemcpyAsync(workspace_.mailbox(), pairs, sizeof(*pairs),
                                                   cudaMemcpyDeviceToHost, workspace_.stream()));
      return LengthFromPairs();
    }

    using Job = SetJob<Shape, Key, Less, Values>;
    LaunchTilePipeline(workspace_, Job{inputs_, policy_, cuts, out_, values_, workspace_.mailbox()},
                       {words, tiles}, values_.empty() ? sizeof(Job::Storage::origins) : 0);
    return AwaitTotal(workspace_);
  }

  absl::StatusOr<int64_t> LengthFromPairs() {
    WARPSET_ASSIGN_OR_RETURN(const int64_t pairs, AwaitTotal(workspace_));
    return ResultLength(policy_, inputs_.a_length, inputs_.b_length, pairs);
  }

  Workspace& workspace_;
  SetPolicy policy_;
  SetInputs<Key, Less> inputs_;
  Key* out_;
  Values values_;
};

}  // namespace warpset::internal::gpu
