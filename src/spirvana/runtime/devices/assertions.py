"""Finds out which call failed a `cf.assert`, though calls are only enqueued.

A kernel leaves the number of a failed assertion in its status word. The last command of each call
is a small kernel, the collector, which moves a failure to the call's row of a log. When the host
next waits, it reads the log and settles each call's `Verdict`.

Transfer commands could do the moving, but a card takes over ten microseconds to switch to them and
back. The collector runs beside the call's last kernel, in the same command buffer.
"""

import threading
from collections.abc import Callable, Sequence

import numpy as np

from spirvana.plan import Kernel
from spirvana.runtime.backend import Backend, BufferRange, Dispatch, FillWords, Memory, Recording
from spirvana.runtime.devices.pool import Lease, Pool, padded
from spirvana.runtime.devices.verdicts import Failure, Verdict

STATUS_SIZE = 16
# A program with assertions waits for the device when this many calls are unsettled.
LOG_ROWS = 1024
_ROW_SIZE = 8
_MAX_UNREPORTED = 1024


def has_status(kernel: Kernel) -> bool:
    return any(binding.role == "status" for binding in kernel.bindings)


class StatusLog:
    """One program's status words, and a ring with a row for each unsettled call.

    The log's first word tells whether any row holds a failure. A row is the number of a kernel and
    that of its message. The host and the collector each count the calls.
    """

    def __init__(self, backend: Backend, pool: Pool, kernels: Sequence[Kernel]) -> None:
        self.words = {kernel: pool.lease(STATUS_SIZE) for kernel in kernels}
        # Set from the start of a call until it has its row, so it shows what Ctrl-C cut short.
        self.is_in_call = False
        self._backend = backend
        self._pool = pool
        self._recording: Recording | None = None
        self._row_count = min(2 * LOG_ROWS, backend.target.max_buffer_size // _ROW_SIZE - 2)
        # Half the ring is spare, for rows that Ctrl-C has left without a verdict.
        self.capacity = self._row_count // 2
        self._next_row = 0
        self._size = padded(4 + _ROW_SIZE * self._row_count)
        self._log = pool.lease(self._size, polled=True)
        self._view = backend.words_in_place(self._log.memory)
        # Each with its size.
        self.leases = {**dict.fromkeys(self.words.values(), STATUS_SIZE), self._log: self._size}
        for lease, size in self.leases.items():
            backend.write(lease.memory, 0, np.zeros(size, np.uint8))

    def __del__(self) -> None:
        if recording := getattr(self, "_recording", None):  # Ctrl-C may have cut `__init__` short.
            self._pool.abandoned.append(recording)

    def collectors(self, memory_of: Callable[[Lease], Memory]) -> list[Dispatch]:
        """The commands that end a call. There are several only if one could not bind enough."""
        from spirvana.runtime.devices.collector import collector

        statuses = [
            BufferRange(memory_of(word), STATUS_SIZE, STATUS_SIZE) for word in self.words.values()
        ]
        log = BufferRange(memory_of(self._log), self._size, self._size)
        most = self._backend.target.max_storage_buffers - 1
        commands = []
        for start in reversed(range(0, len(statuses), most)):
            group = statuses[start : start + most]
            kernel = collector(range(start, start + len(group)), self._row_count)
            commands.append(Dispatch(kernel, (*group, log), b"", (1, 1, 1), first_piece=False))
        return commands

    def collect(self) -> None:
        """Ends a call that has no trace."""
        self.is_in_call = True
        if self._recording is None:
            self._recording = self._backend.record(self.collectors(lambda lease: lease.memory))
        self._backend.submit_lazily(self._recording)

    def recount(self) -> None:
        """Gives the collectors the host's count, after a call that may or may not have run them."""
        self._backend.run([FillWords(x.memory, 4, 4, self._next_row) for x in self.words.values()])

    def take_row(self) -> int:
        """The row of the call whose collector was just enqueued."""
        row = self._next_row
        self._next_row = (row + 1) % self._row_count
        self.is_in_call = False
        return row

    def failures(self) -> dict[int, str]:
        """Waits, and describes by row the first kernel that failed."""
        if self._view is not None:
            self._backend.synchronize()
            if not self._view[0]:
                return {}
        words = np.empty(self._size // 4, np.uint32)
        self._backend.read(self._log.memory, 0, words.view(np.uint8))
        if not words[0]:
            return {}
        kernels, rows = list(self.words), words[1 : 1 + 2 * self._row_count].reshape(-1, 2)
        found: dict[int, str] = {}
        for row in np.flatnonzero(rows[:, 1]).tolist():
            kernel, number = kernels[rows[row, 0]], int(rows[row, 1])
            is_known = number <= len(kernel.messages)
            message = kernel.messages[number - 1] if is_known else f"number {number}"
            found[row] = f"assertion failed in kernel '{kernel.name}': {message}"
        return found

    def clear(self) -> None:
        self._backend.write(self._log.memory, 0, np.zeros(self._size, np.uint8))


class Assertions:
    """The unsettled calls of one device. Callers hold the device's lock."""

    def __init__(self) -> None:
        # In the order of the calls, each with its log and its row there.
        self._unsettled: list[tuple[Verdict, StatusLog | None, int]] = []
        self._unreported: list[Failure] = []

    def after_call(self, log: StatusLog | None, causes: Sequence[Verdict]) -> Verdict:
        """The verdict on the work that was just enqueued, with its collector if it has a log."""
        if log is None and len(set(causes)) == 1:
            return causes[0]
        verdict = Verdict(causes)
        self._unsettled.append((verdict, log, log.take_row() if log else 0))
        if len(self._unsettled) >= (log.capacity if log else LOG_ROWS):
            self.settle()
        return verdict

    def settle(self) -> None:
        logs = {log for _, log, _ in self._unsettled if log}
        failures = {log: log.failures() for log in logs}
        for verdict, log, row in self._unsettled:
            inherited = [cause.failure for cause in verdict.causes if cause.failure]
            if inherited:
                verdict.failure = inherited[0]
            elif log and row in failures[log]:
                verdict.failure = Failure(failures[log][row], verdict.thread)
                self._remember(verdict.failure)
            verdict.is_settled = True
            verdict.causes = ()
        self._unsettled.clear()
        for log in logs:
            if failures[log]:
                log.clear()

    def check(self, verdict: Verdict | None) -> None:
        """Waits for the verdict if need be, and raises its failure."""
        if verdict is not None:
            if not verdict.is_settled:
                self.settle()
            if verdict.failure:
                raise verdict.failure.report()

    def raise_unreported(self) -> None:
        """Raises this thread's first failure. Other live threads get their own when they ask."""
        self.settle()
        current = threading.current_thread()
        unreported = [failure for failure in self._unreported if not failure.reported]
        ours = [each for each in unreported if each.thread is current or not each.thread.is_alive()]
        self._unreported = [failure for failure in unreported if failure not in ours]
        if ours:
            raise ours[0].report()

    def _remember(self, failure: Failure) -> None:
        self._unreported = [each for each in self._unreported if not each.reported]
        if len(self._unreported) < _MAX_UNREPORTED:
            self._unreported.append(failure)
