find_package(prometheus-cpp CONFIG REQUIRED)

warpset_layer(server HEADERS rpc
  PUBLIC warpset::plan warpset::proto absl::log absl::synchronization
  PRIVATE gRPC::grpc++_reflection prometheus-cpp::pull absl::check)
set_source_files_properties(server.cc main.cc PROPERTIES
  COMPILE_DEFINITIONS WARPSET_VERSION="${PROJECT_VERSION}")

add_executable(warpset-server main.cc)
target_link_libraries(warpset-server PRIVATE
  warpset::server warpset::cpu CLI11::CLI11 absl::log_globals absl::log_initialize)
# Nothing in main runs twice, and optimising CLI11 would double the time to compile it.
target_compile_options(warpset-server PRIVATE -O0)
if(WARPSET_CUDA)
  target_link_libraries(warpset-server PRIVATE warpset::cuda)
  target_compile_definitions(warpset-server PRIVATE WARPSET_CUDA)
endif()
