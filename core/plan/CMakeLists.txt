warpset_layer(plan HEADERS core PUBLIC warpset::ops absl::function_ref absl::time
  PRIVATE absl::inlined_vector absl::int128)
