// Restarts, broken connections and quiet calls.
#include <algorithm>
#include <cstring>
#include <thread>

#include "absl/time/clock.h"
#include "warpset/tests/client/support/process.h"
#include "warpset/tests/client/support/proxy.h"

namespace warpset::test {
namespace {

using Way = RoundRobinProxy::Way;
using testing::HasSubstr;
using testing::Not;

auto IsUnavailableWith(const std::string& text) {
  return FailsWith(absl::StatusCode::kUnavailable, text);
}

class RestartTest : public testing::Test {
 protected:
  const Folder folder_;
  ServerProcess server_{{"--data-dir", folder_ / "data"}, ServerProcess::kApart};
};

TEST_F(RestartTest, ACallWaitsForAServerThatHasAnsweredOrIsExpected) {
  const Client known = *Client::Connect(server_.address());
  ASSERT_THAT(known.Health(), Succeeds());
  server_.Stop();
  EXPECT_THAT(known.Health(), IsUnavailableWith(server_.address()));
  EXPECT_THAT(Client::Connect(server_.address(), {.retry_for = absl::InfiniteDuration()})->Info(),
              IsUnavailableWith(server_.address()));

  const Client patient = *Client::Connect(server_.address(), {.wait_for_server = true});
  const std::jthread storing([&] { EXPECT_THAT(known.Put("ids", std::vector{1}), Succeeds()); });
  const std::jthread probing([&] { EXPECT_THAT(patient.Health(), Succeeds()); });
  server_.Start();
}

TEST_F(RestartTest, RetriesEnd) {
  server_.Stop();
  const absl::Duration brief = absl::Milliseconds(300);
  const auto call = [&](absl::Duration timeout, absl::Duration retry_for) {
    const ConnectOptions options = {
        .timeout = timeout, .retry_for = retry_for, .wait_for_server = true};
    return Client::Connect(server_.address(), options)->Info().status();
  };
  EXPECT_THAT(call(absl::InfiniteDuration(), brief), IsUnavailableWith(server_.address()));
  EXPECT_THAT(call(brief, absl::InfiniteDuration()).message(), HasSubstr(server_.address()));
}

TEST_F(RestartTest, KeepsWhatWasPersistedAndIsBlamedForTheRest) {
  const Client client = *Client::Connect(server_.address());
  ASSERT_THAT(client.Put("ids", std::vector{1}), Succeeds());
  const auto kept = client.Put("kept", std::vector{2}, {.persist = true});
  ASSERT_TRUE(kept.value().persisted);
  EXPECT_THAT(client.Describe("other").status().message(), Not(HasSubstr("has restarted")));
  server_.Stop();
  server_.Start();
  const auto blamed = FailsWith(absl::StatusCode::kNotFound, server_.address() + " has restarted");
  EXPECT_THAT(client.Count(LazyArray::Resident("ids")), blamed);
  EXPECT_THAT(client.Get(LazyArray::Resident("ids")), blamed);
  const HostArray back = client.Get(LazyArray::Resident("kept", kept->version)).value();
  EXPECT_THAT(*back.As<int>(), testing::ElementsAre(2));
}

class RetryTest : public ServedTest {
 protected:
  RetryTest() {
    uint64_t mark = 0;
    std::memcpy(&mark, RoundRobinProxy::kMarker.data(), sizeof(mark));
    marks_.assign(3'000'000, mark);
  }

  RoundRobinProxy proxy_{{server_.address()}};
  const Client proxied_ = *Client::Connect(proxy_.address(), {.connections = 1});
  std::vector<uint64_t> marks_;
};

TEST_F(RetryTest, RepeatsAQuery) {
  const Client once =
      *Client::Connect(proxy_.address(), {.connections = 1, .retry_for = absl::ZeroDuration()});
  for (const size_t length : {size_t{1}, marks_.size()}) {
    const std::span<const uint64_t> marks(marks_.data(), length);
    for (const Way way : {Way::kUp, Way::kDown}) {
      std::vector<uint64_t> back(length);
      proxy_.CutAtMarker(way);
      EXPECT_THAT(once.GetInto(LazyArray::Borrow(marks), back), IsUnavailableWith("lost"));
      proxy_.CutAtMarker(way);
      EXPECT_THAT(proxied_.GetInto(LazyArray::Borrow(marks), back), Succeeds());
      EXPECT_TRUE(std::ranges::equal(back, marks));
    }
  }
}

TEST_F(RetryTest, RepeatsAStoreWhoseUploadBroke) {
  for (const int connections : {1, 4}) {
    const Client client = *Client::Connect(proxy_.address(), {.connections = connections});
    proxy_.CutAtMarker(Way::kUp);
    ASSERT_THAT(client.Put("ids", marks_, {.if_version = 0}), Succeeds());
    EXPECT_TRUE(Get<uint64_t>(LazyArray::Resident("ids")) == marks_);
    ASSERT_THAT(client.Delete("ids"), Succeeds());
  }
}

TEST_F(RetryTest, DoesNotRepeatWhatMayHaveTakenEffect) {
  const std::string name(RoundRobinProxy::kMarker);
  const LazyArray counter = LazyArray::Resident(name);
  ASSERT_THAT(client_.Put(name, std::vector{1}), Succeeds());
  proxy_.CutAtMarker(Way::kDown);
  EXPECT_THAT(proxied_.Store(name, counter + counter), IsUnavailableWith("may have taken effect"));
  EXPECT_THAT(proxied_.Describe(name), Succeeds());
  proxy_.CutAtMarker(Way::kUp);
  EXPECT_THAT(proxied_.Delete(name), IsUnavailableWith("may have taken effect"));
  EXPECT_EQ(Get<int>(counter), std::vector{2});
}

TEST_F(RetryTest, OpensACallersSinkOnlyOnce) {
  struct Counting final : ArraySink {
    absl::Status Open(DType /*dtype*/, int64_t /*length*/) override {
      ++opened;
      return absl::OkStatus();
    }
    absl::Status Write(int64_t /*offset*/, std::span<const std::byte> /*bytes*/) override {
      return absl::OkStatus();
    }
    int opened = 0;
  } sink;
  // So that the download is under way when it breaks.
  std::fill_n(marks_.begin(), marks_.size() - 1000, 0);
  proxy_.CutAtMarker(Way::kDown);
  EXPECT_THAT(proxied_.Run({RunOutput::Into(LazyArray::Borrow(marks_), sink)}),
              IsUnavailableWith("wasn't repeated"));
  EXPECT_EQ(sink.opened, 1);
}

TEST_F(RetryTest, ARefusalCarriesTheRequestId) {
  const std::string boot = client_.Info()->boot_id.substr(0, 8);
  for (const char* number : {"-1)", "-2)"}) {
    EXPECT_THAT(client_.Delete("absent"),
                FailsWith(absl::StatusCode::kNotFound, "(request " + boot + number));
  }
}

TEST_F(RetryTest, KeepsAQuietCallAlive) {
  const auto read = [&](int64_t /*offset*/, std::span<std::byte> bytes) {
    for (int tries = 0; tries < 500 && !proxy_.kept_alive(); ++tries) {
      absl::SleepFor(absl::Milliseconds(100));
    }
    std::ranges::fill(bytes, std::byte{0});
    return absl::OkStatus();
  };
  EXPECT_THAT(proxied_.Store("zeros", LazyArray::FromReader(DType::kUint8, 4 << 20, read)),
              Succeeds());
  EXPECT_TRUE(proxy_.kept_alive());
  EXPECT_EQ(proxy_.connections(), 1);
}

}  // namespace
}  // namespace warpset::test
