// The built-in reducers, as Folds. Floats have their own kernels; integers share 64-bit ones.
#pragma once

#include "warpset/cuda/any_column.cuh"
#include "warpset/cuda/fold_runs.cuh"
#include "warpset/ops/reducers.h"

namespace warpset::internal::gpu {

struct Plus {
  template <typename T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

struct Times {
  template <typename T>
  __device__ T operator()(T a, T b) const {
    return a * b;
  }
};

// The least, of values whose order is that of (value ^ flip).
struct FlippedMinimum {
  uint64_t flip;
  __device__ uint64_t operator()(uint64_t a, uint64_t b) const {
    return (a ^ flip) <= (b ^ flip) ? a : b;
  }
};

// The least, the greatest or the last.
struct PickIdentifier {
  Reducer reducer;

  template <typename Key>
  __device__ Key operator()(Key a, Key b) const {
    return reducer == Reducer::kLast || (b < a) == (reducer == Reducer::kMin) ? b : a;
  }
};

// And, or, xor and last, each of which is a sum over GF(2) of some of a, b and a & b.
struct Bitwise {
  uint64_t with_a;
  uint64_t with_b;
  uint64_t with_both;

  static Bitwise Of(Reducer reducer) {
    const auto mask = [](bool on) { return on ? ~uint64_t{0} : 0; };
    return {mask(reducer == Reducer::kOr || reducer == Reducer::kXor),
            mask(reducer != Reducer::kAnd),
            mask(reducer == Reducer::kAnd || reducer == Reducer::kOr)};
  }
  __device__ uint64_t operator()(uint64_t a, uint64_t b) const {
    return (a & with_a) ^ (b & with_b) ^ (a & b & with_both);
  }
};

// Extends any integer column to 64 bits, and truncates the results to `out_width`.
template <typename Operator>
struct IntegerFold {
  using Value = uint64_t;
  using Partial = uint64_t;
  using Result = uint64_t;

  AnyColumn values;
  void* out;
  Width out_width;
  Operator combine;

  template <typename Visit>
  __device__ void Read(Visit visit) const {
    values.VisitInteger(visit);
  }
  template <typename Visit>
  __device__ void Write(Visit visit) const {
    VisitBits(out_width, [&]<typename T>(T) { visit(static_cast<T*>(out)); });
  }
  __device__ Partial Lift(Value value) const { return value; }
  __device__ Partial Combine(Partial a, Partial b) const { return combine(a, b); }
  __device__ Result Finish(Partial partial) const { return partial; }
};

// Sums a column of ones that takes no memory.
struct CountFold {
  using Value = int;
  using Partial = int64_t;
  using Result = int64_t;

  struct Ones {
    __device__ Ones operator+(int64_t) const { return {}; }
    __device__ int operator[](int) const { return 1; }
  };

  int64_t* out;

  template <typename Visit>
  __device__ void Read(Visit visit) const {
    visit(Ones{});
  }
  template <typename Visit>
  __device__ void Write(Visit visit) const {
    visit(out);
  }
  __device__ Partial Lift(Value) const { return 1; }
  __device__ Partial Combine(Partial a, Partial b) const { return a + b; }
  __device__ Result Finish(Partial count) const { return count; }
};

struct MeanFold {
  using Value = double;
  using Result = double;
  struct Partial {
    double sum;
    int64_t count;
  };

  AnyColumn values;
  void* out;

  template <typename Visit>
  __device__ void Read(Visit visit) const {
    values.VisitNumber(visit);
  }
  template <typename Visit>
  __device__ void Write(Visit visit) const {
    if (values.dtype == DType::kFloat32) return visit(static_cast<float*>(out));
    visit(static_cast<double*>(out));
  }
  __device__ Partial Lift(Value value) const { return {value, 1}; }
  __device__ Partial Combine(Partial a, Partial b) const {
    return {a.sum + b.sum, a.count + b.count};
  }
  __device__ Result Finish(Partial partial) const {
    return partial.sum / static_cast<double>(partial.count);
  }
};

}  // namespace warpset::internal::gpu
