#include "warpset/server/codec/arrow_schema.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "warpset/base/status.h"
#include "warpset/server/codec/arrow_header.h"
#include "warpset/server/errors.h"

namespace warpset::internal::server {
namespace {

constexpr std::string_view kExtensionName = "ARROW:extension:name";
constexpr std::string_view kUuidExtension = "arrow.uuid";

// Many fields may point to one string, so whole copies could be far larger than the header.
std::string_view ShortText(const flatbuffers::String* text) {
  constexpr size_t kMostBytes = 256;
  return flatbuffers::GetStringView(text).substr(0, kMostBytes);
}

bool IsArrowUuid(const ipc::Field& field) {
  if (field.metadata() == nullptr) return false;
  return std::any_of(field.metadata()->begin(), field.metadata()->end(), [](const auto* entry) {
    return ShortText(entry->key()) == kExtensionName && ShortText(entry->value()) == kUuidExtension;
  });
}

absl::Status UnsupportedType(std::string_view type) {
  return absl::InvalidArgumentError(
      absl::StrCat("warpset has no dtype for Arrow's ", type,
                   "; cast it to bool, an integer, float32, float64, uuid, or fixed-size binary of "
                   "16 or 32 bytes"));
}

// Any extension type but the UUID is read as the type that stores it.
absl::StatusOr<DType> DTypeOfField(const ipc::Field& field) {
  if (field.dictionary() != nullptr) return UnsupportedType("Dictionary");
  if (field.type_type() == ipc::Type::Bool) return DType::kBool;
  if (const ipc::Int* integer = field.type_as_Int()) {
    const std::string name =
        absl::StrCat(integer->is_signed() ? "int" : "uint", integer->bit_width());
    if (const std::optional<DType> dtype = ParseDType(name)) return *dtype;
    return UnsupportedType(name);
  }
  if (const ipc::FloatingPoint* real = field.type_as_FloatingPoint()) {
    if (real->precision() == ipc::Precision::Single) return DType::kFloat32;
    if (real->precision() == ipc::Precision::Double) return DType::kFloat64;
    return UnsupportedType("HalfFloat");
  }
  if (const ipc::FixedSizeBinary* binary = field.type_as_FixedSizeBinary()) {
    if (binary->byte_width() == 16) return IsArrowUuid(field) ? DType::kUuid : DType::kBytes16;
    if (binary->byte_width() == 32) return DType::kBytes32;
    return UnsupportedType(absl::StrCat("FixedSizeBinary of ", binary->byte_width(), " bytes"));
  }
  const std::string_view name = ipc::EnumNameType(field.type_type());
  if (!name.empty()) return UnsupportedType(name);
  return UnsupportedType(absl::StrCat("type number ", static_cast<int>(field.type_type())));
}

std::pair<ipc::Type, flatbuffers::Offset<void>> AddArrowType(
    flatbuffers::FlatBufferBuilder& builder, DType dtype) {
  const int width = ByteWidth(dtype);
  switch (KindOf(dtype)) {
    case DTypeKind::kSigned:
    case DTypeKind::kUnsigned:
      return {ipc::Type::Int, ipc::CreateInt(builder, 8 * width, IsSigned(dtype)).Union()};
    case DTypeKind::kFloat: {
      const auto precision = width == 4 ? ipc::Precision::Single : ipc::Precision::Double;
      return {ipc::Type::FloatingPoint, ipc::CreateFloatingPoint(builder, precision).Union()};
    }
    case DTypeKind::kIdentifier:
      return {ipc::Type::FixedSizeBinary, ipc::CreateFixedSizeBinary(builder, width).Union()};
    case DTypeKind::kBool:
      break;
  }
  return {ipc::Type::Bool, ipc::CreateUnread(builder).Union()};
}

}  // namespace

absl::StatusOr<ArrowSchema> DecodeArrowSchema(std::string_view header, int most_columns) {
  constexpr size_t kMostOptions = 16;
  WARPSET_ASSIGN_OR_RETURN(const ipc::Message* message, VerifyArrowHeader(header));
  const ipc::Schema* encoded = message->header_as_Schema();
  if (encoded == nullptr) return absl::InvalidArgumentError("the stream must start with a schema");
  if (encoded->endianness() != ipc::Endianness::Little) {
    return absl::InvalidArgumentError("the schema is big-endian; send little-endian data");
  }
  const auto count = static_cast<int>(flatbuffers::VectorLength(encoded->fields()));
  if (count == 0) return absl::InvalidArgumentError("the schema has no columns");
  if (count > most_columns) {
    return Refuse(Refusal::kSize, absl::StrFormat("the schema has %d columns, and the limit is %d",
                                                  count, most_columns));
  }

  ArrowSchema schema;
  for (const ipc::Field* field : *encoded->fields()) {
    const std::string_view name = ShortText(field->name());
    const absl::StatusOr<DType> dtype = DTypeOfField(*field);
    if (!dtype.ok()) return WithContext(dtype.status(), "column " + QuoteClientText(name));
    schema.columns.push_back({std::string(name), *dtype});
  }
  if (encoded->metadata() == nullptr) return schema;
  for (const ipc::KeyValue* entry : *encoded->metadata()) {
    if (!ShortText(entry->key()).starts_with("warpset:")) continue;
    if (schema.options.size() == kMostOptions) {
      return absl::InvalidArgumentError("too many keys of the schema's metadata start warpset:");
    }
    schema.options.emplace_back(ShortText(entry->key()), ShortText(entry->value()));
  }
  return schema;
}

std::string EncodeArrowSchema(const ArrowColumn& column) {
  flatbuffers::FlatBufferBuilder builder;
  const auto [kind, type] = AddArrowType(builder, column.dtype);
  // Some readers need this list, however empty.
  const std::vector<flatbuffers::Offset<ipc::Unread>> children;
  std::vector<flatbuffers::Offset<ipc::KeyValue>> metadata;
  if (column.dtype == DType::kUuid) {
    const auto key = builder.CreateString(kExtensionName);
    metadata = {ipc::CreateKeyValue(builder, key, builder.CreateString(kUuidExtension)),
                ipc::CreateKeyValueDirect(builder, "ARROW:extension:metadata", "")};
  }
  // Nullable, as Arrow's columns are by default, so that its schema equals the client's own.
  const std::vector fields = {ipc::CreateFieldDirect(builder, column.name.c_str(),
                                                     /*nullable=*/true, kind, type,
                                                     /*dictionary=*/0, &children, &metadata)};
  const auto schema = ipc::CreateSchemaDirect(builder, ipc::Endianness::Little, &fields);
  return FinishArrowHeader(builder, ipc::Header::Schema, schema.Union(), /*body_bytes=*/0);
}

}  // namespace warpset::internal::server
