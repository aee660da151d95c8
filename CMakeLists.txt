cmake_minimum_required(VERSION 3.28)
project(warpset VERSION 0.1.0 LANGUAGES CXX)

option(WARPSET_CUDA "Build the CUDA back end, which needs the toolkit" ON)
option(WARPSET_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WARPSET_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(WARPSET_WERROR "Treat warnings as errors" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
include(cmake/Toolchain.cmake)
include(cmake/Layers.cmake)

find_package(absl CONFIG REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(gRPC CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)

add_subdirectory(proto)
add_subdirectory(core)
add_subdirectory(server)
add_subdirectory(client/cpp)
add_subdirectory(client/cli)
if(WARPSET_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(WARPSET_BENCHMARKS)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()
include(cmake/Install.cmake)

# What clang-tidy needs before it can parse the sources.
add_custom_target(generated_headers DEPENDS warpset_proto warpset_health_descriptor)
