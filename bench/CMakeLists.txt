add_subdirectory(cpu)
if(WARPSET_CUDA)
  add_subdirectory(kernels)
endif()
