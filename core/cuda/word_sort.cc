// A radix sort's time is its bytes times its passes. So keys are cut down to the bits that vary
// and packed into one word, which also takes the carried columns if it has room. Otherwise they
// go in a second word, or, if too wide for that, are fetched afterwards by row number.
#include "warpset/cuda/word_sort.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "warpset/base/arithmetic.h"
#include "warpset/base/status.h"
#include "warpset/cuda/kernels.h"
#include "warpset/cuda/prefix_sort.h"

namespace warpset::internal::gpu {
namespace {

constexpr int kBitsPerRadixPass = 8;

// The narrowest word of the radix sort's that holds so many bits.
DType WordFor(int bits) { return bits <= 32 ? DType::kUint32 : DType::kUint64; }

SortField CarriedField(const ArrayView& column, void* target) {
  const Width width = WidthOf(column.dtype);
  return {.width = width,
          .source = column.data,
          .target = target,
          .bits = column.dtype == DType::kBool ? 1 : BitCount(width)};
}

// Whether unpacking the keys' fields writes all of a column.
bool IsDelivered(SortFields keys, int column) {
  const auto is_part = [&](const SortField& key) { return key.column == column; };
  return std::ranges::any_of(keys, is_part) &&
         std::ranges::none_of(keys,
                              [&](const SortField& key) { return is_part(key) && !key.target; });
}

// Where a sort reads one word of every row, and where it writes it.
class SortWords {
 public:
  // A column that can be sorted, or carried, as it is.
  static SortWords Verbatim(const SortField& field) {
    SortWords words;
    words.unsorted_ = field.source;
    words.sorted_ = field.target;
    return words;
  }

  static absl::StatusOr<SortWords> Pack(Workspace& workspace, SortFields fields, DType word,
                                        int64_t rows) {
    SortWords words;
    words.fields_.assign(fields.begin(), fields.end());
    WARPSET_ASSIGN_OR_RETURN(words.unsorted_buffer_,
                             workspace.Scratch<std::byte>(rows * ByteWidth(word)));
    PackFields(workspace, fields, {word, words.unsorted_buffer_.data(), rows});
    words.unsorted_ = words.unsorted_buffer_.data();

    // A result of the right width can hold the sorted words until they are unpacked.
    for (const SortField& field : fields) {
      const bool fits = field.width == WidthOf(word) && !IsIdentifier(field.dtype);
      if (fits && field.target != nullptr) words.sorted_ = field.target;
    }
    if (words.sorted_ == nullptr) {
      WARPSET_ASSIGN_OR_RETURN(words.sorted_buffer_,
                               workspace.Scratch<std::byte>(rows * ByteWidth(word)));
      words.sorted_ = words.sorted_buffer_.data();
    }
    words.packed_ = {word, words.sorted_, rows};
    return words;
  }

  const void* unsorted() const { return unsorted_; }
  void* sorted() const { return sorted_; }

  // After the sort, writes the fields' targets.
  void Unpack(Workspace& workspace) const {
    if (std::ranges::any_of(fields_, [](const SortField& field) { return field.target; })) {
      UnpackFields(workspace, fields_, packed_);
    }
  }

 private:
  const void* unsorted_ = nullptr;
  void* sorted_ = nullptr;
  std::vector<SortField> fields_;
  ArrayView packed_;
  Buffer<std::byte> unsorted_buffer_;
  Buffer<std::byte> sorted_buffer_;
};

bool IsWholeWord(SortFields fields, DType word) {
  return fields.size() == 1 && fields[0].width == WidthOf(word) && fields[0].target != nullptr &&
         fields[0].source != nullptr && fields[0].source != fields[0].target;
}

// Whether the radix sort orders a key's own bits rightly, and about as soon as it would its code.
bool SortsVerbatim(const SortField& key, bool has_values) {
  const bool signs_differ = IsSigned(key.dtype) && key.end_bit == BitCount(key.width);
  // Packing and unpacking cost about a pass.
  const bool as_quick = CeilDiv(key.end_bit - key.shift, kBitsPerRadixPass) <=
                        CeilDiv(key.bits, kBitsPerRadixPass) + 1;
  return IsInteger(key.dtype) && key.flip == 0 && !(signs_differ && has_values) && as_quick;
}

// The keys fit one word, and so do the carried columns. A field's target may be its source.
absl::Status SortRows(Workspace& workspace, SortFields keys, SortFields carried, int64_t rows) {
  std::vector<SortField> fields(keys.begin(), keys.end());
  if (TotalBits(keys) + TotalBits(carried) <= kSortWordBits) {
    fields.insert(fields.end(), carried.begin(), carried.end());
    carried = {};
  }
  const DType word = WordFor(TotalBits(fields));
  RadixSortJob job = {.keys = {word, nullptr, rows},
                      .begin_bit = TotalBits(fields) - TotalBits(keys),
                      .end_bit = TotalBits(fields)};

  SortWords key_words;
  if (IsWholeWord(fields, word) && SortsVerbatim(keys[0], !carried.empty())) {
    key_words = SortWords::Verbatim(keys[0]);
    if (carried.empty()) job.keys.dtype = keys[0].dtype;
    job.begin_bit = keys[0].shift;
    job.end_bit = keys[0].end_bit;
  } else {
    WARPSET_ASSIGN_OR_RETURN(key_words, SortWords::Pack(workspace, fields, word, rows));
  }
  job.keys.data = key_words.unsorted();
  job.sorted_keys = key_words.sorted();

  SortWords value_words;
  if (IsWholeWord(carried, DType::kUint64)) {
    value_words = SortWords::Verbatim(carried[0]);
  } else if (!carried.empty()) {
    WARPSET_ASSIGN_OR_RETURN(value_words,
                             SortWords::Pack(workspace, carried, DType::kUint64, rows));
  }
  job.values = static_cast<const uint64_t*>(value_words.unsorted());
  job.sorted_values = static_cast<uint64_t*>(value_words.sorted());

  WARPSET_RETURN_IF_ERROR(SortByPrefix(workspace, job));
  key_words.Unpack(workspace);
  value_words.Unpack(workspace);
  return absl::OkStatus();
}

// Sorts row numbers by a word of keys at a time, from the least significant, and then fetches
// the columns that the last word didn't deliver.
absl::Status SortThroughRowNumbers(Workspace& workspace, std::vector<SortField> keys, Inputs inputs,
                                   Outputs outputs) {
  const int64_t rows = inputs[0].length;
  const int bits = RowNumberBits(rows);
  const DType word = WordFor(bits);
  WARPSET_ASSIGN_OR_RETURN(const Buffer<std::byte> order,
                           workspace.Scratch<std::byte>(rows * ByteWidth(word)));
  SortField row_numbers = {.width = WidthOf(word), .target = order.data(), .bits = bits};
  const auto fetch = [&](int column) {
    TakeRows(workspace, inputs[column], {word, order.data(), rows}, outputs[column]);
  };

  for (size_t end = keys.size(); end > 0;) {
    size_t begin = end - 1;
    while (begin > 0 && FitsOneWord({&keys[begin - 1], end - begin + 1})) --begin;
    for (size_t field = begin; field < end; ++field) {
      SortField& key = keys[field];
      if (begin > 0) key.target = nullptr;
      if (row_numbers.source == nullptr) continue;
      // The column's result has room for it in the order so far.
      if (field == begin || key.word == 0) fetch(key.column);
      key.source = outputs[key.column].data;
    }
    WARPSET_RETURN_IF_ERROR(
        SortRows(workspace, {&keys[begin], end - begin}, {&row_numbers, 1}, rows));
    row_numbers.source = order.data();
    end = begin;
  }

  for (int column = 0; column < std::ssize(inputs); ++column) {
    if (!IsDelivered(keys, column)) fetch(column);
  }
  return absl::OkStatus();
}

}  // namespace

int TotalBits(SortFields fields) {
  int bits = 0;
  for (const SortField& field : fields) bits += field.bits;
  return bits;
}

// Keys and carried columns may share a word, so each get half of its fields.
bool FitsOneWord(SortFields fields) {
  return fields.size() <= kMaxSortFields / 2 && TotalBits(fields) <= kSortWordBits;
}

int RowNumberBits(int64_t rows) {
  return static_cast<int>(std::bit_width(static_cast<uint64_t>(rows - 1) | 1));
}

absl::StatusOr<MeasuredKeys> MeasureKeys(Workspace& workspace, const Sort& op, Inputs inputs,
                                         int enough_bits) {
  std::vector<SortField> fields;
  for (int column = 0; column < op.key_columns; ++column) {
    for (int word = 0; word < CeilDiv(ByteWidth(inputs[column].dtype), 8); ++word) {
      if (TotalBits(fields) >= enough_bits) return MeasuredKeys{std::move(fields), false};
      WARPSET_ASSIGN_OR_RETURN(fields.emplace_back(),
                               MeasureKey(workspace, inputs[column], word, op.descending));
      fields.back().column = column;
    }
  }
  return MeasuredKeys{std::move(fields), true};
}

absl::Status SortByWords(Workspace& workspace, std::vector<SortField> keys, Inputs inputs,
                         Outputs outputs) {
  for (SortField& key : keys) key.target = key.reversible ? outputs[key.column].data : nullptr;
  std::vector<SortField> carried;
  bool fits = FitsOneWord(keys);
  for (int column = 0; fits && column < std::ssize(inputs); ++column) {
    if (IsDelivered(keys, column)) continue;
    fits = !IsIdentifier(inputs[column].dtype);
    if (fits) carried.push_back(CarriedField(inputs[column], outputs[column].data));
  }
  return fits && FitsOneWord(carried)
             ? SortRows(workspace, keys, carried, inputs[0].length)
             : SortThroughRowNumbers(workspace, std::move(keys), inputs, outputs);
}

}  // namespace warpset::internal::gpu
