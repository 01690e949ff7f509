"""Runs a program once more, on a backend that watches its commands."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from spirvana.runtime.backend import Backend, Bytes, Command, Memory, Recording
from spirvana.runtime.calling import arguments
from spirvana.runtime.calling.host_call import call_from_host
from spirvana.runtime.calling.runner import Runner
from spirvana.runtime.devices.device import Device
from spirvana.runtime.program import Program


class Observer(Backend):
    """Passes everything on to another backend. Subclasses run the commands."""

    def __init__(self, inner: Backend) -> None:
        self.inner = inner
        self.name = inner.name
        self.target = inner.target
        self.memory_size = inner.memory_size
        self.max_work = inner.max_work
        self.memories: set[Memory] = set()

    def offers_subgroup_size(self, size: int) -> bool:
        return self.inner.offers_subgroup_size(size)

    def allocate(self, size: int, *, polled: bool = False) -> Memory:
        memory = self.inner.allocate(size, polled=polled)
        self.memories.add(memory)
        return memory

    def free(self, memory: Memory) -> None:
        self.memories.remove(memory)
        self.inner.free(memory)

    def write(self, memory: Memory, offset: int, data: Bytes) -> None:
        self.inner.write(memory, offset, data)

    def read(self, memory: Memory, offset: int, data: Bytes) -> None:
        self.inner.read(memory, offset, data)

    def time(self, commands: Sequence[Command]) -> list[float]:
        return self.inner.time(commands)

    def synchronize(self) -> None:
        self.inner.synchronize()

    def run_inner(self, commands: Sequence[Command]) -> None:
        recording: Recording = self.inner.record(commands)
        try:
            self.inner.submit(recording)
        finally:
            self.inner.release(recording)


class ObservedCall:
    """A call that can be repeated, prints nothing, and leaves the caller's arrays unchanged."""

    def __init__(self, runner: Runner, values: Sequence[Any], grid: Any, constants: Any) -> None:
        self._runner = runner
        self._options = (grid, constants)
        arguments.check_count(runner.plan, len(values))
        pairs = enumerate(zip(runner.plan.parameters, values, strict=True))
        self._values = [
            value if parameter.kind == "scalar" else arguments.host_array(at, parameter, value)
            for at, (parameter, value) in pairs
        ]

    def run(self) -> None:
        # By identity, so that an array that is passed twice still aliases itself.
        copies = {id(x): x.copy() for x in self._values if isinstance(x, np.ndarray)}
        values = [copies.get(id(value), value) for value in self._values]
        call_from_host(self._runner, values, *self._options)


@contextmanager
def observed(
    program: Program, observer: Observer, values: Sequence[Any], grid: Any, specialization: Any
) -> Iterator[ObservedCall]:
    plan, values = program.resolve(values, specialization)
    with program.device.engine.lock:
        try:
            runner = Runner(plan, Device(observer), output=lambda text: None)
            yield ObservedCall(runner, values, grid, specialization)
        finally:
            for memory in list(observer.memories):
                observer.free(memory)
