// What warpset/client/client.h declared or brought in at the last release. structs_test.cc has the
// fields of its structs.
// identifiers.cc, functions.cc and rows.cc have the rest of the headers that it brings in.
#include "warpset/client/client.h"

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "warpset/tests/release/declarations.h"

namespace release::client_header {

using namespace warpset;

template <typename Enum>
constexpr bool NumberedFrom(int number, std::initializer_list<Enum> values) {
  for (const Enum value : values) {
    if (static_cast<int>(value) != number++) return false;
  }
  return std::is_same_v<std::underlying_type_t<Enum>, uint8_t>;
}

static_assert(NumberedFrom(1, {DType::kBool, DType::kInt8, DType::kInt16, DType::kInt32,
                               DType::kInt64, DType::kUint8, DType::kUint16, DType::kUint32,
                               DType::kUint64, DType::kFloat32, DType::kFloat64}));
static_assert(NumberedFrom(1,
                           {Reduction::kSum, Reduction::kProd, Reduction::kMin, Reduction::kMax,
                            Reduction::kMean, Reduction::kCount, Reduction::kFirst,
                            Reduction::kLast, Reduction::kAnd, Reduction::kOr, Reduction::kXor}));
static_assert(NumberedFrom(12, {DType::kUuid, DType::kBytes16, DType::kBytes32}));
static_assert(NumberedFrom(12, {Reduction::kVar, Reduction::kMedian, Reduction::kNunique,
                                Reduction::kArgmin, Reduction::kArgmax, Reduction::kAny,
                                Reduction::kAll, Reduction::kStd}));
static_assert(NumberedFrom(0, {SortOrder::kAscending, SortOrder::kDescending}));
static_assert(NumberedFrom(0, {SearchSide::kLeft, SearchSide::kRight}));
static_assert(NumberedFrom(0,
                           {KeyRuns::Kind::kEqual, KeyRuns::Kind::kBucket, KeyRuns::Kind::kGap}));
static_assert(NumberedFrom(0, {TransferProgress::Direction::kUpload,
                               TransferProgress::Direction::kDownload}));
static_assert(NumberedFrom(0, {RunOutput::Use::kReturn, RunOutput::Use::kCount,
                               RunOutput::Use::kStore}));

// Operands, which have no definitions.
extern const LazyArray x;
extern const KeyedArray keyed;
extern const KeyedColumns columns;
extern const std::vector<LazyArray> several;
extern const std::vector<Aggregation> aggregations;
extern const KeyRuns runs;
extern const Scalar scalar;
extern const HostArray host;
extern const DType dtype;
extern const SortOrder order;
extern const std::vector<SortOrder> orders;
extern const int64_t n;
extern const std::optional<int64_t> bound;

// Element types.

static_assert(kAllDTypes.front() == DType::kBool && kAllDTypes[10] == DType::kFloat64);
static_assert(IsSigned(DType::kInt8) && IsUnsigned(DType::kUint8) && IsInteger(DType::kUint64) &&
              IsFloat(DType::kFloat32));
static_assert(ByteWidth(DType::kInt16) == 2 && DTypeOf<const uint32_t>() == DType::kUint32);
static_assert(Element<bool> && Element<char> && Element<long long> && Element<const double>);
static_assert(DTypeOf<long long>() == DType::kInt64 && DTypeOf<char16_t>() == DType::kUint16);
static_assert(ElementRange<std::vector<int>> && ElementRange<std::span<const float>> &&
              ElementRange<std::array<bool, 2>>);
ASSERT_TYPE(int, ByteWidth(dtype));
ASSERT_TYPE(std::string_view, DTypeName(dtype));
ASSERT_TYPE(std::optional<DType>, ParseDType(Any<std::string_view>()));

static_assert(std::semiregular<Scalar>);
static_assert(std::is_convertible_v<int, Scalar> && std::is_convertible_v<double, Scalar>);
static_assert(std::is_same_v<Scalar::Value, std::variant<int64_t, uint64_t, double>>);
ASSERT_TYPE(const Scalar::Value&, scalar.value());
ASSERT_TYPE(std::optional<float>, scalar.As<float>());
ASSERT_TYPE(std::optional<uint64_t>, scalar.Bits(dtype));
ASSERT_TYPE(std::string, scalar.ToString());

// Results.

static_assert(std::semiregular<HostArray>);
ASSERT_TYPE(absl::StatusOr<HostArray>, HostArray::Allocate(dtype, n));
ASSERT_TYPE(DType, host.dtype());
ASSERT_TYPE(int64_t, host.length());
ASSERT_TYPE(std::span<std::byte>, host.bytes());
ASSERT_TYPE(absl::StatusOr<std::span<int>>, host.As<int>());

struct LeastSink : ArraySink {
  absl::Status Open(DType, int64_t) override;
  absl::Status Write(int64_t, std::span<const std::byte>) override;
};
struct SequentialSink : LeastSink {
  bool sequential() const override;
};
static_assert(std::is_default_constructible_v<LeastSink> &&
              std::has_virtual_destructor_v<ArraySink>);

// Lazy arrays.

static_assert(std::copyable<LazyArray>);
static_assert(std::is_convertible_v<bool, LazyArray> && std::is_convertible_v<double, LazyArray>);
static_assert(
    std::is_same_v<ArrayReader, std::function<absl::Status(int64_t, std::span<std::byte>)>>);
ASSERT_TYPE(LazyArray, LazyArray::Resident(Any<std::string>()));
ASSERT_TYPE(LazyArray, LazyArray::Resident("name", Any<std::optional<uint64_t>>()));
ASSERT_TYPE(LazyArray, LazyArray::Borrow(Any<const std::vector<int>&>()));
ASSERT_TYPE(LazyArray, LazyArray::Borrow(Any<std::span<float>>()));
ASSERT_TYPE(LazyArray, LazyArray::Borrow(dtype, Any<std::span<const std::byte>>()));
ASSERT_TYPE(LazyArray, LazyArray::Own(Any<std::vector<int>>()));
ASSERT_TYPE(LazyArray, LazyArray::Own<int>({1, 2}));
ASSERT_TYPE(LazyArray, LazyArray::FromReader(dtype, n, Any<ArrayReader>()));

ASSERT_TYPE(LazyArray, -x);
ASSERT_TYPE(LazyArray, ~x);
ASSERT_TYPE(LazyArray, x + 1);
ASSERT_TYPE(LazyArray, x - 1);
ASSERT_TYPE(LazyArray, x * 1);
ASSERT_TYPE(LazyArray, x / 1);
ASSERT_TYPE(LazyArray, x % 1);
ASSERT_TYPE(LazyArray, x & 1);
ASSERT_TYPE(LazyArray, x | 1);
ASSERT_TYPE(LazyArray, x ^ 1);
ASSERT_TYPE(LazyArray, x << 1);
ASSERT_TYPE(LazyArray, x >> 1);
ASSERT_TYPE(LazyArray, x == 1);
ASSERT_TYPE(LazyArray, x != 1);
ASSERT_TYPE(LazyArray, x < 1);
ASSERT_TYPE(LazyArray, x <= 1);
ASSERT_TYPE(LazyArray, x > 1);
ASSERT_TYPE(LazyArray, x >= 1);
ASSERT_TYPE(LazyArray, 1 - x * x);

// Operations, each with its fewest arguments and with its most.

ASSERT_TYPE(LazyArray, SetDifference(x, x));
ASSERT_TYPE(LazyArray, SetDifference(x, x, order));
ASSERT_TYPE(KeyedArray, SetDifference(keyed, x));
ASSERT_TYPE(KeyedArray, SetDifference(keyed, x, order));
ASSERT_TYPE(LazyArray, SetIntersection(x, x));
ASSERT_TYPE(LazyArray, SetIntersection(x, x, order));
ASSERT_TYPE(KeyedArray, SetIntersection(keyed, x));
ASSERT_TYPE(KeyedArray, SetIntersection(keyed, x, order));
ASSERT_TYPE(LazyArray, SetUnion(x, x));
ASSERT_TYPE(LazyArray, SetUnion(x, x, order));
ASSERT_TYPE(KeyedArray, SetUnion(keyed, keyed));
ASSERT_TYPE(KeyedArray, SetUnion(keyed, keyed, order));
ASSERT_TYPE(LazyArray, SetSymmetricDifference(x, x));
ASSERT_TYPE(LazyArray, SetSymmetricDifference(x, x, order));
ASSERT_TYPE(KeyedArray, SetSymmetricDifference(keyed, keyed));
ASSERT_TYPE(KeyedArray, SetSymmetricDifference(keyed, keyed, order));
ASSERT_TYPE(LazyArray, Merge(x, x));
ASSERT_TYPE(LazyArray, Merge(x, x, order));
ASSERT_TYPE(KeyedArray, Merge(keyed, keyed));
ASSERT_TYPE(KeyedArray, Merge(keyed, keyed, order));

ASSERT_TYPE(LazyArray, SetDiff1d(x, x));
ASSERT_TYPE(LazyArray, Intersect1d(x, x));
ASSERT_TYPE(LazyArray, Union1d(x, x));
ASSERT_TYPE(LazyArray, SetXor1d(x, x));
ASSERT_TYPE(LazyArray, Unique(x));
ASSERT_TYPE(KeyedArray, UniqueCounts(x));
ASSERT_TYPE(KeyedArray, UniqueAll(x));
ASSERT_TYPE(KeyedArray, Intersect1dIndices(x, x));

ASSERT_TYPE(LazyArray, Union(several));
ASSERT_TYPE(LazyArray, Intersection(several));
ASSERT_TYPE(LazyArray, AtLeast(n, several));
ASSERT_TYPE(LazyArray, Overlaps(several));
ASSERT_TYPE(LazyArray, Overlaps(several, several));

ASSERT_TYPE(LazyArray, Hash(x));
ASSERT_TYPE(LazyArray, Hash(x, Any<uint64_t>()));
ASSERT_TYPE(LazyArray, Sample(x, 0.5));
ASSERT_TYPE(LazyArray, Sample(x, 0.5, Any<uint64_t>()));

ASSERT_TYPE(LazyArray, Sort(x));
ASSERT_TYPE(LazyArray, Sort(x, order));
ASSERT_TYPE(KeyedColumns, Sort(columns));
ASSERT_TYPE(KeyedColumns, Sort(columns, order));
ASSERT_TYPE(KeyedColumns, Sort(columns, orders));
ASSERT_TYPE(LazyArray, Argsort(x));
ASSERT_TYPE(LazyArray, Argsort(x, order));
ASSERT_TYPE(LazyArray, Argsort(several, orders));
ASSERT_TYPE(LazyArray, IsIn(x, x));
ASSERT_TYPE(LazyArray, SearchSorted(x, x));
ASSERT_TYPE(LazyArray, SearchSorted(x, x, SearchSide::kRight));

static_assert(std::semiregular<KeyRuns>);
ASSERT_TYPE(KeyRuns, KeyRuns::Bucket(scalar));
ASSERT_TYPE(KeyRuns, KeyRuns::Gap(scalar));
ASSERT_TYPE(KeyRuns::Kind, runs.kind());
ASSERT_TYPE(const Scalar&, runs.distance());
ASSERT_TYPE(KeyedColumns, ReduceByKey(several, aggregations));
ASSERT_TYPE(KeyedColumns, ReduceByKey({x}, {{x, Reduction::kMax}}, runs));
ASSERT_TYPE(KeyedColumns, GroupBy(several, aggregations));
ASSERT_TYPE(KeyedColumns, GroupBy({x}, {{x, Reduction::kMax}}, runs));
ASSERT_TYPE(LazyArray, Reduce(x, Reduction::kSum));
ASSERT_TYPE(LazyArray, Reduce(Any<const Aggregation&>()));
ASSERT_TYPE(LazyArray, Cumsum(x));

ASSERT_TYPE(LazyArray, Full(n, scalar, dtype));
ASSERT_TYPE(LazyArray, FullLike(x, scalar, dtype));
ASSERT_TYPE(LazyArray, Arange(n, dtype));
ASSERT_TYPE(LazyArray, Arange(n, dtype, scalar, scalar));
ASSERT_TYPE(LazyArray, ArangeLike(x, dtype));
ASSERT_TYPE(LazyArray, ArangeLike(x, dtype, scalar, scalar));
ASSERT_TYPE(LazyArray, Fill(x, scalar));
ASSERT_TYPE(LazyArray, Fill(x, scalar, n, bound));
ASSERT_TYPE(LazyArray, FillN(x, n, scalar));
ASSERT_TYPE(LazyArray, FillN(x, n, scalar, n));

ASSERT_TYPE(LazyArray, Ballot(x));
ASSERT_TYPE(LazyArray, Filter(x, x));
ASSERT_TYPE(std::vector<LazyArray>, FilterColumns(several, x));
ASSERT_TYPE(LazyArray, Take(x, x));
ASSERT_TYPE(LazyArray, Slice(x, bound));
ASSERT_TYPE(LazyArray, Slice(x, bound, bound, n));
ASSERT_TYPE(LazyArray, Concatenate(several));

ASSERT_TYPE(LazyArray, Cast(x, dtype));
ASSERT_TYPE(LazyArray, Where(x, x, x));
ASSERT_TYPE(LazyArray, Abs(x));
ASSERT_TYPE(LazyArray, Floor(x));
ASSERT_TYPE(LazyArray, Ceil(x));
ASSERT_TYPE(LazyArray, IsNan(x));
ASSERT_TYPE(LazyArray, IsFinite(x));
ASSERT_TYPE(LazyArray, Sqrt(x));
ASSERT_TYPE(LazyArray, Exp(x));
ASSERT_TYPE(LazyArray, Log(x));
ASSERT_TYPE(LazyArray, Power(x, x));
ASSERT_TYPE(LazyArray, FloorDivide(x, x));
ASSERT_TYPE(LazyArray, Minimum(x, x));
ASSERT_TYPE(LazyArray, Maximum(x, x));

// The client.

extern const Client client;
extern const CallOptions call;
extern const StoreOptions store;
extern const SetChange change;
extern const VersionConditions conditions;
extern const std::string_view text;

static_assert(std::copyable<Client>);
ASSERT_TYPE(absl::StatusOr<Client>, Client::Connect(text));
ASSERT_TYPE(absl::StatusOr<Client>, Client::Connect(text, Any<const ConnectOptions&>()));
ASSERT_TYPE(absl::StatusOr<RunResult>, client.Run(Any<const std::vector<RunOutput>&>()));
ASSERT_TYPE(absl::StatusOr<RunResult>, client.Run({RunOutput::Return(x)}, call));
ASSERT_TYPE(absl::StatusOr<RunResult>, client.RunJson(text));
ASSERT_TYPE(absl::StatusOr<RunResult>, client.RunJson(text, call));
ASSERT_TYPE(absl::StatusOr<HostArray>, client.Get(x));
ASSERT_TYPE(absl::StatusOr<HostArray>, client.Get(x, call));
ASSERT_TYPE(absl::StatusOr<int64_t>, client.GetInto(x, Any<std::vector<int>&>()));
ASSERT_TYPE(absl::StatusOr<int64_t>, client.GetInto(x, Any<std::span<int>>(), call));
ASSERT_TYPE(absl::StatusOr<int64_t>, client.Count(x));
ASSERT_TYPE(absl::StatusOr<int64_t>, client.Count(x, call));
ASSERT_TYPE(absl::StatusOr<ArrayInfo>, client.Store(text, x));
ASSERT_TYPE(absl::StatusOr<ArrayInfo>, client.Store(text, x, store, call));
ASSERT_TYPE(absl::StatusOr<ArrayInfo>, client.Put(text, Any<std::vector<int>>()));
ASSERT_TYPE(absl::StatusOr<ArrayInfo>, client.Put(text, Any<std::span<const int>>(), store, call));
ASSERT_TYPE(absl::StatusOr<ArrayInfo>, client.Describe(text));
ASSERT_TYPE(absl::StatusOr<ArrayInfo>, client.Describe(text, call));
ASSERT_TYPE(absl::StatusOr<std::vector<ArrayInfo>>, client.List());
ASSERT_TYPE(absl::StatusOr<std::vector<ArrayInfo>>, client.List(text, call));
ASSERT_TYPE(absl::Status, client.Delete(text));
ASSERT_TYPE(absl::Status, client.Delete(text, Any<std::optional<uint64_t>>(), call));
ASSERT_TYPE(absl::StatusOr<ServerInfo>, client.Info());
ASSERT_TYPE(absl::StatusOr<ServerInfo>, client.Info(call));
ASSERT_TYPE(absl::Status, client.Health());
ASSERT_TYPE(absl::Status, client.Health(call));

ASSERT_TYPE(absl::StatusOr<std::string>, client.Explain(Any<const std::vector<RunOutput>&>()));
ASSERT_TYPE(absl::StatusOr<std::string>, client.Explain({RunOutput::Return(x)}, call));
ASSERT_TYPE(absl::StatusOr<std::string>, client.ExplainJson(text));
ASSERT_TYPE(absl::StatusOr<std::string>, client.ExplainJson(text, call));
ASSERT_TYPE(absl::StatusOr<Updated>, client.Update(text, change));
ASSERT_TYPE(absl::StatusOr<Updated>, client.Update(text, change, call));
ASSERT_TYPE(absl::StatusOr<ArrayInfo>, client.Rename(text, text));
ASSERT_TYPE(absl::StatusOr<ArrayInfo>, client.Rename(text, text, conditions, call));
ASSERT_TYPE(absl::StatusOr<ArrayInfo>, client.Copy(text, text));
ASSERT_TYPE(absl::StatusOr<ArrayInfo>, client.Copy(text, text, conditions, call));
ASSERT_TYPE(absl::Status, client.Backup(Any<BackupSink&>()));
ASSERT_TYPE(absl::Status, client.Backup(Any<BackupSink&>(), text, call));
ASSERT_TYPE(absl::StatusOr<NamedArrays>, client.Glob(text));
ASSERT_TYPE(absl::StatusOr<NamedArrays>, client.Glob(text, call));
ASSERT_TYPE(absl::StatusOr<LazyArray>, client.Eval(text));
ASSERT_TYPE(absl::StatusOr<LazyArray>, client.Eval(text, call));

struct LeastBackupSink : BackupSink {
  absl::Status Begin(const ArrayInfo&) override;
  absl::Status Write(std::span<const std::byte>) override;
  absl::Status End() override;
};
static_assert(std::is_default_constructible_v<LeastBackupSink> &&
              std::has_virtual_destructor_v<BackupSink>);

ASSERT_TYPE(RunOutput, RunOutput::Return(x));
ASSERT_TYPE(RunOutput, RunOutput::Into(x, Any<ArraySink&>()));
ASSERT_TYPE(RunOutput, RunOutput::Count(x));
ASSERT_TYPE(RunOutput, RunOutput::Store(Any<std::string>(), x));
ASSERT_TYPE(RunOutput, RunOutput::Store("name", x, store));

}  // namespace release::client_header
