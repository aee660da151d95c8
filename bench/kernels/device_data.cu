#include <cub/device/device_scan.cuh>

#include "device_data.h"
#include "peer_resources.h"
#include "warpset/base/key_order.h"
#include "warpset/base/wide_key.h"

namespace warpset::bench {
namespace {

using internal::BitCast;

// SplitMix64's output function.
__device__ uint64_t Hash(uint64_t seed, uint64_t index) {
  uint64_t bits = (index + (seed << 40) + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

template <typename Body>
__global__ void ForEachKernel(int64_t count, Body body) {
  const int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (index < count) body(index);
}

template <typename Body>
void ForEach(int64_t count, Body body) {
  constexpr int kThreads = 256;
  ForEachKernel<<<static_cast<unsigned>(count / kThreads + 1), kThreads>>>(count, body);
  Require(cudaDeviceSynchronize());
}

struct DrawGap {
  KeyRecipe recipe;
  uint64_t* gaps;

  __device__ void operator()(int64_t index) const {
    const bool rare =
        recipe.rare_one_in != 0 && Hash(~recipe.seed, index) % recipe.rare_one_in == 0;
    const uint64_t choices = recipe.most_gap - recipe.least_gap + 1;
    gaps[index] = rare ? recipe.rare_gap : recipe.least_gap + Hash(recipe.seed, index) % choices;
  }
};

struct WriteKey {
  KeyRecipe recipe;
  const uint64_t* sums;
  void* keys;
  int64_t length;
  int width;

  __device__ void operator()(int64_t index) const {
    const uint64_t sum = sums[recipe.descending ? length - 1 - index : index];
    const uint64_t key = recipe.start + sum * recipe.spread + Hash(0, sum) % recipe.spread;
    if (width == 4) static_cast<uint32_t*>(keys)[index] = static_cast<uint32_t>(key);
    if (width == 8) static_cast<uint64_t*>(keys)[index] = key;
    for (int word = 0; width > 8 && word < width / 8; ++word) {
      static_cast<uint64_t*>(keys)[index * (width / 8) + word] =
          word == 0 ? internal::SwapBytes(key) : Hash(word, key);
    }
  }
};

struct DrawIdentifier {
  IdentifierRecipe recipe;
  internal::WideKey<2>* keys;

  __device__ void operator()(int64_t index) const {
    const uint64_t first = Hash(1, Hash(2, index) % recipe.first_words) & recipe.first_mask;
    keys[index] = {
        {internal::SwapBytes(first), internal::SwapBytes(Hash(3, index) & recipe.second_mask)}};
  }
};

template <typename T>
struct DrawValue {
  uint64_t seed;
  double density;
  T* values;

  __device__ void operator()(int64_t index) const {
    const uint64_t bits = Hash(seed, index);
    const double unit = static_cast<double>(bits >> 11) * 0x1p-53;
    if constexpr (std::is_same_v<T, bool>) {
      values[index] = unit < density;
    } else {
      values[index] = std::is_floating_point_v<T> ? static_cast<T>(unit) : static_cast<T>(bits);
    }
  }
};

__device__ bool differs;

template <typename T>
struct Compare {
  const T* a;
  const T* b;
  double tolerance;

  __device__ void operator()(int64_t index) const {
    using Bits = internal::BitsOf<T>;
    if (BitCast<Bits>(a[index]) == BitCast<Bits>(b[index])) return;
    if constexpr (std::is_floating_point_v<T>) {
      if (fabs(double{a[index]} - b[index]) < tolerance * fabs(double{b[index]})) return;
    }
    differs = true;
  }
};

}  // namespace

void MakeKeys(const KeyRecipe& recipe, const internal::MutableArrayView& keys) {
  uint64_t* sums = nullptr;
  size_t scratch_bytes = 0;
  Require(cub::DeviceScan::InclusiveSum(nullptr, scratch_bytes, sums, keys.length));
  Require(cudaMalloc(&sums, keys.length * sizeof(uint64_t) + scratch_bytes));
  ForEach(keys.length, DrawGap{recipe, sums});
  Require(cub::DeviceScan::InclusiveSum(sums + keys.length, scratch_bytes, sums, keys.length));

  KeyRecipe shifted = recipe;
  if (keys.dtype == DType::kFloat32) shifted.start += BitCast<uint32_t>(1.0F);
  if (keys.dtype == DType::kFloat64) shifted.start += BitCast<uint64_t>(1.0);
  ForEach(keys.length, WriteKey{shifted, sums, keys.data, keys.length, ByteWidth(keys.dtype)});
  Require(cudaFree(sums));
}

void MakeIdentifiers(const IdentifierRecipe& recipe, const internal::MutableArrayView& keys) {
  ForEach(keys.length, DrawIdentifier{recipe, keys.as<internal::WideKey<2>>()});
}

void MakeRandom(uint64_t seed, const internal::MutableArrayView& values, double density) {
  if (IsIdentifier(values.dtype))
    return MakeRandom(seed, {DType::kUint64, values.data, values.bytes() / 8});
  internal::VisitDType(values.dtype, [&]<typename T>(std::type_identity<T>) {
    ForEach(values.length, DrawValue<T>{seed, density, values.as<T>()});
  });
}

bool Agree(const internal::ArrayView& a, const internal::ArrayView& b, int64_t length,
           double tolerance) {
  if (IsIdentifier(a.dtype)) {
    return Agree({DType::kUint64, a.data}, {DType::kUint64, b.data},
                 length * ByteWidth(a.dtype) / 8);
  }
  bool result = false;
  Require(cudaMemcpyToSymbol(differs, &result, sizeof(result)));
  internal::VisitDType(a.dtype, [&]<typename T>(std::type_identity<T>) {
    ForEach(length, Compare<T>{a.as<T>(), b.as<T>(), tolerance});
  });
  Require(cudaMemcpyFromSymbol(&result, differs, sizeof(result)));
  return !result;
}

}  // namespace warpset::bench
