#include "warpset/base/key_order.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

namespace warpset::internal {
namespace {

// Groups of equal keys, ascending.
template <typename T>
std::vector<std::vector<T>> KeyLadder() {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_floating_point_v<T>) {
    const T nan = Limits::quiet_NaN();
    return {{-Limits::infinity()},
            {Limits::lowest()},
            {-1},
            {-Limits::denorm_min()},
            {-T{0}, T{0}},
            {Limits::denorm_min()},
            {1},
            {Limits::max()},
            {Limits::infinity()},
            {nan, -nan, BitCast<T>(~BitsOf<T>{0})}};
  } else if constexpr (std::is_same_v<T, bool>) {
    return {{false}, {true}};
  } else if constexpr (std::is_signed_v<T>) {
    return {{Limits::min()}, {-1}, {0}, {1}, {Limits::max()}};
  } else {
    return {{0}, {1}, {Limits::max() / 2}, {Limits::max() / 2 + 1}, {Limits::max()}};
  }
}

template <typename T>
bool ComparesAs(T a, T b, int difference) {
  return Ascending{}(a, b) == (difference < 0) && Descending{}(a, b) == (difference > 0) &&
         KeysEqual{}(a, b) == (difference == 0) &&
         (KeyRank(a) <=> KeyRank(b)) == (difference <=> 0);
}

TEST(KeyOrderTest, ComparatorsAndRanksAgreeOnEveryPairOfEdgeKeys) {
  for (const DType dtype : kAllDTypes) {
    VisitDType(dtype, [&]<typename T>(std::type_identity<T>) {
      const std::vector<std::vector<T>> ladder = KeyLadder<T>();
      for (int i = 0; i < std::ssize(ladder); ++i) {
        for (int j = 0; j < std::ssize(ladder); ++j) {
          for (const T a : ladder[i]) {
            for (const T b : ladder[j]) {
              EXPECT_TRUE(ComparesAs(a, b, i - j)) << DTypeName(dtype) << " " << +a << ", " << +b;
            }
          }
        }
      }
    });
  }
}

}  // namespace
}  // namespace warpset::internal
