// Real programs for the tests of the client and the command.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <cstdio>
#include <optional>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "warpset/client/client.h"

namespace warpset::test {

using Words = std::vector<std::string>;

// A program that was built with the tests.
std::string Sibling(const std::string& program);

// Killed if it is still running when dropped.
class Process {
 public:
  // Its standard input is empty, and its standard error is ours.
  explicit Process(Words command);
  Process(const Process&) = delete;
  ~Process();

  // Standard output, up to `end` or to the last.
  std::string Read(int end = EOF);
  // The exit code, or -1.
  int Wait();
  // After Wait(): the most that it or one of its children had resident.
  int64_t peak_bytes() const { return peak_bytes_; }

 private:
  pid_t id_ = 0;
  FILE* output_ = nullptr;
  int64_t peak_bytes_ = 0;
};

// A warpset-server on a loopback port, with the back end that $WARPSET_TEST_BACKEND names.
class ServerProcess {
 public:
  // For a server that a test stops: no other will come to have its port there.
  static constexpr const char* kApart = "127.0.0.2:0";

  explicit ServerProcess(Words flags = {}, std::string listen = "127.0.0.1:0");

  const std::string& address() const { return address_; }
  // Kills it, and starts it again at the same address.
  void Stop() { process_.reset(); }
  void Start();

 private:
  const Words flags_;
  std::optional<Process> process_;
  std::string address_;
};

// A temporary folder, deleted when dropped.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  ~Folder();

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

// A file `tokens`, and NAME.pem and NAME.key for the authorities `ca` and `stranger`, and for a
// `server` (127.0.0.1 and warpset.test) and a `client` that `ca` has signed.
class Keys : public Folder {
 public:
  static constexpr const char* kToken = "0123456789abcdef-writer";
  static constexpr const char* kReadOnlyToken = "0123456789abcdef-reader";

  Keys();

  // For a server that asks for both a token and a client certificate.
  Words ServerFlags() const;
};

// A server for each test, and a client of it.
class ServedTest : public testing::Test {
 protected:
  // The elements, or none and a failure.
  template <typename T>
  std::vector<T> Get(const LazyArray& array) const {
    const absl::StatusOr<HostArray> result = client_.Get(array);
    const absl::StatusOr<std::span<T>> elements = result.ok() ? result->As<T>() : result.status();
    if (elements.ok()) return {elements->begin(), elements->end()};
    ADD_FAILURE() << elements.status();
    return {};
  }

  // Whether the server's memory in use comes down to that of its resident arrays.
  bool ComesToRest() const;

  ServerProcess server_;
  Client client_ = *Client::Connect(server_.address());
};

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
absl::Status StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

MATCHER(Succeeds, "") {
  *result_listener << StatusOf(arg);
  return StatusOf(arg).ok();
}

MATCHER_P2(FailsWith, code, text, "") {
  *result_listener << StatusOf(arg);
  return StatusOf(arg).code() == code && StatusOf(arg).message().find(text) != std::string::npos;
}

}  // namespace warpset::test
