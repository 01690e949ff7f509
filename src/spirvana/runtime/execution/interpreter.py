"""Walks a plan's steps and hands the device's work to a machine.

While a call is traced, any scalar or size may be a `Symbol`, though it is typed as a number.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from spirvana import plan as steps
from spirvana.errors import DeviceError, ExecutionError, InvalidError
from spirvana.plan import ITEM_SIZES, Apply, Expr, Kernel, Plan, Query, Step
from spirvana.runtime.backend import Backend, Bytes, Command, CopyBytes, FillWords
from spirvana.runtime.dtypes import numpy_dtype
from spirvana.runtime.execution import scalars, symbolic_scalars
from spirvana.runtime.execution.buffers import MemRef, Storage, row_major
from spirvana.runtime.execution.launches import dispatches
from spirvana.runtime.execution.printing import format_buffer, substitute
from spirvana.runtime.execution.scalars import Scalar
from spirvana.runtime.execution.symbolic_scalars import fixed, is_integer, is_true_now
from spirvana.runtime.execution.symbols import sample

Value: TypeAlias = Scalar | MemRef | list[Scalar]

_INDEX_LIMIT = 2**31


class IndexWidthError(InvalidError):
    """A size is past what a kernel's 32-bit indices reach."""


class Machine(ABC):
    """Carries out, or takes note of, what the steps ask for."""

    backend: Backend

    @abstractmethod
    def emit(self, command: Command) -> None:
        """Takes a command whose memories are storages."""

    @abstractmethod
    def host_bytes(self, storage: Storage, *, writes: bool) -> Bytes:
        """The storage's current contents, for the host to read or change."""

    @abstractmethod
    def print(self, text: str) -> None: ...


class Interpreter:
    """One call of a plan."""

    def __init__(
        self,
        plan: Plan,
        machine: Machine,
        variables: dict[str, Value],
        statuses: Mapping[Kernel, Storage],
        specialization: Mapping[int, Scalar],
    ) -> None:
        self._plan = plan
        self._machine = machine
        self._variables = variables
        self._statuses = statuses
        self._specialization = specialization
        self._numbers = count(1)

    def run(self, given: set[Storage]) -> list[Scalar | MemRef]:
        """Returns the results. Each buffer among them fills a storage that is not `given`."""
        self._run(self._plan.steps)
        taken = set(given)
        results: list[Scalar | MemRef] = []
        for result in self._plan.results:
            if result.shape is None:
                results.append(symbolic_scalars.convert(self._scalar(result.value), result.dtype))
                continue
            buffer = self._buffer(result.value)
            whole = buffer.contiguous and buffer.nbytes == buffer.storage.size
            if buffer.storage in taken or not whole:
                source, buffer = buffer, MemRef.new(buffer.dtype, buffer.shape)
                self.copy(source, buffer)
            taken.add(buffer.storage)
            results.append(buffer)
        return results

    def _run(self, body: Sequence[Step]) -> None:
        for step in body:
            self._step(step)

    def _step(self, step: Step) -> None:
        variables = self._variables
        match step:
            case steps.Assign():
                variables.update(zip(step.names, [*map(self._value, step.values)], strict=True))
            case steps.Load():
                place, dtype = self._element(step.buffer, step.indices, writes=False)
                variables[step.name] = scalars.from_bytes(place, dtype)
            case steps.Store():
                place, dtype = self._element(step.buffer, step.indices, writes=True)
                place[:] = scalars.to_bytes(self._scalar(step.value), dtype)
            case steps.Launch():
                self._launch(step)
            case steps.Alloc(name, dtype, shape, folded):
                variables[name] = memref = MemRef.new(dtype, self._integers(shape))
                memref.storage.folded_as = name if folded else ""
            case steps.View():
                variables[step.name] = self._view(step)
            case steps.Check(condition, message, values, kind):
                if not self._holds(condition):
                    text = substitute(message, [sample(self._scalar(x)) for x in values])
                    if kind != "assert":
                        raise (InvalidError if kind == "argument" else IndexWidthError)(text)
                    raise ExecutionError(f"assertion failed: {text}")
            case steps.Copy(source, target):
                self.copy(self._buffer(source), self._buffer(target))
            case steps.Fill(buffer, value):
                self._fill(self._buffer(buffer), fixed(self._scalar(value)))
            case steps.PrintBuffer(buffer):
                shown = self._buffer(buffer)
                self._machine.print(format_buffer(shown, self._on_host(shown, writes=False)))
            case steps.Print(text, values):
                self._machine.print(substitute(text, [sample(self._scalar(x)) for x in values]))
            case steps.For():
                self._for(step)
            case steps.While(before, condition, body):
                self._run(before)
                while self._holds(condition):
                    self._run(body)
                    self._run(before)
            case steps.If(condition, then, otherwise):
                self._run(then if self._holds(condition) else otherwise)

    def _for(self, loop: steps.For) -> None:
        lower, upper, stride = self._integers((loop.lower, loop.upper, loop.step))
        if stride <= 0:
            raise ExecutionError(f"a loop's step must be positive, but is {stride}")
        for index in range(lower, upper, stride):
            self._variables[loop.name] = index
            self._run(loop.body)

    def _view(self, step: steps.View) -> MemRef:
        source = self._buffer(step.source)
        shape = self._integers(step.shape)
        strides = row_major(shape) if step.strides is None else self._integers(step.strides)
        (offset,) = self._integers((step.offset,))
        view = MemRef(source.storage, step.dtype or source.dtype, shape, strides, offset)
        view.check_bounds()
        return view

    def _launch(self, step: steps.Launch) -> None:
        kernel = self._plan.kernels[step.kernel]
        constants = {number: fixed(self._scalar(value)) for number, value in step.specialization}
        buffers = [self._buffer(name) for name in step.buffers]
        for buffer in buffers:
            _check_indexable(buffer, kernel)
        for dispatch in dispatches(
            kernel,
            self._machine.backend,
            self._integers(step.grid),
            [buffer.storage for buffer in buffers],
            [self._scalar(value) for value in step.scalars],
            {**self._specialization, **constants},
            self._statuses.get(kernel),
        ):
            self._machine.emit(dispatch)

    def copy(self, source: MemRef, target: MemRef) -> None:
        if source.shape != target.shape or source.nbytes != target.nbytes:
            raise InvalidError(
                f"cannot copy {source.dtype} of shape {list(source.shape)} "
                f"to {target.dtype} of shape {list(target.shape)}"
            )
        if not source.nbytes or source == target:
            return
        start, end = source.byte_offset, target.byte_offset
        overlap = source.storage is target.storage and abs(start - end) < source.nbytes
        if source.contiguous and target.contiguous and not overlap:
            self._machine.emit(CopyBytes(source.storage, start, target.storage, end, source.nbytes))
        else:
            values = self._on_host(source._replace(dtype=target.dtype), writes=False)
            self._on_host(target, writes=True)[...] = values

    def _fill(self, buffer: MemRef, value: Scalar) -> None:
        if not buffer.nbytes:
            return
        pattern = scalars.to_bytes(value, buffer.dtype) * 4
        start, size = buffer.byte_offset, buffer.nbytes
        if start + size == buffer.storage.size:
            size = (size + 3) & -4  # The rest of the last word is padding.
        if buffer.contiguous and start % 4 == size % 4 == 0 and pattern[4:] == pattern[:-4]:
            word = int.from_bytes(pattern[:4], "little")
            self._machine.emit(FillWords(buffer.storage, start, size, word))
        else:
            self._fill_on_host(buffer, value)

    def _fill_on_host(self, buffer: MemRef, value: Scalar) -> None:
        element = np.frombuffer(scalars.to_bytes(value, buffer.dtype), numpy_dtype(buffer.dtype))
        self._on_host(buffer, writes=True)[...] = element[0]

    def _on_host(self, buffer: MemRef, *, writes: bool) -> NDArray[Any]:
        return buffer.array(self._machine.host_bytes(buffer.storage, writes=writes))

    def _element(self, name: str, indices: Sequence[Expr], writes: bool) -> tuple[memoryview, str]:
        """The bytes of one element on the host, and their type."""
        buffer, position = self._buffer(name), self._integers(indices)
        offset, is_inside = buffer.offset, len(position) == len(buffer.shape)
        for at, size, stride in zip(position, buffer.shape, buffer.strides, strict=False):
            offset += at * stride
            is_inside &= 0 <= at < size
        if not is_inside:
            raise ExecutionError(
                f"index {list(position)} is out of bounds of a buffer of shape {list(buffer.shape)}"
            )
        data = self._machine.host_bytes(buffer.storage, writes=writes)
        size = ITEM_SIZES[buffer.dtype]
        return data.data[offset * size : (offset + 1) * size], buffer.dtype

    def _value(self, expr: Expr) -> Value:
        if isinstance(expr, str):
            if expr not in self._variables:
                raise InvalidError(f"the plan uses '{expr}' before setting it")
            return self._variables[expr]
        if isinstance(expr, Apply):
            operands = [self._scalar(operand) for operand in expr.operands]
            operand_dtype = expr.operand_dtype or expr.dtype
            result: Scalar = symbolic_scalars.apply(expr.op, operands, expr.dtype, operand_dtype)
            return result
        return self._query(expr) if isinstance(expr, Query) else expr

    def _query(self, query: Query) -> Scalar:
        items: Sequence[Scalar]
        if query.what == "element":
            group = self._value(query.name)
            items = group if isinstance(group, list) else [self._scalar(query.name)]
        else:
            buffer = self._buffer(query.name)
            if query.what == "offset":
                return buffer.offset
            if query.what == "allocation":
                buffer.storage.number = buffer.storage.number or next(self._numbers)
                return buffer.storage.number
            items = buffer.shape if query.what == "size" else buffer.strides
        if not 0 <= query.axis < len(items):
            raise InvalidError(f"'{query.name}' has no {query.what} {query.axis}")
        return items[query.axis]

    def _scalar(self, expr: Expr) -> Scalar:
        value = self._value(expr)
        if isinstance(value, (MemRef, list)):
            raise InvalidError(f"the plan uses {expr!r} as a scalar, but it is none")
        return value

    def _holds(self, condition: Expr) -> bool:
        return is_true_now(self._scalar(condition))

    def _integers(self, exprs: Sequence[Expr]) -> tuple[int, ...]:
        values: list[Any] = []
        for expr in exprs:
            value = self._value(expr)
            if not is_integer(value):
                raise InvalidError(f"the plan uses {expr!r} as an integer, but it is none")
            values.append(value)
        return tuple(values)

    def _buffer(self, expr: Expr) -> MemRef:
        value = self._value(expr)
        if not isinstance(value, MemRef):
            raise InvalidError(f"the plan uses {expr!r} as a buffer, but it is none")
        return value


def _check_indexable(buffer: MemRef, kernel: Kernel) -> None:
    """An offset would wrap around. A shader's raw buffers are its author's to index."""
    storage = buffer.storage
    if storage.size < _INDEX_LIMIT or storage.exact or kernel.index_width > 32:
        return
    if (count := storage.size // ITEM_SIZES[buffer.dtype]) >= _INDEX_LIMIT:
        raise DeviceError(
            f"kernel '{kernel.name}' indexes with 32 bits, and a buffer of {sample(count):,} "
            "elements is past that; split it, or make it a tensor"
        )
