// Any Function, in a fold or a scan, gets an answer or a refusal and leaves no memory in use. It is
// seldom associative, yet its answer repeats.
#include "warpset/ops/function.h"

#include <fuzzer/FuzzedDataProvider.h>

#include <cstdint>
#include <string>
#include <type_traits>

#include "warpset/tests/fuzz/fuzzed_server.h"
#include "warpset/tests/fuzz/refusal.h"

namespace warpset::internal::server {
namespace {

class FunctionMaker {
 public:
  FunctionMaker(const uint8_t* data, size_t size) : bytes_(data, size) {}

  v1::RunRequest Make() {
    v1::RunRequest request;
    v1::Step& step = *request.mutable_plan()->add_steps();
    step.set_id("f");
    if (OneIn(2)) {
      Fill(*step.mutable_fold_by_key());
    } else {
      v1::Scan& scan = *step.mutable_scan();
      scan.set_exclusive(OneIn(2));
      if (OneIn(4)) FillLiteral(*scan.add_defaults(), 1);
      Fill(scan);
    }
    v1::Output& output = *request.mutable_plan()->add_outputs();
    output.mutable_value()->mutable_step()->set_id("f");
    output.mutable_value()->mutable_step()->set_index(last_result_);
    return request;
  }

 private:
  // Both give their least once the bytes have run out.
  int Below(int end) { return bytes_.ConsumeIntegralInRange(0, end - 1); }
  bool OneIn(int count) { return Below(count) == count - 1; }

  // Usually from `least` to a little more, and at times just around the limit.
  int Count(int least, int limit) { return OneIn(32) ? limit - 1 + Below(3) : least + Below(3); }
  int Code(int most) { return OneIn(32) ? bytes_.ConsumeIntegral<int>() : 1 + Below(most); }
  uint32_t Number(int values) {
    return OneIn(32) ? bytes_.ConsumeIntegral<uint32_t>() : values - 1 - Below(values);
  }

  // Its bytes repeat, so that few are used up.
  void FillLiteral(v1::Operand& operand, int length) {
    const DType dtype = OneIn(16) ? bytes_.PickValueInArray(kAllDTypes) : dtype_;
    const std::string pattern = bytes_.ConsumeBytesAsString(Below(12)) + '\1';
    v1::Literal& literal = *operand.mutable_literal();
    literal.set_dtype(static_cast<v1::Dtype>(dtype));
    const int bytes = (OneIn(64) ? Below(3) : length) * ByteWidth(dtype);
    for (int i = 0; i < bytes; ++i) literal.mutable_data()->push_back(pattern[i % pattern.size()]);
  }

  template <typename Message>
  void Fill(Message& message) {
    const int rows = Below(100);
    const int keys = (Below(3) + 1) % 3;
    for (int i = 0; i < keys; ++i) FillLiteral(*message.add_keys(), rows);
    const int columns = Count(1, TracedFunction::kMostColumns);
    for (int i = 0; i < columns; ++i) FillLiteral(*message.add_values(), rows);
    last_result_ = columns - 1 + (std::is_same_v<Message, v1::Scan> ? 0 : keys);

    v1::Function& function = *message.mutable_function();
    const int constants = Count(0, TracedFunction::kMostConstants);
    for (int i = 0; i < constants; ++i) FillLiteral(*function.add_constants(), 1);
    int values = 2 * columns + constants;
    for (int terms = Count(Below(8), TracedFunction::kMostTerms); terms > 0; --terms) {
      FillTerm(*function.add_terms(), values++);
    }
    const int results = OneIn(32) ? Below(4) : columns;
    for (int i = 0; i < results; ++i) function.add_results(Number(values));
  }

  void FillTerm(v1::FunctionTerm& term, int values) {
    int operands = 1;
    if (!OneIn(2)) {
      term.set_binary(static_cast<v1::BinaryFunction>(Code(v1::BinaryFunction_MAX)));
      operands = 2;
    } else if (!OneIn(2)) {
      term.set_unary(static_cast<v1::UnaryFunction>(Code(v1::UnaryFunction_MAX)));
    } else if (!OneIn(2)) {
      term.set_cast(static_cast<v1::Dtype>(Code(v1::Dtype_MAX)));
    } else if (!OneIn(16)) {
      term.mutable_where();
      operands = 3;
    }
    if (OneIn(32)) operands = Below(5);
    for (int i = 0; i < operands; ++i) term.add_operands(Number(values));
  }

  FuzzedDataProvider bytes_;
  // Of most operands.
  const DType dtype_ = bytes_.PickValueInArray(kAllDTypes);
  int last_result_ = 0;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  ServerState& state = FuzzedServer();
  const v1::RunRequest request = FunctionMaker(data, size).Make();
  const absl::StatusOr<v1::RunResponse> response = CallUnary(HandleRun, state, request);
  if (response.ok()) {
    CHECK_EQ(CallUnary(HandleRun, state, request).value().results(0).SerializeAsString(),
             response->results(0).SerializeAsString());
  } else {
    CheckRefusal(response.status());
  }
  CHECK_EQ(state.backend.budget().used(), 0);
  return 0;
}

}  // namespace warpset::internal::server
