"""Numbers that remember how they were computed, so that one trace can serve many calls.

The interpreter computes with a `Symbol` as with an integer, and each operation goes on a `Tape`.
Whenever it looks at a symbol's value, to branch or to count, the tape notes the range in which the
answer stays the same. For a call with `n` = 70:

    groups = (n + 63) // 64        t1 = n + 63
    if groups <= 65535: ...        t2 = t1 // 64, which must be at most 65535

Evaluating the tape for another `n` then gives all that the trace depends on, or finds a value out
of its range. Equal operations are noted once, so a model's layers share theirs.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from spirvana.errors import Error

Function = Callable[[Any, Any], Any]


class Tape:
    def __init__(self) -> None:
        # Of the call that is traced: its inputs first, then constants and results as they come.
        self.values: list[Any] = []
        self._inputs: list[Symbol] = []
        self._constants: dict[str, int] = {}
        self._results: dict[tuple[Function, int, int], Symbol] = {}
        self._program: list[tuple[int, Function, int, int, float, float]] = []

    def input(self, value: float) -> Symbol:
        """All inputs are made before anything else."""
        self._inputs.append(Symbol(self, value))
        return self._inputs[-1]

    def place(self, value: Any) -> int:
        """Where a symbol or a constant lies among the values."""
        if isinstance(value, Symbol):
            return value.place
        if repr(value) not in self._constants:  # As text, since 0, 0.0 and -0.0 are all equal.
            self._constants[repr(value)] = len(self.values)
            self.values.append(value)
        return self._constants[repr(value)]

    def compute(self, function: Function, left: Any, right: Any) -> Symbol:
        key = function, self.place(left), self.place(right)
        if key not in self._results:
            self._results[key] = Symbol(self, function(self.values[key[1]], self.values[key[2]]))
        return self._results[key]

    def finish(self) -> None:
        """Call it when nobody will look at a symbol again."""
        inputs = {(_first, each.place, each.place): each for each in self._inputs}
        self._program = [
            (symbol.place, function, left, right, symbol.lowest, symbol.highest)
            for (function, left, right), symbol in (inputs | self._results).items()
        ]
        # Symbols refer to their tape, and a cycle would keep both until the collector runs.
        self._inputs, self._results = [], {}

    def evaluate(self, inputs: Sequence[float]) -> list[Any] | None:
        """All values for other inputs, unless the call would then take another course."""
        values = [*inputs, *self.values[len(inputs) :]]
        try:
            for place, function, left, right, lowest, highest in self._program:
                values[place] = value = function(values[left], values[right])
                if value < lowest or value > highest:
                    return None
        except (ArithmeticError, Error):
            return None
        return values


def _first(left: Any, _: Any) -> Any:
    return left


def _arithmetic(function: Function, neutral: int | None = None) -> Callable[[Symbol, Any], Symbol]:
    def method(self: Symbol, other: Any) -> Symbol:
        if type(other) is int and other == neutral:
            return self
        return self.tape.compute(function, self, other)

    return method


def _reflected(function: Function) -> Callable[[Symbol, Any], Symbol]:
    return lambda self, other: self.tape.compute(function, other, self)


class Symbol:
    """`value` is what it is in the traced call. Python's operators are for integers only.

    It is no subclass of `int`, so code that needs a real one goes through `__index__`, which is
    always safe: it limits the trace to this very value.
    """

    __slots__ = ("highest", "lowest", "place", "tape", "value")

    def __init__(self, tape: Tape, value: Any) -> None:
        self.tape = tape
        self.value = value
        self.place = len(tape.values)
        self.lowest: float = -math.inf
        self.highest: float = math.inf
        tape.values.append(value)

    def keep_within(self, lowest: float = -math.inf, highest: float = math.inf) -> None:
        self.lowest, self.highest = max(self.lowest, lowest), min(self.highest, highest)

    def __index__(self) -> int:
        self.keep_within(self.value, self.value)
        return int(self.value)

    __add__ = __radd__ = _arithmetic(operator.add, neutral=0)
    __mul__ = __rmul__ = _arithmetic(operator.mul, neutral=1)
    __sub__ = _arithmetic(operator.sub, neutral=0)
    __floordiv__ = _arithmetic(operator.floordiv, neutral=1)
    __mod__ = _arithmetic(operator.mod)
    __and__ = _arithmetic(operator.and_)
    __rsub__ = _reflected(operator.sub)
    __rfloordiv__ = _reflected(operator.floordiv)

    def __abs__(self) -> Symbol:
        return self if self >= 0 else 0 - self

    def __lt__(self, other: Any) -> bool:
        if isinstance(other, Symbol):
            return self - other < 0
        if self.value < other:
            self.keep_within(highest=other - 1)
            return True
        self.keep_within(lowest=other)
        return False

    def __le__(self, other: Any) -> bool:
        return self - other < 1 if isinstance(other, Symbol) else self < other + 1

    def __gt__(self, other: Any) -> bool:
        return not self <= other

    def __ge__(self, other: Any) -> bool:
        return not self < other

    def __eq__(self, other: object) -> bool:
        if other is self or not isinstance(other, int | Symbol):
            return other is self
        if isinstance(other, int) and not self.lowest <= other <= self.highest:
            return False
        return bool(int(self.tape.compute(operator.eq, self, other)))

    def __bool__(self) -> bool:
        return self != 0

    def __hash__(self) -> int:
        return hash(int(self))

    def __repr__(self) -> str:
        return repr(self.value)


def sample(value: Any) -> Any:
    """The value in the traced call. Use it only for what cannot matter later, such as messages."""
    return value.value if isinstance(value, Symbol) else value


def identity(value: Any) -> Any:
    """A key that is equal for values that are always equal. A symbol's own hash would fix it."""
    return ("symbol", value.place) if type(value) is Symbol else value


def resolved(value: Any, values: Sequence[Any]) -> Any:
    """The value in the call for which the tape gave `values`."""
    return values[value.place] if type(value) is Symbol else value
