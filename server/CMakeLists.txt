find_package(flatbuffers CONFIG REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)

# Others' protocols: gRPC's health service, and Arrow Flight.
set(protos rpc/grpc/health/v1/health.proto rpc/arrow/flight/protocol/flight.proto)
add_custom_command(OUTPUT arrow_ipc_generated.h DEPENDS codec/arrow_ipc.fbs
  COMMAND flatbuffers::flatc --cpp --scoped-enums --no-warnings
    ${CMAKE_CURRENT_SOURCE_DIR}/codec/arrow_ipc.fbs)
add_library(warpset_protocols STATIC arrow_ipc_generated.h)
protobuf_generate(TARGET warpset_protocols PROTOS ${protos} IMPORT_DIRS rpc)
protobuf_generate(TARGET warpset_protocols PROTOS ${protos} IMPORT_DIRS rpc
  LANGUAGE grpc GENERATE_EXTENSIONS .grpc.pb.h .grpc.pb.cc
  PLUGIN "protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>")
set_target_properties(warpset_protocols PROPERTIES COMPILE_WARNING_AS_ERROR OFF
  UNITY_BUILD_UNIQUE_ID WARPSET_FILE_ID
  UNITY_BUILD_CODE_BEFORE_INCLUDE "#include \"${PROJECT_SOURCE_DIR}/cmake/protobuf_unity.h\"")
target_include_directories(warpset_protocols SYSTEM PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(warpset_protocols PUBLIC protobuf::libprotobuf gRPC::grpc++)

warpset_layer(server HEADERS rpc
  PUBLIC warpset::plan warpset::proto warpset_protocols absl::log absl::synchronization
  PRIVATE warpset::client flatbuffers::flatbuffers gRPC::grpc++_reflection OpenSSL::SSL
    prometheus-cpp::pull absl::check absl::crc32c CLI11::CLI11 TBB::tbb)
set_source_files_properties(server.cc PROPERTIES
  COMPILE_DEFINITIONS WARPSET_VERSION="${PROJECT_VERSION}")

add_executable(warpset-server main.cc)
target_link_libraries(warpset-server PRIVATE warpset::server warpset::cpu
  CLI11::CLI11 absl::log_globals absl::log_initialize)
target_compile_definitions(warpset-server PRIVATE WARPSET_VERSION="${PROJECT_VERSION}")
target_compile_options(warpset-server PRIVATE ${WARPSET_MAIN_OPTIONS})
if(WARPSET_CUDA)
  target_link_libraries(warpset-server PRIVATE warpset::cuda)
  target_compile_definitions(warpset-server PRIVATE WARPSET_CUDA)
endif()
