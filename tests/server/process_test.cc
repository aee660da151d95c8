// The warpset-server program: its flags, its first line, and how it stops.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "warpset/tests/server/server_fixture.h"

namespace warpset::internal::server {
namespace {

using testing::HasSubstr;
using Words = std::vector<std::string>;

// A child process, killed if it is still running when dropped.
class Child {
 public:
  // Standard error joins standard output if `with_errors`.
  Child(Words command, bool with_errors) {
    int ends[2];
    EXPECT_EQ(pipe2(ends, O_CLOEXEC), 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    if (with_errors) posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    std::vector<char*> arguments;
    for (std::string& word : command) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    running_ = posix_spawnp(&id_, arguments[0], &actions, nullptr, arguments.data(), environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    output_ = ends[0];
  }

  ~Child() {
    Signal(SIGKILL);
    ExitCode();
    close(output_);
  }

  bool running() const { return running_; }
  void Signal(int signal) const {
    if (running_) kill(id_, signal);
  }

  // Output up to `last`, or to its end.
  std::string Read(char last = '\0') const {
    std::string text;
    for (char next = 0; read(output_, &next, 1) == 1 && next != last;) text += next;
    return text;
  }

  // Empty if it was killed, or goes on running.
  std::optional<int> ExitCode() {
    if (running_) running_ = !Eventually([&] { return waitpid(id_, &status_, WNOHANG) == id_; });
    if (running_ || !WIFEXITED(status_)) return std::nullopt;
    return WEXITSTATUS(status_);
  }

 private:
  pid_t id_ = 0;
  int output_ = -1;
  int status_ = 0;
  bool running_ = false;
};

// `settings` are variables, which come after the tests' usual ones, and so replace them.
Words ServerCommand(const Words& flags, const Words& settings = {}) {
  Words command = {"env", "WARPSET_LISTEN=127.0.0.1:0", "WARPSET_METRICS_LISTEN=127.0.0.1:0",
                   "WARPSET_MEMORY_LIMIT=128MiB", "WARPSET_BACKEND=" + TestBackendName()};
  command.insert(command.end(), settings.begin(), settings.end());
  command.push_back(std::filesystem::read_symlink("/proc/self/exe").parent_path() /
                    "warpset-server");
  command.insert(command.end(), flags.begin(), flags.end());
  return command;
}

struct ServerProcess : Child {
  explicit ServerProcess(const Words& flags = {}, const Words& settings = {})
      : Child(ServerCommand(flags, settings), /*with_errors=*/false) {
    const std::string line = Read('\n');
    Words words = absl::StrSplit(line, absl::ByAnyChar(", "));
    words.resize(8);
    address = words[3];
    metrics_address = words[7];
    EXPECT_EQ(line, "warpset-server listening on " + address + ", metrics on " + metrics_address);
  }

  std::string address;
  std::string metrics_address;
};

// What a server that must not start says.
std::string Complaint(const Words& flags, const Words& settings = {}) {
  Child child(ServerCommand(flags, settings), /*with_errors=*/true);
  EXPECT_GT(child.ExitCode(), 0);
  child.Signal(SIGKILL);
  return child.Read();
}

TEST(ProcessTest, TakesFlagsBeforeVariablesAndIgnoresThoseOfKubernetes) {
  ServerProcess server(
      {"--memory-limit", "64MiB", "--idle-timeout", "2m"},
      {"WARPSET_STATELESS=true", "WARPSET_RESIDENT_LIMIT=1MB", "WARPSET_PORT=tcp://127.0.0.1:1",
       "WARPSET_SERVICE_PORT=1", "WARPSET_METRICS_PORT=tcp://127.0.0.1:1"});
  const v1::GetServerInfoResponse info = RawClient(server.address).Info();
  EXPECT_EQ(info.backend(), TestBackendName());
  EXPECT_EQ(info.memory().limit_bytes(), 64 * kMiB);
  EXPECT_EQ(info.memory().resident_limit_bytes(), 1'000'000);
  EXPECT_EQ(info.limits().idle_timeout().seconds(), 120);
  EXPECT_TRUE(info.stateless());
  EXPECT_THAT(Scrape(server.metrics_address), HasSubstr("\nwarpset_arrays 0\n"));
  EXPECT_EQ(Child(ServerCommand({"--version"}), false).Read(),
            "warpset-server " + info.version() + "\n");

  server.Signal(SIGINT);
  ASSERT_EQ(server.ExitCode(), 0);
  EXPECT_EQ(server.Read(), "");
}

TEST(ProcessTest, NamesABadSetting) {
  EXPECT_THAT(Complaint({}, {"WARPSET_MEMORY_LIMIT=lots"}), HasSubstr("--memory-limit: \"lots\""));
  EXPECT_THAT(Complaint({}, {"WARPSET_BACKEND=tpu"}), HasSubstr("auto, cuda or cpu"));
  EXPECT_THAT(Complaint({"--drain-timeout", "soon"}), HasSubstr("such as 30s"));
  EXPECT_THAT(Complaint({"--resident-limit", "1GiB"}), HasSubstr("more than the memory limit"));
  EXPECT_THAT(Complaint({"--backend", "cuda", "--device", "999"}), HasSubstr("--backend cuda"));
}

TEST(ProcessTest, TwoServersCantShareAnAddress) {
  const ServerProcess first;
  EXPECT_THAT(Complaint({"--listen", first.address}), HasSubstr("change --listen"));
  EXPECT_THAT(Complaint({"--metrics-listen", first.metrics_address}),
              HasSubstr("change --metrics-listen"));
}

TEST(ProcessTest, ListensOnAUnixSocketThatNoLiveServerHas) {
  const std::string path = absl::StrCat(testing::TempDir(), "warpset-", getpid(), ".socket");
  const Words flags = {"--listen", "unix:" + path};
  // The second run finds the file that the first, being killed, left behind.
  for (int run = 0; run < 2; ++run) {
    const ServerProcess server(flags);
    EXPECT_THAT(Complaint(flags), HasSubstr("in use"));
    EXPECT_THAT(RawClient(server.address).PutInts("x", "1"), IsOk());
  }
  std::filesystem::remove(path);
}

TEST(ProcessTest, SigtermLetsAStripedStreamFinishAndWaitsForNoWatch) {
  ServerProcess server({"--drain-timeout", "1h"});
  const RawClient client(server.address);
  HealthWatch watch(client.channel());
  ASSERT_EQ(watch.Next(), Health::SERVING);
  const std::string bytes = RandomBytes(32 * kMiB);
  const auto stream = client.Start(StartOfEcho(std::ssize(bytes)) + "stripe {}");
  const v1::RunStreamResponse admitted = stream->Receive();
  ASSERT_TRUE(admitted.has_admitted());

  server.Signal(SIGTERM);
  EXPECT_EQ(watch.Next(), Health::NOT_SERVING);
  EXPECT_THAT(client.PutInts("x", "1"), Fails(StatusCode::kUnavailable, "shutting down"));
  EXPECT_THAT(RawClient(server.address).WriteRange(admitted.admitted().handles(0), 0, bytes),
              IsOk());
  stream->HalfClose();
  ASSERT_TRUE(stream->Receive().has_results());
  EXPECT_TRUE(stream->ReceiveBytes(0, 0, bytes.size()) == bytes);
  EXPECT_THAT(stream->AwaitEnd(), IsOk());
  EXPECT_EQ(server.ExitCode(), 0);
}

TEST(ProcessTest, TheDrainTimeoutEndsAStalledStream) {
  ServerProcess server({"--drain-timeout", "500ms"});
  const RawClient client(server.address);
  const auto stream = client.Start(StartOfEcho(1) + "stripe {}");
  ASSERT_TRUE(stream->Receive().has_admitted());
  server.Signal(SIGTERM);
  EXPECT_EQ(server.ExitCode(), 0);
  EXPECT_FALSE(stream->AwaitEnd().ok());
}

TEST(ProcessTest, GrpcurlNeedsNoProtoFile) {
  if (!Child({"grpcurl", "-version"}, true).running()) GTEST_SKIP() << "grpcurl is not on PATH";
  const ServerProcess server;
  const auto grpcurl = [&](const std::string& data, const std::string& verb) {
    std::string output =
        Child({"grpcurl", "-plaintext", "-d", data, server.address, verb}, true).Read();
    std::erase_if(output, [](char c) { return c == ' ' || c == '\n'; });
    return output;
  };
  EXPECT_THAT(grpcurl("", "list"), HasSubstr("warpset.v1.ArrayService"));
  EXPECT_EQ(grpcurl("", "grpc.health.v1.Health/Check"), R"({"status":"SERVING"})");
  EXPECT_THAT(grpcurl(R"({"plan": {
      "steps": [{"id": "d", "set_operation": {"kind": "SET_KIND_DIFFERENCE",
          "a": {"literal": {"uints": [1, 2, 18446744073709551615]}},
          "b": {"literal": {"uints": [2]}}}}],
      "outputs": [{"value": {"step": {"id": "d"}}}]}})",
                      "warpset.v1.ArrayService/Run"),
              HasSubstr(R"("uints":["1","18446744073709551615"])"));
}

// grpcurl stands in for a client that dies: nothing else ends a connection in mid-call.
TEST_F(ServerTest, ADroppedConnectionFreesItsResult) {
  Child grpcurl({"grpcurl", "-plaintext", "-d", R"({"start": {"plan": {
      "steps": [{"id": "f", "full":
          {"dtype": "DTYPE_UINT8", "value": {"int_value": 1}, "length": 200000000}}],
      "outputs": [{"value": {"step": {"id": "f"}}}]}}})",
                 server().address(), "warpset.v1.ArrayService/RunStream"},
                true);
  if (!grpcurl.running()) GTEST_SKIP() << "grpcurl is not on PATH";
  ASSERT_EQ(grpcurl.Read('\n'), "{");
  EXPECT_GE(used_bytes(), 200'000'000);
  grpcurl.Signal(SIGKILL);
  EXPECT_TRUE(ComesToRest());
}

}  // namespace
}  // namespace warpset::internal::server
