warpset_layer(memory HEADERS core PUBLIC warpset::base absl::cord absl::synchronization)
