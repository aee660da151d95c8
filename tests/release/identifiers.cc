// What warpset/client/client.h brought in at the last release for identifiers.
#include <compare>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "warpset/client/client.h"
#include "warpset/tests/release/declarations.h"

namespace release::identifiers {

using namespace warpset;

// Operands, which have no definitions.
extern const LazyArray x;
extern const Scalar scalar;
extern const HostArray host;
extern const Client client;
extern const DType dtype;
extern const std::string_view text;

static_assert(kIdentifierDTypes[0] == DType::kUuid && kIdentifierDTypes[1] == DType::kBytes16 &&
              kIdentifierDTypes[2] == DType::kBytes32);
static_assert(IsIdentifier(DType::kUuid) && !IsIdentifier(DType::kUint64));
static_assert(AnyElement<int> && !Identifier<int>);

template <typename T, DType kDType, int kBytes>
constexpr bool IsIdentifierType() {
  static_assert(Identifier<T> && Identifier<const T> && AnyElement<T> && !Element<T>);
  static_assert(std::regular<T> && std::totally_ordered<T> && std::is_trivially_copyable_v<T>);
  static_assert(ElementRange<std::vector<T>> && ElementRange<std::span<const T>>);
  static_assert(std::is_convertible_v<T, Scalar> && std::is_convertible_v<T, LazyArray>);
  ASSERT_TYPE(std::strong_ordering, Any<T>() <=> Any<T>());
  ASSERT_TYPE(std::optional<T>, ParseIdentifier<T>(text));
  ASSERT_TYPE(std::string, FormatIdentifier(Any<const T&>()));
  ASSERT_TYPE(absl::StatusOr<std::span<T>>, host.As<T>());
  ASSERT_TYPE(LazyArray, LazyArray::Borrow(Any<const std::vector<T>&>()));
  ASSERT_TYPE(LazyArray, LazyArray::Own(Any<std::vector<T>>()));
  ASSERT_TYPE(LazyArray, x == Any<T>());
  ASSERT_TYPE(absl::StatusOr<ArrayInfo>, client.Put(text, Any<std::vector<T>>()));
  ASSERT_TYPE(absl::StatusOr<int64_t>, client.GetInto(x, Any<std::span<T>>()));
  return DTypeOf<T>() == kDType && DTypeOf<const T>() == kDType && sizeof(T) == kBytes &&
         ByteWidth(kDType) == kBytes;
}
static_assert(IsIdentifierType<Uuid, DType::kUuid, 16>());
static_assert(IsIdentifierType<Bytes16, DType::kBytes16, 16>());
static_assert(IsIdentifierType<Bytes32, DType::kBytes32, 32>());

ASSERT_TYPE(Scalar, Scalar::OfBytes(text));
ASSERT_TYPE(Scalar, Scalar::ZeroOf(dtype));
ASSERT_TYPE(std::string_view, scalar.bytes());
ASSERT_TYPE(bool, scalar.is_identifier());
ASSERT_TYPE(bool, scalar.Fits(dtype));

}  // namespace release::identifiers
