find_package(TBB CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)

warpset_layer(cpu HEADERS core PUBLIC warpset::ops PRIVATE TBB::tbb hwy::hwy hwy::hwy_contrib)
# -O2 alone vectorises no loop whose length is unknown.
target_compile_options(warpset_cpu PRIVATE -ftree-vectorize)
