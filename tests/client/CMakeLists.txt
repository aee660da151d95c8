add_library(warpset_client_test_support STATIC support/process.cc support/proxy.cc)
target_link_libraries(warpset_client_test_support PUBLIC warpset::client GTest::gmock)
target_compile_options(warpset_client_test_support PRIVATE -O0)
warpset_use_headers(warpset_client_test_support core_test)

warpset_test(client core warpset_client_test_support)
add_dependencies(client_test warpset-server)
