// The parts of the wire benchmark that are written in C++. Each prints one JSON object. None tunes
// malloc, so the library is measured as an ordinary program gets it.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "absl/status/status.h"

namespace warpset::internal::wire {

// Between threads of this process, over loopback.
absl::Status PlainTcp(int64_t bytes, int connections);

// Prints its address, and answers empty calls until standard input closes.
absl::Status ServeBare();
absl::Status CallBare(const std::string& address, int clients, double seconds);

// A difference from ordinary memory and back, beside std::set_difference.
absl::Status OneShot(const std::string& address, int64_t length);

// Prints a line, then uploads, sorts and subtracts until standard input closes.
absl::Status Churn(const std::string& address, int64_t length);

// Half of the clients upload and half download. One in eight stalls until the others are done.
absl::Status Crowd(const std::string& address, int clients, int64_t bytes);

template <typename Work>
double SecondsFor(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace warpset::internal::wire
