# WARPSET_SANITIZER: address, which brings UBSan and the fuzzers with it, or thread. Both need Clang.

if(WARPSET_SANITIZER STREQUAL address)
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
  # Only the core has loops long enough to repay the optimiser's time.
  set(WARPSET_core_OPTIONS -O1)
elseif(WARPSET_SANITIZER STREQUAL thread)
  set(sanitizers -fsanitize=thread)
else()
  message(FATAL_ERROR "WARPSET_SANITIZER is address or thread, not ${WARPSET_SANITIZER}")
endif()

set(CMAKE_CXX_FLAGS_RELEASE "-DNDEBUG -D_GLIBCXX_ASSERTIONS -gline-tables-only")
add_compile_options(${sanitizers} -fno-omit-frame-pointer "SHELL:-Xclang -fno-pch-timestamp"
  "SHELL:-include ${CMAKE_CURRENT_LIST_DIR}/plain_libraries.h"
  # Mangles Abseil's templates as the GCC that built it does.
  -fclang-abi-compat=17)
add_link_options(${sanitizers})
# The warnings that count are GCC's and clang-tidy's.
add_compile_options(-w)
