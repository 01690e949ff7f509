"""What `fusion` needs to know of each lazy tensor, found in one pass from first to last."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from spirvana.ir import INDEX, IntegerType, byte_size
from spirvana.schedule.expr.algebra import Expr
from spirvana.schedule.expr.nodes import Access, Guard, Loop, Reduce, walk
from spirvana.schedule.expr.scalars import ScalarOp, is_widening
from spirvana.schedule.graph.contraction import factors_of
from spirvana.schedule.graph.tensors import Graph, LazyTensor, tensor_of

DUPLICATE_COST = 8
"""The most that several kernels each compute for themselves."""
_DECODING_COST = 64
_MOST_INGREDIENTS = 8
_FEWEST_BITS = 2  # Of a quantized element. With fewer, the integers are positions or the like.


class Traits(NamedTuple):
    """Costs count roughly the instructions for one element."""

    cost: int
    total_cost: int  # With all that would be computed along with it.
    sources: frozenset[LazyTensor]
    loop: Loop | None
    is_view: bool  # It only moves or widens elements, which is as cheap as reading a buffer.
    row_length: Expr | None  # Of the reduction that it is an elementwise function of.
    is_epilogue: bool  # It can join the kernel of a loop that nothing else reads.
    deadline: float  # The last time at which the memory that it depends on is unchanged.
    ingredients: frozenset[LazyTensor]  # The buffers and loops' results that it is a function of.
    is_decoded: bool  # It unpacks quantized data, so a buffer of its own would be the larger one.


def cost_of(expr: Expr) -> int:
    """Of the one operation, without its arguments."""
    if not isinstance(expr, ScalarOp) or expr.type is INDEX:
        return 1 if isinstance(expr, Access) else 0
    name = expr.data.name
    if name.startswith("math."):
        return 8
    return 4 if "div" in name or "rem" in name else 1


def is_product(loop: Loop | None) -> bool:
    return isinstance(loop, Reduce) and factors_of(loop) is not None


def is_row_reduction(loop: Loop | None) -> bool:
    return isinstance(loop, Reduce) and not is_product(loop)


def traits_of(graph: Graph) -> dict[LazyTensor, Traits]:
    parts = {t: _parts(t.job.values) for t in graph.tensors if t.job}
    reads = {t: [tensor_of(e) for e in parts[t] if isinstance(e, Access)] for t in parts}
    readers = Counter(source for sources in reads.values() for source in set(sources))
    traits: dict[LazyTensor, Traits] = {}
    for tensor, found in parts.items():
        lazy = [source for source in reads[tensor] if source in traits and not source.pinned]
        private = [traits[source] for source in lazy if readers[source] == 1]
        shared = [traits[source] for source in lazy if readers[source] > 1]
        upstream = [traits[source] for source in lazy]

        # A source that will be computed along with this tensor takes the place of one read.
        cost = sum(map(cost_of, found))
        cheap = [source for source in shared if source.total_cost <= DUPLICATE_COST]
        total = cost + sum(s.total_cost - 1 for s in private + cheap if not s.is_epilogue)

        loops = [expr for expr in found if isinstance(expr, Loop)]
        loop = max(loops, key=lambda expr: isinstance(expr, Reduce), default=None)
        if loop:
            row_length = loop.var.extent if is_row_reduction(loop) else None
        else:
            row_length = next((s.row_length for s in upstream if s.row_length), None)

        # A deadline that has passed already is that source's affair: it will be in a buffer.
        deadlines = [source.deadline for source in upstream if source.deadline > tensor.time]
        deadlines += [graph.writes.next(s.memory, tensor.time) for s in reads[tensor] if s.memory]

        ingredients = frozenset(set(reads[tensor]) - set(lazy)).union(
            *(source.ingredients for source in upstream)
        )
        if loop or len(ingredients) > _MOST_INGREDIENTS:
            ingredients = frozenset([tensor])

        traits[tensor] = Traits(
            cost=cost,
            total_cost=total,
            sources=frozenset(reads[tensor]),
            loop=loop,
            is_view=not loop and len(reads[tensor]) <= 1 and cost <= 1 + _free_cost(found),
            row_length=row_length,
            is_epilogue=bool(loop) or any(source.is_epilogue for source in private),
            deadline=min(deadlines, default=math.inf),
            ingredients=ingredients,
            is_decoded=total <= _DECODING_COST and _unpacks(tensor, ingredients),
        )
    return traits


def _unpacks(tensor: LazyTensor, ingredients: frozenset[LazyTensor]) -> bool:
    """Whether it comes mostly from integers, which with their scales take less room than it."""
    elements = tensor.size.constant
    integers = [each for each in ingredients if isinstance(each.element, IntegerType)]
    if not (elements and integers) or any(each.size.constant is None for each in ingredients):
        return False
    packed, total = max(map(_bytes, integers)), sum(map(_bytes, ingredients))
    return 8 * packed >= _FEWEST_BITS * elements and total <= min(2 * packed, 0.75 * _bytes(tensor))


def _bytes(tensor: LazyTensor) -> int:
    return (tensor.size.constant or 0) * byte_size(tensor.element)


def _parts(values: Sequence[Expr]) -> list[Expr]:
    return [part for value in values for part in walk(value)]


def _free_cost(parts: Sequence[Expr]) -> int:
    """The cost of what a view may do: test indices, as padding does, and widen what it reads."""
    tests = {part for expr in parts if isinstance(expr, Guard) for part in walk(expr.args[0])}
    casts = {expr for expr in parts if is_widening(expr) and isinstance(expr.args[0], Access)}
    return sum(map(cost_of, tests | casts))
