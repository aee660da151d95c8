#include "warpset/cli/operands.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "warpset/base/status.h"
#include "warpset/cli/files.h"
#include "warpset/cli/npy.h"

namespace warpset::internal::cli {
namespace {

LazyArray StreamFrom(const std::shared_ptr<const InputFile>& file, const BinaryLayout& layout) {
  const auto read = [file, layout](int64_t offset, std::span<std::byte> bytes) {
    WARPSET_RETURN_IF_ERROR(file->Read(layout.offset + offset, bytes));
    const int width = ByteWidth(layout.dtype);
    for (auto element = bytes.begin(); layout.big_endian && element < bytes.end();
         element += width) {
      std::reverse(element, element + width);
    }
    return absl::OkStatus();
  };
  return LazyArray::FromReader(layout.dtype, layout.length, read);
}

absl::StatusOr<BinaryLayout> RawLayout(int64_t bytes, std::optional<DType> dtype) {
  if (!dtype) return absl::InvalidArgumentError("a .bin file needs --dtype");
  if (bytes % ByteWidth(*dtype) != 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "its ", bytes, " bytes are not a whole number of ", DTypeName(*dtype), "; check --dtype"));
  }
  return BinaryLayout{.dtype = *dtype, .length = bytes / ByteWidth(*dtype)};
}

absl::StatusOr<NumberList> ReadList(const InputFile& file, std::optional<DType> dtype) {
  WARPSET_ASSIGN_OR_RETURN(const std::string text, file.ReadFront(file.size()));
  absl::StatusOr<NumberList> list = ParseNumberList(text, dtype);
  WARPSET_RETURN_IF_ERROR(WithContext(list.status(), file.name()));
  return list;
}

}  // namespace

struct OperandLoader::Pending {
  std::string resident_name = {};
  // Set for text, which has no array until it has been read.
  std::shared_ptr<const InputFile> text = {};
  std::optional<LazyArray> array = {};
  std::optional<DType> dtype = {};
};

absl::StatusOr<std::vector<LazyArray>> OperandLoader::Load(const std::vector<std::string>& operands,
                                                           std::optional<DType> dtype) {
  std::vector<Pending> pending;
  for (const std::string& operand : operands) {
    WARPSET_ASSIGN_OR_RETURN(pending.emplace_back(), Open(operand, dtype));
  }
  if (std::ranges::any_of(pending, [](const Pending& p) { return p.text != nullptr; })) {
    if (!dtype) {
      WARPSET_ASSIGN_OR_RETURN(dtype, DTypeForText(pending));
    }
    WARPSET_RETURN_IF_ERROR(ReadTexts(pending, dtype));
  } else if (dtype && std::ranges::count(pending, dtype, &Pending::dtype) == 0) {
    return absl::InvalidArgumentError(
        "--dtype is for text and .bin files; a .npy file or a resident array has its own");
  }

  std::vector<LazyArray> arrays;
  arrays.reserve(pending.size());
  for (const Pending& operand : pending) arrays.push_back(*operand.array);
  return arrays;
}

absl::StatusOr<OperandLoader::Pending> OperandLoader::Open(const std::string& operand,
                                                           std::optional<DType> dtype) {
  if (operand.starts_with('@')) {
    const std::string name = operand.substr(1);
    return Pending{.resident_name = name, .array = LazyArray::Resident(name)};
  }
  if (operand == "-" && std::exchange(read_standard_input_, true)) {
    return absl::InvalidArgumentError("only one operand can be standard input");
  }
  WARPSET_ASSIGN_OR_RETURN(const auto file, InputFile::Open(operand));
  WARPSET_ASSIGN_OR_RETURN(const std::string front, file->ReadFront(kMaxNpyHeaderBytes));

  absl::StatusOr<BinaryLayout> layout;
  if (absl::EndsWithIgnoreCase(operand, ".bin")) {
    layout = RawLayout(file->size(), dtype);
  } else if (absl::EndsWithIgnoreCase(operand, ".npy") || front.starts_with(kNpyMagic)) {
    layout = ParseNpyHeader(front, file->size());
  } else {
    return Pending{.text = file};
  }
  WARPSET_RETURN_IF_ERROR(WithContext(layout.status(), file->name()));
  return Pending{.array = StreamFrom(file, *layout), .dtype = layout->dtype};
}

absl::StatusOr<std::optional<DType>> OperandLoader::DTypeForText(
    const std::vector<Pending>& operands) const {
  for (const Pending& operand : operands) {
    if (operand.text) continue;
    if (operand.dtype) return operand.dtype;
    WARPSET_ASSIGN_OR_RETURN(const ArrayInfo info, client_.Describe(operand.resident_name));
    return info.dtype;
  }
  return std::nullopt;
}

absl::Status OperandLoader::ReadTexts(std::vector<Pending>& operands, std::optional<DType> dtype) {
  std::vector<std::pair<Pending*, NumberList*>> texts;
  DType widest = DType::kBool;
  for (Pending& operand : operands) {
    if (!operand.text) continue;
    WARPSET_ASSIGN_OR_RETURN(lists_.emplace_back(), ReadList(*operand.text, dtype));
    texts.emplace_back(&operand, &lists_.back());
    widest = std::max(widest, lists_.back().dtype);
  }
  for (const auto& [operand, list] : texts) {
    if (list->dtype != widest) {
      WARPSET_ASSIGN_OR_RETURN(*list, ReadList(*operand->text, widest));
    }
    for (const std::string& line : list->skipped) {
      Note(absl::StrCat("warpset: ", operand->text->name(), ": skipped ", line));
    }
    if (list->bytes.empty())
      Note(absl::StrCat("warpset: ", operand->text->name(), " has no numbers"));
    operand->array = LazyArray::Borrow(list->dtype, list->bytes);
  }
  return absl::OkStatus();
}

}  // namespace warpset::internal::cli
