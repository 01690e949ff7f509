"""Affine expressions, maps and integer sets."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING

from spirvana.ir.attributes import Attribute
from spirvana.ir.interning import Interned
from spirvana.ir.types import comma

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence

AFFINE_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "*": operator.mul,
    "mod": operator.mod,
    "floordiv": operator.floordiv,
    "ceildiv": lambda a, b: -(-a // b),
}


class AffineExpr(Interned):
    def walk(self) -> Iterator[AffineExpr]:
        yield self
        if isinstance(self, AffineBinary):
            yield from self.lhs.walk()
            yield from self.rhs.walk()

    @property
    def has_dims(self) -> bool:
        return any(isinstance(part, AffineDim) for part in self.walk())

    def substitute(self, dims: Sequence[AffineExpr], symbols: Sequence[AffineExpr]) -> AffineExpr:
        if isinstance(self, AffineBinary):
            lhs, rhs = self.lhs.substitute(dims, symbols), self.rhs.substitute(dims, symbols)
            return affine_binary(self.kind, lhs, rhs)
        if isinstance(self, AffineDim):
            return dims[self.position]
        return symbols[self.position] if isinstance(self, AffineSymbol) else self

    def spell(self, name: Callable[[AffineExpr], str] = str) -> str:
        """`name` spells the dimensions and symbols."""
        return str(self) if isinstance(self, AffineConstant) else name(self)


class AffineDim(AffineExpr):
    position: int

    def __str__(self) -> str:
        return f"d{self.position}"


class AffineSymbol(AffineExpr):
    position: int

    def __str__(self) -> str:
        return f"s{self.position}"


class AffineConstant(AffineExpr):
    value: int

    def __str__(self) -> str:
        return str(self.value)


class AffineBinary(AffineExpr):
    """Make one with `affine_binary`. Subtraction is `a + b * -1`."""

    kind: str
    lhs: AffineExpr
    rhs: AffineExpr

    def spell(self, name: Callable[[AffineExpr], str] = str) -> str:
        lhs, rhs = self.lhs.spell(name), self.rhs.spell(name)
        if isinstance(self.lhs, AffineBinary) and self.kind != "+":
            lhs = f"({lhs})"
        if isinstance(self.rhs, AffineBinary) and (self.kind != "+" or self.rhs.kind == "+"):
            rhs = f"({rhs})"
        return f"{lhs} {self.kind} {rhs}"

    def __str__(self) -> str:
        return self.spell()


def affine_binary(kind: str, lhs: AffineExpr, rhs: AffineExpr) -> AffineExpr:
    """Folds constants and identities, and keeps a constant on the right."""
    if isinstance(lhs, AffineConstant):
        if isinstance(rhs, AffineConstant):
            if kind in ("+", "*") or rhs.value > 0:
                value = AFFINE_OPERATORS[kind](lhs.value, rhs.value)
                return AffineConstant((value + 2**63) % 2**64 - 2**63)
        elif kind in ("+", "*"):
            lhs, rhs = rhs, lhs
    if isinstance(rhs, AffineConstant):
        if (kind, rhs.value) in (("+", 0), ("*", 1), ("floordiv", 1), ("ceildiv", 1)):
            return lhs
        if (kind, rhs.value) in (("*", 0), ("mod", 1)):
            return AffineConstant(0)
    return AffineBinary(kind, lhs, rhs)


def _spell_inputs(dims: int, symbols: int) -> str:
    text = f"({comma(f'd{i}' for i in range(dims))})"
    return f"{text}[{comma(f's{i}' for i in range(symbols))}]" if symbols else text


class AffineMapAttr(Attribute):
    dims: int
    symbols: int
    results: tuple[AffineExpr, ...]

    @property
    def is_identity(self) -> bool:
        return not self.symbols and self.results == tuple(map(AffineDim, range(self.dims)))

    def bare(self) -> str:
        return f"{_spell_inputs(self.dims, self.symbols)} -> ({comma(self.results)})"

    def __str__(self) -> str:
        return f"affine_map<{self.bare()}>"


class IntegerSetAttr(Attribute):
    dims: int
    symbols: int
    constraints: tuple[tuple[AffineExpr, bool], ...]  # True for `== 0`, False for `>= 0`.

    def __str__(self) -> str:
        rules = comma(f"{expr} {'==' if equal else '>='} 0" for expr, equal in self.constraints)
        return f"affine_set<{_spell_inputs(self.dims, self.symbols)} : ({rules})>"


def projection_map(dims: int, positions: Iterable[int]) -> AffineMapAttr:
    """`(d0, …) -> (d[p] for p in positions)`."""
    return AffineMapAttr(dims, 0, tuple(map(AffineDim, positions)))
