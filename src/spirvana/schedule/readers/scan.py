"""`tm_tensor.scan`, as short loops within blocks, on top of a scan of the blocks' totals."""

from __future__ import annotations

from collections.abc import Sequence

from spirvana import ir
from spirvana.ir import F32, Operation
from spirvana.schedule.expr.algebra import Expr, Var, index, variable
from spirvana.schedule.expr.combiners import COMBINERS, is_widened
from spirvana.schedule.expr.nodes import accumulator, fold, guard, substitute
from spirvana.schedule.expr.scalars import apply, is_op, less
from spirvana.schedule.graph.tensors import Graph, Tensor, moved
from spirvana.schedule.readers.tensor import converted, same_shape
from spirvana.schedule.readers.translation import Translation

_BLOCK = 32
_DYNAMIC_LEVELS = 2  # Leaves a thousand totals of a million elements for the last level.


def scan(t: Translation, op: Operation) -> Sequence[Tensor]:
    graph, axis = t.graph, op.attr("dimension", ir.IntegerAttr).value
    source, output, first = map(t.tensor, op.operands)
    shape, element = same_shape(graph, [source, output]), source.element
    for sizes in zip([*shape[:axis], *shape[axis + 1 :]], first.shape, strict=True):
        graph.same(*sizes)

    def shifted(indices: Sequence[Expr]) -> Expr:
        earlier = graph.read(source, moved(indices, axis, indices[axis] - 1))
        initial = graph.read(first, [*indices[:axis], *indices[axis + 1 :]])
        return guard(less(index(0), indices[axis]), earlier, initial)

    terms = source if op.attr("inclusive", ir.IntegerAttr).value else graph.define(shape, shifted)
    operands = [accumulator(element), accumulator(element)]
    (combined,) = t.body(op.body, operands)
    levels = 0
    if is_op(combined, *COMBINERS) and {*combined.args} == {*operands}:
        length = shape[axis].constant
        levels = _DYNAMIC_LEVELS if length is None else _levels(length)
        if is_widened(combined.data.name, element):
            terms, operands = converted(graph, terms, F32), [accumulator(F32), accumulator(F32)]
            combined = apply(combined.data.name, operands)
    result = converted(graph, _Scan(graph, axis, operands, combined).run(terms, levels), element)

    def last(indices: Sequence[Expr]) -> Expr:
        value = graph.read(result, [*indices[:axis], shape[axis] - 1, *indices[axis:]])
        return guard(less(index(0), shape[axis]), value, graph.read(first, indices))

    return [result, graph.define(first.shape, last)]


def _levels(length: int) -> int:
    return 0 if length <= 2 * _BLOCK else 1 + _levels(length // _BLOCK)


class _Scan:
    """`combined` is an expression of two `operands`: the total so far, and the next term."""

    def __init__(self, graph: Graph, axis: int, operands: Sequence[Var], combined: Expr) -> None:
        self.graph = graph
        self.axis = axis
        self.operands = operands
        self.combined = combined

    def run(self, terms: Tensor, levels: int) -> Tensor:
        graph, axis = self.graph, self.axis
        if not levels:
            return graph.define(terms.shape, lambda i: self._total(terms, i, index(0), i[axis]))
        blocks = graph.define(
            moved(terms.shape, axis, terms.shape[axis] // _BLOCK),
            lambda i: self._total(terms, i, i[axis] * _BLOCK, index(_BLOCK - 1)),
        )
        carries = self.run(blocks, levels - 1)

        def element(indices: Sequence[Expr]) -> Expr:
            block, within = indices[axis] // _BLOCK, indices[axis] % _BLOCK
            total = self._total(terms, indices, block * _BLOCK, within)
            carry = graph.read(carries, moved(indices, axis, block - 1))
            return guard(less(index(0), block), self._combine(carry, total), total)

        return graph.define(terms.shape, element)

    def _combine(self, *values: Expr) -> Expr:
        return substitute(self.combined, dict(zip(self.operands, values, strict=True)))

    def _total(self, terms: Tensor, indices: Sequence[Expr], start: Expr, further: Expr) -> Expr:
        """The term at `start`, combined with the `further` ones after it."""
        step, total = variable(further), accumulator(terms.element)
        first, term = (
            self.graph.read(terms, moved(indices, self.axis, position))
            for position in (start, start + step + 1)
        )
        return fold(step, [total], [first], [self._combine(total, term)], 0)
