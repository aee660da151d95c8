import datetime

from google.protobuf import duration_pb2 as _duration_pb2
from warpset.v1 import array_pb2 as _array_pb2
from warpset.v1 import operations_pb2 as _operations_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Plan(_message.Message):
    __slots__ = ("steps", "outputs", "optimize", "identifiers")
    STEPS_FIELD_NUMBER: _ClassVar[int]
    OUTPUTS_FIELD_NUMBER: _ClassVar[int]
    OPTIMIZE_FIELD_NUMBER: _ClassVar[int]
    IDENTIFIERS_FIELD_NUMBER: _ClassVar[int]
    steps: _containers.RepeatedCompositeFieldContainer[Step]
    outputs: _containers.RepeatedCompositeFieldContainer[Output]
    optimize: bool
    identifiers: bool
    def __init__(self, steps: _Optional[_Iterable[_Union[Step, _Mapping]]] = ..., outputs: _Optional[_Iterable[_Union[Output, _Mapping]]] = ..., optimize: _Optional[bool] = ..., identifiers: _Optional[bool] = ...) -> None: ...

class Step(_message.Message):
    __slots__ = ("id", "set_operation", "reduce_by_key", "reduce", "cumsum", "fill", "full", "arange", "ballot", "filter", "unique", "sort", "is_in", "search_sorted", "take", "slice", "concatenate", "cast", "where", "unary", "binary", "at_least", "overlaps", "hash", "pack_keys", "unpack_keys", "join", "lookup", "repeat", "sort_mixed", "statistics", "fold_by_key", "scan")
    ID_FIELD_NUMBER: _ClassVar[int]
    SET_OPERATION_FIELD_NUMBER: _ClassVar[int]
    REDUCE_BY_KEY_FIELD_NUMBER: _ClassVar[int]
    REDUCE_FIELD_NUMBER: _ClassVar[int]
    CUMSUM_FIELD_NUMBER: _ClassVar[int]
    FILL_FIELD_NUMBER: _ClassVar[int]
    FULL_FIELD_NUMBER: _ClassVar[int]
    ARANGE_FIELD_NUMBER: _ClassVar[int]
    BALLOT_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    UNIQUE_FIELD_NUMBER: _ClassVar[int]
    SORT_FIELD_NUMBER: _ClassVar[int]
    IS_IN_FIELD_NUMBER: _ClassVar[int]
    SEARCH_SORTED_FIELD_NUMBER: _ClassVar[int]
    TAKE_FIELD_NUMBER: _ClassVar[int]
    SLICE_FIELD_NUMBER: _ClassVar[int]
    CONCATENATE_FIELD_NUMBER: _ClassVar[int]
    CAST_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    UNARY_FIELD_NUMBER: _ClassVar[int]
    BINARY_FIELD_NUMBER: _ClassVar[int]
    AT_LEAST_FIELD_NUMBER: _ClassVar[int]
    OVERLAPS_FIELD_NUMBER: _ClassVar[int]
    HASH_FIELD_NUMBER: _ClassVar[int]
    PACK_KEYS_FIELD_NUMBER: _ClassVar[int]
    UNPACK_KEYS_FIELD_NUMBER: _ClassVar[int]
    JOIN_FIELD_NUMBER: _ClassVar[int]
    LOOKUP_FIELD_NUMBER: _ClassVar[int]
    REPEAT_FIELD_NUMBER: _ClassVar[int]
    SORT_MIXED_FIELD_NUMBER: _ClassVar[int]
    STATISTICS_FIELD_NUMBER: _ClassVar[int]
    FOLD_BY_KEY_FIELD_NUMBER: _ClassVar[int]
    SCAN_FIELD_NUMBER: _ClassVar[int]
    id: str
    set_operation: _operations_pb2.SetOperation
    reduce_by_key: _operations_pb2.ReduceByKey
    reduce: _operations_pb2.Reduce
    cumsum: _operations_pb2.Cumsum
    fill: _operations_pb2.Fill
    full: _operations_pb2.Full
    arange: _operations_pb2.Arange
    ballot: _operations_pb2.Ballot
    filter: _operations_pb2.Filter
    unique: _operations_pb2.Unique
    sort: _operations_pb2.Sort
    is_in: _operations_pb2.IsIn
    search_sorted: _operations_pb2.SearchSorted
    take: _operations_pb2.Take
    slice: _operations_pb2.Slice
    concatenate: _operations_pb2.Concatenate
    cast: _operations_pb2.Cast
    where: _operations_pb2.Where
    unary: _operations_pb2.Unary
    binary: _operations_pb2.Binary
    at_least: _operations_pb2.AtLeast
    overlaps: _operations_pb2.Overlaps
    hash: _operations_pb2.Hash
    pack_keys: _operations_pb2.PackKeys
    unpack_keys: _operations_pb2.UnpackKeys
    join: _operations_pb2.Join
    lookup: _operations_pb2.Lookup
    repeat: _operations_pb2.Repeat
    sort_mixed: _operations_pb2.SortMixed
    statistics: _operations_pb2.Statistics
    fold_by_key: _operations_pb2.FoldByKey
    scan: _operations_pb2.Scan
    def __init__(self, id: _Optional[str] = ..., set_operation: _Optional[_Union[_operations_pb2.SetOperation, _Mapping]] = ..., reduce_by_key: _Optional[_Union[_operations_pb2.ReduceByKey, _Mapping]] = ..., reduce: _Optional[_Union[_operations_pb2.Reduce, _Mapping]] = ..., cumsum: _Optional[_Union[_operations_pb2.Cumsum, _Mapping]] = ..., fill: _Optional[_Union[_operations_pb2.Fill, _Mapping]] = ..., full: _Optional[_Union[_operations_pb2.Full, _Mapping]] = ..., arange: _Optional[_Union[_operations_pb2.Arange, _Mapping]] = ..., ballot: _Optional[_Union[_operations_pb2.Ballot, _Mapping]] = ..., filter: _Optional[_Union[_operations_pb2.Filter, _Mapping]] = ..., unique: _Optional[_Union[_operations_pb2.Unique, _Mapping]] = ..., sort: _Optional[_Union[_operations_pb2.Sort, _Mapping]] = ..., is_in: _Optional[_Union[_operations_pb2.IsIn, _Mapping]] = ..., search_sorted: _Optional[_Union[_operations_pb2.SearchSorted, _Mapping]] = ..., take: _Optional[_Union[_operations_pb2.Take, _Mapping]] = ..., slice: _Optional[_Union[_operations_pb2.Slice, _Mapping]] = ..., concatenate: _Optional[_Union[_operations_pb2.Concatenate, _Mapping]] = ..., cast: _Optional[_Union[_operations_pb2.Cast, _Mapping]] = ..., where: _Optional[_Union[_operations_pb2.Where, _Mapping]] = ..., unary: _Optional[_Union[_operations_pb2.Unary, _Mapping]] = ..., binary: _Optional[_Union[_operations_pb2.Binary, _Mapping]] = ..., at_least: _Optional[_Union[_operations_pb2.AtLeast, _Mapping]] = ..., overlaps: _Optional[_Union[_operations_pb2.Overlaps, _Mapping]] = ..., hash: _Optional[_Union[_operations_pb2.Hash, _Mapping]] = ..., pack_keys: _Optional[_Union[_operations_pb2.PackKeys, _Mapping]] = ..., unpack_keys: _Optional[_Union[_operations_pb2.UnpackKeys, _Mapping]] = ..., join: _Optional[_Union[_operations_pb2.Join, _Mapping]] = ..., lookup: _Optional[_Union[_operations_pb2.Lookup, _Mapping]] = ..., repeat: _Optional[_Union[_operations_pb2.Repeat, _Mapping]] = ..., sort_mixed: _Optional[_Union[_operations_pb2.SortMixed, _Mapping]] = ..., statistics: _Optional[_Union[_operations_pb2.Statistics, _Mapping]] = ..., fold_by_key: _Optional[_Union[_operations_pb2.FoldByKey, _Mapping]] = ..., scan: _Optional[_Union[_operations_pb2.Scan, _Mapping]] = ...) -> None: ...

class Output(_message.Message):
    __slots__ = ("value", "count", "store", "update")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    STORE_FIELD_NUMBER: _ClassVar[int]
    UPDATE_FIELD_NUMBER: _ClassVar[int]
    value: _operations_pb2.Operand
    count: Count
    store: Store
    update: Update
    def __init__(self, value: _Optional[_Union[_operations_pb2.Operand, _Mapping]] = ..., count: _Optional[_Union[Count, _Mapping]] = ..., store: _Optional[_Union[Store, _Mapping]] = ..., update: _Optional[_Union[Update, _Mapping]] = ...) -> None: ...

class Count(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Store(_message.Message):
    __slots__ = ("name", "ttl", "persist", "if_version", "unconditional", "max_shrink")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TTL_FIELD_NUMBER: _ClassVar[int]
    PERSIST_FIELD_NUMBER: _ClassVar[int]
    IF_VERSION_FIELD_NUMBER: _ClassVar[int]
    UNCONDITIONAL_FIELD_NUMBER: _ClassVar[int]
    MAX_SHRINK_FIELD_NUMBER: _ClassVar[int]
    name: str
    ttl: _duration_pb2.Duration
    persist: bool
    if_version: int
    unconditional: bool
    max_shrink: float
    def __init__(self, name: _Optional[str] = ..., ttl: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., persist: _Optional[bool] = ..., if_version: _Optional[int] = ..., unconditional: _Optional[bool] = ..., max_shrink: _Optional[float] = ...) -> None: ...

class Update(_message.Message):
    __slots__ = ("name", "add", "remove", "id", "if_version")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ADD_FIELD_NUMBER: _ClassVar[int]
    REMOVE_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    IF_VERSION_FIELD_NUMBER: _ClassVar[int]
    name: str
    add: _operations_pb2.Operand
    remove: _operations_pb2.Operand
    id: str
    if_version: int
    def __init__(self, name: _Optional[str] = ..., add: _Optional[_Union[_operations_pb2.Operand, _Mapping]] = ..., remove: _Optional[_Union[_operations_pb2.Operand, _Mapping]] = ..., id: _Optional[str] = ..., if_version: _Optional[int] = ...) -> None: ...

class Updated(_message.Message):
    __slots__ = ("added", "removed", "version", "repeated")
    ADDED_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    REPEATED_FIELD_NUMBER: _ClassVar[int]
    added: int
    removed: int
    version: int
    repeated: bool
    def __init__(self, added: _Optional[int] = ..., removed: _Optional[int] = ..., version: _Optional[int] = ..., repeated: _Optional[bool] = ...) -> None: ...

class Result(_message.Message):
    __slots__ = ("dtype", "length", "values", "stored", "updated")
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    LENGTH_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    STORED_FIELD_NUMBER: _ClassVar[int]
    UPDATED_FIELD_NUMBER: _ClassVar[int]
    dtype: _array_pb2.Dtype
    length: int
    values: _array_pb2.Literal
    stored: _array_pb2.ArrayInfo
    updated: Updated
    def __init__(self, dtype: _Optional[_Union[_array_pb2.Dtype, str]] = ..., length: _Optional[int] = ..., values: _Optional[_Union[_array_pb2.Literal, _Mapping]] = ..., stored: _Optional[_Union[_array_pb2.ArrayInfo, _Mapping]] = ..., updated: _Optional[_Union[Updated, _Mapping]] = ...) -> None: ...

class Timings(_message.Message):
    __slots__ = ("queue", "upload", "steps", "download")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    UPLOAD_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    DOWNLOAD_FIELD_NUMBER: _ClassVar[int]
    queue: _duration_pb2.Duration
    upload: _duration_pb2.Duration
    steps: _containers.RepeatedCompositeFieldContainer[StepTiming]
    download: _duration_pb2.Duration
    def __init__(self, queue: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., upload: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., steps: _Optional[_Iterable[_Union[StepTiming, _Mapping]]] = ..., download: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class StepTiming(_message.Message):
    __slots__ = ("id", "operation", "duration")
    ID_FIELD_NUMBER: _ClassVar[int]
    OPERATION_FIELD_NUMBER: _ClassVar[int]
    DURATION_FIELD_NUMBER: _ClassVar[int]
    id: str
    operation: str
    duration: _duration_pb2.Duration
    def __init__(self, id: _Optional[str] = ..., operation: _Optional[str] = ..., duration: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ...) -> None: ...
