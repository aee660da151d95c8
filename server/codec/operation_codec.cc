#include "warpset/server/codec/operation_codec.h"

#include <algorithm>
#include <type_traits>

#include "absl/strings/str_format.h"
#include "warpset/base/status.h"
#include "warpset/server/codec/function_codec.h"
#include "warpset/server/codec/value_codec.h"

namespace warpset::internal::server {
namespace {

template <typename Message>
const Message& As(const google::protobuf::Message& message) {
  return google::protobuf::DynamicCastMessage<Message>(message);
}

// An operation with parameters has an overload of Decode() for its message.
class OperationDecoder {
 public:
  explicit OperationDecoder(std::vector<OperandField>& operands) : operands_(operands) {}

  absl::StatusOr<Op> Decode(const v1::SetOperation& message) {
    WARPSET_ASSIGN_OR_RETURN(const SetKind kind,
                             DecodeEnum<SetKind>(message.kind(), v1::SetKind_MAX, "kind"));
    const int columns = message.a_values_size();
    if (message.b_values_size() != 0 && message.b_values_size() != columns) {
      return absl::InvalidArgumentError(
          absl::StrFormat("a_values has %d columns and b_values %d; give as many of each", columns,
                          message.b_values_size()));
    }
    Add("a", message.a());
    Add("b", message.b());
    Add("a_values", message.a_values());
    Add("b_values", message.b_values());
    return SetOperation{kind, message.descending(), columns};
  }

  absl::StatusOr<Op> Decode(const v1::ReduceByKey& message) {
    if (message.keys().empty()) return absl::InvalidArgumentError("keys needs a column");
    ReduceByKey op;
    op.key_columns = message.keys_size();
    Add("keys", message.keys());
    for (int position = 0; const v1::Aggregate& aggregate : message.aggregates()) {
      WARPSET_ASSIGN_OR_RETURN(const Reducer reducer, DecodeReducer(aggregate.reducer()));
      op.reducers.push_back(reducer);
      const bool counts_keys = reducer == Reducer::kCount && !aggregate.has_values();
      operands_.push_back(
          {"aggregates", counts_keys ? &message.keys(0) : &aggregate.values(), position++});
    }
    WARPSET_RETURN_IF_ERROR(DecodePredicate(message, op));
    return op;
  }

  absl::StatusOr<Op> Decode(const v1::Reduce& message) {
    WARPSET_ASSIGN_OR_RETURN(const Reducer reducer, DecodeReducer(message.reducer()));
    Add("values", message.values());
    return Reduce{reducer};
  }

  absl::StatusOr<Op> Decode(const v1::Fill& message) {
    WARPSET_ASSIGN_OR_RETURN(const Scalar value, DecodeScalar(message.value(), "value"));
    Fill op{.value = value, .start = message.start()};
    if (message.has_count()) op.count = message.count();
    if (message.has_stop()) {
      if (message.stop() < message.start()) {
        return absl::InvalidArgumentError(
            absl::StrFormat("stop, %d, is before start, %d", message.stop(), message.start()));
      }
      op.count = message.stop() - message.start();
    }
    Add("values", message.values());
    return op;
  }

  absl::StatusOr<Op> Decode(const v1::Full& message) {
    Full op;
    WARPSET_ASSIGN_OR_RETURN(op.value, DecodeScalar(message.value(), "value"));
    return Shaped(op, message);
  }

  absl::StatusOr<Op> Decode(const v1::Arange& message) {
    Arange op;
    if (message.has_start()) {
      WARPSET_ASSIGN_OR_RETURN(op.start, DecodeNumber(message.start(), "start"));
    }
    if (message.has_step()) {
      WARPSET_ASSIGN_OR_RETURN(op.step, DecodeNumber(message.step(), "step"));
    }
    return Shaped(op, message);
  }

  absl::StatusOr<Op> Decode(const v1::Unique& message) {
    Add("values", message.values());
    return Unique{message.with_counts()};
  }

  absl::StatusOr<Op> Decode(const v1::Sort& message) {
    Add("keys", message.keys());
    Add("columns", message.columns());
    return Sort{message.keys_size(), message.descending()};
  }

  absl::StatusOr<Op> Decode(const v1::SearchSorted& message) {
    Add("sorted", message.sorted());
    Add("values", message.values());
    return SearchSorted{message.right()};
  }

  absl::StatusOr<Op> Decode(const v1::Slice& message) {
    Slice op;
    if (message.has_start()) op.start = message.start();
    if (message.has_stop()) op.stop = message.stop();
    if (message.has_step()) op.step = message.step();
    Add("values", message.values());
    return op;
  }

  absl::StatusOr<Op> Decode(const v1::Cast& message) {
    WARPSET_ASSIGN_OR_RETURN(const DType dtype, DecodeDType(message.dtype()));
    Add("values", message.values());
    return Cast{dtype};
  }

  absl::StatusOr<Op> Decode(const v1::Unary& message) {
    WARPSET_ASSIGN_OR_RETURN(
        const UnaryFunction function,
        DecodeEnum<UnaryFunction>(message.function(), v1::UnaryFunction_MAX, "function"));
    Add("values", message.values());
    return Unary{function};
  }

  absl::StatusOr<Op> Decode(const v1::Binary& message) {
    WARPSET_ASSIGN_OR_RETURN(
        const BinaryFunction function,
        DecodeEnum<BinaryFunction>(message.function(), v1::BinaryFunction_MAX, "function"));
    Add("left", message.left());
    Add("right", message.right());
    return Binary{function};
  }

  absl::StatusOr<Op> Decode(const v1::AtLeast& message) {
    Add("sets", message.sets());
    return AtLeast{static_cast<int64_t>(std::min<uint64_t>(message.threshold(), kMostSets + 1))};
  }

  absl::StatusOr<Op> Decode(const v1::Overlaps& message) {
    Add("rows", message.rows());
    Add("columns", message.columns());
    return Overlaps{message.columns_size()};
  }

  absl::StatusOr<Op> Decode(const v1::Hash& message) {
    Add("values", message.values());
    return Hash{message.seed()};
  }

  absl::StatusOr<Op> Decode(const v1::PackKeys& message) {
    WARPSET_ASSIGN_OR_RETURN(const DType dtype, DecodeDType(message.dtype()));
    Add("columns", message.columns());
    return PackKeys{dtype};
  }

  absl::StatusOr<Op> Decode(const v1::UnpackKeys& message) {
    UnpackKeys op;
    for (int i = 0; i < message.dtypes_size(); ++i) {
      WARPSET_ASSIGN_OR_RETURN(op.dtypes.emplace_back(), DecodeDType(message.dtypes(i)));
    }
    Add("keys", message.keys());
    return op;
  }

  absl::StatusOr<Op> Decode(const v1::Join& message) {
    AddAllFields(message);
    return Join{};
  }

  absl::StatusOr<Op> Decode(const v1::Repeat& message) {
    AddAllFields(message);
    return Repeat{};
  }

  absl::StatusOr<Op> Decode(const v1::Lookup& message) {
    if (message.defaults_size() != message.values_size()) {
      return absl::InvalidArgumentError("give one of defaults for each of values");
    }
    AddAllFields(message);
    return Lookup{message.values_size()};
  }

  absl::StatusOr<Op> Decode(const v1::SortMixed& message) {
    if (message.descending_size() != message.keys_size()) {
      return absl::InvalidArgumentError("give one of descending for each of keys");
    }
    Add("keys", message.keys());
    Add("columns", message.columns());
    return SortMixed{{message.descending().begin(), message.descending().end()}};
  }

  absl::StatusOr<Op> Decode(const v1::Statistics& message) {
    Statistics op;
    op.runs.key_columns = message.keys_size();
    WARPSET_RETURN_IF_ERROR(DecodePredicate(message, op.runs));
    Add("keys", message.keys());
    for (int position = 0; const v1::Measure& each : message.measures()) {
      Measure measure = {Reducer::kSum, each.skip_nan(), each.ddof()};
      if (each.has_statistic()) {
        WARPSET_ASSIGN_OR_RETURN(
            measure.function,
            DecodeEnum<Statistic>(each.statistic(), v1::Statistic_MAX, "statistic"));
      } else {
        WARPSET_ASSIGN_OR_RETURN(measure.function, DecodeReducer(each.reducer()));
      }
      op.measures.push_back(measure);
      operands_.push_back({"measures", &each.values(), position++});
    }
    return op;
  }

  absl::StatusOr<Op> Decode(const v1::FoldByKey& message) {
    FoldByKey op;
    op.runs.key_columns = message.keys_size();
    WARPSET_RETURN_IF_ERROR(DecodePredicate(message, op.runs));
    WARPSET_ASSIGN_OR_RETURN(op.function,
                             DecodeFunction(message.function(), message.values_size()));
    Add("keys", message.keys());
    Add("values", message.values());
    Add("function.constants", message.function().constants());
    return op;
  }

  absl::StatusOr<Op> Decode(const v1::Scan& message) {
    Scan op = {message.keys_size(), {}, message.exclusive(), !message.defaults().empty()};
    if (message.has_function()) {
      WARPSET_ASSIGN_OR_RETURN(op.combine,
                               DecodeFunction(message.function(), message.values_size()));
    } else if (message.values_size() == 1) {
      WARPSET_ASSIGN_OR_RETURN(op.combine, DecodeReducer(message.reducer()));
    } else {
      return absl::InvalidArgumentError("give a function, or a reducer and one column of values");
    }
    if (op.has_defaults && message.defaults_size() != message.values_size()) {
      return absl::InvalidArgumentError("give one of defaults for each of values, or none");
    }
    Add("keys", message.keys());
    Add("values", message.values());
    Add("function.constants", message.function().constants());
    Add("defaults", message.defaults());
    return op;
  }

  // An operation with no parameters has only operands, which it takes in the order of their fields.
  void AddAllFields(const google::protobuf::Message& message) {
    const google::protobuf::Descriptor& type = *message.GetDescriptor();
    const google::protobuf::Reflection& fields = *message.GetReflection();
    for (int index = 0; index < type.field_count(); ++index) {
      const google::protobuf::FieldDescriptor* const field = type.field(index);
      if (!field->is_repeated()) {
        Add(field->name(), As<v1::Operand>(fields.GetMessage(message, field)));
        continue;
      }
      for (int position = 0; position < fields.FieldSize(message, field); ++position) {
        operands_.push_back({field->name(),
                             &As<v1::Operand>(fields.GetRepeatedMessage(message, field, position)),
                             position});
      }
    }
  }

 private:
  static absl::StatusOr<Reducer> DecodeReducer(v1::Reducer reducer) {
    return DecodeEnum<Reducer>(reducer, v1::Reducer_MAX, "reducer");
  }

  template <typename Message>
  static absl::Status DecodePredicate(const Message& message, ReduceByKey& op) {
    if (message.has_bucket()) {
      op.predicate = RunPredicate::kBucket;
      WARPSET_ASSIGN_OR_RETURN(op.distance, DecodeNumber(message.bucket(), "bucket"));
    } else if (message.has_gap()) {
      op.predicate = RunPredicate::kGap;
      WARPSET_ASSIGN_OR_RETURN(op.distance, DecodeNumber(message.gap(), "gap"));
    }
    return absl::OkStatus();
  }

  // Gives a new array's operation its dtype and its size.
  template <typename Generator, typename Message>
  absl::StatusOr<Op> Shaped(Generator op, const Message& message) {
    WARPSET_ASSIGN_OR_RETURN(op.dtype, DecodeDType(message.dtype()));
    op.length = message.length();
    if (message.has_like()) Add("like", message.like());
    return op;
  }

  void Add(std::string_view name, const v1::Operand& operand) {
    operands_.push_back({name, &operand});
  }

  void Add(std::string_view name, const google::protobuf::RepeatedPtrField<v1::Operand>& operands) {
    for (int position = 0; const v1::Operand& operand : operands) {
      operands_.push_back({name, &operand, position++});
    }
  }

  std::vector<OperandField>& operands_;
};

template <typename Operation, typename Message>
absl::StatusOr<Op> DecodeAs(const v1::Step& step, std::vector<OperandField>& operands) {
  const auto* const field = v1::Step::descriptor()->FindFieldByNumber(step.operation_case());
  const auto& message = As<Message>(v1::Step::GetReflection()->GetMessage(step, field));
  OperationDecoder decoder(operands);
  if constexpr (std::is_empty_v<Operation>) {
    decoder.AddAllFields(message);
    return Operation{};
  } else {
    return decoder.Decode(message);
  }
}

}  // namespace

absl::StatusOr<Op> DecodeOperation(const v1::Step& step, std::vector<OperandField>& operands) {
  // An operation, its message and its field of Step have one name.
  switch (step.operation_case()) {
#define WARPSET_DECODE(Operation) \
  case v1::Step::k##Operation:    \
    return DecodeAs<Operation, v1::Operation>(step, operands);
    WARPSET_FOR_EACH_STEP_OP(WARPSET_DECODE)
#undef WARPSET_DECODE
    case v1::Step::OPERATION_NOT_SET:
      break;
  }
  return absl::InvalidArgumentError(
      "it has no operation, or one that is unknown to this version of the server");
}

}  // namespace warpset::internal::server
