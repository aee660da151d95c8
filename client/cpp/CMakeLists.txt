warpset_layer(client HEADERS rpc
  PUBLIC warpset::base absl::statusor absl::time
  PRIVATE warpset::proto absl::cord absl::flat_hash_map absl::synchronization)
