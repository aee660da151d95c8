#include "warpset/tests/faults/faults.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>

#include "absl/log/check.h"

namespace warpset::test {
namespace {

struct Orders {
  // So many allocations pass, and then so many are refused. Both count down.
  std::atomic<int64_t> passes;
  std::atomic<int64_t> refusals;
  std::atomic<int64_t> fault;
};

Orders& SharedOrders() {
  static void* const mapped = [] {
    const char* const path = std::getenv("WARPSET_TEST_FAULTS");
    CHECK(path != nullptr);
    return mmap(nullptr, sizeof(Orders), PROT_READ | PROT_WRITE, MAP_SHARED, open(path, O_RDWR), 0);
  }();
  PCHECK(mapped != MAP_FAILED);
  return *static_cast<Orders*>(mapped);
}

}  // namespace

bool RefusesAllocation() {
  Orders& orders = SharedOrders();
  if (orders.refusals == 0 || orders.passes-- > 0) return false;
  --orders.refusals;
  return true;
}

bool DeviceShouldFault() { return SharedOrders().fault != 0; }

}  // namespace warpset::test
