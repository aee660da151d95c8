// kernel_bench [JSON_FILE [GROUP]] runs our kernels beside Thrust and CUB.
#include <exception>
#include <fstream>
#include <iostream>

#include "harness.h"

int main(int argc, char** argv) {
  try {
    warpset::bench::Harness harness(argc > 2 ? argv[2] : "");
    warpset::bench::RunCases(harness);
    warpset::bench::RunIdentifierCases(harness);
    warpset::bench::RunFunctionCases(harness);
    if (argc > 1 && !(std::ofstream(argv[1]) << harness.Json())) {
      std::cerr << "kernel_bench: can't write " << argv[1] << "\n";
      return 1;
    }
    return harness.all_agree() ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << "kernel_bench: " << error.what() << "\n";
    return 1;
  }
}
