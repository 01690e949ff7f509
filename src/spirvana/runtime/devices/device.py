"""A device as users see it: a backend with pooled memory, which threads can share."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from spirvana.errors import ExecutionError
from spirvana.runtime.backend import Backend, Recording
from spirvana.runtime.calling.host_arrays import as_array, bytes_of, packed
from spirvana.runtime.devices.arrays import DeviceArray, array_type
from spirvana.runtime.devices.assertions import Watch
from spirvana.runtime.devices.pool import Lease, Pool

if TYPE_CHECKING:
    from spirvana.runtime.calling.runner import Runner
    from spirvana.target import Target


class Device:
    """Runs programs and holds arrays. `spirvana.device` returns one.

    Members with an underscore are for the rest of the runtime, which uses them under `_lock`.
    """

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._lock = threading.RLock()
        self._pool = Pool(backend, self._drop_caches)
        self._runners: WeakSet[Runner] = WeakSet()
        # Assertions that may have failed in work that nobody has waited for.
        self._watched: dict[Watch, None] = {}
        # Finalizers cannot take the lock, so they leave their recordings here.
        self._abandoned: list[Recording] = []

    @property
    def name(self) -> str:
        return self._backend.name

    @property
    def target(self) -> Target:
        """What the device allows."""
        return self._backend.target

    def upload(self, array: Any) -> DeviceArray:
        """Copies a NumPy array, or a host tensor that speaks DLPack, to the device."""
        host = as_array(array, "the value to upload")
        self._pool.check_size(host.nbytes)
        host = packed(host)
        with self._lock:
            lease = self._lease_with(host)
        return DeviceArray(array_type(self, host.dtype, host.shape), lease)

    def synchronize(self) -> None:
        """Waits for all enqueued work, and raises an assertion that failed in it."""
        with self._lock:
            self._release_abandoned()
            self._backend.synchronize()
            self._raise_failures()

    def __repr__(self) -> str:
        return f"Device({self.name!r})"

    def _lease_with(self, host: NDArray[Any]) -> Lease:
        lease = self._pool.lease(host.nbytes)
        self._backend.discard(lease.memory)
        if host.nbytes:
            self._backend.write(lease.memory, 0, bytes_of(host))
        return lease

    def _download(self, array: DeviceArray) -> NDArray[Any]:
        host = np.empty(array.shape, array.dtype)
        with self._lock:
            if host.nbytes:
                self._backend.read(array._lease.memory, 0, bytes_of(host))
            self._raise_failures(array._watch)
        if array._failures:
            raise ExecutionError(
                "this array comes from a call that failed, or from one that was enqueued with it: "
                f"{array._failures[0]}"
            )
        return host

    def _raise_failures(self, also: Watch | None = None) -> None:
        """Other live threads get their own failures, when they next wait."""
        for watch in list(self._watched):
            thread = watch.thread
            if watch is also or thread is threading.current_thread() or not thread.is_alive():
                failure = watch.take_failure()
                del self._watched[watch]
                if failure:
                    raise failure

    def _release_abandoned(self) -> None:
        while self._abandoned:
            self._backend.release(self._abandoned.pop())

    def _drop_caches(self) -> None:
        for runner in list(self._runners):
            runner.traces.clear()
        self._release_abandoned()
