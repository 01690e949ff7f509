"""A device as users see it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from spirvana.runtime.backend import Backend
from spirvana.runtime.devices.arrays import DeviceArray, array_type
from spirvana.runtime.devices.engine import Engine
from spirvana.runtime.devices.host_arrays import as_array, packed

if TYPE_CHECKING:
    from spirvana.target import Target


class Device:
    """Runs programs and holds arrays. `spirvana.device` returns one, and threads can share it.

    `engine` is for the rest of the runtime. `selector` opens the same device in another process.
    """

    def __init__(self, backend: Backend, selector: str | int | None = None) -> None:
        self.engine = Engine(backend)
        self.selector = selector

    @property
    def name(self) -> str:
        return self.engine.backend.name

    @property
    def target(self) -> Target:
        """What the device allows."""
        return self.engine.backend.target

    @property
    def findings(self) -> Sequence[Any]:
        """The list of failed checks that a simulator with `keep-going` has gone past."""
        return self.engine.backend.findings

    def upload(self, array: Any) -> DeviceArray:
        """Copies a NumPy array, or a host tensor that speaks DLPack, to the device."""
        host = as_array(array, "the value to upload")
        self.engine.pool.check_size(host.nbytes)
        host = packed(host)
        with self.engine.lock:
            lease = self.engine.upload(host)
        return DeviceArray(array_type(self, host.dtype, host.shape), lease)

    def synchronize(self) -> None:
        """Waits for all enqueued work, and raises an assertion that failed in it."""
        engine = self.engine
        with engine.lock:
            engine.pool.release_abandoned()
            engine.backend.synchronize()
            engine.assertions.raise_unreported()

    def __repr__(self) -> str:
        return f"Device({self.name!r})"
