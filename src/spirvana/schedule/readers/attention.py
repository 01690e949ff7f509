"""Softmax and `tm_tensor.attention`, spelt out as the reductions that they consist of."""

from __future__ import annotations

from collections.abc import Sequence

from spirvana.ir import BF16, F16, F32, I1, I32, FloatAttr, Operation
from spirvana.schedule.expr.algebra import Expr, Var, index, variable
from spirvana.schedule.expr.combiners import identity, reduction
from spirvana.schedule.expr.nodes import constant
from spirvana.schedule.expr.scalars import apply, compare, select
from spirvana.schedule.graph.tensors import Graph, LazyTensor, moved
from spirvana.schedule.readers.tensor import converted
from spirvana.schedule.readers.translation import Translation


def softmax(graph: Graph, source: LazyTensor, axis: int) -> LazyTensor:
    """A long row's sum does not fit in 16 bits, so those are widened, and rounded at the end."""
    if source.element in (F16, BF16):
        return converted(graph, softmax(graph, converted(graph, source, F32), axis), source.element)
    shape = [graph.canonical(size) for size in source.shape]

    def along(name: str, tensor: LazyTensor, first: Expr) -> LazyTensor:
        step = variable(shape[axis])
        return graph.define(
            moved(shape, axis, index(1)),
            lambda i: reduction(name, step, first, graph.read(tensor, moved(i, axis, step))),
        )

    def against(name: str, tensor: LazyTensor, totals: LazyTensor, indices: Sequence[Expr]) -> Expr:
        total = graph.read(totals, moved(indices, axis, index(0)))
        return apply(name, (graph.read(tensor, indices), total))

    peaks = along("arith.maximumf", source, identity("arith.maximumf", source.element))
    powers = graph.define(
        shape, lambda i: apply("math.exp", [against("arith.subf", source, peaks, i)])
    )
    sums = along("arith.addf", powers, constant(0, source.element))

    def share(indices: Sequence[Expr]) -> Expr:
        """One division for a row. The sum lies between 1 and its length, so that is safe."""
        total = graph.read(sums, moved(indices, axis, index(0)))
        inverse = apply("arith.divf", (constant(1, source.element), total))
        return apply("arith.mulf", (graph.read(powers, indices), inverse))

    return graph.define(shape, share)


def attention(t: Translation, op: Operation) -> Sequence[LazyTensor]:
    """`softmax(query × keyᵀ × scale + mask) × value`, in at least 32 bits.

    `graph.attention` makes one kernel of these steps again, as it does of a model's own spelling.
    """
    graph = t.graph
    *inputs, output = map(t.tensor, op.operands)
    element = F32 if output.element in (F16, BF16) else output.element
    query, key, value = inputs[:3]
    *batch, queries, depth = query.shape
    keys, width = value.shape[-2:]
    for tensor, matrix in (
        (key, [keys, depth]),
        (value, [keys, width]),
        (output, [queries, width]),
    ):
        for sizes in zip([*batch, *matrix], tensor.shape, strict=True):
            graph.same(*sizes)
    shape, zero = [*batch, queries, keys], constant(0, element)
    nothing = identity("arith.maximumf", element)

    def sum_of_products(step: Var, *factors: Expr) -> Expr:
        wide = [x if x.type is element else apply("arith.extf", [x], element) for x in factors]
        return reduction("arith.addf", step, zero, apply("arith.mulf", wide))

    def products(indices: Sequence[Expr]) -> Expr:
        *outer, row, column = indices
        step = variable(graph.canonical(depth))
        factors = graph.read(query, [*outer, row, step]), graph.read(key, [*outer, column, step])
        return sum_of_products(step, *factors)

    unscaled = graph.define(shape, products)
    if "scale" in op.attributes:
        scale = constant(op.attr("scale", FloatAttr).value, element)
    else:
        count = apply("arith.sitofp", [apply("arith.index_cast", [depth], I32)], element)
        scale = apply("math.rsqrt", [count])
    scores = graph.define(shape, lambda i: apply("arith.mulf", (graph.read(unscaled, i), scale)))
    for mask in inputs[3:]:
        scores = _masked(graph, scores, mask, nothing)
    shares = softmax(graph, scores, len(shape) - 1)

    def share(indices: Sequence[Expr]) -> Expr:
        """As in PyTorch, a query that may see no key gives zeros, and not NaN."""
        is_masked = compare("oeq", graph.read(scores, indices), nothing)
        return select(is_masked, zero, graph.read(shares, indices))

    # As in PyTorch's GPU kernels, the weights are rounded to the type of the values.
    weights = converted(graph, graph.define(shape, share), value.element)

    def mixture(indices: Sequence[Expr]) -> Expr:
        *outer, row, column = indices
        step = variable(graph.canonical(keys))
        factors = (
            graph.read(weights, [*outer, row, step]),
            graph.read(value, [*outer, step, column]),
        )
        return sum_of_products(step, *factors)

    return [converted(graph, graph.define(output.shape, mixture), output.element)]


def _masked(graph: Graph, scores: LazyTensor, mask: LazyTensor, nothing: Expr) -> LazyTensor:
    for size, given in zip(scores.shape, mask.shape, strict=True):
        if given.constant != 1:
            graph.same(size, given)
    mask = mask if mask.element is I1 else converted(graph, mask, scores.element)

    def element(indices: Sequence[Expr]) -> Expr:
        pairs = zip(indices, mask.shape, strict=True)
        entry = graph.read(mask, [index(0) if size.constant == 1 else i for i, size in pairs])
        score = graph.read(scores, indices)
        if mask.element is I1:
            return select(entry, score, nothing)
        return apply("arith.addf", (score, entry))

    return graph.define(scores.shape, element)
