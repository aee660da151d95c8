#include <array>
#include <vector>

#include "warpset/cuda/kernels.h"
#include "warpset/cuda/sets/domain.cuh"

namespace warpset::internal::gpu {
namespace {

struct DirectorySpan {
  const PackedBlock* directory;
  // Of all the directories before it.
  int64_t blocks_before;
};

__global__ void __launch_bounds__(kTileThreads)
    GatherPrefixesKernel(const DirectorySpan* spans, int span_count, uint64_t* prefixes,
                         int64_t blocks) {
  const int64_t block = int64_t{blockIdx.x} * kTileThreads + threadIdx.x;
  if (block >= blocks) return;
  const DirectorySpan span =
      spans[FirstWhere(1, span_count, [&](int i) { return spans[i].blocks_before > block; }) - 1];
  prefixes[block] = span.directory[block - span.blocks_before].prefix();
}

}  // namespace

absl::StatusOr<FoundDomain> FindDomain(Workspace& workspace, const BlockDomain& domain,
                                       Inputs inputs) {
  if (domain.listed_by.empty()) return FoundDomain{{domain.prefixes.size(), domain.prefixes.first}};

  std::vector<DirectorySpan> spans;
  int64_t blocks = 0;
  for (const int input : domain.listed_by) {
    spans.push_back({inputs[input].packed->directory, blocks});
    blocks += inputs[input].packed->blocks;
  }
  WARPSET_ASSIGN_OR_RETURN(const auto table, DeviceTable<DirectorySpan>::Upload(workspace, spans));
  WARPSET_ASSIGN_OR_RETURN(const Array list,
                           Array::Allocate(workspace.allocator(), DType::kUint64, blocks));
  const MutableArrayView prefixes = list.mutable_view();
  LaunchGrid(workspace, {CeilDiv(blocks, kTileThreads), kTileWarps}, GatherPrefixesKernel,
             table.data(), table.size(), prefixes.as<uint64_t>(), blocks);
  if (domain.listed_by.size() > 1) {
    WARPSET_ASSIGN_OR_RETURN(const std::vector<Array> sorted,
                             SortIntoNewArrays(workspace, Sort{}, std::array{prefixes.view()}));
    WARPSET_ASSIGN_OR_RETURN(blocks, Run(workspace, Unique{}, ViewsOf(sorted), {&prefixes, 1}));
  }
  return FoundDomain{{.size = blocks, .listed = prefixes.as<uint64_t>()}, list};
}

int64_t DomainScratchBytes(const BlockDomain& domain) {
  if (domain.listed_by.empty()) return 0;
  const ArrayType list = {DType::kUint64, Extent::Exactly(domain.most_blocks)};
  return DeviceTable<DirectorySpan>::MostBytes(std::ssize(domain.listed_by)) +
         3 * list.most_bytes() + ScratchBytes(Sort{}, {&list, 1});
}

}  // namespace warpset::internal::gpu
