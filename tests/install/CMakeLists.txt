# A project outside the tree, which test_install.py builds against an installed warpset.
cmake_minimum_required(VERSION 3.28)
project(consumer LANGUAGES CXX)

find_package(warpset 0.1 REQUIRED)

add_executable(remote remote.cc)
target_link_libraries(remote PRIVATE warpset::client)

if(TARGET warpset::cuda)
  set(CMAKE_CUDA_ARCHITECTURES 80)
  enable_language(CUDA)
  add_executable(local local.cu)
  target_link_libraries(local PRIVATE warpset::cuda)
endif()
