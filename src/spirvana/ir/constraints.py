"""What a definition can say about the type of an operand or result."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from spirvana.ir.types import (
    I1,
    INDEX,
    ComplexType,
    FloatType,
    IntegerType,
    MemRefType,
    TensorType,
    Type,
    UnrankedTensorType,
    VectorType,
    element_type,
    with_element,
)


class Constraint(NamedTuple):
    description: str  # Completes "must be …".
    accepts: Callable[[Type], bool]


class Derived(NamedTuple):
    """A type that follows from others, so the syntax may leave it out. It is verified too.

    `compute` gets, by name, the attributes and the types (a list for a `*` group). It returns
    a type, a list for a `*` group, or None if its inputs are not of the kind that it needs.
    """

    compute: Callable[[Mapping[str, Any]], Any]


TypeRule = Constraint | Derived | Type | str
"""A type means exactly that type, and a string the type of the group with that name."""


def instance_of(description: str, *kinds: type[Type]) -> Constraint:
    return Constraint(description, lambda type_: isinstance(type_, kinds))


def either(*options: Constraint) -> Constraint:
    description = " or ".join(option.description for option in options)
    return Constraint(description, lambda type_: any(option.accepts(type_) for option in options))


def elementwise(scalar: Constraint) -> Constraint:
    """The scalar, or a vector or tensor of it."""

    def accepts(type_: Type) -> bool:
        container = isinstance(type_, VectorType | TensorType | UnrankedTensorType)
        return scalar.accepts(element_type(type_) if container else type_)

    return Constraint(f"{scalar.description}, or a vector or tensor of such", accepts)


def element_of(group: str) -> Derived:
    return Derived(lambda known: element_type(known[group]))


def bool_like(group: str) -> Derived:
    return Derived(lambda known: with_element(known[group], I1))


ANY = Constraint("any type", lambda _: True)
BOOL = Constraint("i1", lambda type_: type_ is I1)
FLOAT = instance_of("a float", FloatType)
INTEGER = instance_of("an integer", IntegerType)
SIGNLESS = Constraint(
    "a signless integer", lambda type_: isinstance(type_, IntegerType) and not type_.signedness
)
SIGNLESS_OR_INDEX = either(SIGNLESS, Constraint("index", lambda type_: type_ is INDEX))
COMPLEX = instance_of("a complex number", ComplexType)
VECTOR = instance_of("a vector", VectorType)
TENSOR = instance_of("a ranked tensor", TensorType)
MEMREF = instance_of("a ranked memref", MemRefType)
