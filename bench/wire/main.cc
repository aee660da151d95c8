// Run by run.py, which knows the arguments.
#include <string>
#include <vector>

#include "cases.h"
#include "warpset/cli/commands.h"
#include "warpset/cli/files.h"

namespace warpset::internal::wire {
namespace {

absl::Status RunCase(const std::vector<std::string>& words) {
  const auto is = [&](const char* name, size_t arguments) {
    return words.size() == arguments + 1 && words[0] == name;
  };
  const auto small = [&](int index) { return std::stoi(words[index]); };
  const auto large = [&](int index) { return int64_t{std::stoll(words[index])}; };

  if (is("tcp", 2)) return PlainTcp(large(1), small(2));
  if (is("serve-bare", 0)) return ServeBare();
  if (is("call-bare", 3)) return CallBare(words[1], small(2), std::stod(words[3]));
  if (is("one-shot", 2)) return OneShot(words[1], large(2));
  if (is("churn", 2)) return Churn(words[1], large(2));
  if (is("crowd", 3)) return Crowd(words[1], small(2), large(3));
  if (is("library", 4)) {
    return cli::BenchCommand(
        words[1], {.connections = small(3)},
        {.bytes = large(2), .repeats = small(4), .clients = 1, .seconds = 0, .json = true});
  }
  return absl::InvalidArgumentError("this program is for bench/wire/run.py to run");
}

}  // namespace
}  // namespace warpset::internal::wire

int main(int argc, char** argv) {
  const absl::Status status = warpset::internal::wire::RunCase({argv + 1, argv + argc});
  if (!status.ok()) warpset::internal::cli::Note(status.ToString());
  return status.ok() ? 0 : 1;
}
