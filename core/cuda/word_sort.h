// Sorts whose keys are packed into 64-bit words. Each is stable, and has a row at least.
#pragma once

#include <span>
#include <vector>

#include "warpset/cuda/sort_fields.h"
#include "warpset/ops/sort.h"

namespace warpset::internal::gpu {

using SortFields = std::span<const SortField>;

inline constexpr int kSortWordBits = 64;

int TotalBits(SortFields fields);
bool FitsOneWord(SortFields fields);

// How many bits number so many rows.
int RowNumberBits(int64_t rows);

// The fields of a sort's keys, most significant first.
struct MeasuredKeys {
  std::vector<SortField> fields;
  // False if the keys have more.
  bool whole = true;
};

// It stops once the fields have `enough_bits`.
absl::StatusOr<MeasuredKeys> MeasureKeys(Workspace& workspace, const Sort& op, Inputs inputs,
                                         int enough_bits);

// For all the keys' fields, however many words they take. Each word costs a sort.
absl::Status SortByWords(Workspace& workspace, std::vector<SortField> keys, Inputs inputs,
                         Outputs outputs);

}  // namespace warpset::internal::gpu
