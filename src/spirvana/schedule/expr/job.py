"""What one kernel has to compute, and how its accesses move through memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

from spirvana.ir import INDEX, FloatType, IntegerType, Type, byte_size
from spirvana.schedule.expr.algebra import (
    Expr,
    Var,
    bounds,
    delinearize,
    index,
    is_multiple,
    linearize,
    product,
    variable,
)
from spirvana.schedule.expr.nodes import FlatRead, Guard, Reduce, find, rewrite, substitute, walk

WIDE_BYTES = 16
"""The widest load or store that GPUs have."""

Loops = tuple[Var, ...]

_COMPONENT = object()
_SHORT_ROW = 8


class Job(NamedTuple):
    """Stores each of `values` to its place, for all values of the variables.

    A place is written as the `FlatRead` that would read it. Reductions depend only on `outer`.
    A place that does not depend on `inner` is stored once for each row. A `serial` job must run
    its steps in order. In any other, no value reads the place of another.
    """

    outer: tuple[Var, ...]
    inner: tuple[Var, ...]
    places: tuple[Expr, ...]
    values: tuple[Expr, ...]
    serial: bool = False

    @property
    def place(self) -> Expr:
        return self.places[0]

    @property
    def value(self) -> Expr:
        return self.values[0]

    @property
    def computed(self) -> Expr:
        """One expression that holds all of its values."""
        return Expr(INDEX, self.values)

    @property
    def totals(self) -> list[Reduce]:
        """Its reductions, each after those that it depends on."""
        return find(self.roots, Reduce)

    @property
    def roots(self) -> Expr:
        """One expression that holds all of the job's."""
        return Expr(INDEX, (*self.outer, *self.inner, *self.places, *self.values))

    def rewrite(self, replace: Callable[[Expr], Expr | None]) -> Job:
        done: dict[Expr, Expr] = {}
        outer, inner, places, values = (
            tuple(rewrite(expr, replace, done) for expr in part)
            for part in (self.outer, self.inner, self.places, self.values)
        )
        return Job(cast(Loops, outer), cast(Loops, inner), places, values, self.serial)


def variables_of(indices: Sequence[Expr]) -> tuple[Var, ...]:
    return tuple(var for var in indices if isinstance(var, Var))


def count(variables: Sequence[Var]) -> Expr:
    return product(var.extent for var in variables)


def spread(position: Expr, variables: Sequence[Var]) -> dict[Var, Expr]:
    """The values of nested loop variables at their `position`th step."""
    indices = delinearize(position, [var.extent for var in variables])
    return dict(zip(variables, indices, strict=True))


def position_of(variables: Sequence[Var]) -> Expr:
    """The number of the present step of nested loops. `spread` undoes it."""
    return linearize(variables, [var.extent for var in variables])


def greatest(size: Expr) -> int | None:
    """A static bound on a size, if it has one."""
    high = bounds(size)[1]
    return None if high is None else high.constant


def component_variable(width: int) -> Var:
    """The variable that makes an expression a vector: it counts the components."""
    return Var(INDEX, (index(width),), _COMPONENT)


def width_of(component: Var) -> int:
    return greatest(component.extent) or 1


def component_of(expr: Expr) -> Var | None:
    return next((var for var in expr.free if var.data is _COMPONENT), None)


def has_wide_access(element: Type) -> bool:
    return isinstance(element, IntegerType | FloatType) and element.width in (8, 16, 32, 64)


def vector_width(job: Job) -> int:
    """How many of the job's widest elements fill a wide access; 1 if it has no vectors."""
    if not all(
        isinstance(e.type, IntegerType | FloatType) or e.type is INDEX for e in walk(job.roots)
    ):
        return 1
    widest = max(byte_size(load.type) for load in find(job.roots, FlatRead))
    return WIDE_BYTES // min(max(widest, 2), 4)


def aligned_start(offset: Expr, component: Var) -> Expr | None:
    """The first offset, if the components are adjacent and aligned to their number."""
    start = offset - component
    return (
        start if component not in start.free and is_multiple(start, width_of(component)) else None
    )


def is_wide(access: Expr, variables: Sequence[Var], width: int) -> bool:
    """Whether the nested variables come in runs of `width` steps that are one access each."""
    return is_multiple(count(variables), width) and starts_wide(access, variables, width)


def starts_wide(access: Expr, variables: Sequence[Var], width: int) -> bool:
    """As `is_wide`, but some steps may be left over at the end."""
    if width == 1 or not has_wide_access(access.type):
        return False
    component = component_variable(width)
    position = variable(count(variables) // width) * width + component
    return (
        aligned_start(substitute(access.args[0], spread(position, variables)), component)
        is not None
    )


def distance(access: Expr, var: Var, steps: int = 1) -> int | None:
    """How far an access moves in the first `steps` of `var`, if that is static."""
    offset = access.args[0]
    origin = dict.fromkeys(offset.free, index(0))
    return (substitute(offset, origin | {var: index(steps)}) - substitute(offset, origin)).constant


def main_load(expr: Expr, var: Var | None = None) -> FlatRead | None:
    """The load that moves the most data: that with the most variables, `var` among them."""
    loads = [load for load in find(expr, FlatRead) if var is None or var in load.free]
    return max(loads, key=lambda load: len(load.free), default=None)


def runs_along(total: Reduce) -> bool:
    """Whether a row is contiguous for longer than a pooling window is."""
    load, length = main_load(total.body, total.var), total.var.extent.constant
    if length is not None and length < _SHORT_ROW:
        return False
    steps = 1 if length is None else min(length, 2 * _SHORT_ROW) - 1
    return load is None or abs(distance(load, total.var, steps) or 0) in (1, steps)


def is_masked(job: Job) -> bool:
    """Whether some steps keep what their place holds. They store nothing: another step may."""
    return isinstance(job.value, Guard) and job.value.args[2] is job.place
