from warpset.v1 import array_pb2 as _array_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SetKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    SET_KIND_UNSPECIFIED: _ClassVar[SetKind]
    SET_KIND_DIFFERENCE: _ClassVar[SetKind]
    SET_KIND_INTERSECTION: _ClassVar[SetKind]
    SET_KIND_UNION: _ClassVar[SetKind]
    SET_KIND_SYMMETRIC_DIFFERENCE: _ClassVar[SetKind]
    SET_KIND_MERGE: _ClassVar[SetKind]

class Reducer(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REDUCER_UNSPECIFIED: _ClassVar[Reducer]
    REDUCER_SUM: _ClassVar[Reducer]
    REDUCER_PROD: _ClassVar[Reducer]
    REDUCER_MIN: _ClassVar[Reducer]
    REDUCER_MAX: _ClassVar[Reducer]
    REDUCER_MEAN: _ClassVar[Reducer]
    REDUCER_COUNT: _ClassVar[Reducer]
    REDUCER_FIRST: _ClassVar[Reducer]
    REDUCER_LAST: _ClassVar[Reducer]
    REDUCER_AND: _ClassVar[Reducer]
    REDUCER_OR: _ClassVar[Reducer]
    REDUCER_XOR: _ClassVar[Reducer]

class UnaryFunction(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    UNARY_FUNCTION_UNSPECIFIED: _ClassVar[UnaryFunction]
    UNARY_FUNCTION_NEGATIVE: _ClassVar[UnaryFunction]
    UNARY_FUNCTION_ABS: _ClassVar[UnaryFunction]
    UNARY_FUNCTION_INVERT: _ClassVar[UnaryFunction]
    UNARY_FUNCTION_FLOOR: _ClassVar[UnaryFunction]
    UNARY_FUNCTION_CEIL: _ClassVar[UnaryFunction]
    UNARY_FUNCTION_IS_NAN: _ClassVar[UnaryFunction]
    UNARY_FUNCTION_IS_FINITE: _ClassVar[UnaryFunction]
    UNARY_FUNCTION_SQRT: _ClassVar[UnaryFunction]
    UNARY_FUNCTION_EXP: _ClassVar[UnaryFunction]
    UNARY_FUNCTION_LOG: _ClassVar[UnaryFunction]

class BinaryFunction(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    BINARY_FUNCTION_UNSPECIFIED: _ClassVar[BinaryFunction]
    BINARY_FUNCTION_ADD: _ClassVar[BinaryFunction]
    BINARY_FUNCTION_SUBTRACT: _ClassVar[BinaryFunction]
    BINARY_FUNCTION_MULTIPLY: _ClassVar[BinaryFunction]
    BINARY_FUNCTION_DIVIDE: _ClassVar[BinaryFunction]
    BINARY_FUNCTION_FLOOR_DIVIDE: _ClassVar[BinaryFunction]
    BINARY_FUNCTION_REMAINDER: _ClassVar[BinaryFunction]
    BINARY_FUNCTION_MINIMUM: _ClassVar[BinaryFunction]
    BINARY_FUNCTION_MAXIMUM: _ClassVar[BinaryFunction]
    BINARY_FUNCTION_AND: _ClassVar[BinaryFunction]
    BINARY_FUNCTION_OR: _ClassVar[BinaryFunction]
    BINARY_FUNCTION_XOR: _ClassVar[BinaryFunction]
    BINARY_FUNCTION_SHIFT_LEFT: _ClassVar[BinaryFunction]
    BINARY_FUNCTION_SHIFT_RIGHT: _ClassVar[BinaryFunction]
    BINARY_FUNCTION_EQUAL: _ClassVar[BinaryFunction]
    BINARY_FUNCTION_NOT_EQUAL: _ClassVar[BinaryFunction]
    BINARY_FUNCTION_LESS: _ClassVar[BinaryFunction]
    BINARY_FUNCTION_LESS_EQUAL: _ClassVar[BinaryFunction]
    BINARY_FUNCTION_GREATER: _ClassVar[BinaryFunction]
    BINARY_FUNCTION_GREATER_EQUAL: _ClassVar[BinaryFunction]
    BINARY_FUNCTION_POWER: _ClassVar[BinaryFunction]

class Statistic(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STATISTIC_UNSPECIFIED: _ClassVar[Statistic]
    STATISTIC_VAR: _ClassVar[Statistic]
    STATISTIC_MEDIAN: _ClassVar[Statistic]
    STATISTIC_NUNIQUE: _ClassVar[Statistic]
    STATISTIC_ARGMIN: _ClassVar[Statistic]
    STATISTIC_ARGMAX: _ClassVar[Statistic]
    STATISTIC_ANY: _ClassVar[Statistic]
    STATISTIC_ALL: _ClassVar[Statistic]
    STATISTIC_STD: _ClassVar[Statistic]
SET_KIND_UNSPECIFIED: SetKind
SET_KIND_DIFFERENCE: SetKind
SET_KIND_INTERSECTION: SetKind
SET_KIND_UNION: SetKind
SET_KIND_SYMMETRIC_DIFFERENCE: SetKind
SET_KIND_MERGE: SetKind
REDUCER_UNSPECIFIED: Reducer
REDUCER_SUM: Reducer
REDUCER_PROD: Reducer
REDUCER_MIN: Reducer
REDUCER_MAX: Reducer
REDUCER_MEAN: Reducer
REDUCER_COUNT: Reducer
REDUCER_FIRST: Reducer
REDUCER_LAST: Reducer
REDUCER_AND: Reducer
REDUCER_OR: Reducer
REDUCER_XOR: Reducer
UNARY_FUNCTION_UNSPECIFIED: UnaryFunction
UNARY_FUNCTION_NEGATIVE: UnaryFunction
UNARY_FUNCTION_ABS: UnaryFunction
UNARY_FUNCTION_INVERT: UnaryFunction
UNARY_FUNCTION_FLOOR: UnaryFunction
UNARY_FUNCTION_CEIL: UnaryFunction
UNARY_FUNCTION_IS_NAN: UnaryFunction
UNARY_FUNCTION_IS_FINITE: UnaryFunction
UNARY_FUNCTION_SQRT: UnaryFunction
UNARY_FUNCTION_EXP: UnaryFunction
UNARY_FUNCTION_LOG: UnaryFunction
BINARY_FUNCTION_UNSPECIFIED: BinaryFunction
BINARY_FUNCTION_ADD: BinaryFunction
BINARY_FUNCTION_SUBTRACT: BinaryFunction
BINARY_FUNCTION_MULTIPLY: BinaryFunction
BINARY_FUNCTION_DIVIDE: BinaryFunction
BINARY_FUNCTION_FLOOR_DIVIDE: BinaryFunction
BINARY_FUNCTION_REMAINDER: BinaryFunction
BINARY_FUNCTION_MINIMUM: BinaryFunction
BINARY_FUNCTION_MAXIMUM: BinaryFunction
BINARY_FUNCTION_AND: BinaryFunction
BINARY_FUNCTION_OR: BinaryFunction
BINARY_FUNCTION_XOR: BinaryFunction
BINARY_FUNCTION_SHIFT_LEFT: BinaryFunction
BINARY_FUNCTION_SHIFT_RIGHT: BinaryFunction
BINARY_FUNCTION_EQUAL: BinaryFunction
BINARY_FUNCTION_NOT_EQUAL: BinaryFunction
BINARY_FUNCTION_LESS: BinaryFunction
BINARY_FUNCTION_LESS_EQUAL: BinaryFunction
BINARY_FUNCTION_GREATER: BinaryFunction
BINARY_FUNCTION_GREATER_EQUAL: BinaryFunction
BINARY_FUNCTION_POWER: BinaryFunction
STATISTIC_UNSPECIFIED: Statistic
STATISTIC_VAR: Statistic
STATISTIC_MEDIAN: Statistic
STATISTIC_NUNIQUE: Statistic
STATISTIC_ARGMIN: Statistic
STATISTIC_ARGMAX: Statistic
STATISTIC_ANY: Statistic
STATISTIC_ALL: Statistic
STATISTIC_STD: Statistic

class Operand(_message.Message):
    __slots__ = ("step", "resident", "input", "literal")
    STEP_FIELD_NUMBER: _ClassVar[int]
    RESIDENT_FIELD_NUMBER: _ClassVar[int]
    INPUT_FIELD_NUMBER: _ClassVar[int]
    LITERAL_FIELD_NUMBER: _ClassVar[int]
    step: StepResult
    resident: Resident
    input: int
    literal: _array_pb2.Literal
    def __init__(self, step: _Optional[_Union[StepResult, _Mapping]] = ..., resident: _Optional[_Union[Resident, _Mapping]] = ..., input: _Optional[int] = ..., literal: _Optional[_Union[_array_pb2.Literal, _Mapping]] = ...) -> None: ...

class StepResult(_message.Message):
    __slots__ = ("id", "index")
    ID_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    id: str
    index: int
    def __init__(self, id: _Optional[str] = ..., index: _Optional[int] = ...) -> None: ...

class Resident(_message.Message):
    __slots__ = ("name", "if_version", "range")
    NAME_FIELD_NUMBER: _ClassVar[int]
    IF_VERSION_FIELD_NUMBER: _ClassVar[int]
    RANGE_FIELD_NUMBER: _ClassVar[int]
    name: str
    if_version: int
    range: _array_pb2.Range
    def __init__(self, name: _Optional[str] = ..., if_version: _Optional[int] = ..., range: _Optional[_Union[_array_pb2.Range, _Mapping]] = ...) -> None: ...

class SetOperation(_message.Message):
    __slots__ = ("kind", "a", "b", "a_values", "b_values", "descending")
    KIND_FIELD_NUMBER: _ClassVar[int]
    A_FIELD_NUMBER: _ClassVar[int]
    B_FIELD_NUMBER: _ClassVar[int]
    A_VALUES_FIELD_NUMBER: _ClassVar[int]
    B_VALUES_FIELD_NUMBER: _ClassVar[int]
    DESCENDING_FIELD_NUMBER: _ClassVar[int]
    kind: SetKind
    a: Operand
    b: Operand
    a_values: _containers.RepeatedCompositeFieldContainer[Operand]
    b_values: _containers.RepeatedCompositeFieldContainer[Operand]
    descending: bool
    def __init__(self, kind: _Optional[_Union[SetKind, str]] = ..., a: _Optional[_Union[Operand, _Mapping]] = ..., b: _Optional[_Union[Operand, _Mapping]] = ..., a_values: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ..., b_values: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ..., descending: _Optional[bool] = ...) -> None: ...

class Aggregate(_message.Message):
    __slots__ = ("values", "reducer")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    REDUCER_FIELD_NUMBER: _ClassVar[int]
    values: Operand
    reducer: Reducer
    def __init__(self, values: _Optional[_Union[Operand, _Mapping]] = ..., reducer: _Optional[_Union[Reducer, str]] = ...) -> None: ...

class ReduceByKey(_message.Message):
    __slots__ = ("keys", "aggregates", "bucket", "gap")
    KEYS_FIELD_NUMBER: _ClassVar[int]
    AGGREGATES_FIELD_NUMBER: _ClassVar[int]
    BUCKET_FIELD_NUMBER: _ClassVar[int]
    GAP_FIELD_NUMBER: _ClassVar[int]
    keys: _containers.RepeatedCompositeFieldContainer[Operand]
    aggregates: _containers.RepeatedCompositeFieldContainer[Aggregate]
    bucket: _array_pb2.Scalar
    gap: _array_pb2.Scalar
    def __init__(self, keys: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ..., aggregates: _Optional[_Iterable[_Union[Aggregate, _Mapping]]] = ..., bucket: _Optional[_Union[_array_pb2.Scalar, _Mapping]] = ..., gap: _Optional[_Union[_array_pb2.Scalar, _Mapping]] = ...) -> None: ...

class Reduce(_message.Message):
    __slots__ = ("values", "reducer")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    REDUCER_FIELD_NUMBER: _ClassVar[int]
    values: Operand
    reducer: Reducer
    def __init__(self, values: _Optional[_Union[Operand, _Mapping]] = ..., reducer: _Optional[_Union[Reducer, str]] = ...) -> None: ...

class Cumsum(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: Operand
    def __init__(self, values: _Optional[_Union[Operand, _Mapping]] = ...) -> None: ...

class Fill(_message.Message):
    __slots__ = ("values", "value", "start", "stop", "count")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    STOP_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    values: Operand
    value: _array_pb2.Scalar
    start: int
    stop: int
    count: int
    def __init__(self, values: _Optional[_Union[Operand, _Mapping]] = ..., value: _Optional[_Union[_array_pb2.Scalar, _Mapping]] = ..., start: _Optional[int] = ..., stop: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class Full(_message.Message):
    __slots__ = ("dtype", "value", "length", "like")
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    LIKE_FIELD_NUMBER: _ClassVar[int]
    dtype: _array_pb2.Dtype
    value: _array_pb2.Scalar
    length: int
    like: Operand
    def __init__(self, dtype: _Optional[_Union[_array_pb2.Dtype, str]] = ..., value: _Optional[_Union[_array_pb2.Scalar, _Mapping]] = ..., length: _Optional[int] = ..., like: _Optional[_Union[Operand, _Mapping]] = ...) -> None: ...

class Arange(_message.Message):
    __slots__ = ("dtype", "start", "step", "length", "like")
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    LIKE_FIELD_NUMBER: _ClassVar[int]
    dtype: _array_pb2.Dtype
    start: _array_pb2.Scalar
    step: _array_pb2.Scalar
    length: int
    like: Operand
    def __init__(self, dtype: _Optional[_Union[_array_pb2.Dtype, str]] = ..., start: _Optional[_Union[_array_pb2.Scalar, _Mapping]] = ..., step: _Optional[_Union[_array_pb2.Scalar, _Mapping]] = ..., length: _Optional[int] = ..., like: _Optional[_Union[Operand, _Mapping]] = ...) -> None: ...

class Ballot(_message.Message):
    __slots__ = ("mask",)
    MASK_FIELD_NUMBER: _ClassVar[int]
    mask: Operand
    def __init__(self, mask: _Optional[_Union[Operand, _Mapping]] = ...) -> None: ...

class Filter(_message.Message):
    __slots__ = ("mask", "columns")
    MASK_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    mask: Operand
    columns: _containers.RepeatedCompositeFieldContainer[Operand]
    def __init__(self, mask: _Optional[_Union[Operand, _Mapping]] = ..., columns: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ...) -> None: ...

class Unique(_message.Message):
    __slots__ = ("values", "with_counts")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    WITH_COUNTS_FIELD_NUMBER: _ClassVar[int]
    values: Operand
    with_counts: bool
    def __init__(self, values: _Optional[_Union[Operand, _Mapping]] = ..., with_counts: _Optional[bool] = ...) -> None: ...

class Sort(_message.Message):
    __slots__ = ("keys", "columns", "descending")
    KEYS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    DESCENDING_FIELD_NUMBER: _ClassVar[int]
    keys: _containers.RepeatedCompositeFieldContainer[Operand]
    columns: _containers.RepeatedCompositeFieldContainer[Operand]
    descending: bool
    def __init__(self, keys: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ..., columns: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ..., descending: _Optional[bool] = ...) -> None: ...

class IsIn(_message.Message):
    __slots__ = ("values", "set")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    SET_FIELD_NUMBER: _ClassVar[int]
    values: Operand
    set: Operand
    def __init__(self, values: _Optional[_Union[Operand, _Mapping]] = ..., set: _Optional[_Union[Operand, _Mapping]] = ...) -> None: ...

class SearchSorted(_message.Message):
    __slots__ = ("sorted", "values", "right")
    SORTED_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    sorted: Operand
    values: Operand
    right: bool
    def __init__(self, sorted: _Optional[_Union[Operand, _Mapping]] = ..., values: _Optional[_Union[Operand, _Mapping]] = ..., right: _Optional[bool] = ...) -> None: ...

class Take(_message.Message):
    __slots__ = ("values", "indices")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    INDICES_FIELD_NUMBER: _ClassVar[int]
    values: Operand
    indices: Operand
    def __init__(self, values: _Optional[_Union[Operand, _Mapping]] = ..., indices: _Optional[_Union[Operand, _Mapping]] = ...) -> None: ...

class Slice(_message.Message):
    __slots__ = ("values", "start", "stop", "step")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    STOP_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    values: Operand
    start: int
    stop: int
    step: int
    def __init__(self, values: _Optional[_Union[Operand, _Mapping]] = ..., start: _Optional[int] = ..., stop: _Optional[int] = ..., step: _Optional[int] = ...) -> None: ...

class Concatenate(_message.Message):
    __slots__ = ("parts",)
    PARTS_FIELD_NUMBER: _ClassVar[int]
    parts: _containers.RepeatedCompositeFieldContainer[Operand]
    def __init__(self, parts: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ...) -> None: ...

class Cast(_message.Message):
    __slots__ = ("values", "dtype")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    values: Operand
    dtype: _array_pb2.Dtype
    def __init__(self, values: _Optional[_Union[Operand, _Mapping]] = ..., dtype: _Optional[_Union[_array_pb2.Dtype, str]] = ...) -> None: ...

class Where(_message.Message):
    __slots__ = ("mask", "if_true", "if_false")
    MASK_FIELD_NUMBER: _ClassVar[int]
    IF_TRUE_FIELD_NUMBER: _ClassVar[int]
    IF_FALSE_FIELD_NUMBER: _ClassVar[int]
    mask: Operand
    if_true: Operand
    if_false: Operand
    def __init__(self, mask: _Optional[_Union[Operand, _Mapping]] = ..., if_true: _Optional[_Union[Operand, _Mapping]] = ..., if_false: _Optional[_Union[Operand, _Mapping]] = ...) -> None: ...

class Unary(_message.Message):
    __slots__ = ("function", "values")
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    function: UnaryFunction
    values: Operand
    def __init__(self, function: _Optional[_Union[UnaryFunction, str]] = ..., values: _Optional[_Union[Operand, _Mapping]] = ...) -> None: ...

class Binary(_message.Message):
    __slots__ = ("function", "left", "right")
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    LEFT_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    function: BinaryFunction
    left: Operand
    right: Operand
    def __init__(self, function: _Optional[_Union[BinaryFunction, str]] = ..., left: _Optional[_Union[Operand, _Mapping]] = ..., right: _Optional[_Union[Operand, _Mapping]] = ...) -> None: ...

class AtLeast(_message.Message):
    __slots__ = ("threshold", "sets")
    THRESHOLD_FIELD_NUMBER: _ClassVar[int]
    SETS_FIELD_NUMBER: _ClassVar[int]
    threshold: int
    sets: _containers.RepeatedCompositeFieldContainer[Operand]
    def __init__(self, threshold: _Optional[int] = ..., sets: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ...) -> None: ...

class Overlaps(_message.Message):
    __slots__ = ("rows", "columns")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    rows: _containers.RepeatedCompositeFieldContainer[Operand]
    columns: _containers.RepeatedCompositeFieldContainer[Operand]
    def __init__(self, rows: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ..., columns: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ...) -> None: ...

class Hash(_message.Message):
    __slots__ = ("values", "seed")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    values: Operand
    seed: int
    def __init__(self, values: _Optional[_Union[Operand, _Mapping]] = ..., seed: _Optional[int] = ...) -> None: ...

class PackKeys(_message.Message):
    __slots__ = ("columns", "dtype")
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedCompositeFieldContainer[Operand]
    dtype: _array_pb2.Dtype
    def __init__(self, columns: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ..., dtype: _Optional[_Union[_array_pb2.Dtype, str]] = ...) -> None: ...

class UnpackKeys(_message.Message):
    __slots__ = ("keys", "dtypes")
    KEYS_FIELD_NUMBER: _ClassVar[int]
    DTYPES_FIELD_NUMBER: _ClassVar[int]
    keys: Operand
    dtypes: _containers.RepeatedScalarFieldContainer[_array_pb2.Dtype]
    def __init__(self, keys: _Optional[_Union[Operand, _Mapping]] = ..., dtypes: _Optional[_Iterable[_Union[_array_pb2.Dtype, str]]] = ...) -> None: ...

class Join(_message.Message):
    __slots__ = ("left", "right")
    LEFT_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    left: Operand
    right: Operand
    def __init__(self, left: _Optional[_Union[Operand, _Mapping]] = ..., right: _Optional[_Union[Operand, _Mapping]] = ...) -> None: ...

class Lookup(_message.Message):
    __slots__ = ("keys", "table_keys", "values", "defaults")
    KEYS_FIELD_NUMBER: _ClassVar[int]
    TABLE_KEYS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    DEFAULTS_FIELD_NUMBER: _ClassVar[int]
    keys: Operand
    table_keys: Operand
    values: _containers.RepeatedCompositeFieldContainer[Operand]
    defaults: _containers.RepeatedCompositeFieldContainer[Operand]
    def __init__(self, keys: _Optional[_Union[Operand, _Mapping]] = ..., table_keys: _Optional[_Union[Operand, _Mapping]] = ..., values: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ..., defaults: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ...) -> None: ...

class Repeat(_message.Message):
    __slots__ = ("counts", "columns")
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    counts: Operand
    columns: _containers.RepeatedCompositeFieldContainer[Operand]
    def __init__(self, counts: _Optional[_Union[Operand, _Mapping]] = ..., columns: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ...) -> None: ...

class SortMixed(_message.Message):
    __slots__ = ("keys", "columns", "descending")
    KEYS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    DESCENDING_FIELD_NUMBER: _ClassVar[int]
    keys: _containers.RepeatedCompositeFieldContainer[Operand]
    columns: _containers.RepeatedCompositeFieldContainer[Operand]
    descending: _containers.RepeatedScalarFieldContainer[bool]
    def __init__(self, keys: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ..., columns: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ..., descending: _Optional[_Iterable[bool]] = ...) -> None: ...

class Measure(_message.Message):
    __slots__ = ("values", "reducer", "statistic", "skip_nan", "ddof")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    REDUCER_FIELD_NUMBER: _ClassVar[int]
    STATISTIC_FIELD_NUMBER: _ClassVar[int]
    SKIP_NAN_FIELD_NUMBER: _ClassVar[int]
    DDOF_FIELD_NUMBER: _ClassVar[int]
    values: Operand
    reducer: Reducer
    statistic: Statistic
    skip_nan: bool
    ddof: int
    def __init__(self, values: _Optional[_Union[Operand, _Mapping]] = ..., reducer: _Optional[_Union[Reducer, str]] = ..., statistic: _Optional[_Union[Statistic, str]] = ..., skip_nan: _Optional[bool] = ..., ddof: _Optional[int] = ...) -> None: ...

class Statistics(_message.Message):
    __slots__ = ("keys", "measures", "bucket", "gap")
    KEYS_FIELD_NUMBER: _ClassVar[int]
    MEASURES_FIELD_NUMBER: _ClassVar[int]
    BUCKET_FIELD_NUMBER: _ClassVar[int]
    GAP_FIELD_NUMBER: _ClassVar[int]
    keys: _containers.RepeatedCompositeFieldContainer[Operand]
    measures: _containers.RepeatedCompositeFieldContainer[Measure]
    bucket: _array_pb2.Scalar
    gap: _array_pb2.Scalar
    def __init__(self, keys: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ..., measures: _Optional[_Iterable[_Union[Measure, _Mapping]]] = ..., bucket: _Optional[_Union[_array_pb2.Scalar, _Mapping]] = ..., gap: _Optional[_Union[_array_pb2.Scalar, _Mapping]] = ...) -> None: ...

class Function(_message.Message):
    __slots__ = ("constants", "terms", "results")
    CONSTANTS_FIELD_NUMBER: _ClassVar[int]
    TERMS_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    constants: _containers.RepeatedCompositeFieldContainer[Operand]
    terms: _containers.RepeatedCompositeFieldContainer[FunctionTerm]
    results: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, constants: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ..., terms: _Optional[_Iterable[_Union[FunctionTerm, _Mapping]]] = ..., results: _Optional[_Iterable[int]] = ...) -> None: ...

class FunctionTerm(_message.Message):
    __slots__ = ("unary", "binary", "cast", "where", "operands")
    class Where(_message.Message):
        __slots__ = ()
        def __init__(self) -> None: ...
    UNARY_FIELD_NUMBER: _ClassVar[int]
    BINARY_FIELD_NUMBER: _ClassVar[int]
    CAST_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    OPERANDS_FIELD_NUMBER: _ClassVar[int]
    unary: UnaryFunction
    binary: BinaryFunction
    cast: _array_pb2.Dtype
    where: FunctionTerm.Where
    operands: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, unary: _Optional[_Union[UnaryFunction, str]] = ..., binary: _Optional[_Union[BinaryFunction, str]] = ..., cast: _Optional[_Union[_array_pb2.Dtype, str]] = ..., where: _Optional[_Union[FunctionTerm.Where, _Mapping]] = ..., operands: _Optional[_Iterable[int]] = ...) -> None: ...

class FoldByKey(_message.Message):
    __slots__ = ("keys", "values", "function", "bucket", "gap")
    KEYS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    BUCKET_FIELD_NUMBER: _ClassVar[int]
    GAP_FIELD_NUMBER: _ClassVar[int]
    keys: _containers.RepeatedCompositeFieldContainer[Operand]
    values: _containers.RepeatedCompositeFieldContainer[Operand]
    function: Function
    bucket: _array_pb2.Scalar
    gap: _array_pb2.Scalar
    def __init__(self, keys: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ..., values: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ..., function: _Optional[_Union[Function, _Mapping]] = ..., bucket: _Optional[_Union[_array_pb2.Scalar, _Mapping]] = ..., gap: _Optional[_Union[_array_pb2.Scalar, _Mapping]] = ...) -> None: ...

class Scan(_message.Message):
    __slots__ = ("keys", "values", "reducer", "function", "exclusive", "defaults")
    KEYS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    REDUCER_FIELD_NUMBER: _ClassVar[int]
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    EXCLUSIVE_FIELD_NUMBER: _ClassVar[int]
    DEFAULTS_FIELD_NUMBER: _ClassVar[int]
    keys: _containers.RepeatedCompositeFieldContainer[Operand]
    values: _containers.RepeatedCompositeFieldContainer[Operand]
    reducer: Reducer
    function: Function
    exclusive: bool
    defaults: _containers.RepeatedCompositeFieldContainer[Operand]
    def __init__(self, keys: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ..., values: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ..., reducer: _Optional[_Union[Reducer, str]] = ..., function: _Optional[_Union[Function, _Mapping]] = ..., exclusive: _Optional[bool] = ..., defaults: _Optional[_Iterable[_Union[Operand, _Mapping]]] = ...) -> None: ...
