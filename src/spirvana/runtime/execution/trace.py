"""A call's device work, worked out once per signature and replayed with one submission."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NoReturn

from spirvana.runtime.backend import Backend, Command, Discard, Memory, accesses
from spirvana.runtime.devices.arrays import ArrayType, DeviceArray
from spirvana.runtime.devices.engine import Engine
from spirvana.runtime.devices.pool import Lease
from spirvana.runtime.execution.buffers import Storage
from spirvana.runtime.execution.interpreter import Machine
from spirvana.runtime.execution.liveness import assign_scratch, waves
from spirvana.runtime.execution.recordings import Recordings

_MAX_COMMANDS = 16384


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


class Trace:
    """Commands with memory for everything but the arguments and results.

    A result is a scalar, or the storage and the type of an array.
    """

    def __init__(
        self,
        engine: Engine,
        commands: Sequence[Command],
        arguments: Sequence[Storage],
        results: Sequence[tuple[Storage, ArrayType] | Any],
    ) -> None:
        self._engine = engine
        self.written = tuple(storage.written for storage in arguments)
        pool = engine.pool
        arrays = [result for result in results if isinstance(result, tuple)]
        self._outputs = [(type, pool.shelf(type.nbytes)) for _, type in arrays]
        self._scalars = [(at, x) for at, x in enumerate(results) if not isinstance(x, tuple)]
        open_storages = [*arguments, *(storage for storage, _ in arrays)]

        self._leases: dict[Storage, Lease] = {}
        given = set(open_storages)
        for storage in dict.fromkeys(s for command in commands for s, _ in accesses(command)):
            if storage.host is not None:
                self._leases[storage] = engine.upload(storage.host)
            elif storage.lease and storage not in given:
                self._leases[storage] = storage.lease
        ordered = waves(commands)
        sizes, places = assign_scratch(ordered, given.union(self._leases))
        scratch = self._scratch(sizes)
        self._leases.update({storage: scratch[place] for storage, place in places.items()})

        undefined = {*places, *(storage for storage, _ in arrays)}
        sequence: list[Command] = []
        for command in (command for wave in ordered for command in wave):
            for storage, _ in accesses(command):
                if storage in undefined:
                    undefined.remove(storage)
                    sequence.append(Discard(storage))
            sequence.append(command)
        fixed = {storage: lease.memory for storage, lease in self._leases.items()}
        self._recordings = Recordings(engine, sequence, fixed, open_storages)

    def replay(self, memories: list[Memory]) -> list[Any]:
        """Enqueues the work on the arguments' memories. Every repeated call passes here."""
        engine = self._engine
        results: list[Any] = []
        for type, shelf in self._outputs:
            lease = Lease(shelf.pop(), shelf) if shelf else engine.pool.lease(type.nbytes)
            memories.append(lease.memory)
            results.append(DeviceArray(type, lease))
        key = tuple(memories)
        recording = self._recordings.whole.get(key)
        if recording is None:
            self._recordings.submit_new(key)
        else:
            engine.backend.submit(recording)
        for position, scalar in self._scalars:
            results.insert(position, scalar)
        return results

    def _scratch(self, sizes: Sequence[int]) -> list[Lease]:
        pool = self._engine.pool
        taken: Counter[int] = Counter()
        leases = []
        for capacity in map(pool.size_class, sizes):
            leases.append(pool.scratch(capacity, taken[capacity]))
            taken[capacity] += 1
        return leases
