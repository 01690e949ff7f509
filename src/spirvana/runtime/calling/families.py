"""Calls that differ only in sizes and scalars, and the traces that serve many of them.

A family's first calls are traced one by one, with their numbers built in, which runs fastest. Once
that has cost some work, the numbers that were seen to vary become symbols.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from spirvana.runtime.execution.symbols import Tape
from spirvana.runtime.execution.trace import Trace

# A general trace needs some pipelines of its own, which a short program takes long to earn back.
_COMMANDS_BEFORE_GENERALIZING = 16
_MAX_GENERAL_TRACES = 16
_KEPT_SAMPLES = 8
# A general trace that serves no second call was wasted. That is so if a loop counts to a size.
_FREE_TRIES = 4

Numbers = Sequence[float]


class Replay(NamedTuple):
    """A trace, with the values of its symbols in one call."""

    trace: Trace
    values: Sequence[Any] = ()


class _General(NamedTuple):
    trace: Trace
    tape: Tape
    inputs: list[int]
    """Which of a call's numbers are the tape's inputs."""
    places: list[int]
    """For each of a call's numbers, the value of the tape that it must equal."""


class Family:
    def __init__(self) -> None:
        self._samples: list[Numbers] = []
        self._general: list[_General] = []
        self._commands_traced = 0
        self._tries_left = _FREE_TRIES

    def find(self, numbers: list[float]) -> Replay | None:
        for general in self._general:
            trace, tape, inputs, places = general
            values = tape.evaluate([numbers[at] for at in inputs])
            if values is not None and [values[place] for place in places] == numbers:
                if general is not self._general[0]:
                    self._general.remove(general)
                    self._general.insert(0, general)
                self._tries_left = _FREE_TRIES
                return Replay(trace, values)
        return None

    def add(self, numbers: Numbers, trace_call: Callable[[list[Any]], Trace]) -> Replay:
        """Traces a call that `find` knows nothing for. `trace_call` takes numbers or symbols."""
        if len(self._samples) == _KEPT_SAMPLES:
            del self._samples[1]  # The first stays, so that what once varied is not forgotten.
        self._samples.append(numbers)
        if self._commands_traced < _COMMANDS_BEFORE_GENERALIZING or not self._tries_left:
            trace = trace_call(list(numbers))
            self._commands_traced += trace.length
            return Replay(trace)
        tape, inputs, symbolic = self._symbols(numbers)
        trace = trace_call(symbolic)
        places = [tape.place(each) for each in symbolic]
        tape.finish()
        self._general.insert(0, _General(trace, tape, inputs, places))
        del self._general[_MAX_GENERAL_TRACES:]
        self._tries_left -= 1
        return Replay(trace, tape.values)

    def _symbols(self, numbers: Numbers) -> tuple[Tape, list[int], list[Any]]:
        """Integers that have always been equal, such as each layer's length, share a symbol."""
        tape, inputs, symbolic = Tape(), [], list[Any](numbers)
        by_history: dict[Any, Any] = {}
        for at, history in enumerate(zip(*self._samples, strict=True)):
            # A float is always an input of its own, since `==` does not tell -0.0 from 0.0.
            is_float = isinstance(numbers[at], float)
            if is_float or len(set(history)) > 1:
                key = at if is_float else history
                if key not in by_history:
                    by_history[key] = tape.input(numbers[at])
                    inputs.append(at)
                symbolic[at] = by_history[key]
        return tape, inputs, symbolic
