warpset_test(races rpc warpset::server warpset::cpu absl::check absl::log_globals)
target_sources(races_test PRIVATE ../memory/budget_test.cc ../memory/staging_pool_test.cc)
