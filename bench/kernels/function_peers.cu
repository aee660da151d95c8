#include <thrust/iterator/zip_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

#include "function_peers.h"
#include "peer_resources.h"

namespace warpset::bench {
namespace {

template <typename T>
struct ComposeMaps {
  using Map = cuda::std::tuple<T, T>;

  __device__ Map operator()(const Map& f, const Map& g) const {
    using cuda::std::get;
    return {get<0>(f) * get<0>(g), get<1>(f) * get<0>(g) + get<1>(g)};
  }
};

template <typename T>
int64_t ComposeByKey(internal::Inputs in, internal::Outputs out) {
  PeerResources& resources = PeerResources::Get();
  size_t bytes = resources.scratch_bytes;
  Require(cub::DeviceReduce::ReduceByKey(resources.scratch, bytes, in[0].as<T>(), out[0].as<T>(),
                                         thrust::make_zip_iterator(in[1].as<T>(), in[2].as<T>()),
                                         thrust::make_zip_iterator(out[1].as<T>(), out[2].as<T>()),
                                         resources.count, ComposeMaps<T>{},
                                         static_cast<int>(in[0].length), resources.stream));
  return resources.AwaitCount();
}

template <typename Key, typename Value>
int64_t ScanByKey(internal::Inputs in, internal::Outputs out) {
  PeerResources& resources = PeerResources::Get();
  size_t bytes = resources.scratch_bytes;
  Require(cub::DeviceScan::InclusiveSumByKey(
      resources.scratch, bytes, in[0].as<Key>(), in[1].as<Value>(), out[0].as<Value>(),
      static_cast<int>(in[0].length), cuda::std::equal_to<>{}, resources.stream));
  Require(cudaStreamSynchronize(resources.stream));
  return in[0].length;
}

}  // namespace

int64_t CubComposeByKey(internal::Inputs inputs, internal::Outputs outputs) {
  return inputs[0].dtype == DType::kUint32 ? ComposeByKey<uint32_t>(inputs, outputs)
                                           : ComposeByKey<uint64_t>(inputs, outputs);
}

int64_t CubScanByKey(internal::Inputs inputs, internal::Outputs outputs) {
  return inputs[0].dtype == DType::kUint32 ? ScanByKey<uint32_t, float>(inputs, outputs)
                                           : ScanByKey<uint64_t, double>(inputs, outputs);
}

}  // namespace warpset::bench
