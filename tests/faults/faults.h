// What a test has ordered of warpset-faulty-server, in the file that $WARPSET_TEST_FAULTS names
// and both of them map. The hooks assume one request at a time.
#pragma once

namespace warpset::test {

// Counts a request for memory from the system or the driver.
bool RefusesAllocation();

bool DeviceShouldFault();

}  // namespace warpset::test
