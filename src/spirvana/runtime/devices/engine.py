"""The inside of a device: its backend, with the memory and the lock that all programs share."""

import os
import threading
from contextlib import AbstractContextManager
from typing import Any, NoReturn
from weakref import WeakSet

from numpy.typing import NDArray

from spirvana.runtime.backend import Backend, fork_error
from spirvana.runtime.devices.assertions import Assertions
from spirvana.runtime.devices.constants import SharedConstants
from spirvana.runtime.devices.host_arrays import bytes_of
from spirvana.runtime.devices.pool import Lease, Pool


class Engine:
    """Hold `lock` while using any other member."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.lock: AbstractContextManager[Any] = threading.RLock()
        self.pool = Pool(backend)
        self.constants = SharedConstants(backend, self.pool)
        self.assertions = Assertions()
        _engines.add(self)

    def upload(self, host: NDArray[Any]) -> Lease:
        """A memory with the contents of a packed array."""
        lease = self.pool.lease(host.nbytes)
        self.backend.discard(lease.memory)
        if host.nbytes:
            self.backend.write(lease.memory, 0, bytes_of(host))
        return lease

    def download(self, lease: Lease, offset: int, host: NDArray[Any]) -> None:
        """Waits and fills a packed array, unless the call that wrote the memory failed."""
        if host.nbytes:
            self.backend.read(lease.memory, offset, bytes_of(host))
        self.assertions.check(lease.doubt())


class _Forked:
    """Takes the place of the lock in a forked child, so that every use fails at once."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> NoReturn:
        raise fork_error(self._name)

    def __exit__(self, *_: object) -> None:
        pass


def _after_fork() -> None:
    for engine in _engines:
        # A thread that held the old lock does not exist in the child.
        is_usable = engine.backend.survives_fork
        engine.lock = threading.RLock() if is_usable else _Forked(engine.backend.name)


_engines: WeakSet[Engine] = WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
