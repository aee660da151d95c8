// A fixture that runs each of its tests on every back end:
//
//   using SortTest = BackendTest;
//   WARPSET_ON_EVERY_BACKEND(SortTest);
//   TEST_P(SortTest, IsStable) { ... stream().Run(...) ... }
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "warpset/ops/backend.h"

namespace warpset::internal {

// `name` is "cpu", "cuda", or "cuda_portable" for the path that cards before Hopper take.
// UNAVAILABLE where there is no GPU, or the build has no CUDA.
absl::StatusOr<std::unique_ptr<Backend>> CreateTestBackend(
    std::string_view name, std::optional<int64_t> memory_limit = {});

// Whether $WARPSET_TEST_BACKEND is "cuda", so that a missing GPU fails a test instead of skipping
// it.
bool GpuIsRequired();

// A process's tests share one back end of each name.
class BackendTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  Backend& backend() const { return *backend_; }
  Stream& stream() const { return *stream_; }

 private:
  Backend* backend_ = nullptr;
  StreamLease stream_;
};

#define WARPSET_ON_EVERY_BACKEND(suite)                                                      \
  INSTANTIATE_TEST_SUITE_P(Backends, suite, testing::Values("cpu", "cuda", "cuda_portable"), \
                           [](const auto& instance) { return instance.param; })

}  // namespace warpset::internal
