"""Finds out which call failed a `cf.assert`, though calls are only enqueued.

A kernel leaves the number of a failed assertion in its status word. After each call the device
moves the program's status words to a row of a log, and clears them. When the host next waits, it
reads the rows and settles each call's `Verdict`.

The move is put off until the program's next call. So a loop that waits after each call, as for a
token, moves nothing: the host looks at the words themselves, where it can reach them.
"""

import threading
from collections.abc import Sequence

import numpy as np

from spirvana.plan import Kernel
from spirvana.runtime.backend import Backend, Command, CopyBytes, FillWords, Recording
from spirvana.runtime.devices.pool import Pool
from spirvana.runtime.devices.verdicts import Failure, Verdict

STATUS_SIZE = 16
# A program with assertions waits for the device when this many of its calls are unsettled.
LOG_ROWS = 1024
# Each row that calls write to needs a recording. So they take turns on the first few, which are
# moved further down the log whenever they are full.
_FRONT_ROWS = 8
_MAX_UNREPORTED = 1024


def has_status(kernel: Kernel) -> bool:
    return any(binding.role == "status" for binding in kernel.bindings)


class StatusLog:
    """One program's status words, and a row of their values for each unsettled call."""

    def __init__(self, backend: Backend, pool: Pool, kernels: Sequence[Kernel]) -> None:
        self.words = {kernel: pool.lease(STATUS_SIZE) for kernel in kernels}
        self.used_rows = 0
        self.owes_row = False  # Whether the last of those rows is still in the words.
        self._backend = backend
        self._pool = pool
        self._row_size = 4 * len(kernels)
        self._rows = pool.lease(self._row_size * (_FRONT_ROWS + LOG_ROWS), polled=True)
        self._row_writers: list[Recording] = []
        for word in self.words.values():
            backend.write(word.memory, 0, np.zeros(STATUS_SIZE, np.uint8))
        views = (backend.words_in_place(word.memory) for word in self.words.values())
        self._views = [view for view in views if view is not None]

    def __del__(self) -> None:
        if writers := getattr(self, "_row_writers", None):  # Ctrl-C may have cut `__init__` short.
            self._pool.abandoned += writers

    def add_row(self) -> None:
        self.clear_words()
        self.used_rows += 1
        self.owes_row = True
        if len(self._views) < len(self.words):
            self.clear_words()  # Now it can go along with the copy of a result.

    def clear_words(self) -> None:
        """Must come before the next work that may fail."""
        if not self.owes_row:
            return
        number, log = self.used_rows - 1, self._rows.memory
        row = number % _FRONT_ROWS
        if row == 0 and number:
            place, size = number * self._row_size, _FRONT_ROWS * self._row_size
            self._backend.run([CopyBytes(log, 0, log, place, size)])
        if row == len(self._row_writers):
            memories = [word.memory for word in self.words.values()]
            commands: list[Command] = [
                CopyBytes(memory, 0, log, row * self._row_size + 4 * column, 4)
                for column, memory in enumerate(memories)
            ]
            commands += [FillWords(memory, 0, 4, 0) for memory in memories]
            self._row_writers.append(self._backend.record(commands))
        self._backend.submit_lazily(self._row_writers[row])
        self.owes_row = False

    def failures(self) -> dict[int, str]:
        """Waits, and describes by row the first kernel that failed."""
        if self.owes_row:
            self._backend.synchronize()
            if any([words[0] for words in self._views]):
                self.clear_words()
        count = self.used_rows - self.owes_row
        if not count:
            return {}
        moved = (count - 1) // _FRONT_ROWS * _FRONT_ROWS
        data = np.empty(count * self._row_size, np.uint8)
        older, newer = data[: moved * self._row_size], data[moved * self._row_size :]
        self._backend.read(self._rows.memory, 0, newer)
        if moved:
            self._backend.read(self._rows.memory, _FRONT_ROWS * self._row_size, older)
        numbers = data.view(np.uint32).reshape(count, -1)
        if not np.count_nonzero(numbers):
            return {}
        kernels = list(self.words)
        found: dict[int, str] = {}
        for row, column in np.argwhere(numbers).tolist():
            kernel, number = kernels[column], int(numbers[row, column])
            is_known = number <= len(kernel.messages)
            message = kernel.messages[number - 1] if is_known else f"number {number}"
            found.setdefault(row, f"assertion failed in kernel '{kernel.name}': {message}")
        return found


class Assertions:
    """The unsettled calls of one device. Callers hold the device's lock."""

    def __init__(self) -> None:
        # In the order of the calls, each with its log and its row there.
        self._unsettled: list[tuple[Verdict, StatusLog | None, int]] = []
        self._unreported: list[Failure] = []

    def after_call(self, log: StatusLog | None, causes: Sequence[Verdict]) -> Verdict:
        """The verdict on the work that was just enqueued."""
        if log is None and len(set(causes)) == 1:
            return causes[0]
        verdict = Verdict(causes)
        if log:
            log.add_row()
        self._unsettled.append((verdict, log, log.used_rows - 1 if log else 0))
        if len(self._unsettled) >= LOG_ROWS:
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
            log.owes_row, log.used_rows = False, 0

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
