#include "warpset/server/codec/value_codec.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <type_traits>
#include <utility>

#include "absl/strings/str_format.h"
#include "warpset/base/status.h"

namespace warpset::internal::server {
namespace {

template <typename Number>
absl::StatusOr<HostArray> PackNumbers(const google::protobuf::RepeatedField<Number>& numbers,
                                      std::optional<DType> wanted) {
  const DType dtype = wanted.value_or(DTypeOf<Number>());
  if (IsIdentifier(dtype)) {
    return absl::InvalidArgumentError(
        absl::StrCat("a literal of ", DTypeName(dtype), " is given as data, not as numbers"));
  }
  std::string bytes(size_t{1} * numbers.size() * ByteWidth(dtype), '\0');
  const int packed = VisitDType(dtype, [&]<typename T>(std::type_identity<T>) {
    int index = 0;
    for (; index < numbers.size(); ++index) {
      const std::optional<T> element = Scalar(numbers[index]).As<T>();
      if (!element) break;
      std::memcpy(&bytes[index * sizeof(T)], &*element, sizeof(T));
    }
    return index;
  });
  if (packed < numbers.size()) {
    return absl::InvalidArgumentError(
        absl::StrFormat("%s can't hold %s, at index %d of the literal", DTypeName(dtype),
                        Scalar(numbers[packed]).ToString(), packed));
  }
  return HostArray{dtype, absl::Cord(std::move(bytes))};
}

// The typed field in which a reply carries elements of type T.
template <typename T>
auto& FieldFor(v1::Literal& literal) {
  if constexpr (std::is_same_v<T, bool>) {
    return *literal.mutable_bools();
  } else if constexpr (std::is_floating_point_v<T>) {
    return *literal.mutable_floats();
  } else if constexpr (std::is_signed_v<T>) {
    return *literal.mutable_ints();
  } else {
    return *literal.mutable_uints();
  }
}

// For a Duration or a Timestamp, which are laid out alike. `time` isn't negative.
template <typename Message>
void SplitSeconds(absl::Duration time, Message& message) {
  const timespec parts = absl::ToTimespec(time);
  message.set_seconds(parts.tv_sec);
  message.set_nanos(static_cast<int32_t>(parts.tv_nsec));
}

}  // namespace

absl::StatusOr<DType> DecodeDType(v1::Dtype dtype) {
  return DecodeEnum<DType>(dtype, v1::Dtype_MAX, "dtype");
}

absl::StatusOr<Scalar> DecodeNumber(const v1::Scalar& scalar, std::string_view field) {
  switch (scalar.value_case()) {
    case v1::Scalar::kIntValue:
      return Scalar(scalar.int_value());
    case v1::Scalar::kUintValue:
      return Scalar(scalar.uint_value());
    case v1::Scalar::kFloatValue:
      return Scalar(scalar.float_value());
    case v1::Scalar::kBoolValue:
      return Scalar(scalar.bool_value());
    case v1::Scalar::kBytesValue:
      return absl::InvalidArgumentError(absl::StrCat(field, " is a number, not bytes"));
    case v1::Scalar::VALUE_NOT_SET:
      break;
  }
  return absl::InvalidArgumentError(absl::StrCat(field, " is not set"));
}

absl::StatusOr<Scalar> DecodeScalar(const v1::Scalar& scalar, std::string_view field) {
  if (!scalar.has_bytes_value()) return DecodeNumber(scalar, field);
  const size_t size = scalar.bytes_value().size();
  if (size == sizeof(Bytes16) || size == sizeof(Bytes32))
    return Scalar::OfBytes(scalar.bytes_value());
  return absl::InvalidArgumentError(
      absl::StrCat(field, " has ", size, " bytes, and an identifier has 16 or 32"));
}

absl::StatusOr<HostArray> DecodeLiteral(const v1::Literal& literal) {
  const int fields = !literal.ints().empty() + !literal.uints().empty() +
                     !literal.floats().empty() + !literal.bools().empty() + !literal.data().empty();
  if (fields > 1) {
    return absl::InvalidArgumentError(
        "a literal may set only one of ints, uints, floats, bools and data");
  }
  std::optional<DType> dtype;
  if (literal.dtype() != v1::DTYPE_UNSPECIFIED) {
    WARPSET_ASSIGN_OR_RETURN(dtype, DecodeDType(literal.dtype()));
  }
  if (!literal.ints().empty()) return PackNumbers(literal.ints(), dtype);
  if (!literal.uints().empty()) return PackNumbers(literal.uints(), dtype);
  if (!literal.floats().empty()) return PackNumbers(literal.floats(), dtype);
  if (!literal.bools().empty()) return PackNumbers(literal.bools(), dtype);

  if (!dtype) {
    return absl::InvalidArgumentError("a literal that is empty or given as data needs a dtype");
  }
  if (literal.data().size() % ByteWidth(*dtype) != 0) {
    return absl::InvalidArgumentError(
        absl::StrFormat("the literal's %d bytes are not a whole number of %s elements",
                        literal.data().size(), DTypeName(*dtype)));
  }
  return HostArray{*dtype, absl::Cord(literal.data())};
}

void EncodeLiteral(const HostArray& array, bool packed, v1::Literal& literal) {
  literal.set_dtype(EncodeDType(array.dtype));
  std::string bytes(array.bytes);
  if (packed || IsIdentifier(array.dtype)) return literal.set_data(std::move(bytes));
  VisitDType(array.dtype, [&]<typename T>(std::type_identity<T>) {
    auto& field = FieldFor<T>(literal);
    field.Reserve(static_cast<int>(array.length()));
    for (size_t offset = 0; offset < bytes.size(); offset += sizeof(T)) {
      T element;
      std::memcpy(&element, &bytes[offset], sizeof(T));
      field.AddAlreadyReserved(element);
    }
  });
}

absl::StatusOr<absl::Duration> DecodeTtl(const google::protobuf::Duration& ttl) {
  return CheckTtl(absl::Seconds(ttl.seconds()) + absl::Nanoseconds(ttl.nanos()));
}

absl::StatusOr<absl::Duration> CheckTtl(absl::Duration duration) {
  constexpr absl::Duration kCentury = absl::Hours(24 * 36'525);
  if (duration > absl::ZeroDuration() && duration <= kCentury) return duration;
  return absl::InvalidArgumentError(
      absl::StrCat("ttl is ", absl::FormatDuration(duration),
                   "; it must be positive and at most 100 years, or unset to keep the array"));
}

void EncodeDuration(absl::Duration duration, google::protobuf::Duration& message) {
  SplitSeconds(std::max(duration, absl::ZeroDuration()), message);
}

void EncodeArrayInfo(const ResidentInfo& resident, v1::ArrayInfo& info) {
  info.set_name(resident.name);
  info.set_dtype(EncodeDType(resident.dtype));
  info.set_length(resident.length);
  info.set_version(resident.version);
  if (resident.expiry != absl::InfiniteFuture()) {
    SplitSeconds(resident.expiry - absl::UnixEpoch(), *info.mutable_expire_time());
  }
  info.set_persisted(resident.persisted);
  info.set_ascending(resident.order.ascending);
  info.set_descending(resident.order.descending);
  info.set_distinct(resident.order.distinct);
  info.set_bytes(resident.bytes);
}

}  // namespace warpset::internal::server
