"""The point at which a tuner can overrule a generator's model of time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Protocol, TypeVar

if TYPE_CHECKING:
    from spirvana.schedule.graph.tasks import Task
    from spirvana.target import Target

Option = TypeVar("Option")

Chooser = Callable[[str, Sequence[str]], int]
"""Given the texts of a problem and of its options, the model's favourite first, picks an option."""


class Tuner(Protocol):
    def survey(self, tasks: Sequence[Task], target: Target) -> None:
        """Sees a function's tasks before any of them is scheduled."""

    def choose(self, problem: str, options: Sequence[str]) -> int:
        """Is the `Chooser`, unless `choosing` has set another."""


_CHOOSER: ContextVar[Chooser | None] = ContextVar("chooser", default=None)
TUNER: ContextVar[Tuner | None] = ContextVar("tuner", default=None)


@contextmanager
def choosing(chooser: Chooser) -> Iterator[None]:
    token = _CHOOSER.set(chooser)
    try:
        yield
    finally:
        _CHOOSER.reset(token)


def decide(problem: str, options: Sequence[Option]) -> Option:
    """All `options` are right for the problem, and differ only in speed."""
    tuner = TUNER.get()
    chooser = _CHOOSER.get() or (tuner.choose if tuner else None)
    return options[chooser(problem, [str(option) for option in options]) if chooser else 0]
