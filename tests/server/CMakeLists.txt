warpset_test(server rpc warpset::server warpset_test_support warpset_health_descriptor)
add_dependencies(server_test warpset-server)
