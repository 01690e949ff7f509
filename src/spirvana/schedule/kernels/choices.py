"""The point at which a tuner can overrule a generator's model of time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar

if TYPE_CHECKING:
    from spirvana.schedule.expr.algebra import Expr
    from spirvana.schedule.expr.job import Job
    from spirvana.schedule.graph.tasks import Task
    from spirvana.target import Target

Option = TypeVar("Option")
_Setting = TypeVar("_Setting")

Path = tuple[tuple["Expr", bool], ...]
"""The conditions on dynamic sizes that lead to a variant, each with the value that it must have."""


class Decision(NamedTuple):
    """The arguments of a call of `decide`, and the variant that it is for."""

    problem: str
    options: Sequence[Any]
    more: Callable[[], Iterable[Any]]
    path: Path

    def by_text(self) -> dict[str, Any]:
        """All the options, the model's favourite first."""
        return {str(option): option for option in (*self.options, *self.more())}


Decider = Callable[[Decision], Any]
"""Returns one of the decision's options."""

Chooser = Callable[[str, Sequence[str]], int]
"""Given the texts of a problem and of its options, the model's favourite first, picks an option."""

Picks = Mapping[str, str]
"""The text of an option, by problem. Other problems get the model's favourite."""


class Tuner(Protocol):
    def survey(self, tasks: Sequence[Task], target: Target) -> None:
        """Sees a function's tasks before any of them is scheduled."""

    def decider(self, jobs: Sequence[Job], target: Target) -> Decider | None:
        """For the numbered jobs of one task, if it knows better than the model."""


TUNER: ContextVar[Tuner | None] = ContextVar("tuner", default=None)
_DECIDER: ContextVar[Decider | None] = ContextVar("decider", default=None)
_PATH: ContextVar[Path] = ContextVar("path", default=())


def decide(
    problem: str, options: Sequence[Option], more: Callable[[], Iterable[Option]] = tuple
) -> Option:
    """All `options` are right for the problem, and differ only in speed. The first is the default.

    An option is a named tuple of numbers, or of such tuples. A tuner surveys `options`, and then
    tries those of them and of `more` whose numbers are near the fastest's. Only it calls `more`.
    Among the decisions of one task, those with the same `problem` are made alike.
    """
    decider = _DECIDER.get()
    if decider is None:
        return options[0]
    chosen: Option = decider(Decision(problem, options, more, _PATH.get()))
    return chosen


def following(picks: Picks) -> Decider:
    def decider(decision: Decision) -> Any:
        default = decision.options[0]
        if decision.problem not in picks:
            return default
        return decision.by_text().get(picks[decision.problem], default)

    return decider


def deciding(decider: Decider | None) -> AbstractContextManager[None]:
    return _setting(_DECIDER, decider)


def choosing(chooser: Chooser) -> AbstractContextManager[None]:
    """For tests and benchmarks. `chooser` sees the `options` of each decision, and no `more`."""

    def decider(decision: Decision) -> Any:
        options = decision.options
        if len(options) == 1:
            return options[0]
        return options[chooser(decision.problem, [str(option) for option in options])]

    return deciding(decider)


def as_tuned(jobs: Sequence[Job], target: Target) -> AbstractContextManager[None]:
    """Goes around the scheduling of a task's numbered jobs."""
    tuner = TUNER.get()
    if tuner is None or _DECIDER.get():
        return nullcontext()
    return deciding(tuner.decider(jobs, target))


def within(condition: Expr, holds: bool) -> AbstractContextManager[None]:
    """Goes around the scheduling of a variant, so that a tuner can find sizes that reach it."""
    return _setting(_PATH, (*_PATH.get(), (condition, holds)))


@contextmanager
def _setting(variable: ContextVar[_Setting], value: _Setting) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
