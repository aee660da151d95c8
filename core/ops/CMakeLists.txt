warpset_layer(ops HEADERS core PUBLIC warpset::memory PRIVATE absl::int128)
