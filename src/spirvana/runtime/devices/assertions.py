"""The status words through which kernels report a failed `cf.assert`."""

import threading
from collections.abc import Sequence

import numpy as np

from spirvana.errors import ExecutionError
from spirvana.plan import Kernel
from spirvana.runtime.backend import Backend
from spirvana.runtime.calling.host_arrays import bytes_of
from spirvana.runtime.devices.pool import Lease, Pool

STATUS_SIZE = 16


def has_status(kernel: Kernel) -> bool:
    return any(binding.role == "status" for binding in kernel.bindings)


class Watch:
    """One thread's status words for one program, so that a failure reaches the thread at fault."""

    def __init__(self, backend: Backend, pool: Pool, kernels: Sequence[Kernel]) -> None:
        self.thread = threading.current_thread()
        self.leases = {kernel: pool.lease(STATUS_SIZE, polled=True) for kernel in kernels}
        self.memories = [lease.memory for lease in self.leases.values()]
        # The results of the calls since the last look share this, and are spoilt if one fails.
        self.failures: list[str] = []
        self._backend = backend
        for lease in self.leases.values():
            self._clear(lease)

    def take_failure(self) -> ExecutionError | None:
        """Waits, clears the words, and describes the first kernel's failure since the last look."""
        failures = []
        word = np.zeros(1, np.uint32)
        for kernel, lease in self.leases.items():
            self._backend.read(lease.memory, 0, bytes_of(word))
            if number := int(word[0]):
                self._clear(lease)
                known = number <= len(kernel.messages)
                message = kernel.messages[number - 1] if known else f"number {number}"
                failures.append(f"assertion failed in kernel '{kernel.name}': {message}")
        self.failures += failures
        self.failures = []
        return ExecutionError(failures[0]) if failures else None

    def _clear(self, lease: Lease) -> None:
        self._backend.write(lease.memory, 0, np.zeros(STATUS_SIZE, np.uint8))
