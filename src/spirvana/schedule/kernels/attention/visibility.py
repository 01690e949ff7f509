"""Reads from a score which keys it can see, so that a kernel skips the others.

In `select(j <= i + past, dot × scale, -∞)` the keys `j` from `i + past + 1` on have no weight.
That is a causal mask; with `past` read from memory it is the filled part of a cache; a second
comparison gives a sliding window.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from spirvana.ir import I1, I32, I64, INDEX
from spirvana.schedule.expr.algebra import Expr, Var
from spirvana.schedule.expr.nodes import Guard, constant, number_of, rewrite
from spirvana.schedule.expr.scalars import INDEX_LIMIT, apply, is_op, predicate_of, to_index

_NEGATED = {"slt": "sge", "sle": "sgt", "sgt": "sle", "sge": "slt"}
_MIRRORED = {"slt": "sgt", "sle": "sge", "sgt": "slt", "sge": "sle"}
_EQUALITIES = {"eq": True, "oeq": True, "ueq": True, "ne": False, "one": False, "une": False}


class Visibility(NamedTuple):
    """A key has no weight if it is below one of `firsts`, or not below one of `ends`."""

    firsts: list[Expr]
    ends: list[Expr]
    inner_score: Expr  # The score of the keys in between, without the comparisons.


def visibility(score: Expr, key: Var) -> Visibility:
    firsts: list[Expr] = []
    ends: list[Expr] = []
    known = {}
    for comparison, holds in _needed_for_weight(score):
        found = _as_limit(comparison, holds, key)
        if found:
            predicate, limit = found
            if predicate in ("sle", "sgt"):  # The limit itself is on the lower side.
                limit += 1
            limits = ends if predicate in ("slt", "sle") else firsts
            limits.append(limit)
            known[comparison] = constant(holds, I1)
    return Visibility(firsts, ends, rewrite(score, lambda _: None, known))


def _is_choice(expr: Expr) -> bool:
    return is_op(expr, "arith.select") or isinstance(expr, Guard)


def _needed_for_weight(score: Expr) -> Iterator[tuple[Expr, bool]]:
    """Comparisons, each with the outcome that it has wherever the score is not -∞."""
    if is_op(score, "arith.addf", "arith.extf", "arith.truncf"):
        for term in score.args:
            yield from _needed_for_weight(term)
    elif is_op(score, "arith.mulf", "arith.divf") and (number_of(score.args[1]) or 0) > 0:
        yield from _needed_for_weight(score.args[0])
    elif _is_choice(score):
        condition, then, otherwise = score.args
        for holds, kept, dropped in ((True, then, otherwise), (False, otherwise, then)):
            if number_of(dropped) == -math.inf:
                yield from _implied(condition, holds)
                yield from _needed_for_weight(kept)


def _implied(condition: Expr, holds: bool) -> Iterator[tuple[Expr, bool]]:
    """The comparisons whose outcome follows from that of `condition`."""
    if is_op(condition, "arith.andi" if holds else "arith.ori"):
        for part in condition.args:
            yield from _implied(part, holds)
    elif is_op(condition, "arith.xori") and condition.args[1].constant:
        yield from _implied(condition.args[0], not holds)
    elif _is_choice(condition):
        test, then, otherwise = condition.args
        for is_taken, kept, dropped in ((True, then, otherwise), (False, otherwise, then)):
            if dropped.constant is not None and bool(dropped.constant) != holds:
                yield from _implied(test, is_taken)
                yield from _implied(kept, holds)
    elif predicate_of(condition) in _EQUALITIES:
        # A triangle of ones that is compared with 0: `select(test, 1, 0) == 0`.
        mask, wanted = condition.args[0], number_of(condition.args[1])
        if _is_choice(mask) and wanted is not None:
            first, second = map(number_of, mask.args[1:])
            if None not in (first, second) and (first == wanted) != (second == wanted):
                is_equal = holds == _EQUALITIES[predicate_of(condition)]
                yield from _implied(mask.args[0], is_equal == (first == wanted))
    elif predicate_of(condition) in _NEGATED:
        yield condition, holds


def _as_limit(comparison: Expr, holds: bool, key: Var) -> tuple[str, Expr] | None:
    """The comparison in the form `key <predicate> limit`, where the limit is an index."""
    predicate = predicate_of(comparison) if holds else _NEGATED[predicate_of(comparison)]
    left, right = comparison.args
    for side, other, relation in ((left, right, predicate), (right, left, _MIRRORED[predicate])):
        if left.type is INDEX:
            limit = other - side + key
            if key not in limit.free:
                return relation, limit
        is_key = is_op(side, "arith.index_cast") and side.args[0] is key
        if is_key and key not in other.free and other.type in (I32, I64):
            least, most = constant(-1, other.type), constant(INDEX_LIMIT - 2, other.type)
            limit = apply("arith.minsi", (apply("arith.maxsi", (other, least)), most))
            return relation, to_index(limit)
    return None
