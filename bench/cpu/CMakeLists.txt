add_executable(cpu_bench main.cc)
target_link_libraries(cpu_bench PRIVATE warpset::cpu)
warpset_use_headers(cpu_bench core)
