"""Parses affine expressions, maps and sets."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from spirvana.ir.affine import (
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineMapAttr,
    AffineSymbol,
    IntegerSetAttr,
    affine_binary,
)

if TYPE_CHECKING:
    from collections.abc import Callable

    from spirvana.ir.text.scanner import Scanner

_MULTIPLICATIVE = re.compile(r"\*|(?:mod|floordiv|ceildiv)\b")
_ADDITIVE = re.compile(r"\+|-(?!>)")
_RELATION = re.compile(r"[<>=]\s*=")


def _negate(expr: AffineExpr) -> AffineExpr:
    return affine_binary("*", expr, AffineConstant(-1))


def parse_affine_expr(scanner: Scanner, leaf: Callable[[], AffineExpr]) -> AffineExpr:
    """`leaf` reads a dimension or a symbol."""

    def atom() -> AffineExpr:
        if scanner.at_integer():
            return AffineConstant(scanner.integer64())
        if scanner.accept("-"):
            scanner.enter()
            return _negate(atom())
        if scanner.accept("("):
            scanner.enter()
            inner = parse_affine_expr(scanner, leaf)
            scanner.expect(")")
            return inner
        return leaf()

    def product() -> AffineExpr:
        lhs = atom()
        while found := scanner.match(_MULTIPLICATIVE):
            scanner.enter()
            kind, rhs = found.group(), atom()
            if rhs.has_dims and (kind != "*" or lhs.has_dims):
                raise scanner.error(f"'{kind}' by a dimension is not affine", found.start())
            lhs = affine_binary(kind, lhs, rhs)
        return lhs

    # Each operator deepens the tree, so it counts as nesting until the expression ends.
    depth = scanner.depth
    total = product()
    while sign := scanner.match(_ADDITIVE):
        scanner.enter()
        total = affine_binary("+", total, product() if sign.group() == "+" else _negate(product()))
    scanner.depth = depth
    return total


def _inputs(scanner: Scanner) -> tuple[int, int, Callable[[], AffineExpr]]:
    """Reads `(dims)[symbols]`; returns their counts and a reader of expressions over them."""
    start = scanner.position
    dims = scanner.delimited("(", ")", scanner.keyword)
    symbols = scanner.delimited("[", "]", scanner.keyword) if scanner.at("[") else []
    names: dict[str, AffineExpr] = {name: AffineDim(i) for i, name in enumerate(dims)}
    names |= {name: AffineSymbol(i) for i, name in enumerate(symbols)}
    if len(names) < len(dims) + len(symbols):
        raise scanner.error("a dimension or symbol is declared twice", start)

    def leaf() -> AffineExpr:
        if scanner.peek_keyword() not in names:
            raise scanner.expected("a declared dimension or symbol")
        return names[scanner.keyword()]

    return len(dims), len(symbols), lambda: parse_affine_expr(scanner, leaf)


def parse_bare_affine_map(scanner: Scanner) -> AffineMapAttr:
    dims, symbols, expression = _inputs(scanner)
    scanner.expect("->")
    results = scanner.delimited("(", ")", expression)
    return AffineMapAttr(dims, symbols, tuple(results))


def parse_affine_map(scanner: Scanner) -> AffineMapAttr:
    scanner.expect("<")
    map_ = parse_bare_affine_map(scanner)
    scanner.expect(">")
    return map_


def parse_integer_set(scanner: Scanner) -> IntegerSetAttr:
    scanner.expect("<")
    dims, symbols, expression = _inputs(scanner)

    def constraint() -> tuple[AffineExpr, bool]:
        lhs = expression()
        relation = scanner.require(_RELATION, "'>=', '<=' or '=='").group()[0]
        rhs = expression()
        if relation == "<":
            lhs, rhs = rhs, lhs
        return affine_binary("+", lhs, _negate(rhs)), relation == "="

    scanner.expect(":")
    constraints = scanner.delimited("(", ")", constraint)
    scanner.expect(">")
    return IntegerSetAttr(dims, symbols, tuple(constraints))
