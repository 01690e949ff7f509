"""Recognizes the reductions that may be reordered. Any other keeps its sequential order."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

from spirvana.ir import BF16, F16, F32, F64, I32, FloatType, IntegerType, Type
from spirvana.schedule.expr.algebra import Expr, Var, clamp
from spirvana.schedule.expr.nodes import (
    Access,
    Const,
    Reduce,
    constant,
    find,
    guard,
    number_of,
    substitute,
)
from spirvana.schedule.expr.scalars import (
    INDEX_LIMIT,
    all_of,
    apply,
    compare,
    is_op,
    less,
    predicate_of,
    select,
    to_index,
)
from spirvana.schedule.expr.wide_indices import wide_fold


class Combiner(NamedTuple):
    subgroup_operation: str
    identity: Callable[[int], float]  # Of the type's width.
    is_idempotent: bool = True


COMBINERS = {
    "arith.addf": Combiner("add", lambda _: -0.0, is_idempotent=False),
    "arith.addi": Combiner("add", lambda _: 0, is_idempotent=False),
    "arith.mulf": Combiner("mul", lambda _: 1.0, is_idempotent=False),
    "arith.muli": Combiner("mul", lambda _: 1, is_idempotent=False),
    "arith.xori": Combiner("xor", lambda _: 0, is_idempotent=False),
    "arith.andi": Combiner("and", lambda _: -1),
    "arith.ori": Combiner("or", lambda _: 0),
    "arith.maximumf": Combiner("maximumf", lambda _: -math.inf),
    "arith.minimumf": Combiner("minimumf", lambda _: math.inf),
    "arith.maxnumf": Combiner("maxnumf", lambda _: math.nan),
    "arith.minnumf": Combiner("minnumf", lambda _: math.nan),
    "arith.maxsi": Combiner("maxsi", lambda width: -(1 << (width - 1))),
    "arith.minsi": Combiner("minsi", lambda width: (1 << (width - 1)) - 1),
    "arith.maxui": Combiner("maxui", lambda _: 0),
    "arith.minui": Combiner("minui", lambda _: -1),
}

# For `candidate <predicate> best`: the op that finds the winner, and the one that NaN sticks to.
_CONTESTS = {
    "ogt": ("arith.maxnumf", "arith.maximumf"),
    "olt": ("arith.minnumf", "arith.minimumf"),
    "sgt": ("arith.maxsi", "arith.maxsi"),
    "slt": ("arith.minsi", "arith.minsi"),
}
_LOWEST: dict[Type, float] = {F32: -3.4028234663852886e38, F64: -sys.float_info.max}
_MIRRORED = {"ogt": "olt", "olt": "ogt", "sgt": "slt", "slt": "sgt"}


class Recurrence(NamedTuple):
    """Accumulators that start at `firsts`, and become `nexts` at each step of `var`."""

    var: Var
    accumulators: Sequence[Var]
    firsts: Sequence[Expr]
    nexts: Sequence[Expr]

    def is_independent(self, expr: Expr) -> bool:
        return expr.free.isdisjoint(self.accumulators)


Keep = Callable[[Expr], Expr]
"""Makes a tensor of a reduction, shaped like the result, and reads it."""


def last_value(recurrence: Recurrence, which: int, keep: Keep) -> Expr:
    return (
        _reorderable(recurrence, which)
        or _first_best(recurrence, which, keep)
        or wide_fold(*recurrence, which)
    )


def identity(name: str, type_: Type) -> Expr:
    assert isinstance(type_, IntegerType | FloatType)
    return constant(COMBINERS[name].identity(type_.width), type_)


def is_widened(name: str, type_: Type) -> bool:
    """Thousands of roundings to 16 bits would leave few digits, so they are put off."""
    return name in ("arith.addf", "arith.mulf") and type_ in (F16, BF16)


def reduction(name: str, var: Var, first: Expr, term: Expr) -> Expr:
    """`first` combined with all the terms."""
    if is_widened(name, term.type):
        factors = term.args if is_op(term, "arith.mulf") else (term,)
        wide = reduce(_multiply, [apply("arith.extf", [factor], F32) for factor in factors])
        total = reduction(name, var, apply("arith.extf", [first], F32), wide)
        return apply("arith.truncf", [total], term.type)
    neutral = identity(name, term.type)
    is_start = isinstance(first, Const) and (
        COMBINERS[name].is_idempotent or number_of(first) == number_of(neutral)
    )
    if var.extent.constant == 0:
        return first
    total = Reduce(term.type, (var, first if is_start else neutral, term), name)
    return total if is_start else apply(name, (first, total))


def peak_of(total: Reduce) -> Reduce | None:
    """For softmax's `Σ exp(x - max x)`, that maximum. One pass can find both: see `rescaled`."""
    if total.data != "arith.addf" or total.type not in (F32, F64):
        return None
    if not (is_op(total.body, "math.exp") and is_op(total.body.args[0], "arith.subf")):
        return None
    score, shift = total.body.args[0].args
    peaks = find(shift, Reduce)
    if len(peaks) != 1 or peaks[0].data not in ("arith.maximumf", "arith.maxnumf"):
        return None
    (peak,) = peaks
    term = substitute(peak.body, {peak.var: total.var})
    if peak.var.extent is not total.var.extent or find(score, Reduce):
        return None
    wide_peak, wide_term = (widened(value, total.type) for value in (peak, term))
    return peak if score is wide_term and shift in (wide_peak, finite(wide_peak)) else None


def best_of(total: Reduce) -> Reduce | None:
    """For argmax spelt as the first or last place where `x == max x`, that maximum (or minimum).

    Each stretch of a row can then find the place of its own best: see `kernels.variants.split`.
    """
    if total.data not in ("arith.minsi", "arith.maxsi") or not is_op(total.body, "arith.select"):
        return None
    wins, place, nowhere = total.body.args
    found = find(wins, Reduce)
    if len(found) != 1 or find(place, Reduce) or nowhere is not identity(total.data, total.type):
        return None
    (best,) = found
    candidate = substitute(best.body, {best.var: total.var})
    known = []
    if best.data in ("arith.maximumf", "arith.minimumf"):
        pairs: list[tuple[Expr, Expr]] = [(candidate, best)]
        if is_op(candidate, "arith.extf"):
            (narrow,) = candidate.args
            pairs.append((narrow, apply("arith.truncf", [best], narrow.type)))
        for value, winner in pairs:
            ties = compare("oeq", value, winner)
            nans = [compare(predicate, value, value) for predicate in ("une", "uno")]
            known += [ties, *(apply("arith.ori", (ties, is_nan)) for is_nan in nans)]
    elif isinstance(best.type, IntegerType) and best.data.startswith(("arith.max", "arith.min")):
        known.append(compare("eq", candidate, best))
    is_plain = best.start is identity(best.data, best.type) and best.var.extent is total.var.extent
    return best if is_plain and wins in known else None


def can_split(totals: Sequence[Reduce]) -> bool:
    """Whether each stretch of a row can be reduced without the others."""
    dependent = (total for total in totals if find(total.body, Reduce))
    return all(peak_of(total) or best_of(total) for total in dependent)


def widened(value: Expr, type_: Type) -> Expr:
    return value if value.type is type_ else apply("arith.extf", [value], type_)


def finite(peak: Expr) -> Expr:
    """A maximum so far that can be subtracted from -∞, even if it is -∞ itself."""
    return apply("arith.maxnumf", (peak, constant(_LOWEST[peak.type], peak.type)))


def rescaled(total: Expr, old_shift: Expr, new_shift: Expr) -> Expr:
    """`Σ exp(x - new_shift)`, if `total` is `Σ exp(x - old_shift)`."""
    factor = apply("math.exp", [apply("arith.subf", (old_shift, new_shift))])
    return _multiply(total, factor)


def stages(totals: Sequence[Reduce]) -> list[list[Reduce]]:
    """Groups a job's reductions into the fewest passes over their rows."""
    passes: list[list[Reduce]] = []
    stage_of: dict[Reduce, int] = {}
    for total in totals:
        peak = peak_of(total)
        needed = [
            stage_of[other] if other is peak else stage_of[other] + 1
            for other in find(total.body, Reduce)
        ]
        stage_of[total] = max(needed, default=0)
        passes += [[] for _ in range(stage_of[total] + 1 - len(passes))]
        passes[stage_of[total]].append(total)
    return passes


def _multiply(left: Expr, right: Expr) -> Expr:
    return apply("arith.mulf", (left, right))


def _operands(expr: Expr, name: str, total: Var) -> list[Expr]:
    """The leaves of a chain of one op, as far as it leads to the accumulator."""
    if total in expr.free and is_op(expr, name):
        return [leaf for arg in expr.args for leaf in _operands(arg, name, total)]
    return [expr]


def _reorderable(recurrence: Recurrence, which: int) -> Expr | None:
    total, update = recurrence.accumulators[which], recurrence.nexts[which]
    if is_op(update, "math.fma"):
        update = apply("arith.addf", (_multiply(*update.args[:2]), update.args[2]))
    elif is_op(update, "arith.subf"):
        update = apply("arith.addf", (update.args[0], apply("arith.negf", update.args[1:])))
    if not (is_op(update, *COMBINERS) and isinstance(total.type, IntegerType | FloatType)):
        return None
    name = update.data.name
    leaves = _operands(update, name, total)
    terms = [leaf for leaf in leaves if leaf is not total]
    if len(terms) != len(leaves) - 1 or not all(map(recurrence.is_independent, terms)):
        return None
    term = reduce(lambda a, b: apply(name, (a, b)), terms)
    return reduction(name, recurrence.var, recurrence.firsts[which], term)


def _first_best(recurrence: Recurrence, which: int, keep: Keep) -> Expr | None:
    """Argmax and its kin: `payload if candidate > best else kept`, where `best` is the maximum.

    The sequential result is the payload of the first best candidate, which plain reductions find.
    """
    var, accumulators, firsts, nexts = recurrence
    if not is_op(nexts[which], "arith.select"):
        return None
    wins, payload, kept = nexts[which].args
    predicate = predicate_of(wins)
    if predicate not in _CONTESTS or kept is not accumulators[which]:
        return None
    candidate, best = wins.args
    if candidate in accumulators:
        candidate, best, predicate = best, candidate, _MIRRORED[predicate]
    is_number = isinstance(best.type, IntegerType | FloatType)
    if not (
        is_number
        and best in accumulators
        and all(map(recurrence.is_independent, (candidate, payload)))
    ):
        return None
    ignoring, sticky = _CONTESTS[predicate]
    first_best, next_best = (part[accumulators.index(best)] for part in (firsts, nexts))
    is_selected = next_best is select(wins, candidate, best)
    if not (is_selected or (is_op(next_best, sticky) and {*next_best.args} == {candidate, best})):
        return None

    position, nowhere = apply("arith.index_cast", [var], I32), constant(INDEX_LIMIT - 1, I32)

    def first_where(condition: Expr) -> Expr:
        return keep(reduction("arith.minsi", var, nowhere, select(condition, position, nowhere)))

    counts = all_of()
    if ignoring != sticky and not is_selected:
        # Nothing wins against a NaN, so the contest ends at the first one.
        counts = less(position, first_where(compare("uno", candidate, candidate)))
    worst = identity(sticky, best.type)
    winner = keep(reduction(ignoring, var, worst, select(counts, candidate, worst)))
    ties = compare("oeq" if isinstance(best.type, FloatType) else "eq", candidate, winner)
    place = clamp(to_index(first_where(all_of(counts, ties))), var.extent)
    choose = select if var.extent.constant or not find(payload, Access) else guard
    return choose(
        compare(predicate, winner, first_best), substitute(payload, {var: place}), firsts[which]
    )
