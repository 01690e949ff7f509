"""A call's device work, worked out once and then replayed with one submission."""

import itertools
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from spirvana.runtime.backend import Backend, Command, Discard, Memory, accesses, rebind
from spirvana.runtime.devices.arrays import ArrayHome
from spirvana.runtime.devices.pool import Lease
from spirvana.runtime.execution.buffers import Storage
from spirvana.runtime.execution.interpreter import Machine
from spirvana.runtime.execution.liveness import assign_scratch, waves
from spirvana.runtime.execution.outputs import GENEROUS_UP_TO, ArrayResult, Outputs
from spirvana.runtime.execution.recordings import MemoryGroup, Recordings, memories_of
from spirvana.runtime.execution.symbols import Symbol, resolved
from spirvana.runtime.execution.varying import LaunchTable, is_varying, resolve

_MAX_COMMANDS = 16384
# An intermediate whose size varies gets room to grow, since outgrowing it takes a new trace.
_LEAST_ROOM = 1 << 20


class UntraceableError(Exception):
    """The call needs the host between launches, or is too long to keep."""


class Tracer(Machine):
    """Takes note of commands, with no effect on the device."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.commands: list[Command] = []

    def emit(self, command: Command) -> None:
        if len(self.commands) == _MAX_COMMANDS:
            raise UntraceableError
        for storage, writes in accesses(command):
            storage.written |= writes
        self.commands.append(command)

    def host_bytes(self, storage: Storage, *, writes: bool) -> NoReturn:
        raise UntraceableError

    def print(self, text: str) -> NoReturn:
        raise UntraceableError


class ScalarResult(NamedTuple):
    value: Any
    dtype: np.dtype[Any]


class Trace:
    """Commands with memory for everything but the state, the arguments and the results.

    Any number in them may be a symbol. The caller finishes the symbols' tape afterwards.
    """

    def __init__(
        self,
        device: ArrayHome,
        commands: Sequence[Command],
        state: Sequence[Storage],
        arguments: Sequence[Storage],
        results: Sequence[ArrayResult | ScalarResult],
    ) -> None:
        self.written = tuple(storage.written for storage in arguments)
        self.writes_state = any(storage.written for storage in state)
        self.length = len(commands)
        self._device = device
        self._backend = device.engine.backend
        self._pool = device.engine.pool
        self._arrays = [result for result in results if isinstance(result, ArrayResult)]
        self._scalars = [(at, x) for at, x in enumerate(results) if isinstance(x, ScalarResult)]
        self._outputs = Outputs(device, self._arrays)
        self._open = [*state, *arguments, *(array.storage for array in self._arrays)]

        self._leases: dict[Storage, Lease] = {}
        sequence = self._place(commands)
        table = LaunchTable(device.engine)
        sequence = [table.absorb(each) if is_varying(each) else each for each in sequence]
        self._table = table if table.finish() else None
        if table.storage.lease:
            self._leases[table.storage] = table.storage.lease
        self._fixed = {storage: lease.memory for storage, lease in self._leases.items()}
        # Stretches that are recorded once take turns with those that are recorded for each call.
        self._stretches = [
            list(run) if varies else Recordings(device.engine, list(run), self._fixed, self._open)
            for varies, run in itertools.groupby(sequence, is_varying)
        ]

    def replay(
        self, state: MemoryGroup, memories: list[Memory], values: Sequence[Any]
    ) -> list[Any]:
        """Enqueues the work on the arguments' memories, with the values of the symbols."""
        results: list[Any] = self._outputs.take(values, memories)
        if self._table:
            self._table.update(values)
        key = (state, *memories)
        for stretch in self._stretches:
            if isinstance(stretch, list):
                memory_of = self._fixed | dict(zip(self._open, memories_of(key), strict=True))
                commands = [resolve(command, values) for command in stretch]
                self._backend.run([rebind(each, memory_of.__getitem__) for each in commands])
            elif (recording := stretch.whole.get(key)) is not None:
                self._backend.submit(recording)
            else:
                stretch.submit_new(key)
        for position, (value, dtype) in self._scalars:
            results.insert(position, dtype.type(resolved(value, values)))
        return results

    def _place(self, commands: Sequence[Command]) -> list[Command]:
        """Finds memory for constants and intermediates, and returns the commands in their order."""
        is_open = set(self._open)
        used = dict.fromkeys(s for command in commands for s, _ in accesses(command))
        for storage in used:
            if storage.host is not None:
                self._leases[storage] = self._device.engine.upload(storage.host)
            elif storage.lease and storage not in is_open:
                self._leases[storage] = storage.lease
            elif type(storage.size) is Symbol and storage not in is_open:
                storage.size = self._room_for(storage.size)
        ordered = waves(commands)
        sizes, places = assign_scratch(ordered, is_open.union(self._leases))
        scratch = self._scratch(sizes)
        self._leases.update({storage: scratch[place] for storage, place in places.items()})

        undefined = {*places, *(array.storage for array in self._arrays)}
        sequence: list[Command] = []
        for command in itertools.chain.from_iterable(ordered):
            for storage, _ in accesses(command):
                if storage in undefined:
                    undefined.remove(storage)
                    sequence.append(Discard(storage))
            sequence.append(command)
        return sequence

    def _room_for(self, size: Symbol) -> int:
        now: int = size.value
        wished = max(_LEAST_ROOM, 4 * now) if now <= GENEROUS_UP_TO else now + now // 4
        target = self._backend.target
        limit = (
            target.max_buffer_size if now <= target.max_buffer_size else target.max_allocation_size
        )
        room = max(now, min(wished, limit & -16))
        size.keep_within(highest=room)
        return room

    def _scratch(self, sizes: Sequence[int]) -> list[Lease]:
        taken: Counter[int] = Counter()
        leases = []
        for capacity in map(self._pool.size_class, sizes):
            leases.append(self._pool.scratch(capacity, taken[capacity]))
            taken[capacity] += 1
        return leases
