"""The status words through which kernels report a failed `cf.assert`."""

import threading
from collections.abc import Sequence

import numpy as np

from spirvana.errors import ExecutionError
from spirvana.plan import Kernel
from spirvana.runtime.backend import Backend
from spirvana.runtime.host_arrays import bytes_of
from spirvana.runtime.pool import Lease, Pool

STATUS_SIZE = 16


def has_status(kernel: Kernel) -> bool:
    return any(binding.role == "status" for binding in kernel.bindings)


class Watch:
    """One thread's status words for one program, so that a failure reaches the thread at fault."""

    def __init__(self, backend: Backend, pool: Pool, kernels: Sequence[Kernel]) -> None:
        self.thread = threading.current_thread()
        self.leases = {kernel: pool.lease(STATUS_SIZE, polled=True) for kernel in kernels}
        self.memories = [lease.memory for lease in self.leases.values()]
        self._backend = backend
        for lease in self.leases.values():
            self._clear(lease)

    def take_failure(self) -> ExecutionError | None:
        """Waits, clears the words, and describes the first kernel's failure since the last look."""
        failure = None
        word = np.zeros(1, np.uint32)
        for kernel, lease in self.leases.items():
            self._backend.read(lease.memory, 0, bytes_of(word))
            if number := int(word[0]):
                self._clear(lease)
                known = number <= len(kernel.messages)
                message = kernel.messages[number - 1] if known else f"number {number}"
                error = ExecutionError(f"assertion failed in kernel '{kernel.name}': {message}")
                failure = failure or error
        return failure

    def _clear(self, lease: Lease) -> None:
        self._backend.write(lease.memory, 0, np.zeros(STATUS_SIZE, np.uint8))
