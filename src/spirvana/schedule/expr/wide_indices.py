"""Gives `index` its 64 bits in kernels, which compute with 32.

Sums and products wrap harmlessly: an offset that fits is right whatever its terms were. Only an op
that looks at the size of its operands, such as a division or a comparison, can go wrong. With `i`
below `m`:

    (8*i + 3) // 5    is no greater than an offset into the job's tensors, and stays as it is
    i * n // m        stays in the calls in which the host sees that `m` and `n` are small enough;
                      the others get a kernel with `index_cast(i64(i) * i64(n) // i64(m))`
    ids[i] % 1009     with `i64` ids, is always computed in `i64`
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from spirvana.ir import I1, I64, INDEX, IntegerAttr, IntegerType, Type
from spirvana.scalars.predicates import INTEGER_PREDICATES
from spirvana.schedule.expr.algebra import Clamp, Div, Expr, Mod, Size, Sum, Var, bounds, index
from spirvana.schedule.expr.algebra import product as product_of
from spirvana.schedule.expr.job import Job
from spirvana.schedule.expr.nodes import (
    Access,
    Checked,
    Guard,
    accumulator,
    constant,
    find,
    fold,
    rewrite,
    substitute,
    walk,
)
from spirvana.schedule.expr.scalars import (
    INDEX_LIMIT,
    Operator,
    ScalarOp,
    all_of,
    apply,
    compare,
    is_op,
    to_index,
)

_CASTS = ("arith.index_cast", "arith.index_castui")
# These give one of their operands, or no more than the first.
_CHOICES = ("arith.select", "arith.minsi", "arith.maxsi", "arith.minui", "arith.maxui")
_DIVISIONS = ("arith.divsi", "arith.floordivsi", "arith.ceildivsi")
_BITWISE = ("arith.andi", "arith.ori", "arith.xori")
_SAME_IF_OPERANDS_FIT = (
    *_CHOICES,
    *_DIVISIONS,
    *_BITWISE,
    "arith.remsi",
    "arith.cmpi",
    "arith.index_cast",
)
_MOST_TENSORS = 8  # An index this many times a tensor's size is still taken to be an offset.
_ANY = 2**63

Magnitude = dict[tuple[Expr, ...], float]
"""A bound on an index's absolute value: a polynomial in those of the host's values."""


class WideOp(ScalarOp):
    """An op on `i64`, which must not be simplified to one on indices again."""

    __slots__ = ()

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return WideOp(self.type, tuple(args), self.data)


class Widths(NamedTuple):
    narrow: Job
    fits: Expr  # When the host may launch `narrow`.
    wide: Job
    limits: list[Expr]  # These must be below `INDEX_LIMIT`, and are unless tensors nearly reach it.


def choose_widths(job: Job, sizes: Iterable[Expr]) -> Widths:
    """`sizes` are known to be below `INDEX_LIMIT`."""
    operands = {expr: _telling_operands(expr) for expr in walk(job.roots)}
    stored = {value: [value] for value in job.values if value.type is INDEX}
    ranges = _Ranges(job, sizes)
    always: set[Expr] = set()
    doubts: dict[Expr, Magnitude] = {}
    limits: dict[Expr, None] = {}
    for expr, telling in [*operands.items(), *stored.items()]:
        if telling and isinstance(expr, ScalarOp) and not is_op(expr, *_SAME_IF_OPERANDS_FIT):
            always.add(expr)
            continue
        for magnitude in map(ranges.of, telling):
            if _at(magnitude, 1) >= INDEX_LIMIT:
                always.add(expr)
            elif (tensors := ranges.in_tensors(magnitude)) > _MOST_TENSORS:
                doubts[expr] = _greater(doubts.get(expr, {}), magnitude)
            elif tensors > 1:
                terms = (product_of(atoms) * math.ceil(n) for atoms, n in magnitude.items())
                limits[sum(terms, index(0))] = None
    narrow = _widen_job(job, always)
    if not doubts:
        return Widths(narrow, all_of(), narrow, list(limits))
    most = INDEX_LIMIT
    while any(_at(magnitude, most) >= INDEX_LIMIT for magnitude in doubts.values()):
        most //= 2
    atoms = {atom: None for magnitude in doubts.values() for term in magnitude for atom in term}
    fits = all_of(*(compare("ule", atom + most, 2 * most) for atom in atoms))
    return Widths(narrow, fits, _widen_job(job, always.union(doubts)), list(limits))


def wide_fold(
    var: Var, accumulators: Sequence[Var], firsts: Sequence[Expr], nexts: Sequence[Expr], which: int
) -> Expr:
    """As `fold`, for a loop of the program's: nothing bounds the indices that it carries."""
    wide = {total: accumulator(I64) for total in accumulators if total.type is INDEX}
    narrowed = {total: to_index(carried) for total, carried in wide.items()}
    nexts = [_as_i64(substitute(update, narrowed)) for update in nexts]
    carried = [wide.get(total, total) for total in accumulators]
    last = fold(var, carried, [_as_i64(first) for first in firsts], nexts, which)
    return to_index(last) if accumulators[which] in wide else last


def _as_i64(value: Expr) -> Expr:
    return apply("arith.index_cast", [value], I64) if value.type is INDEX else value


def _telling_operands(expr: Expr) -> Sequence[Expr]:
    """The indices of which the op needs more than the low bits."""
    if expr.on_host and not isinstance(expr, ScalarOp):
        return ()
    if isinstance(expr, Div | Mod):
        return expr.args
    if not isinstance(expr, ScalarOp) or expr.data.name == "arith.select":
        return ()
    # The host has 64 bits, but leaves to the kernel a division that may be by zero.
    if expr.on_host and not any(
        "div" in op.data.name or "rem" in op.data.name for op in find(expr, ScalarOp)
    ):
        return ()
    return [arg for arg in expr.args if arg.type is INDEX]


def _at(magnitude: Magnitude, most: int) -> float:
    """Its value if no host value is greater than `most`."""
    return sum(n * most ** len(atoms) for atoms, n in magnitude.items())


def _greater(first: Magnitude, second: Magnitude) -> Magnitude:
    return {atoms: max(first.get(atoms, 0), second.get(atoms, 0)) for atoms in first | second}


class _Ranges:
    def __init__(self, job: Job, sizes: Iterable[Expr]) -> None:
        self._known: dict[Expr, Magnitude] = {}
        dimensions = find(job.roots, Size)
        for size in dimensions:
            # A host value is as small as a size that differs from it by a constant.
            if isinstance(size.data, Sum) and len(size.data.args) == 1:
                (atom,) = size.data.args
                if (difference := (size.data - atom).constant) is not None:
                    self._known[atom] = {(size,): 1, (): abs(difference)}
        self._sizes = [term for size in (*sizes, *dimensions) for term in self.of(size).items()]

    def in_tensors(self, magnitude: Magnitude) -> float:
        """How many times the greatest of the known sizes it may be."""

        def share(atoms: tuple[Expr, ...], coefficient: float) -> float:
            covering = [
                n
                for size, n in self._sizes
                if n and all(size.count(atom) >= atoms.count(atom) for atom in atoms)
            ]
            return coefficient / max(covering) if covering else math.inf

        total = sum(share(atoms, n) for atoms, n in magnitude.items() if atoms and n)
        is_shifted_far = total > 0 and magnitude.get((), 0) > math.isqrt(INDEX_LIMIT)
        return total + 1 if is_shifted_far else total

    def of(self, expr: Expr) -> Magnitude:
        if expr not in self._known:
            self._known[expr] = self._find(expr)
        return self._known[expr]

    def _find(self, expr: Expr) -> Magnitude:
        low, high = bounds(expr)
        if low is not None and high is not None and expr.free:
            above = {atoms: n for atoms, n in high.terms.items() if n > 0 or not _are_sizes(atoms)}
            below = {atoms: n for atoms, n in low.terms.items() if n < 0 or not _are_sizes(atoms)}
            return _greater(self._polynomial(above), self._polynomial(below))
        if isinstance(expr, Sum):
            return self._polynomial(expr.terms)
        if isinstance(expr, Var):  # Without an extent it is an accumulator of our own.
            return self.of(expr.extent) if expr.args else {}
        if isinstance(expr, Div):
            divisor = expr.args[1].constant or 1
            return {atoms: n / divisor for atoms, n in self.of(expr.args[0]).items()}
        if isinstance(expr, Mod | Clamp | Checked) or is_op(expr, "arith.remsi"):
            return self.of(expr.args[1])
        if is_op(expr, *_DIVISIONS):
            return self.of(expr.args[0])
        if isinstance(expr, Guard) or is_op(expr, *_CHOICES, *_BITWISE):
            greatest = _greater(self.of(expr.args[-2]), self.of(expr.args[-1]))
            return {
                atoms: n * (2 if is_op(expr, *_BITWISE) else 1) for atoms, n in greatest.items()
            }
        if expr.on_host:
            return {(expr,): 1}
        if is_op(expr, *_CASTS) and isinstance(source := expr.args[0].type, IntegerType):
            return {(): 2 ** (source.width - is_op(expr, "arith.index_cast")) - 1}
        if isinstance(expr, Access):
            return {(): INDEX_LIMIT - 1}
        return {(): _ANY} if isinstance(expr, ScalarOp) else {}

    def _polynomial(self, terms: dict[tuple[Expr, ...], int]) -> Magnitude:
        total: Magnitude = {}
        for monomial, coefficient in terms.items():
            term: Magnitude = {(): abs(coefficient)}
            for atom in monomial:
                term = _times(term, self.of(atom))
            for atoms, n in term.items():
                total[atoms] = total.get(atoms, 0) + n
        return total


def _are_sizes(atoms: Sequence[Expr]) -> bool:
    return all(isinstance(atom, Size) for atom in atoms)


def _times(left: Magnitude, right: Magnitude) -> Magnitude:
    total: Magnitude = {}
    for first, a in left.items():
        for second, b in right.items():
            atoms = tuple(sorted(first + second, key=lambda atom: atom.serial))
            total[atoms] = total.get(atoms, 0) + a * b
    return total


def _widen_job(job: Job, marked: set[Expr]) -> Job:
    if not marked:
        return job
    writer = _Widener(marked)
    values = [writer.stored(value) for value in job.values]
    return job.rewrite(writer.narrow)._replace(values=tuple(values))


def _wide_op(name: str, *args: Expr, type_: Type = I64, predicate: str = "") -> Expr:
    number = IntegerAttr(INTEGER_PREDICATES.index(predicate), I64) if predicate else None
    attributes = (("predicate", number),) if number else ()
    return WideOp(type_, args, Operator(name, attributes, (type_,)))


class _Widener:
    """Computes the `marked` ops in `i64`."""

    def __init__(self, marked: set[Expr]) -> None:
        self._marked = marked
        self._narrow: dict[Expr, Expr] = {}
        self._wide: dict[Expr, Expr] = {}

    def narrow(self, expr: Expr) -> Expr:
        """The same value in the same type."""
        return rewrite(expr, self._replace, self._narrow)

    def stored(self, value: Expr) -> Expr:
        if value.type is not INDEX or value not in self._marked:
            return self.narrow(value)
        wide = self.wide(value)
        shifted = _wide_op("arith.addi", wide, constant(INDEX_LIMIT, I64))
        fits = _wide_op("arith.cmpi", shifted, constant(2**32, I64), type_=I1, predicate="ult")
        message = "an element of type index does not fit in the 32 bits of its buffer; use i64"
        return Checked(INDEX, (fits, to_index(wide)), message)

    def _replace(self, expr: Expr) -> Expr | None:
        if expr not in self._marked or not _telling_operands(expr):
            return None
        return to_index(self.wide(expr)) if expr.type is INDEX else self._op(expr)

    def wide(self, expr: Expr) -> Expr:
        """An index as an `i64`, and any other value as it is."""
        if expr not in self._wide:
            self._wide[expr] = self._op(expr) if expr.type is INDEX else self.narrow(expr)
        return self._wide[expr]

    def _op(self, expr: Expr) -> Expr:
        if expr.on_host and not _telling_operands(expr) and not isinstance(expr, Sum):
            return _as_i64(expr)
        if isinstance(expr, Sum):
            return self._sum(expr)
        if isinstance(expr, Div | Mod):
            numerator, divisor = map(self.wide, expr.args)
            quotient = _wide_op("arith.floordivsi", numerator, divisor)
            if isinstance(expr, Div):
                return quotient
            return _wide_op("arith.subi", numerator, _wide_op("arith.muli", quotient, divisor))
        if isinstance(expr, Guard | Checked):
            return type(expr)(I64, tuple(map(self.wide, expr.args)), expr.data)
        if not isinstance(expr, ScalarOp):
            return _as_i64(self.narrow(expr))
        args = tuple(map(self.wide, expr.args))
        types = tuple(I64 if type_ is INDEX else type_ for type_ in expr.data.result_types)
        if is_op(expr, *_CASTS):
            return _resized(args[0], types[0], is_signed=is_op(expr, "arith.index_cast"))
        return WideOp(types[expr.data.result], args, expr.data._replace(result_types=types))

    def _sum(self, expr: Sum) -> Expr:
        terms = []
        for monomial, coefficient in expr.terms.items():
            factors = [self.wide(atom) for atom in monomial]
            if coefficient != 1 or not factors:
                factors.append(constant(coefficient, I64))
            terms.append(reduce(lambda a, b: _wide_op("arith.muli", a, b), factors))
        return reduce(lambda a, b: _wide_op("arith.addi", a, b), terms or [constant(0, I64)])


def _resized(value: Expr, type_: Type, is_signed: bool) -> Expr:
    assert isinstance(value.type, IntegerType) and isinstance(type_, IntegerType)
    if value.type.width == type_.width:
        return value
    if value.type.width > type_.width:
        return _wide_op("arith.trunci", value, type_=type_)
    return _wide_op("arith.extsi" if is_signed else "arith.extui", value, type_=type_)
