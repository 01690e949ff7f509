"""`tm_tensor.scan`: one pass if its op is known to be associative, else a loop for each result."""

from __future__ import annotations

from collections.abc import Sequence

from spirvana import ir
from spirvana.ir import F32, Operation
from spirvana.schedule.expr.algebra import Expr, index, variable
from spirvana.schedule.expr.combiners import COMBINERS, is_widened
from spirvana.schedule.expr.nodes import accumulator, fold, guard, substitute
from spirvana.schedule.expr.ordering import Scan
from spirvana.schedule.expr.scalars import ScalarOp, apply, is_op, less
from spirvana.schedule.graph.tensors import LazyTensor, moved
from spirvana.schedule.readers.tensor import same_shape
from spirvana.schedule.readers.translation import Translation


def scan(t: Translation, op: Operation) -> Sequence[LazyTensor]:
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
    is_associative = is_op(combined, *COMBINERS) and {*combined.args} == {*operands}

    def total(indices: Sequence[Expr]) -> Expr:
        if isinstance(combined, ScalarOp) and is_associative and element is not ir.INDEX:
            name, step = combined.data.name, variable(graph.canonical(shape[axis]))
            term = graph.read(terms, moved(indices, axis, step))
            if not is_widened(name, element):
                return Scan(element, (step, indices[axis], term), name)
            wide = Scan(F32, (step, indices[axis], apply("arith.extf", [term], F32)), name)
            return apply("arith.truncf", [wide], element)
        step = variable(indices[axis])
        start, term = (graph.read(terms, moved(indices, axis, at)) for at in (index(0), step + 1))
        return fold(step, operands[:1], [start], [substitute(combined, {operands[1]: term})], 0)

    result = graph.define(shape, total)

    def last(indices: Sequence[Expr]) -> Expr:
        value = graph.read(result, [*indices[:axis], shape[axis] - 1, *indices[axis:]])
        return guard(less(index(0), shape[axis]), value, graph.read(first, indices))

    return [result, graph.define(first.shape, last)]
