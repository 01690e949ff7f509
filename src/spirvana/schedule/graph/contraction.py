"""A reduction seen as a batch of matrix products. A convolution is one, over gathered inputs."""

from __future__ import annotations

from typing import NamedTuple

from spirvana.ir import ComplexType, FloatType, IntegerType
from spirvana.schedule.expr.algebra import Expr, Var
from spirvana.schedule.expr.job import Job, count, distance, is_wide, main_load
from spirvana.schedule.expr.nodes import FlatRead, Reduce, find, walk
from spirvana.schedule.expr.scalars import is_op

_PRODUCTS = {"arith.addf": "arith.mulf", "arith.addi": "arith.muli"}


def factors_of(total: Reduce) -> tuple[Expr, Expr] | None:
    """The two sides of a sum of products, if each has an index that the other lacks."""
    has_type = isinstance(total.type, FloatType | IntegerType) and total.type.width in (32, 64)
    if not (has_type and total.data in _PRODUCTS and is_op(total.body, _PRODUCTS[total.data])):
        return None
    left, right = total.body.args
    is_product = (
        total.var in left.free & right.free and left.free - right.free and right.free - left.free
    )
    return (left, right) if is_product else None


class Operand(NamedTuple):
    """One side of the product: `value` depends on the batch, on `own` and on `depth`."""

    value: Expr
    own: tuple[Var, ...]
    depth: Var

    @property
    def size(self) -> Expr:
        return count(self.own)

    @property
    def runs_along_depth(self) -> bool:
        if not self.own:
            return True
        load = main_load(self.value, self.depth)
        if load is None or distance(load, self.own[-1]) in (1, 2):
            return False
        return distance(load, self.depth) == 1

    def is_wide(self, width: int) -> bool:
        """Whether it can be loaded in vectors, in the direction in which it runs."""
        load = main_load(self.value, self.depth)
        return bool(
            load and is_wide(load, [self.depth] if self.runs_along_depth else self.own, width)
        )


class Contraction(NamedTuple):
    """The result is contiguous along the right side's own variables, if along either's."""

    job: Job
    total: Reduce
    batch: tuple[Var, ...]
    left: Operand
    right: Operand
    twin: Contraction | None = None  # A second product in the job, with the same left side.

    @property
    def products(self) -> list[Contraction]:
        return [self, self.twin] if self.twin else [self]

    def wide_accesses(self, width: int) -> int:
        output = is_wide(self.job.place, self.right.own, 4)
        return self.left.is_wide(width) + self.right.is_wide(width) + output


def as_contraction(job: Job) -> Contraction | None:
    totals = find(job.value, Reduce)
    return _contraction(job, totals[0]) if len(totals) == 1 else None


def as_twins(job: Job) -> Contraction | None:
    totals = job.totals
    if len(totals) != 2 or any(find(total.body, Reduce) for total in totals):
        return None
    first, second = (_contraction(job, total) for total in totals)
    if not (first and second and first.left == second.left and first.right.own == second.right.own):
        return None
    return first._replace(twin=second)


def _contraction(job: Job, total: Reduce) -> Contraction | None:
    factors = None if job.inner else factors_of(total)
    if factors is None or any(isinstance(part.type, ComplexType) for part in walk(job.roots)):
        return None
    sides = [
        Operand(own, tuple(var for var in job.outer if var in own.free - other.free), total.var)
        for own, other in (factors, factors[::-1])
    ]
    if not all(side.own and find(side.value, FlatRead) for side in sides):
        return None
    left, right = sorted(sides, key=lambda side: job.outer.index(side.own[-1]))
    batch = tuple(var for var in job.outer if var not in left.own + right.own)
    return Contraction(job, total, batch, left, right)
