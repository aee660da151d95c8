# The programs, and the package that find_package(warpset) finds: warpset::client, and where
# there is a CUDA toolkit, warpset::cuda.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/warpset)

install(TARGETS warpset-server warpset)

function(warpset_install_headers layer folder)
  file(GLOB headers ${folder}/*.h ${folder}/*.cuh)
  install(FILES ${headers} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/warpset/${layer})
endfunction()

install(TARGETS warpset_base warpset_proto warpset_client EXPORT client)
install(EXPORT client NAMESPACE warpset:: DESTINATION ${package_folder})
warpset_install_headers(base core/base)
warpset_install_headers(client client/cpp)
install(DIRECTORY proto/warpset DESTINATION ${CMAKE_INSTALL_DATADIR}/warpset/proto)

if(WARPSET_CUDA)
  install(TARGETS warpset_memory warpset_ops warpset_cuda EXPORT cuda)
  install(EXPORT cuda NAMESPACE warpset:: DESTINATION ${package_folder})
  foreach(layer memory ops cuda)
    warpset_install_headers(${layer} core/${layer})
  endforeach()
endif()

write_basic_package_version_file(${PROJECT_BINARY_DIR}/warpset-config-version.cmake
  COMPATIBILITY AnyNewerVersion)
install(FILES cmake/warpset-config.cmake ${PROJECT_BINARY_DIR}/warpset-config-version.cmake
  DESTINATION ${package_folder})
