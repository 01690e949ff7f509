"""Random runs of exact arithmetic, with branches and loops in which neighbours go different ways.

A driver's optimizer fails on combinations that nobody would write into a test. A kernel here is a
function of `Operations`, which either build it from scalars or evaluate it on NumPy's arrays.
"""

import operator
import random
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spirvana.frontends import tensors
from spirvana.ir import INDEX
from spirvana.selftest.case import Case, Expectation

_DTYPES = ("int32", "float32", "int8", "int64", "float16", "uint32", "int16", "uint8")
_STEPS = 12
_ELEMENTS = 1024
_MOST_TRIPS = 3
# Floats stay whole numbers up to this size, whose squares f16 still holds.
_FLOAT_LIMIT = 255


class Operations(NamedTuple):
    """The operations that scalars and arrays do not spell alike."""

    maximum: Callable[[Any, Any], Any]
    minimum: Callable[[Any, Any], Any]
    select: Callable[[Any, Any, Any], Any]
    when: Callable[[Any, Callable[[], Any], Any], Any]
    repeat: Callable[[Any, Any, Callable[[Any], Any]], Any]


def _repeat_scalar(trips: Any, first: Any, step: Callable[[Any], Any]) -> Any:
    return tensors.for_loop(trips.to(INDEX), [first], lambda _, value: [step(value)])[0]


def _repeat_array(trips: Any, value: Any, step: Callable[[Any], Any]) -> Any:
    for trip in range(_MOST_TRIPS):
        value = np.where(trip < trips, step(value), value)
    return value


_SCALARS = Operations(
    tensors.maximum, tensors.minimum, tensors.select, tensors.when, _repeat_scalar
)
_ARRAYS = Operations(
    np.maximum,
    np.minimum,
    np.where,
    lambda condition, then, otherwise: np.where(condition, then(), otherwise),
    _repeat_array,
)


def cases(count: int) -> Iterator[Case]:
    for seed in range(count):
        dtype = np.dtype(_DTYPES[seed % len(_DTYPES)])
        rng = np.random.default_rng(seed)
        inputs = [rng.integers(-20, 21, _ELEMENTS).astype(dtype) for _ in range(3)]
        if dtype.kind != "f":
            # Half of the integers use all their bits.
            for values in inputs:
                values[::2] = np.frombuffer(rng.bytes(values[::2].nbytes), dtype)
        kernel = partial(_kernel, seed, dtype.kind == "f")
        build = partial(tensors.elementwise, partial(kernel, _SCALARS))
        result = Expectation("the result", build, partial(kernel, _ARRAYS))
        yield Case(f"seed {seed}, {dtype}", inputs, [result])


def _kernel(seed: int, is_float: bool, ops: Operations, *inputs: Any) -> Any:
    """Each step combines the value so far with two earlier ones."""
    rng, values = random.Random(seed), list(inputs)
    operations = _float_operations(ops) if is_float else _integer_operations(ops)
    for _ in range(_STEPS):
        operation, form = rng.choice(operations), rng.choice(["plain", "choice", "branch", "loop"])
        last, other, third = values[-1], rng.choice(values[:-1]), rng.choice(inputs)
        if form == "choice":
            value = ops.select(last < third, operation(last, other), third)
        elif form == "branch":
            value = ops.when(other < third, partial(operation, last, other), last)
        elif form == "loop":
            trips = ops.minimum(ops.maximum(third, 0), _MOST_TRIPS)
            value = ops.repeat(trips, last, partial(operation, other))
        else:
            value = operation(last, other)
        values.append(value)
    # A sum of all steps, so that a later one cannot hide an earlier one's fault.
    return sum(values[1:], values[0])


def _integer_operations(ops: Operations) -> list[Callable[[Any, Any], Any]]:
    return [
        *(operator.add, operator.sub, operator.mul, operator.xor, ops.maximum, ops.minimum),
        lambda x, y: abs(x) - y,
        lambda x, y: x << (y & 7),
        lambda x, y: x >> (y & 7),
        lambda x, y: x // (y & 30 | 1),
        lambda x, y: x % (y & 30 | 1),
    ]


def _float_operations(ops: Operations) -> list[Callable[[Any, Any], Any]]:
    def limited(value: Any) -> Any:
        return ops.minimum(ops.maximum(value, -_FLOAT_LIMIT), _FLOAT_LIMIT)

    return [
        *(ops.maximum, ops.minimum),
        lambda x, y: limited(x + y),
        lambda x, y: limited(-x - abs(y)),
        lambda x, y: limited(x * y),
    ]
