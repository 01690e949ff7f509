"""The point at which a tuner can overrule a generator's model of time."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Option = TypeVar("Option")

Chooser = Callable[[str, Sequence[str]], int]
"""Given the texts of a problem and of its options, the model's favourite first, picks an option."""

_CHOOSER: ContextVar[Chooser | None] = ContextVar("chooser", default=None)


@contextmanager
def choosing(chooser: Chooser) -> Iterator[None]:
    token = _CHOOSER.set(chooser)
    try:
        yield
    finally:
        _CHOOSER.reset(token)


def decide(problem: str, options: Sequence[Option]) -> Option:
    """All `options` are right for the problem, and differ only in speed."""
    chooser = _CHOOSER.get()
    return options[chooser(problem, [str(option) for option in options]) if chooser else 0]
