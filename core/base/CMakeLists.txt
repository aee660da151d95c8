warpset_layer(base HEADERS core PUBLIC absl::status absl::statusor absl::strings absl::str_format)
