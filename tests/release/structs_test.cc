// The structs that warpset/client/client.h declared or brought in at the last release: their
// fields' names, types, order and defaults.
#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "warpset/client/client.h"

namespace release::structs {
namespace {

using namespace warpset;
using absl::Duration;
using std::optional;
using std::string;
using std::vector;

// Converts to T and to nothing else.
template <typename T>
struct Exactly {
  template <std::same_as<T> U>
  operator U() const;  // NOLINT(google-explicit-constructor)
};

// Whether a struct's first fields are `fields`, of types Ts, as an initialiser list relies on.
template <typename... Ts, typename Struct>
bool StartsWith(const Struct& object, Ts Struct::*... fields) {
  static_assert(std::is_aggregate_v<Struct> && requires { Struct{Exactly<Ts>{}...}; });
  return std::ranges::is_sorted(vector{static_cast<const void*>(&(object.*fields))...});
}

TEST(ReleasedStructs, ConnectOptions) {
  using S = ConnectOptions;
  const S s;
  EXPECT_TRUE(
      (StartsWith<int, Duration, Duration, bool, string, bool, string, string, string, string>(
          s, &S::connections, &S::timeout, &S::retry_for, &S::wait_for_server, &S::token, &S::tls,
          &S::tls_ca, &S::tls_cert, &S::tls_key, &S::tls_server_name)));
  EXPECT_EQ(s.connections, 8);
  EXPECT_EQ(s.timeout, absl::InfiniteDuration());
  EXPECT_EQ(s.retry_for, absl::Seconds(30));
  EXPECT_FALSE(s.wait_for_server || s.tls);
  EXPECT_EQ(s.token + s.tls_ca + s.tls_cert + s.tls_key + s.tls_server_name, "");
}

TEST(ReleasedStructs, CallOptions) {
  using S = CallOptions;
  const S s;
  EXPECT_TRUE((StartsWith<optional<Duration>, std::function<void(const TransferProgress&)>>(
      s, &S::timeout, &S::progress)));
  EXPECT_FALSE(s.timeout || s.progress);

  using P = TransferProgress;
  EXPECT_TRUE(
      (StartsWith<P::Direction, int64_t, int64_t>(P{}, &P::direction, &P::bytes, &P::total_bytes)));

  EXPECT_TRUE((StartsWith<optional<Duration>, std::function<void(const P&)>, bool>(
      s, &S::timeout, &S::progress, &S::optimize)));
  EXPECT_TRUE(s.optimize);
}

TEST(ReleasedStructs, StoreOptions) {
  using S = StoreOptions;
  const S s;
  EXPECT_TRUE((StartsWith<bool, Duration, bool, optional<uint64_t>, bool>(
      s, &S::as_set, &S::ttl, &S::persist, &S::if_version, &S::unconditional)));
  EXPECT_EQ(s.ttl, absl::InfiniteDuration());
  EXPECT_FALSE(s.as_set || s.persist || s.if_version || s.unconditional);

  EXPECT_TRUE((StartsWith<bool, Duration, bool, optional<uint64_t>, bool, optional<double>>(
      s, &S::as_set, &S::ttl, &S::persist, &S::if_version, &S::unconditional, &S::max_shrink)));
  EXPECT_FALSE(s.max_shrink);
}

TEST(ReleasedStructs, SetChange) {
  using S = SetChange;
  const S s;
  EXPECT_TRUE((StartsWith<optional<LazyArray>, optional<LazyArray>, optional<uint64_t>, string>(
      s, &S::add, &S::remove, &S::if_version, &S::id)));
  EXPECT_FALSE(s.add || s.remove || s.if_version);
  EXPECT_EQ(s.id, "");
}

TEST(ReleasedStructs, Updated) {
  using S = Updated;
  const S s;
  EXPECT_TRUE((StartsWith<int64_t, int64_t, uint64_t, bool>(s, &S::added, &S::removed, &S::version,
                                                            &S::repeated)));
  EXPECT_EQ(s.added, 0);
  EXPECT_EQ(s.removed, 0);
  EXPECT_EQ(s.version, 0U);
  EXPECT_FALSE(s.repeated);
}

TEST(ReleasedStructs, VersionConditions) {
  using S = VersionConditions;
  const S s;
  EXPECT_TRUE(
      (StartsWith<optional<uint64_t>, optional<uint64_t>>(s, &S::if_version, &S::if_new_version)));
  EXPECT_FALSE(s.if_version || s.if_new_version);
}

TEST(ReleasedStructs, NamedArrays) {
  using S = NamedArrays;
  EXPECT_TRUE((StartsWith<vector<string>, vector<LazyArray>>(S{}, &S::names, &S::arrays)));
}

TEST(ReleasedStructs, RunOutput) {
  using S = RunOutput;
  const S s{0};
  EXPECT_TRUE((StartsWith<LazyArray, S::Use, ArraySink*, string, StoreOptions>(
      s, &S::array, &S::use, &S::sink, &S::name, &S::store)));
  EXPECT_EQ(s.use, S::Use::kReturn);
  EXPECT_EQ(s.sink, nullptr);
}

TEST(ReleasedStructs, Operands) {
  EXPECT_TRUE((StartsWith<LazyArray, vector<LazyArray>>(KeyedArray{0}, &KeyedArray::keys,
                                                        &KeyedArray::values)));
  EXPECT_TRUE((StartsWith<vector<LazyArray>, vector<LazyArray>>(KeyedColumns{}, &KeyedColumns::keys,
                                                                &KeyedColumns::values)));
  EXPECT_TRUE((StartsWith<LazyArray, Reduction>(Aggregation{0}, &Aggregation::values,
                                                &Aggregation::reduction)));
  EXPECT_EQ(Aggregation{0}.reduction, Reduction::kSum);
  EXPECT_EQ(KeyRuns().kind(), KeyRuns::Kind::kEqual);
  EXPECT_FALSE(KeyRuns().same());
}

TEST(ReleasedStructs, Aggregation) {
  using S = Aggregation;
  const S s{0};
  EXPECT_TRUE((StartsWith<LazyArray, Reduction, bool, optional<uint32_t>>(
      s, &S::values, &S::reduction, &S::skip_nan, &S::ddof)));
  EXPECT_FALSE(s.skip_nan || s.ddof);
}

TEST(ReleasedStructs, ScanOptions) {
  using S = ScanOptions;
  const S s;
  EXPECT_TRUE((StartsWith<vector<LazyArray>, optional<PairFunction>, bool, LazyRow>(
      s, &S::by, &S::same, &S::exclusive, &S::defaults)));
  EXPECT_FALSE(s.same || s.exclusive);
  EXPECT_TRUE(s.by.empty() && s.defaults.empty());
}

TEST(ReleasedStructs, JoinedRows) {
  using S = JoinedRows;
  EXPECT_TRUE((StartsWith<LazyArray, LazyArray>(S{0, 0}, &S::left, &S::right)));
}

TEST(ReleasedStructs, BincountOptions) {
  using S = BincountOptions;
  const S s;
  EXPECT_TRUE((StartsWith<optional<LazyArray>, int64_t>(s, &S::weights, &S::min_length)));
  EXPECT_FALSE(s.weights);
  EXPECT_EQ(s.min_length, 0);
}

TEST(ReleasedStructs, Identifiers) {
  using Short = std::array<uint8_t, 16>;
  using Long = std::array<uint8_t, 32>;
  EXPECT_TRUE(StartsWith<Short>(Uuid{}, &Uuid::bytes));
  EXPECT_TRUE(StartsWith<Short>(Bytes16{}, &Bytes16::bytes));
  EXPECT_TRUE(StartsWith<Long>(Bytes32{}, &Bytes32::bytes));
  EXPECT_EQ(Uuid{}.bytes, Short{});
  EXPECT_EQ(Bytes16{}.bytes, Short{});
  EXPECT_EQ(Bytes32{}.bytes, Long{});
}

TEST(ReleasedStructs, ArrayInfo) {
  using S = ArrayInfo;
  EXPECT_TRUE(
      (StartsWith<string, DType, int64_t, uint64_t, optional<absl::Time>, bool, bool, bool, bool>(
          S{}, &S::name, &S::dtype, &S::length, &S::version, &S::expire_time, &S::persisted,
          &S::ascending, &S::descending, &S::distinct)));
  EXPECT_TRUE(
      (StartsWith<string, DType, int64_t, uint64_t, optional<absl::Time>, bool, bool, bool, bool,
                  int64_t>(S{}, &S::name, &S::dtype, &S::length, &S::version, &S::expire_time,
                           &S::persisted, &S::ascending, &S::descending, &S::distinct, &S::bytes)));
  EXPECT_EQ(S{}.bytes, 0);
}

TEST(ReleasedStructs, RunResult) {
  using S = RunResult;
  using O = RunResult::Output;
  using T = Timings;
  EXPECT_TRUE((StartsWith<vector<O>, T>(S{}, &S::outputs, &S::timings)));
  EXPECT_TRUE((StartsWith<DType, int64_t, optional<HostArray>, optional<ArrayInfo>>(
      O{}, &O::dtype, &O::length, &O::values, &O::stored)));
  EXPECT_TRUE(
      (StartsWith<DType, int64_t, optional<HostArray>, optional<ArrayInfo>, optional<Updated>>(
          O{}, &O::dtype, &O::length, &O::values, &O::stored, &O::updated)));
  EXPECT_FALSE(O{}.updated);
  EXPECT_TRUE((StartsWith<Duration, Duration, vector<T::Step>, Duration>(T{}, &T::queue, &T::upload,
                                                                         &T::steps, &T::download)));
  EXPECT_TRUE((StartsWith<string, string, Duration>(T::Step{}, &T::Step::id, &T::Step::operation,
                                                    &T::Step::duration)));
}

TEST(ReleasedStructs, ServerInfo) {
  using S = ServerInfo;
  using M = ServerInfo::Memory;
  using L = ServerInfo::Limits;
  using I = int64_t;
  EXPECT_TRUE((StartsWith<string, string, string, string, M, L, I, bool>(
      S{}, &S::version, &S::backend, &S::device, &S::boot_id, &S::memory, &S::limits,
      &S::array_count, &S::stateless)));
  EXPECT_TRUE((StartsWith<I, I, I, I, I, I>(M{}, &M::used_bytes, &M::reserved_bytes, &M::peak_bytes,
                                            &M::limit_bytes, &M::resident_bytes,
                                            &M::resident_limit_bytes)));
  EXPECT_TRUE((StartsWith<I, I, I, I, I, I, I, I, Duration>(
      L{}, &L::message_bytes, &L::chunk_bytes, &L::unary_result_bytes, &L::plan_steps,
      &L::plan_outputs, &L::arrays, &L::concurrent_requests, &L::queued_requests,
      &L::idle_timeout)));
}

}  // namespace
}  // namespace release::structs
