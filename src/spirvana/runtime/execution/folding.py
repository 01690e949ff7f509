"""Runs once the launches that depend only on weights, such as the repacking of a filter."""

from collections.abc import Collection, Sequence

from spirvana.runtime.backend import Command, accesses, rebind
from spirvana.runtime.devices.engine import Engine
from spirvana.runtime.devices.pool import Lease
from spirvana.runtime.execution.buffers import Storage, memory_of
from spirvana.runtime.execution.varying import is_varying


class FoldedBuffers:
    """The contents of one plan's `folded` allocations, by their variables."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._leases: dict[str, Lease] = {}

    def fold(
        self,
        commands: Sequence[Command],
        weights: Collection[Storage],
        results: Collection[Storage],
    ) -> list[Command]:
        """Gives the folded storages their memory, and returns the commands that are left."""
        writers: dict[Storage, list[Command]] = {}
        for command in commands:
            for storage, writes in accesses(command):
                if writes and storage.folded_as and storage not in results:
                    writers.setdefault(storage, []).append(command)
        known = set(weights)
        done: set[int] = set()
        for storage, its_writers in writers.items():
            sources = {source for command in its_writers for source, _ in accesses(command)}
            if sources - {storage} <= known and not any(map(is_varying, its_writers)):
                self._fill(storage, its_writers)
                known.add(storage)
                done.update(map(id, its_writers))
        return [command for command in commands if id(command) not in done]

    def _fill(self, storage: Storage, writers: Sequence[Command]) -> None:
        if storage.folded_as not in self._leases:
            storage.lease = self._engine.pool.lease_exactly(storage.size)
            self._engine.backend.run([rebind(command, memory_of) for command in writers])
            self._leases[storage.folded_as] = storage.lease
        storage.lease = self._leases[storage.folded_as]
