warpset_test(server rpc warpset::server warpset_test_support)
add_dependencies(server_test warpset-server)
