"""Walks a plan's steps for one call: to make a trace of it, or to run it there and then."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from spirvana.errors import InvalidError
from spirvana.plan import GRID, Constant, Parameter, Plan
from spirvana.plan.effects import state_of
from spirvana.runtime.calling import arguments
from spirvana.runtime.calling.arguments import ArrayArgument
from spirvana.runtime.devices.arrays import DeviceArray, array_type
from spirvana.runtime.devices.assertions import StatusLog, has_status
from spirvana.runtime.devices.device import Device
from spirvana.runtime.devices.pool import Lease
from spirvana.runtime.devices.verdicts import Verdict
from spirvana.runtime.dtypes import numpy_dtype, plan_dtype
from spirvana.runtime.execution.buffers import MemRef, Storage
from spirvana.runtime.execution.eager import EagerMachine
from spirvana.runtime.execution.folding import FoldedBuffers
from spirvana.runtime.execution.interpreter import Interpreter, Machine, Value
from spirvana.runtime.execution.outputs import ArrayResult
from spirvana.runtime.execution.scalars import Scalar
from spirvana.runtime.execution.trace import ScalarResult, Trace, Tracer


class Call(NamedTuple):
    """Checked arguments: an `ArrayArgument`, a scalar or a list of scalars for each parameter."""

    values: Sequence[Any]
    grid: tuple[int, ...]
    specialization: dict[int, Scalar]


class Walker:
    """Holds a plan's weights and status words on a device. Callers hold the device's lock."""

    def __init__(self, plan: Plan, device: Device, output: Callable[[str], None]) -> None:
        self.state = state_of(plan)
        asserting = [kernel for kernel in plan.kernels if has_status(kernel)]
        engine = device.engine
        self.log = StatusLog(engine.backend, engine.pool, asserting) if asserting else None
        leases = self.log.leases if self.log else {}
        self._log_storages = {lease: Storage(size, None, lease) for lease, size in leases.items()}
        self._plan = plan
        self._device = device
        self._engine = engine
        self._output = output
        state_names = {constant.name for constant in self.state}
        self._weights = [each for each in plan.constants if each.name not in state_names]
        self._weight_leases: dict[str, Lease] = {}
        self._folded = FoldedBuffers(engine)

    def checked(self, values: Sequence[Any], grid: Any, specialization: Any) -> Call:
        plan = self._plan
        checked: list[Any] = []
        for position, (parameter, value) in enumerate(zip(plan.parameters, values, strict=True)):
            if parameter.kind == "scalar":
                checked.append(arguments.scalar(position, parameter, value))
                continue
            arguments.check_array(position, parameter, value)
            if value.device is not self._device:
                raise InvalidError(
                    f"argument {position} is on another device ({value.device.name}) than the "
                    f"program ({self._device.name})"
                )
            checked.append(ArrayArgument(value.lease, value.dtype, value.shape))
        constants = arguments.specialization_values(plan, specialization)
        return Call(checked, arguments.grid_size(plan, grid), constants)

    def trace(self, call: Call) -> Trace:
        tracer = Tracer(self._engine.backend)
        inputs, weights, state = _storages(call), self._weight_memrefs(), _memrefs(self.state)
        results = self._walk(tracer, call, inputs, weights | state)
        commands = self._folded.fold(
            tracer.commands,
            [memref.storage for memref in weights.values()],
            {result.storage for result in results if isinstance(result, ArrayResult)},
        )
        if self.log:
            commands += self.log.collectors(self._log_storages.__getitem__)
        state_storages = [memref.storage for memref in state.values()]
        return Trace(self._device, commands, state_storages, inputs, results)

    def run_eagerly(
        self, call: Call, state_leases: Sequence[Lease], causes: Sequence[Verdict]
    ) -> tuple[list[Any], tuple[bool, ...], bool]:
        """The results, and whether each array argument was written, and whether the state was."""
        machine = EagerMachine(self._engine, lambda: self.check_assertions(causes), self._output)
        inputs, state = _storages(call), _memrefs(self.state)
        given = [*inputs, *(memref.storage for memref in state.values())]
        leases = [value.lease for value in call.values if isinstance(value, ArrayArgument)]
        for storage, lease in zip(given, [*leases, *state_leases], strict=True):
            storage.lease = lease
        results = [
            DeviceArray(array_type(self._device, x.dtype, x.shape), machine.on_device(x.storage))
            if isinstance(x, ArrayResult)
            else x.dtype.type(x.value)
            for x in self._walk(machine, call, inputs, self._weight_memrefs() | state)
        ]
        for storage in given:
            machine.on_device(storage)
        machine.flush()
        if self.log:
            self.log.collect()
        writes_state = any(memref.storage.written for memref in state.values())
        return results, tuple(storage.written for storage in inputs), writes_state

    def check_assertions(self, causes: Sequence[Verdict]) -> None:
        """Waits, and raises what has failed in the present call so far."""
        if self.log:
            self.log.collect()
        if self.log or causes:
            assertions = self._engine.assertions
            assertions.check(assertions.after_call(self.log, causes))

    def upload_weights(self) -> None:
        if len(self._weight_leases) < len(self._weights):
            self._weight_leases = self._engine.constants.place(self._weights)

    def _weight_memrefs(self) -> dict[str, MemRef]:
        self.upload_weights()
        memrefs = _memrefs(self._weights)
        for name, memref in memrefs.items():
            memref.storage.lease = self._weight_leases[name]
        return memrefs

    def _walk(
        self, machine: Machine, call: Call, inputs: list[Storage], constants: dict[str, MemRef]
    ) -> list[ArrayResult | ScalarResult]:
        plan = self._plan
        words = self.log.words if self.log else {}
        statuses = {kernel: self._log_storages[lease] for kernel, lease in words.items()}
        variables: dict[str, Value] = {**constants, **dict(zip(GRID, call.grid, strict=False))}
        interpreter = Interpreter(plan, machine, variables, statuses, call.specialization)
        arrays = [each for each in plan.parameters if each.kind != "scalar"]
        mutable = {s for each, s in zip(arrays, inputs, strict=True) if each.kind != "tensor"}
        storages = iter(inputs)
        for parameter, value in zip(plan.parameters, call.values, strict=True):
            if parameter.kind != "scalar":
                value = _argument_memref(parameter, next(storages), value)
                if parameter.kind == "tensor" and value.storage in mutable:
                    # A tensor keeps its value even if the same array is also passed as a memref.
                    source, value = value, MemRef.new(value.dtype, value.shape)
                    interpreter.copy(source, value)
            variables[parameter.name] = value
        returned = interpreter.run({*inputs, *(memref.storage for memref in constants.values())})
        return [
            ArrayResult(value.storage, numpy_dtype(value.dtype), value.shape)
            if isinstance(value, MemRef)
            else ScalarResult(value, _host_dtype(result.dtype))
            for value, result in zip(returned, plan.results, strict=True)
        ]


def _storages(call: Call) -> list[Storage]:
    """A storage for each array argument. Arguments that alias share one."""
    arrays = [value for value in call.values if isinstance(value, ArrayArgument)]
    storages = {
        lease: Storage(math.prod(shape) * dtype.itemsize, plan_dtype(dtype))
        for lease, dtype, shape in reversed(arrays)
    }
    return [storages[array.lease] for array in arrays]


def _memrefs(constants: Sequence[Constant]) -> dict[str, MemRef]:
    return {each.name: MemRef.new(each.dtype, each.shape) for each in constants}


def _argument_memref(parameter: Parameter, storage: Storage, array: ArrayArgument) -> MemRef:
    if parameter.kind != "raw":
        return MemRef.over(storage, parameter.dtype, array.shape)
    # This comparison holds a trace of many sizes to those that the arguments' check would pass.
    if storage.size < arguments.least_size(parameter):
        raise InvalidError(f"the buffer '{parameter.name}' is too small")
    storage.exact = True
    if storage.dtype in ("i8", "ui8"):
        storage.dtype = None  # Bytes say nothing of what the shader keeps in them.
    return MemRef.over(storage, "ui8", (storage.size,))


def _host_dtype(dtype: str) -> np.dtype[Any]:
    return numpy_dtype("i64" if dtype == "index" else dtype)
