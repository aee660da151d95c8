set(WARPSET_PEER_CCCL "" CACHE PATH "The peers' CCCL headers; by default, the toolkit's")

add_library(kernel_peers STATIC peers.cu identifier_peers.cu function_peers.cu)
target_link_libraries(kernel_peers PRIVATE warpset::base)
# The peers get the compiler's defaults, and their warnings aren't ours.
set_target_properties(kernel_peers PROPERTIES COMPILE_OPTIONS "" COMPILE_WARNING_AS_ERROR OFF)
if(WARPSET_PEER_CCCL)
  target_include_directories(kernel_peers BEFORE PRIVATE ${WARPSET_PEER_CCCL})
endif()

add_executable(kernel_bench main.cc cases.cc identifier_cases.cc harness.cc device_data.cu
  function_cases.cc peer_resources.cc)
target_link_libraries(kernel_bench PRIVATE kernel_peers warpset::cuda)
warpset_use_headers(kernel_bench core)
