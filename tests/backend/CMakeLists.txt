# Optimised, unlike the tests, which leave their long loops to it.
file(GLOB sources CONFIGURE_DEPENDS reference/*.cc)
add_library(warpset_test_reference STATIC ${sources})
target_link_libraries(warpset_test_reference PUBLIC warpset_test_support)
warpset_use_headers(warpset_test_reference core)

warpset_test(backend core warpset_test_reference)
