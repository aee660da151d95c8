add_executable(wire_bench main.cc peers.cc users.cc)
target_link_libraries(wire_bench PRIVATE warpset::cli warpset::proto)
warpset_use_headers(wire_bench rpc)
