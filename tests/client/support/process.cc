#include "warpset/tests/client/support/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <utility>

#include "absl/strings/str_split.h"
#include "absl/time/clock.h"

namespace warpset::test {
namespace {

Words ServerCommand(const Words& flags, const std::string& listen) {
  const char* const backend = std::getenv("WARPSET_TEST_BACKEND");
  Words command = {
      Sibling("warpset-server"), "--listen=" + listen, "--metrics-listen=127.0.0.1:0",
      "--memory-limit=1GiB",     "--backend",          backend == nullptr ? "cpu" : backend};
  command.insert(command.end(), flags.begin(), flags.end());
  return command;
}

}  // namespace

std::string Sibling(const std::string& program) {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename(program);
}

Process::Process(Words command) {
  std::vector<char*> argv(command.size() + 1);
  std::ranges::transform(command, argv.begin(), [](std::string& word) { return word.data(); });
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error("no pipe");
  id_ = fork();
  if (id_ < 0) throw std::runtime_error("no process");
  if (id_ == 0) {
    // Even a test that crashes leaves no server behind.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(ends[1], STDOUT_FILENO);
    execvp(argv[0], argv.data());
    _exit(127);
  }
  close(ends[1]);
  output_ = fdopen(ends[0], "r");
}

Process::~Process() {
  if (id_ != 0) {
    kill(id_, SIGKILL);
    Wait();
  }
  std::fclose(output_);
}

std::string Process::Read(int end) {
  std::string text;
  for (int c = 0; (c = std::getc(output_)) != EOF && c != end;) text += static_cast<char>(c);
  return text;
}

int Process::Wait() {
  int status = -1;
  rusage usage = {};
  wait4(std::exchange(id_, 0), &status, 0, &usage);
  peak_bytes_ = usage.ru_maxrss * 1024;
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

ServerProcess::ServerProcess(Words flags, std::string listen)
    : flags_(std::move(flags)), address_(std::move(listen)) {
  Start();
}

void ServerProcess::Start() {
  process_.emplace(ServerCommand(flags_, address_));
  // "warpset-server listening on ADDRESS, metrics on ADDRESS"
  const Words words = absl::StrSplit(process_->Read(','), ' ');
  if (words.size() != 4) throw std::runtime_error("the server didn't start");
  address_ = words.back();
}

Folder::Folder() : path_(std::filesystem::temp_directory_path() / "warpset-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("no folder");
}

Folder::~Folder() { std::filesystem::remove_all(path_); }

Keys::Keys() {
  constexpr const char* kScript = R"(
    cd "$0"
    printf '%s\n%s read-only\n' "$1" "$2" >tokens
    issue() {
      openssl req -config /dev/null -x509 -noenc -newkey ec -pkeyopt group:P-256 \
        -subj /CN=$1 -out $1.pem -keyout $1.key $2 2>openssl.log
    }
    for name in ca stranger; do issue $name '-addext basicConstraints=critical,CA:true'; done
    issue client '-CA ca.pem -CAkey ca.key'
    issue server '-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1,DNS:warpset.test')";
  if (Process({"sh", "-ec", kScript, *this / "", kToken, kReadOnlyToken}).Wait() != 0) {
    throw std::runtime_error("openssl made no certificates");
  }
}

Words Keys::ServerFlags() const {
  return {"--token-file", *this / "tokens",     "--tls-cert",      *this / "server.pem",
          "--tls-key",    *this / "server.key", "--tls-client-ca", *this / "ca.pem"};
}

bool ServedTest::ComesToRest() const {
  for (int tries = 0; tries < 3000; ++tries) {
    const absl::StatusOr<ServerInfo> info = client_.Info();
    if (!info.ok()) return false;
    if (info->memory.used_bytes == info->memory.resident_bytes) return true;
    absl::SleepFor(absl::Milliseconds(10));
  }
  return false;
}

}  // namespace warpset::test
