include(CMakeFindDependencyMacro)
find_dependency(absl CONFIG)
find_dependency(Protobuf CONFIG)
find_dependency(gRPC CONFIG)
include(${CMAKE_CURRENT_LIST_DIR}/client.cmake)

# A program that only uses the client needs no toolkit.
if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/cuda.cmake)
  find_package(CUDAToolkit QUIET)
  if(CUDAToolkit_FOUND)
    include(${CMAKE_CURRENT_LIST_DIR}/cuda.cmake)
  endif()
endif()
