// Tokens, TLS and mutual TLS.
#include <numeric>

#include "warpset/tests/client/support/process.h"

namespace warpset::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class AccessTest : public testing::Test {
 protected:
  absl::Status Call(const ConnectOptions& options) const {
    const absl::StatusOr<Client> client = Client::Connect(server_.address(), options);
    return client.ok() ? client->Put("ids", std::vector{1}).status() : client.status();
  }

  // The outcome of a call with one of the right options changed.
  absl::Status CallWith(std::string ConnectOptions::* option, const std::string& value) const {
    ConnectOptions options = right_;
    options.*option = value;
    return Call(options);
  }

  const Keys keys_;
  const ServerProcess server_{keys_.ServerFlags()};
  const ConnectOptions right_ = {.token = Keys::kToken,
                                 .tls_ca = keys_ / "ca.pem",
                                 .tls_cert = keys_ / "client.pem",
                                 .tls_key = keys_ / "client.key"};
};

TEST_F(AccessTest, EveryKindOfCallCarriesTheCredentials) {
  const Client client = *Client::Connect(server_.address(), right_);
  std::vector<int64_t> ids(3'000'000);
  std::iota(ids.begin(), ids.end(), 0);
  std::vector<int64_t> back(ids.size());
  ASSERT_THAT(client.Put("ids", ids), Succeeds());
  ASSERT_THAT(client.GetInto(LazyArray::Resident("ids"), back), Succeeds());
  EXPECT_TRUE(back == ids);
  EXPECT_THAT(client.Delete("ids"), Succeeds());
  EXPECT_THAT(client.Health(), Succeeds());
  EXPECT_THAT(CallWith(&ConnectOptions::tls_server_name, "warpset.test"), Succeeds());
}

TEST_F(AccessTest, ATokenIsCheckedAndNeverShown) {
  const std::string token = Keys::kToken;
  for (const auto& [given, code] :
       {std::pair{std::string(), absl::StatusCode::kUnauthenticated},
        {token + "-wrong", absl::StatusCode::kUnauthenticated},
        {Keys::kReadOnlyToken, absl::StatusCode::kPermissionDenied},
        {token + "\nsecond-line", absl::StatusCode::kInvalidArgument}}) {
    const absl::Status status = CallWith(&ConnectOptions::token, given);
    EXPECT_THAT(status, FailsWith(code, "token"));
    EXPECT_THAT(status.message(), Not(HasSubstr("0123456789abcdef")));
  }
  EXPECT_THAT(CallWith(&ConnectOptions::token, token + "\n"), Succeeds());
}

TEST_F(AccessTest, AFailedHandshakeSaysWhatToMend) {
  const auto advises = [](const char* advice) {
    return FailsWith(absl::StatusCode::kUnavailable, advice);
  };
  EXPECT_THAT(Call({}), advises("if it uses TLS"));
  EXPECT_THAT(Call({.tls = true}), advises("isn't trusted"));
  EXPECT_THAT(Call({.tls_ca = right_.tls_ca}), advises("client certificates"));
  EXPECT_THAT(CallWith(&ConnectOptions::tls_ca, keys_ / "stranger.pem"), advises("isn't trusted"));
  EXPECT_THAT(CallWith(&ConnectOptions::tls_server_name, "other.test"), advises("another name"));
  EXPECT_THAT(CallWith(&ConnectOptions::tls_key, keys_ / "ca.key"), advises("the key isn't"));
  EXPECT_THAT(Client::Connect(ServerProcess().address(), right_)->Info(),
              advises("doesn't use TLS"));
}

TEST_F(AccessTest, BadFilesAreRefusedBeforeAnyCall) {
  const auto names = [](const char* cause) {
    return FailsWith(absl::StatusCode::kInvalidArgument, cause);
  };
  EXPECT_THAT(CallWith(&ConnectOptions::tls_ca, keys_ / "missing.pem"),
              FailsWith(absl::StatusCode::kNotFound, "missing.pem"));
  EXPECT_THAT(CallWith(&ConnectOptions::tls_ca, keys_ / "ca.key"), names("holds no certificate"));
  EXPECT_THAT(CallWith(&ConnectOptions::tls_ca, "-----BEGIN CERTIFICATE-----"), names("as a path"));
  EXPECT_THAT(CallWith(&ConnectOptions::tls_key, right_.tls_cert), names("holds no private key"));
  EXPECT_THAT(CallWith(&ConnectOptions::tls_key, ""), names("together"));
}

}  // namespace
}  // namespace warpset::test
