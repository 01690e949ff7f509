"""The two settings of the whole process that work on IR changes, and puts back afterwards."""

import gc
import os
import sys
from _thread import allocate_lock, get_ident  # `threading` is slower to import.
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from spirvana.ir.limits import MAX_NESTING

_FRAMES_PER_LEVEL = 24


class _Setting:
    """A number that several threads may need raised at once.

    The first to come remembers its value, and the last to leave restores that, unless the program
    has set another in the meantime.
    """

    def __init__(self, read: Callable[[], int], write: Callable[[int], None]) -> None:
        self._read, self._write = read, write
        self._lock = allocate_lock()
        self._holders: list[int] = []  # A thread's id for each `with` that it is in.
        self._original = self._written = 0
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget_other_threads)

    @contextmanager
    def raised(self, wanted: Callable[[int], int]) -> Iterator[None]:
        """`wanted` gives the least value needed, from the program's own."""
        with self._lock:
            current = self._read()
            if not self._holders or current != self._written:
                self._original = current
            self._holders.append(get_ident())
            self._written = max(current, wanted(self._original))
            self._write(self._written)
        try:
            yield
        finally:
            with self._lock:
                self._holders.remove(get_ident())
                self._restore_if_unused()

    def _restore_if_unused(self) -> None:
        if not self._holders and self._read() == self._written:
            with suppress(RecursionError):  # The caller is itself deeper than the old limit.
                self._write(self._original)

    def _forget_other_threads(self) -> None:
        self._lock = allocate_lock()
        if self._holders:
            self._holders = [holder for holder in self._holders if holder == get_ident()]
            self._restore_if_unused()


def _set_paused(paused: int) -> None:
    if paused:
        gc.disable()
    else:
        gc.enable()


_recursion_limit = _Setting(sys.getrecursionlimit, sys.setrecursionlimit)
_collector_is_paused = _Setting(lambda: int(not gc.isenabled()), _set_paused)


@contextmanager
def deep_recursion(frames: int = 0) -> Iterator[None]:
    """Lets recursive code reach `MAX_NESTING`, and `frames` more. Also works as a decorator."""
    with _recursion_limit.raised(lambda own: own + MAX_NESTING * _FRAMES_PER_LEVEL + frames):
        yield


@contextmanager
def working_on_ir() -> Iterator[None]:
    """For a whole compilation: `deep_recursion`, and no search for reference cycles.

    IR is a large graph that stays alive, so collections meanwhile would only cost time.
    """
    with deep_recursion(), _collector_is_paused.raised(lambda _: 1):
        yield
