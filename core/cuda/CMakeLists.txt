warpset_layer(cuda HEADERS core PUBLIC warpset::ops CUDA::cudart_static)
target_compile_definitions(warpset_cuda INTERFACE $<BUILD_INTERFACE:WARPSET_CUDA>)
# The toolkit's headers, which the C++ compiler doesn't find by itself.
target_include_directories(warpset_cuda SYSTEM PUBLIC "$<BUILD_INTERFACE:${CUDAToolkit_INCLUDE_DIRS}>")
target_compile_features(warpset_cuda PUBLIC cuda_std_20)
# The two longest compilations run side by side.
set_source_files_properties(set_operation.cu reduce_by_key.cu PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
