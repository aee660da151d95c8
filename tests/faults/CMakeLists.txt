# The server's own objects, linked once more with a few of their calls diverted to hooks.
add_executable(warpset-faulty-server faults.cc host_hooks.cc $<TARGET_OBJECTS:warpset-server>)
get_target_property(libraries warpset-server LINK_LIBRARIES)
target_link_libraries(warpset-faulty-server PRIVATE ${libraries} absl::check)
target_link_options(warpset-faulty-server PRIVATE LINKER:--wrap=aligned_alloc
  LINKER:--wrap=_ZN7warpset8internal16CreateCpuBackendERKNS0_10CpuOptionsE)
if(WARPSET_CUDA)
  target_sources(warpset-faulty-server PRIVATE device_hooks.cu)
  target_link_options(warpset-faulty-server PRIVATE LINKER:--wrap=cudaMallocFromPoolAsync)
endif()
warpset_use_headers(warpset-faulty-server core)
