#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/set_operations.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

#include <cub/device/device_radix_sort.cuh>

#include "peer_resources.h"
#include "peers.h"
#include "warpset/base/wide_key.h"

namespace warpset::bench {

int64_t ThrustIdentifierSetOperation(internal::SetKind kind, internal::Inputs in,
                                     internal::Outputs out) {
  PeerResources& resources = PeerResources::Get();
  const auto policy = thrust::cuda::par_nosync(resources).on(resources.stream);
  return internal::VisitWideKey(in[0].dtype, [&]<typename Key>(std::type_identity<Key>) -> int64_t {
    const Key* const a = in[0].as<Key>();
    const Key* const b = in[1].as<Key>();
    Key* const keys = out[0].as<Key>();
    if (kind == internal::SetKind::kDifference) {
      return thrust::set_difference(policy, a, a + in[0].length, b, b + in[1].length, keys) - keys;
    }
    return thrust::set_intersection(policy, a, a + in[0].length, b, b + in[1].length, keys) - keys;
  });
}

int64_t ThrustAsSet(internal::Inputs in, internal::Outputs out) {
  using Key = internal::WideKey<2>;
  Key* const keys = out[0].as<Key>();
  Key* const end = thrust::copy_n(thrust::device, in[0].as<Key>(), in[0].length, keys);
  thrust::sort(thrust::device, keys, end);
  return thrust::unique(thrust::device, keys, end) - keys;
}

int64_t CubSort(const internal::ArrayView& keys, void* sorted) {
  PeerResources& resources = PeerResources::Get();
  resources.allocate(keys.bytes() / 4 * 5);
  size_t bytes = resources.scratch_bytes;
  Require(cub::DeviceRadixSort::SortKeys(resources.scratch, bytes, keys.as<uint64_t>(),
                                         static_cast<uint64_t*>(sorted),
                                         static_cast<int>(keys.length), 0, 64, resources.stream));
  Require(cudaStreamSynchronize(resources.stream));
  return keys.length;
}

}  // namespace warpset::bench
