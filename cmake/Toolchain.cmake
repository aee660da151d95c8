# Languages, warnings and where binaries go.

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# A bundle is the build's binaries beside a folder of their libraries.
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib" "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# That leaves out folders inside the checkout, where the environment usually is.
if(DEFINED ENV{CONDA_PREFIX})
  list(APPEND CMAKE_INSTALL_RPATH $ENV{CONDA_PREFIX}/lib)
endif()
# A path that installing must rewrite is padded with an empty entry, which to the loader means the
# working directory.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

# -fPIC for programs too, which share precompiled headers with the libraries.
add_compile_options($<IF:$<COMPILE_LANGUAGE:CUDA>,-Xcompiler=-fPIC,-fPIC>)
# Contraction is off so that a * b + c has the same bits on every CPU and on the GPU.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-ffp-contract=off>")
# CLI11 makes a main slow to optimise, but only a sanitizer's build can do without: the linker takes
# main's copy of each template, std::string's too, for the whole program and its shared libraries.
if(WARPSET_SANITIZER)
  set(WARPSET_MAIN_OPTIONS -O0)
else()
  # A unity build's object is linked whole, so only this leaves out what a program doesn't call.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-ffunction-sections>)
  add_link_options(LINKER:--gc-sections)
endif()
set(CMAKE_COMPILE_WARNING_AS_ERROR ${WARPSET_WERROR})

if(WARPSET_BUILD_ONCE)
  # One unit for each target, since every unit instantiates the libraries' templates again.
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
  # GCC collects no garbage until it holds twice this many KiB.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=ggc-min-heapsize=786432>)
endif()

if(WARPSET_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "")
  endif()
  set(CMAKE_CUDA_STANDARD 20)
  set(CMAKE_CUDA_STANDARD_REQUIRED ON)
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra;--fmad=false;--compress-mode=size>")
endif()
