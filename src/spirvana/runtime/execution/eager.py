"""Runs steps as they come, for calls in which the host must see the device's data."""

from collections.abc import Callable

import numpy as np

from spirvana.runtime.backend import Bytes, Command, Discard, Dispatch, accesses, rebind
from spirvana.runtime.devices.engine import Engine
from spirvana.runtime.devices.pool import Lease
from spirvana.runtime.execution.buffers import Storage, memory_of
from spirvana.runtime.execution.interpreter import Machine
from spirvana.runtime.printf import prints

_MAX_BATCH_COMMANDS = 1024


class EagerMachine(Machine):
    """Batches commands until the host needs a result, and mirrors buffers that the host uses."""

    def __init__(
        self, engine: Engine, check_assertions: Callable[[], None], output: Callable[[str], None]
    ) -> None:
        self.backend = engine.backend
        self._pool = engine.pool
        self._check_assertions = check_assertions
        self._output = output
        self._batch: list[Command] = []
        # The pool must not free what the batch uses.
        self._leases: set[Lease] = set()
        self._allocated = 0

    def emit(self, command: Command) -> None:
        for storage, writes in accesses(command):
            self._leases.add(self.on_device(storage))
            if writes:
                storage.host = None
                storage.written = True
        self._batch.append(rebind(command, memory_of))
        too_much = self._allocated > self.backend.memory_size // 8
        if too_much or len(self._batch) >= _MAX_BATCH_COMMANDS:
            self.flush()

    def host_bytes(self, storage: Storage, *, writes: bool) -> Bytes:
        if storage.host is None:
            self._pool.check_size(storage.size)
            data = np.zeros(storage.size, np.uint8)
            if storage.lease and storage.size:
                self.flush()
                self.backend.read(storage.lease.memory, 0, data)
                self._check_assertions()
            storage.host = data
        if writes:
            storage.dirty = storage.written = True
        return storage.host

    def print(self, text: str) -> None:
        if any(isinstance(each, Dispatch) and prints(each.kernel) for each in self._batch):
            self.flush()  # What kernels print comes first.
        self._output(text)

    def on_device(self, storage: Storage) -> Lease:
        """Gives the storage a memory that is up to date."""
        if storage.lease is None:
            storage.lease = self._pool.lease(storage.size)
            self._allocated += storage.size
            self._leases.add(storage.lease)
            self._batch.append(Discard(storage.lease.memory))
        if storage.dirty and storage.host is not None and storage.size:
            self.flush()
            self.backend.write(storage.lease.memory, 0, storage.host)
        storage.dirty = False
        return storage.lease

    def flush(self) -> None:
        batch, self._batch = self._batch, []
        if batch:
            self.backend.run(batch)
        self._leases.clear()
        self._allocated = 0
