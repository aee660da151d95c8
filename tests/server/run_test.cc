// Plans through the unary call: the codec, and what it says of a bad one.
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "warpset/tests/server/server_fixture.h"

namespace warpset::internal::server {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using RunTest = ServerTest;

// In a plan's text, <1, 2> stands for a literal operand.
std::string Expand(std::string_view plan) {
  return absl::StrReplaceAll(plan, {{"<t", "{ literal { bools: [t"},
                                    {"<.", "{ literal { floats: [."},
                                    {"<", "{ literal { ints: ["},
                                    {">", "] } }"}});
}

std::string OneStep(std::string_view operation, int result = 0) {
  return Expand(absl::StrFormat(
      "steps { id: 's' %s } outputs { value { step { id: 's' index: %d } } }", operation, result));
}

std::string Returning(std::string_view literal) {
  return absl::StrFormat("outputs { value { literal { %s } } }", literal);
}

MATCHER_P(GivesValues, text, "") {
  if (!arg.ok()) return *result_listener << arg.status(), false;
  *result_listener << arg->results(0).values().ShortDebugString();
  return arg->results(0).values().SerializeAsString() ==
         Parse<v1::Literal>(text).SerializeAsString();
}

TEST_F(RunTest, EveryFieldOfEveryOperationReachesTheCore) {
  const auto ints = [](const char* list) {
    return absl::StrCat("dtype: DTYPE_INT64 ints: [", list, "]");
  };
  const struct {
    std::string operation;
    int result;
    std::string values;
  } cases[] = {
      {"set_operation { kind: SET_KIND_DIFFERENCE a <5,5,5> b <5> a_values <1,2,3> }", 1,
       ints("2,3")},
      {"set_operation { kind: SET_KIND_UNION a <3,1> b <2> a_values <7,8> b_values <9> "
       "descending: true }",
       1, ints("7,9,8")},
      {"reduce_by_key { keys <1,1,1> keys <4,4,5> aggregates { reducer: REDUCER_COUNT } }", 2,
       ints("2,1")},
      {"reduce_by_key { keys <10,11> aggregates { values <1,2> reducer: REDUCER_SUM } "
       "bucket { int_value: 10 } }",
       1, ints("3")},
      {"reduce_by_key { keys <1,2,3,7> gap { uint_value: 1 } }", 0, ints("1,7")},
      {"reduce { values <4,9,2> reducer: REDUCER_MAX }", 0, ints("9")},
      {"cumsum { values <1,2,3> }", 0, ints("1,3,6")},
      {"fill { values <1,2,3,4> value { int_value: 0 } start: 1 stop: 3 }", 0, ints("1,0,0,4")},
      {"fill { values <1,2,3,4> value { float_value: 7 } start: 1 count: 1 }", 0, ints("1,7,3,4")},
      {"fill { values <1,2,3> value { bool_value: true } start: 1 }", 0, ints("1,1,1")},
      {"full { dtype: DTYPE_INT64 value { int_value: -7 } length: 2 }", 0, ints("-7,-7")},
      {"arange { dtype: DTYPE_INT64 like <9,9,9> }", 0, ints("0,1,2")},
      {"arange { dtype: DTYPE_INT64 start { int_value: 5 } step { int_value: -2 } length: 2 }", 0,
       ints("5,3")},
      {"ballot { mask <true,false,true> }", 0, "dtype: DTYPE_UINT32 uints: 5"},
      {"filter { mask <true,false> columns <1,2> columns <3,4> }", 1, ints("3")},
      {"unique { values <3,1,3> with_counts: true }", 1, ints("1,2")},
      {"sort { keys <1,3,2> columns <7,8,9> descending: true }", 1, ints("8,9,7")},
      {"is_in { values <1,2> set <2,9,4> }", 0, "dtype: DTYPE_BOOL bools: [false, true]"},
      {"search_sorted { sorted <1,2,2> values <2> right: true }", 0, ints("3")},
      {"take { values <7,8,9> indices <-1,0> }", 0, ints("9,7")},
      {"slice { values <0,1,2,3,4> start: 3 stop: 0 step: -2 }", 0, ints("3,1")},
      {"concatenate { parts <1> parts <2,3> }", 0, ints("1,2,3")},
      {"cast { values <257> dtype: DTYPE_UINT8 }", 0, "dtype: DTYPE_UINT8 uints: 1"},
      {"where { mask <true,false> if_true <1,2> if_false <9> }", 0, ints("1,9")},
      {"unary { function: UNARY_FUNCTION_CEIL values <.5> }", 0, "dtype: DTYPE_FLOAT64 floats: 1"},
      {"binary { function: BINARY_FUNCTION_SUBTRACT left <5,6> right <1> }", 0, ints("4,5")},
  };
  for (const auto& [operation, result, values] : cases) {
    EXPECT_THAT(client().Run(OneStep(operation, result)), GivesValues(values)) << operation;
  }
}

TEST_F(RunTest, LiteralsKeepEveryBit) {
  for (const char* literal :
       {"dtype: DTYPE_UINT64 uints: [18446744073709551615, 9007199254740993]",
        "dtype: DTYPE_INT64 ints: [-9223372036854775808, 9007199254740993]",
        "dtype: DTYPE_INT8 ints: [-128, 127]", "dtype: DTYPE_FLOAT32 floats: [-0.0, inf, 0.5]",
        "dtype: DTYPE_BOOL bools: [true, false]", "dtype: DTYPE_UINT16"}) {
    EXPECT_THAT(client().Run(Returning(literal)), GivesValues(literal));
  }
  EXPECT_THAT(client().Run(Returning("dtype: DTYPE_UINT8 floats: 255")),
              GivesValues("dtype: DTYPE_UINT8 uints: 255"));
  EXPECT_THAT(client().Run(Returning("uints: 1")), GivesValues("dtype: DTYPE_UINT64 uints: 1"));
  EXPECT_THAT(client().Run(Returning(R"(dtype: DTYPE_INT16 data: "\377\377\0\1")")),
              GivesValues("dtype: DTYPE_INT16 ints: [-1, 256]"));
  EXPECT_THAT(client().Run(Parse<v1::RunRequest>(absl::StrCat(
                  "packed: true plan {", Returning(R"(dtype: DTYPE_BOOL data: "\0\7")"), "}"))),
              GivesValues(R"(dtype: DTYPE_BOOL data: "\0\1")"));
}

TEST_F(RunTest, ReturnsCountsAndStoresTogetherAndTimesTheStepsThatRan) {
  const auto response = client().Run(Expand(R"(
      steps { id: 'unused' cumsum { values <1> } }
      steps { id: 'd' set_operation { kind: SET_KIND_DIFFERENCE a <1,2,3> b <2> } }
      outputs { value { step { id: 'd' } } }
      outputs { value { step { id: 'd' } } count {} }
      outputs { value { step { id: 'd' } } store { name: 'kept' } })"));
  ASSERT_THAT(response, GivesValues("dtype: DTYPE_INT64 ints: [1, 3]"));
  EXPECT_EQ(response->results(1).length(), 2);
  EXPECT_FALSE(response->results(1).has_values());
  EXPECT_TRUE(response->results(2).stored().ascending());
  ASSERT_EQ(response->timings().steps_size(), 1);
  EXPECT_EQ(response->timings().steps(0).id(), "d");
  EXPECT_EQ(response->timings().steps(0).operation(), "set_difference");
  EXPECT_THAT(client().GetInts("kept"), ElementsAre(1, 3));
}

TEST_F(RunTest, BadPlansNameTheCauseAndHarmNothing) {
  using enum StatusCode;
  const std::string cumsum_of = "steps { id: 'a' cumsum { values { step { id: 'b' } } } }";
  const std::string range_of = "outputs { value { resident { name: 'kept' range { ";
  const struct {
    std::string plan;
    StatusCode code;
    std::string words;
  } cases[] = {
      {OneStep("set_operation { kind: SET_KIND_UNION a <3,1> b <2> }"), kInvalidArgument,
       "index 1"},
      {OneStep("set_operation { kind: SET_KIND_UNION a <1> b <.5> }"), kInvalidArgument, "float64"},
      {OneStep("sort { keys <1,2> columns <1,2,3> }"), kInvalidArgument, "step \"s\""},
      {OneStep("set_operation { a <1> b <2> }"), kInvalidArgument, "kind is not set"},
      {OneStep("set_operation { kind: 99 a <1> b <2> }"), kInvalidArgument, "kind 99 is unknown"},
      {OneStep("set_operation { kind: SET_KIND_UNION a <1> }"), kInvalidArgument,
       "step \"s\": b: the operand is missing"},
      {OneStep("set_operation { kind: SET_KIND_UNION a <1> b <2> b_values <3> }"), kInvalidArgument,
       "a_values has 0 columns"},
      {OneStep("reduce_by_key { aggregates { reducer: REDUCER_COUNT } }"), kInvalidArgument,
       "keys"},
      {OneStep("reduce_by_key { keys <1> aggregates { reducer: REDUCER_SUM } }"), kInvalidArgument,
       "aggregates[0]: the operand is missing"},
      {OneStep("sort { columns <1> }"), kInvalidArgument, "key"},
      {OneStep("fill { values <1> }"), kInvalidArgument, "value is not set"},
      {OneStep("fill { values <1> value { int_value: 1 } start: 1 stop: 0 }"), kInvalidArgument,
       "before start"},
      {OneStep("fill { values <1> value { int_value: 1 } start: 1 count: 18446744073709551615 }"),
       kOutOfRange, "step \"s\""},
      {OneStep(""), kInvalidArgument, "no operation"},
      {OneStep("cumsum { values <1> }", 1), kInvalidArgument, "result 1"},
      {OneStep("cumsum { values { input: 0 } }"), kInvalidArgument, "no input 0"},
      {cumsum_of, kInvalidArgument, "no step has the id \"b\""},
      {cumsum_of + "steps { id: 'b' cumsum { values { step { id: 'a' } } } }", kInvalidArgument,
       "cycle"},
      {"steps { id: 'a' } steps { id: 'a' }", kInvalidArgument, "two steps have the id \"a\""},
      {"steps { id: '" + std::string(129, 'x') + "' }", kInvalidArgument, "at most 128 bytes"},
      {"outputs { value { resident { name: 'nobody' } } }", kNotFound, "\"nobody\""},
      {range_of + "offset: 2 length: 2 } } } }", kOutOfRange, "\"kept\""},
      {range_of + "offset: 2 length: 18446744073709551615 } } } }", kOutOfRange, "pass the end"},
      {Returning("dtype: DTYPE_UINT8 ints: [1, 256]"), kInvalidArgument, "256, at index 1"},
      {Returning("dtype: DTYPE_INT64 uints: 9223372036854775808"), kInvalidArgument,
       "9223372036854775808"},
      {Returning("dtype: DTYPE_INT32 floats: 1.5"), kInvalidArgument, "1.5"},
      {Returning("dtype: DTYPE_INT32 data: 'abc'"), kInvalidArgument, "whole number of int32"},
      {Returning("ints: 1 uints: 1"), kInvalidArgument, "only one of"},
      {Returning("data: 'abc'"), kInvalidArgument, "needs a dtype"},
  };
  const auto kept = client().PutInts("kept", "1, 2, 3");
  ASSERT_THAT(kept, IsOk());
  for (const auto& [plan, code, words] : cases) {
    const std::string overwrite = Expand("outputs { value <9> store { name: 'kept' } }");
    EXPECT_THAT(client().Run(plan + overwrite), Fails(code, words)) << plan;
  }
  EXPECT_EQ(client().Describe("kept")->version(), kept->version());
  EXPECT_THAT(client().GetInts("kept"), ElementsAre(1, 2, 3));
}

TEST_F(RunTest, AFailureCarriesItsIdsAndShowsClientTextEscapedAndShort) {
  v1::DeleteArrayRequest request;
  request.set_name("a\nE0101 forged\x1b" + std::string(100'000, 'x'));
  v1::DeleteArrayResponse response;
  Context context;
  testing::internal::CaptureStderr();
  const grpc::Status status = client().stub().DeleteArray(&context, request, &response);
  const std::string log = testing::internal::GetCapturedStderr();

  EXPECT_THAT(FromGrpc(status), Fails(StatusCode::kInvalidArgument, R"("a\nE0101 forged\x1b)"));
  EXPECT_LT(status.error_message().size(), 400);
  const auto trailer = [&](const char* key) {
    const auto found = context.GetServerTrailingMetadata().find(key);
    if (found == context.GetServerTrailingMetadata().end()) return std::string("missing");
    return std::string(found->second.begin(), found->second.end());
  };
  EXPECT_EQ(trailer("warpset-boot-id"), client().Info().boot_id());
  EXPECT_THAT(log, HasSubstr("request " + trailer("warpset-request-id") + ": DeleteArray"));
  EXPECT_THAT(log, HasSubstr(status.error_message() + "\n"));
}

TEST_F(RunTest, ResultsTooLargeForOneMessageStoreNothing) {
  auto request = Parse<v1::RunRequest>(absl::StrCat(
      "plan {", OneStep("full { dtype: DTYPE_UINT8 value { int_value: 7 } length: 3145728 }"),
      "outputs { value { step { id: 's' } } store { name: 'sevens' } } }"));
  EXPECT_THAT(client().Run(request), Fails(StatusCode::kResourceExhausted, "use RunStream"));
  EXPECT_THAT(client().Describe("sevens"), Fails(StatusCode::kNotFound, "sevens"));

  request.set_packed(true);
  const auto packed = client().Run(request);
  ASSERT_THAT(packed, IsOk());
  EXPECT_TRUE(packed->results(0).values().data() == std::string(3 * kMiB, 7));
}

TEST_F(RunTest, TheLongestPlanRunsAndItsReplyFitsADefaultClient) {
  const auto steps = static_cast<int>(client().Info().limits().plan_steps());
  const auto id = [](int step) { return absl::StrFormat("%060d", step); };
  v1::RunRequest request;
  v1::Plan& plan = *request.mutable_plan();
  for (int step = 0; step < steps; ++step) {
    v1::Step& message = *plan.add_steps();
    message.set_id(id(step));
    v1::Operand& values = *message.mutable_slice()->mutable_values();
    if (step == 0) values.mutable_literal()->add_ints(42);
    if (step > 0) values.mutable_step()->set_id(id(step - 1));
  }
  plan.add_outputs()->mutable_value()->mutable_step()->set_id(id(steps - 1));
  EXPECT_TRUE(client().Run(request).value_or(v1::RunResponse()).results_size() == 1);

  plan.add_steps();
  EXPECT_THAT(client().Run(request).status(), Fails(StatusCode::kResourceExhausted, "65537 steps"));
}

TEST_F(RunTest, TooManyInputsOrOutputsAreRefused) {
  v1::RunRequest request;
  v1::Plan& plan = *request.mutable_plan();
  while (plan.outputs_size() < 4096) {
    plan.add_outputs()->mutable_value()->mutable_literal()->add_ints(1);
  }
  EXPECT_EQ(client().Run(request).value_or(v1::RunResponse()).results_size(), 4096);

  plan.add_outputs();
  EXPECT_THAT(client().Run(request).status(),
              Fails(StatusCode::kResourceExhausted, "4097 outputs"));

  std::string inputs;
  for (int input = 0; input <= 65'536; ++input) inputs += "inputs {} ";
  EXPECT_THAT(client().Start(inputs)->AwaitEnd(),
              Fails(StatusCode::kResourceExhausted, "65537 inputs"));
}

}  // namespace
}  // namespace warpset::internal::server
