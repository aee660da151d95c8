warpset_test(cli core warpset::cli warpset_client_test_support)
add_dependencies(cli_test warpset warpset-server)
