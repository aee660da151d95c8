# What -fsanitize=fuzzer-no-link stands for, which unlike it can share a precompiled header.
set(edges -fsanitize-coverage=inline-8bit-counters,pc-table)
set(comparisons -fsanitize-coverage=trace-cmp)
foreach(layer base ops plan server client cli)
  target_compile_options(warpset_${layer} PRIVATE ${edges} ${comparisons})
endforeach()
# Tracing every comparison in the kernels would slow the tests that share them.
target_compile_options(warpset_cpu PRIVATE ${edges})

add_custom_target(fuzzers)

# warpset_fuzzer(NAME core|rpc libraries...) makes NAME.cc into bin/NAME_fuzzer.
function(warpset_fuzzer name family)
  add_executable(${name}_fuzzer ${name}.cc)
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN} absl::check absl::log_globals -fsanitize=fuzzer)
  target_compile_options(${name}_fuzzer PRIVATE ${edges} ${comparisons})
  warpset_use_headers(${name}_fuzzer ${family})
  add_dependencies(fuzzers ${name}_fuzzer)
endfunction()

warpset_fuzzer(plan rpc warpset::server warpset::cpu)
warpset_fuzzer(function rpc warpset::server warpset::cpu)
warpset_fuzzer(upload rpc warpset::server warpset::cpu)
warpset_fuzzer(flight rpc warpset::server warpset::cpu)
warpset_fuzzer(npy core warpset::base)
warpset_fuzzer(text core warpset::cli)
warpset_fuzzer(eval core warpset::client)
