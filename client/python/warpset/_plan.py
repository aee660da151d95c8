"""Writes typed values out as a plan."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from google.protobuf.message import Message

from warpset._dtypes import FROM_PROTO, TO_PROTO, DType, HostArray
from warpset._graph import Local, Resident, Step, Value, parents_first
from warpset.v1 import array_pb2, operations_pb2, plan_pb2, service_pb2

# Up to this many bytes of the caller's arrays go inside the plan, and as many come back inside
# a unary reply. Both are well within the protocol's message limit.
INLINE_BYTES = 1 << 20

_DTYPE_CHECK = "dtype-check-"
_VERSION_CHECK = "version-check"
_ON_THE_WIRE = {dtype: np.dtype(dtype).newbyteorder("<") for dtype in TO_PROTO}


class Request:
    """A plan, and the arrays that follow it in chunks."""

    def __init__(
        self,
        outputs: Sequence[Value],
        stores: Sequence[plan_pb2.Store],
        assumed: Mapping[str, DType],
        optimize: bool,
        update: plan_pb2.Update | None = None,
    ) -> None:
        """Stores the last outputs, one for each of `stores`, and returns the others.

        With `update`, the outputs are instead the keys that it adds and those that it removes.
        """
        # The plan is written in place, which spares a unary call from copying it.
        self.unary = service_pb2.RunRequest(packed=True)
        self.plan = self.unary.plan
        self.plan.identifiers = True
        if not optimize:
            self.plan.optimize = False
        self.only_reads = not stores and update is None
        self.inputs: list[HostArray] = []
        self._input_dtypes: list[DType] = []
        # The outputs whose elements come back, and the most bytes that those can be.
        self.fetched: list[int] = []
        self.result_bytes = 0
        self._input_indices: dict[tuple[int, DType], int] = {}
        self._inline_bytes = 0
        self._step_ids: dict[Step, str] = {}
        self._ids_by_content: dict[bytes, str] = {}

        if assumed:
            self.plan.MergeFromString(_dtype_checks(*assumed.items()))
        if update is not None or any(store.HasField("max_shrink") for store in stores):
            # A server from before these would ignore their fields. It refuses this step as too
            # new, and no server runs it.
            self.plan.steps.add(id=_VERSION_CHECK).hash.values.literal.dtype = array_pb2.DTYPE_INT64
        if update is not None:
            self._add_update(update, *outputs)
            return
        returned = len(outputs) - len(stores)
        for index, value in enumerate(outputs[:returned]):
            if counted := _counted(value):
                self._add_output(counted).count.SetInParent()
            else:
                self._add_output(value)
                self.fetched.append(index)
                self.result_bytes += value.bound * value.dtype.itemsize
        for value, store in zip(outputs[returned:], stores, strict=True):
            self._add_output(value).store.CopyFrom(store)

    @property
    def is_small(self) -> bool:
        return not self.inputs and self.result_bytes <= INLINE_BYTES

    def declared_inputs(self) -> list[service_pb2.Input]:
        return [
            service_pb2.Input(dtype=TO_PROTO[dtype], length=len(array))  # type: ignore[arg-type]
            for array, dtype in zip(self.inputs, self._input_dtypes, strict=True)
        ]

    def explain(self) -> str:
        lines = [
            f"input{index} = {self._input_dtypes[index]}[{len(array)}]"
            for index, array in enumerate(self.inputs)
        ]
        for step in self.plan.steps:
            if not step.id.startswith((_DTYPE_CHECK, _VERSION_CHECK)):
                operation = str(step.WhichOneof("operation"))
                lines.append(f"{step.id} = {operation}({_describe(getattr(step, operation))})")
        for output in self.plan.outputs:
            lines.append(f"{output.WhichOneof('use') or 'return'} {_describe(output.value)}")
        return "\n".join(lines)

    def _add_output(self, value: Value) -> plan_pb2.Output:
        if type(value.source) is Step:
            self._add_steps(value.source)
        output = self.plan.outputs.add()
        self._write_operand(output.value, value)
        return output

    def _add_update(self, update: plan_pb2.Update, add: Value, remove: Value) -> None:
        message = self.plan.outputs.add().update
        message.CopyFrom(update)
        for operand, keys in (message.add, add), (message.remove, remove):
            if type(keys.source) is Step:
                self._add_steps(keys.source)
            self._write_operand(operand, keys)

    def _add_steps(self, last: Step) -> None:
        """Steps that were written out twice, such as the unique of a shared operand, run once."""
        messages, ids_by_content = self.plan.steps, self._ids_by_content
        for step in parents_first([last], known=self._step_ids):
            message = messages.add()
            self._write_fields(getattr(message, step.operation), step.fields)
            content = message.SerializeToString()
            if content in ids_by_content:
                del messages[-1]
            else:
                message.id = ids_by_content[content] = f"s{len(ids_by_content) + 1}"
            self._step_ids[step] = ids_by_content[content]

    def _write_fields(self, message: Message, fields: Mapping[str, Any]) -> None:
        for name, field in fields.items():
            kind = type(field)
            if kind is Value:
                self._write_operand(getattr(message, name), field)
            elif kind is list and field and type(field[0]) in (int, bool):
                getattr(message, name).extend(field)
            elif kind is list:
                for item in field:
                    write: Any = self._write_operand if type(item) is Value else self._write_fields
                    write(getattr(message, name).add(), item)
            elif kind is dict:
                getattr(message, name).SetInParent()
                self._write_fields(getattr(message, name), field)
            elif kind is array_pb2.Scalar:
                getattr(message, name).CopyFrom(field)
            elif field is not None:
                setattr(message, name, field)

    def _write_operand(self, operand: operations_pb2.Operand, value: Value) -> None:
        source = value.source
        if type(source) is Step:
            operand.step.id = self._step_ids[source]
            if value.index:
                operand.step.index = value.index
        elif type(source) is Resident:
            operand.resident.name = source.name
            if source.if_version is not None:
                operand.resident.if_version = source.if_version
        else:
            assert type(source) is Local, "rules give every weak number a dtype"
            self._write_local(operand, source.array, value.dtype)

    def _write_local(self, operand: operations_pb2.Operand, array: HostArray, dtype: DType) -> None:
        if array.size <= 1 or self._inline_bytes + array.nbytes <= INLINE_BYTES:
            self._inline_bytes += array.nbytes
            literal = operand.literal
            literal.dtype = TO_PROTO[dtype]  # type: ignore[assignment]
            literal.data = array.astype(_ON_THE_WIRE[dtype], copy=False).tobytes()
            return
        operand.input = self._input_indices.setdefault((id(array), dtype), len(self.inputs))
        if operand.input == len(self.inputs):
            self.inputs.append(array)
            self._input_dtypes.append(dtype)


@functools.lru_cache(maxsize=64)
def _dtype_checks(*assumed: tuple[str, DType]) -> bytes:
    """A serialized plan that fails its check if a name no longer has the dtype that chose its
    casts. No output depends on its steps, so the server checks them and never runs them.
    """
    plan = plan_pb2.Plan()
    checks: dict[DType, operations_pb2.Concatenate] = {}
    for name, dtype in assumed:
        if dtype not in checks:
            checks[dtype] = plan.steps.add(id=f"{_DTYPE_CHECK}{dtype}").concatenate
            checks[dtype].parts.add().literal.dtype = TO_PROTO[dtype]  # type: ignore[assignment]
        checks[dtype].parts.add().resident.name = name
    return plan.SerializeToString()


def little_endian(array: HostArray) -> HostArray:
    """The array as the wire has it. Copies only one that is strided or big-endian."""
    return np.ascontiguousarray(array, array.dtype.newbyteorder("<"))


def _counted(value: Value) -> Value | None:
    """The array that `value` is the length of. Asking for that spares writing its elements."""
    step = value.source
    if not isinstance(step, Step) or step.operation != "reduce":
        return None
    return step.fields["values"] if step.fields["reducer"] == operations_pb2.REDUCER_COUNT else None


def _describe(message: Message) -> str:
    if isinstance(message, operations_pb2.Operand):
        match message.WhichOneof("source"):
            case "step":
                return message.step.id + (f"[{message.step.index}]" if message.step.index else "")
            case "resident":
                return f"@{message.resident.name}"
            case "input":
                return f"input{message.input}"
        dtype = FROM_PROTO[message.literal.dtype]
        elements = np.frombuffer(message.literal.data, dtype)
        if len(elements) != 1:
            return f"{dtype}[{len(elements)}]"
        return f"{dtype}({message.literal.data.hex() if dtype.kind == 'V' else elements[0]})"
    parts = []
    for field, value in message.ListFields():
        if isinstance(message, array_pb2.Scalar):
            return value.hex() if isinstance(value, bytes) else str(value)
        if field.enum_type:
            names = field.enum_type.values_by_number
            prefix = names[0].name.removesuffix("UNSPECIFIED")
            codes = [value] if isinstance(value, int) else value
            words = "; ".join(names[code].name.removeprefix(prefix).lower() for code in codes)
            value = words if isinstance(value, int) else f"[{words}]"
        elif isinstance(value, Message):
            value = _describe(value)
        elif field.message_type:
            value = f"[{'; '.join(map(_describe, value))}]"
        parts.append(f"{field.name}={value}")
    return ", ".join(parts)
