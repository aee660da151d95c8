// Where there are several inputs, one of length 1 broadcasts.
#pragma once

#include <string_view>

#include "warpset/ops/signature.h"
#include "warpset/ops/traits.h"

namespace warpset::internal {

// The numbers of both enums match warpset.v1's.
enum class UnaryFunction : uint8_t {
  kNegative = 1,
  kAbs,
  kInvert,
  kFloor,
  kCeil,
  kIsNan,
  kIsFinite,
  kSqrt,
  kExp,
  kLog,
};

enum class BinaryFunction : uint8_t {
  kAdd = 1,
  kSubtract,
  kMultiply,
  kDivide,
  kFloorDivide,
  kRemainder,
  kMinimum,
  kMaximum,
  kAnd,
  kOr,
  kXor,
  kShiftLeft,
  kShiftRight,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kPower,
};

struct Unary {
  UnaryFunction function = UnaryFunction::kNegative;
};

// Inputs: two arrays of one dtype.
struct Binary {
  BinaryFunction function = BinaryFunction::kAdd;
};

struct Cast {
  DType dtype = DType::kInt64;
};

// Inputs: a bool mask, then two arrays of one dtype, for true and for false.
struct Where {};

#define WARPSET_ELEMENTWISE_OPS(X) X(Unary) X(Binary) X(Cast) X(Where)

std::string_view Name(const Unary& op);
std::string_view Name(const Binary& op);
inline std::string_view Name(const Cast&) { return "cast"; }
inline std::string_view Name(const Where&) { return "where"; }

ResultTypes Infer(const Unary& op, InputTypes inputs);
ResultTypes Infer(const Binary& op, InputTypes inputs);
ResultTypes Infer(const Cast& op, InputTypes inputs);
ResultTypes Infer(const Where& op, InputTypes inputs);

inline OpTraits Traits(const Unary&, InputTypes inputs) { return PlainTraits(inputs); }
inline OpTraits Traits(const Binary&, InputTypes inputs) { return PlainTraits(inputs); }
OpTraits Traits(const Cast& op, InputTypes inputs);
inline OpTraits Traits(const Where&, InputTypes inputs) { return PlainTraits(inputs); }

// A back end's error for the first float, at `position`, that the integer `dtype` can't hold.
absl::Status CastDoesNotFit(int64_t position, DType dtype);

}  // namespace warpset::internal
