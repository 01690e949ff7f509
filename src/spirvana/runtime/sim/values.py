"""Values at run time.

A composite is held as its scalar components, one to a register. A component is an array with one
element per lane (an invocation of the batch), or a NumPy scalar when all lanes agree. Integers are
held unsigned. Nothing is changed in place, so registers and variables share arrays freely.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

# A NumPy array or scalar, which the type checker cannot treat alike.
Array: TypeAlias = Any
# An Array, a Poisoned or a Pointer.
Component: TypeAlias = Any
Registers: TypeAlias = list[Component]
DType: TypeAlias = "np.dtype[Any]"

UNSIGNED: dict[int, DType] = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}
SIGNED: dict[int, DType] = {size: np.dtype(f"i{size}") for size in (1, 2, 4, 8)}
DEFINED = np.int32(0)


class Fault(Exception):
    """A lane failed a check. The interpreter adds the kernel, the invocation and the line.

    A fault without the name of a `check` always ends the run. `origin` tells the faults of one
    instruction apart, and `lanes` marks all that must leave the access out if the run goes on.
    """

    def __init__(
        self, lane: int, message: str, check: str = "", origin: int = 0, lanes: Array = None
    ) -> None:
        super().__init__(message)
        self.lane = lane
        self.check = check
        self.origin = origin
        self.lanes = lanes


class Poisoned:
    """A component that is undefined in the lanes where `cause`, a note's number, is not zero."""

    __slots__ = ("cause", "data")

    def __init__(self, data: Array, cause: Array) -> None:
        self.data = data
        self.cause = cause


class Stray(NamedTuple):
    """The lanes in which an access chain left its array. That is a fault only once it is used."""

    lanes: Array
    position: Array
    length: Array


class Pointer(NamedTuple):
    """An offset, which may be poisoned, in components of private memory or else in bytes.

    Where the lanes point into different memories, `memory` is a dict from each to its mask.
    """

    memory: Any
    offset: Component
    stray: Stray | None = None

    def masks(self) -> dict[Any, Array]:
        return self.memory if type(self.memory) is dict else {self.memory: np.True_}


class Lanes:
    """A set of lanes, never empty."""

    def __init__(self, mask: Array) -> None:
        self.mask = mask
        self.count = int(np.count_nonzero(mask))
        self.full = self.count == len(mask)

    @cached_property
    def indices(self) -> Array:
        return np.flatnonzero(self.mask)

    @property
    def first(self) -> int:
        return int(self.indices[0])

    def pick(self, data: Array) -> Array:
        """These lanes' elements, along the last axis."""
        if data.shape[-1:] != self.mask.shape:
            return np.broadcast_to(data, (*data.shape[:-1], self.count))
        return data if self.full else data.take(self.indices, axis=-1)

    def find(self, condition: Array) -> int | None:
        """The first of these lanes in which the condition holds."""
        if not np.count_nonzero(condition):
            return None
        found = condition & self.mask
        return int(found.argmax()) if np.count_nonzero(found) else None


def at(data: Array, lane: int) -> int:
    """One lane's element of an integer array or scalar."""
    return int(data[lane] if np.ndim(data) else data)


def signed(data: Array) -> Array:
    return data.view(SIGNED[data.itemsize])


def unsigned(data: Array) -> Array:
    return data.view(UNSIGNED[data.itemsize])


def split(component: Component) -> tuple[Array, Array]:
    """The data and the cause."""
    if type(component) is Poisoned:
        return component.data, component.cause
    return component, DEFINED


def join(data: Array, cause: Array) -> Component:
    return Poisoned(data, cause) if np.count_nonzero(cause) else data


def choose(mask: Array, chosen: Component, other: Component) -> Component:
    """`chosen` in the lanes of the mask, and `other` elsewhere. None stands for no value yet."""
    if chosen is other or other is None:
        return chosen
    if chosen is None:
        return other
    if not mask.ndim:
        return chosen if mask else other
    if type(chosen) is Pointer:
        return _choose_pointer(mask, chosen, other)
    if type(chosen) is Poisoned or type(other) is Poisoned:
        (chosen, chosen_cause), (other, other_cause) = split(chosen), split(other)
        return join(np.where(mask, chosen, other), np.where(mask, chosen_cause, other_cause))
    return np.where(mask, chosen, other)


def _choose_pointer(mask: Array, chosen: Pointer, other: Pointer) -> Pointer:
    memory = chosen.memory
    if other.memory is not memory:
        first, second = chosen.masks(), other.masks()
        memory = {
            each: np.where(mask, first.get(each, False), second.get(each, False))
            for each in first | second
        }
    stray = choose_stray(mask, chosen.stray, other.stray)
    return Pointer(memory, choose(mask, chosen.offset, other.offset), stray)


def choose_stray(mask: Array, chosen: Stray | None, other: Stray | None) -> Stray | None:
    if chosen is None and other is None:
        return None
    nowhere = Stray(False, 0, 0)
    pairs = zip(chosen or nowhere, other or nowhere, strict=True)
    return Stray(*(np.where(mask, *pair) for pair in pairs))
