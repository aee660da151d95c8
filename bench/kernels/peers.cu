#include <thrust/execution_policy.h>
#include <thrust/set_operations.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_select.cuh>
#include <cuda/std/functional>

#include "peer_resources.h"
#include "peers.h"

namespace warpset::bench {
namespace {

using internal::Inputs;
using internal::Outputs;
using internal::SetKind;

auto Policy() {
  PeerResources& resources = PeerResources::Get();
  return thrust::cuda::par_nosync(resources).on(resources.stream);
}

template <typename Key, typename Less = cuda::std::less<Key>>
int64_t Difference(Inputs in, Outputs out) {
  const Key* const a = in[0].as<Key>();
  const Key* const b = in[1].as<Key>();
  Key* const keys = out[0].as<Key>();
  return thrust::set_difference(Policy(), a, a + in[0].length, b, b + in[1].length, keys, Less{}) -
         keys;
}

template <typename Key>
int64_t Combine(SetKind kind, Inputs in, Outputs out) {
  const Key* const a = in[0].as<Key>();
  const Key* const b = in[1].as<Key>();
  const Key* const a_end = a + in[0].length;
  const Key* const b_end = b + in[1].length;
  Key* const keys = out[0].as<Key>();

  if (out.size() == 1) {
    switch (kind) {
      case SetKind::kDifference:
        return Difference<Key>(in, out);
      case SetKind::kIntersection:
        return thrust::set_intersection(Policy(), a, a_end, b, b_end, keys) - keys;
      case SetKind::kUnion:
        return thrust::set_union(Policy(), a, a_end, b, b_end, keys) - keys;
      default:
        return thrust::set_symmetric_difference(Policy(), a, a_end, b, b_end, keys) - keys;
    }
  }

  const auto* const va = in[2].as<uint64_t>();
  const auto* const vb = in[3].as<uint64_t>();
  auto* const values = out[1].as<uint64_t>();
  switch (kind) {
    case SetKind::kDifference:
      return thrust::set_difference_by_key(Policy(), a, a_end, b, b_end, va, vb, keys, values)
                 .first -
             keys;
    case SetKind::kIntersection:
      return thrust::set_intersection_by_key(Policy(), a, a_end, b, b_end, va, keys, values).first -
             keys;
    case SetKind::kUnion:
      return thrust::set_union_by_key(Policy(), a, a_end, b, b_end, va, vb, keys, values).first -
             keys;
    default:
      return thrust::set_symmetric_difference_by_key(Policy(), a, a_end, b, b_end, va, vb, keys,
                                                     values)
                 .first -
             keys;
  }
}

template <typename Key, typename Value>
int64_t SumByKey(Inputs in, Outputs out) {
  PeerResources& resources = PeerResources::Get();
  for (size_t column = 1; column < in.size(); ++column) {
    size_t bytes = resources.scratch_bytes;
    Require(cub::DeviceReduce::ReduceByKey(
        resources.scratch, bytes, in[0].as<Key>(), out[0].as<Key>(), in[column].as<Value>(),
        out[column].as<Value>(), resources.count, cuda::std::plus<>{},
        static_cast<int>(in[0].length), resources.stream));
  }
  return resources.AwaitCount();
}

}  // namespace

std::string PeerVersion() {
  return "CCCL " + std::to_string(CUB_MAJOR_VERSION) + "." + std::to_string(CUB_MINOR_VERSION) +
         "." + std::to_string(CUB_SUBMINOR_VERSION);
}

int64_t ThrustSetOperation(SetKind kind, bool descending, Inputs inputs, Outputs outputs) {
  if (descending) return Difference<uint64_t, cuda::std::greater<uint64_t>>(inputs, outputs);
  switch (inputs[0].dtype) {
    case DType::kFloat32:
      return Difference<float>(inputs, outputs);
    case DType::kFloat64:
      return Difference<double>(inputs, outputs);
    case DType::kUint32:
      return Combine<uint32_t>(kind, inputs, outputs);
    default:
      return Combine<uint64_t>(kind, inputs, outputs);
  }
}

int64_t CubSumByKey(Inputs inputs, Outputs outputs) {
  return inputs[0].dtype == DType::kUint32 ? SumByKey<uint32_t, float>(inputs, outputs)
                                           : SumByKey<uint64_t, double>(inputs, outputs);
}

int64_t CubSelect(Inputs inputs, Outputs outputs) {
  PeerResources& resources = PeerResources::Get();
  size_t bytes = resources.scratch_bytes;
  Require(cub::DeviceSelect::Flagged(resources.scratch, bytes, inputs[1].as<uint32_t>(),
                                     inputs[0].as<bool>(), outputs[0].as<uint32_t>(),
                                     resources.count, inputs[0].length, resources.stream));
  return resources.AwaitCount();
}

}  // namespace warpset::bench
