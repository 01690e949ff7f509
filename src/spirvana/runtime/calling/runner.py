"""Runs one plan on one device, on arrays that are already there."""

import itertools
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from spirvana.errors import ExecutionError, InvalidError
from spirvana.plan import GRID, Constant, Kernel, Parameter, Plan
from spirvana.runtime.backend import Memory
from spirvana.runtime.calling import arguments
from spirvana.runtime.calling.requirements import check_kernel
from spirvana.runtime.devices.arrays import ArrayType, DeviceArray, array_type
from spirvana.runtime.devices.assertions import STATUS_SIZE, StatusLog, has_status
from spirvana.runtime.devices.device import Device
from spirvana.runtime.devices.pool import Lease
from spirvana.runtime.devices.verdicts import Verdict
from spirvana.runtime.dtypes import numpy_dtype, plan_dtype
from spirvana.runtime.execution.buffers import MemRef, Storage
from spirvana.runtime.execution.eager import EagerMachine
from spirvana.runtime.execution.interpreter import Interpreter, Machine, Value
from spirvana.runtime.execution.scalars import Scalar
from spirvana.runtime.execution.trace import Trace, Tracer, UntraceableError

_MAX_TRACES = 512


class Call(NamedTuple):
    """Checked arguments: a device array, a scalar or a list of scalars for each parameter."""

    values: Sequence[Any]
    grid: tuple[int, ...]
    specialization: dict[int, Scalar]


class Outcome(NamedTuple):
    """The results, and for each array argument whether it was written."""

    results: list[Any]
    written: Sequence[bool]
    verdict: Verdict | None = None


def _print(text: str) -> None:
    sys.stdout.write(text)


class Runner:
    """Holds a plan's constants and traces on a device."""

    def __init__(self, plan: Plan, device: Device, output: Callable[[str], None] = _print) -> None:
        for kernel in plan.kernels:
            check_kernel(kernel, device.engine.backend)
        self.plan = plan
        self.device = device
        self._engine = device.engine
        # By signature. `None` marks a call that cannot be traced.
        self._traces: dict[tuple[Any, ...], Trace | None] = {}
        self._output = output
        self._is_array = [parameter.kind != "scalar" for parameter in plan.parameters]
        self._log: StatusLog | None = None
        self._constants: dict[str, Lease] = {}
        engine = device.engine
        with engine.lock:
            engine.pool.caches.add(self)
            if asserting := [kernel for kernel in plan.kernels if has_status(kernel)]:
                self._log = StatusLog(engine.backend, engine.pool, asserting)

    def clear(self) -> None:
        """Drops the traces, and with them the memory of intermediate results."""
        self._traces.clear()

    def run(self, values: Sequence[Any], grid: Any, specialization: Any) -> Outcome | None:
        """Enqueues a call, unless an array is on the host.

        A signature is checked when it is first seen, so a repeated call costs two look-ups.
        """
        if len(values) != len(self._is_array):
            arguments.check_count(self.plan, len(values))
        signature: list[Any] = []
        leases: list[Lease] = []
        for value, is_array in zip(values, self._is_array, strict=False):
            if not is_array:
                signature.append(self._scalar_key(len(signature), value))
            elif type(value) is DeviceArray:
                signature.append(value.array_type.key)
                leases.append(value.lease)
            else:
                return None
        memories: list[Memory] = [lease.memory for lease in leases]
        if len(set(memories)) != len(memories):
            signature.append(tuple(map(memories.index, memories)))
        if grid is not None:
            signature.append(("grid", arguments.grid_size(self.plan, grid)))
        if specialization is not None:
            signature.append(repr(arguments.specialization_values(self.plan, specialization)))
        key = tuple(signature)
        with self._engine.lock:
            causes = [doubt for each in leases if each.verdict and (doubt := each.doubt())]
            try:
                trace = self._traces.get(key)
                if trace is None:
                    call = self._checked(values, grid, specialization)
                    trace = self._trace_once(key, call)
                if trace is None:
                    results, written = self._run_eagerly(call, causes)
                else:
                    results, written = trace.replay(memories), trace.written
            except ExecutionError:
                # A failed assertion is the likely cause of what went wrong after it.
                self._check_assertions(())
                raise
            if not (self._log or causes):
                return Outcome(results, written)
            verdict = self._engine.assertions.after_call(self._log, causes)
            for result in results:
                if type(result) is DeviceArray:
                    result.lease.verdict = verdict
            for lease in itertools.compress(leases, written):
                lease.note_update(verdict)
            return Outcome(results, written, verdict)

    def _check_assertions(self, causes: Sequence[Verdict]) -> None:
        if self._log or causes:
            assertions = self._engine.assertions
            assertions.check(assertions.after_call(self._log, causes))

    def _trace_once(self, key: tuple[Any, ...], call: Call) -> Trace | None:
        if key in self._traces:
            return None
        self._upload_constants()
        trace = self._trace(call)
        if len(self._traces) >= _MAX_TRACES:
            del self._traces[next(iter(self._traces))]
        self._traces[key] = trace
        return trace

    def _scalar_key(self, position: int, value: Any) -> int | str:
        if type(value) is int:
            return value
        if type(value) is not float:
            value = [arguments.scalar(position, self.plan.parameters[position], value)]
        return repr(value)  # Tells -0.0 from 0.0, and makes NaN equal to itself.

    def _statuses(self) -> dict[Kernel, Storage]:
        words = self._log.words if self._log else {}
        return {kernel: Storage(STATUS_SIZE, None, lease) for kernel, lease in words.items()}

    def _checked(self, values: Sequence[Any], grid: Any, specialization: Any) -> Call:
        plan = self.plan
        checked: list[Any] = []
        for position, (parameter, value) in enumerate(zip(plan.parameters, values, strict=True)):
            if parameter.kind == "scalar":
                checked.append(arguments.scalar(position, parameter, value))
                continue
            arguments.check_array(position, parameter, value)
            if value.device is not self.device:
                raise InvalidError(
                    f"argument {position} is on another device ({value.device.name}) than the "
                    f"program ({self.device.name})"
                )
            checked.append(value)
        constants = arguments.specialization_values(plan, specialization)
        return Call(checked, arguments.grid_size(plan, grid), constants)

    def _upload_constants(self) -> None:
        for constant in self.plan.constants:
            if constant.name not in self._constants:
                self._constants[constant.name] = self._upload(constant)

    def _upload(self, constant: Constant) -> Lease:
        data = np.frombuffer(constant.data, numpy_dtype(constant.dtype))
        count = math.prod(constant.shape)
        self._engine.pool.check_size(count * data.itemsize)
        return self._engine.upload(data if len(data) == count else np.repeat(data, count))

    def _trace(self, call: Call) -> Trace | None:
        tracer = Tracer(self._engine.backend)
        statuses = self._statuses()
        inputs = self._inputs(call, with_memory=False)
        try:
            returned = self._interpret(tracer, call, inputs, self._constant_buffers(), statuses)
        except UntraceableError:
            return None
        results = [
            (x.storage, self._array_type(x)) if isinstance(x, MemRef) else x for x in returned
        ]
        return Trace(self._engine, tracer.commands, inputs, results)

    def _run_eagerly(
        self, call: Call, causes: Sequence[Verdict]
    ) -> tuple[list[Any], Sequence[bool]]:
        machine = EagerMachine(self._engine, lambda: self._check_assertions(causes), self._output)
        statuses = self._statuses()
        inputs, constants = self._inputs(call, with_memory=True), self._constant_buffers()
        results = [
            DeviceArray(self._array_type(x), machine.on_device(x.storage))
            if isinstance(x, MemRef)
            else x
            for x in self._interpret(machine, call, inputs, constants, statuses)
        ]
        for storage in [*inputs, *(buffer.storage for buffer in constants.values())]:
            machine.on_device(storage)
        machine.flush()
        return results, [storage.written for storage in inputs]

    def _inputs(self, call: Call, *, with_memory: bool) -> list[Storage]:
        """A storage for each array argument. Arguments that alias share one."""
        storages: dict[Lease, Storage] = {}
        leases = []
        for value in call.values:
            if isinstance(value, DeviceArray):
                lease = value.lease if with_memory else None
                storages.setdefault(
                    value.lease, Storage(value.nbytes, plan_dtype(value.dtype), lease)
                )
                leases.append(value.lease)
        return [storages[lease] for lease in leases]

    def _constant_buffers(self) -> dict[str, MemRef]:
        buffers = {each.name: MemRef.new(each.dtype, each.shape) for each in self.plan.constants}
        for name, buffer in buffers.items():
            buffer.storage.lease = self._constants[name]
        return buffers

    def _interpret(
        self,
        machine: Machine,
        call: Call,
        inputs: list[Storage],
        constants: dict[str, MemRef],
        statuses: dict[Kernel, Storage],
    ) -> list[Any]:
        """The results: buffers, and NumPy scalars."""
        plan = self.plan
        variables: dict[str, Value] = {**constants, **dict(zip(GRID, call.grid, strict=False))}
        interpreter = Interpreter(plan, machine, variables, statuses, call.specialization)
        arrays = [each for each in plan.parameters if each.kind != "scalar"]
        mutable = {s for each, s in zip(arrays, inputs, strict=True) if each.kind != "tensor"}
        storages = iter(inputs)
        for parameter, value in zip(plan.parameters, call.values, strict=True):
            if parameter.kind != "scalar":
                value = _argument_buffer(parameter, next(storages), value.shape)
                if parameter.kind == "tensor" and value.storage in mutable:
                    # A tensor keeps its value even if the same array is also passed as a memref.
                    source, value = value, MemRef.new(value.dtype, value.shape)
                    interpreter.copy(source, value)
            variables[parameter.name] = value
        returned = interpreter.run({*inputs, *(buffer.storage for buffer in constants.values())})
        return [
            value if isinstance(value, MemRef) else _numpy_scalar(value, result.dtype)
            for value, result in zip(returned, plan.results, strict=True)
        ]

    def _array_type(self, buffer: MemRef) -> ArrayType:
        return array_type(self.device, numpy_dtype(buffer.dtype), buffer.shape)


def _argument_buffer(parameter: Parameter, storage: Storage, shape: tuple[int, ...]) -> MemRef:
    if parameter.kind != "raw":
        return MemRef.over(storage, parameter.dtype, shape)
    storage.exact = True
    if storage.dtype in ("i8", "ui8"):
        storage.dtype = None  # Bytes say nothing of what the shader keeps in them.
    return MemRef.over(storage, "ui8", (storage.size,))


def _numpy_scalar(value: Scalar, dtype: str) -> Any:
    return numpy_dtype("i64" if dtype == "index" else dtype).type(value)
