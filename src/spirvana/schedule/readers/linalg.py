"""Structured `linalg` ops and `linalg.softmax`, on tensors or memrefs, as lazy tensors."""

from __future__ import annotations

from collections.abc import Sequence

from spirvana import ir
from spirvana.dialects.linalg import Structure, structure
from spirvana.ir import AffineDim, Operation
from spirvana.schedule.expr.algebra import Div, Expr, Mod, Var, bounds, variable
from spirvana.schedule.expr.combiners import Recurrence, last_value
from spirvana.schedule.expr.job import Job, count, spread
from spirvana.schedule.expr.nodes import Checked, accumulator, substitute, walk
from spirvana.schedule.expr.scalars import compare
from spirvana.schedule.graph import memory
from spirvana.schedule.graph.tensors import Graph, LazyTensor, loop_indices, variables_of
from spirvana.schedule.readers.tensor import require_inside, same_shape
from spirvana.schedule.readers.translation import Translation, evaluate_affine, is_scalar


def structured(t: Translation, op: Operation) -> Sequence[LazyTensor]:
    form = structure(op)
    values = [*form.inputs, *form.outputs]
    tensors = {v: t.tensor(v) for v in dict.fromkeys(values) if not is_scalar(v.type)}
    operands = [tensors.get(value) for value in values]
    t.loops = loops = loop_indices(_extents(t.graph, op, form, operands))
    indices = [[evaluate_affine(expr, loops) for expr in map_.results] for map_ in form.maps]
    _check_windows(t.graph, form, operands, indices, loops)

    inputs = [
        t.graph.read(tensors[value], at) if value in tensors else t.scalar(value)
        for value, at in zip(form.inputs, indices, strict=False)
    ]
    outputs = [tensors[value] for value in form.outputs]
    accumulators = [accumulator(output.element) for output in outputs]
    nexts = t.body(form.body, [*inputs, *accumulators])
    nest = _Nest(t.graph, variables_of(loops), outputs, indices[len(inputs) :], accumulators, nexts)
    on_memrefs = not op.results
    if not nest.is_regular():
        results = outputs if on_memrefs else [memory.copy(t.graph, output) for output in outputs]
        nest.run_in_order(results)
        return () if on_memrefs else results
    results = [nest.result(which) for which in range(len(outputs))]
    if not on_memrefs:
        return results
    for output, result in zip(outputs, results, strict=True):
        memory.assign(t.graph, output, result)
    return ()


def _extents(
    graph: Graph, op: Operation, form: Structure, operands: Sequence[LazyTensor | None]
) -> list[Expr]:
    found: dict[int, tuple[Expr, str]] = {}
    for number, (tensor, map_) in enumerate(zip(operands, form.maps, strict=True)):
        for axis, expr in enumerate(map_.results):
            if tensor and isinstance(expr, AffineDim):
                size, role = tensor.shape[axis], f"dimension {axis} of operand {number}"
                first, first_role = found.setdefault(expr.position, (size, role))
                if graph.same(first, size, (first_role, role)) is not first:
                    found[expr.position] = size, role
    if len(found) < len(form.iterators):
        raise op.invalid("has a loop whose length no operand gives")
    return [graph.canonical(found[loop][0]) for loop in range(len(found))]


def _check_windows(
    graph: Graph,
    form: Structure,
    operands: Sequence[LazyTensor | None],
    indices: Sequence[list[Expr]],
    loops: Sequence[Expr],
) -> None:
    """An index such as `2 * d0 + d1` must stay inside its operand.

    Only the bounds of a linear one are sure to be reached, so the kernel checks any other.
    """
    steps = count(variables_of(loops))
    for tensor, map_, at in zip(operands, form.maps, indices, strict=True):
        for axis, expr in enumerate(map_.results):
            if tensor is None or isinstance(expr, AffineDim):
                continue
            position, size = at[axis], graph.canonical(tensor.shape[axis])
            if not any(isinstance(part, Div | Mod) and part.free for part in walk(position)):
                for end in filter(None, bounds(position)):
                    require_inside(graph, end, size, steps)
            elif not (is_inside := compare("ult", position, size)).constant:
                message = f"{graph.subject}: an index is outside {graph.describe(size)}"
                at[axis] = Checked(ir.INDEX, (is_inside, position), message)


class _Nest:
    """The loops of a structured op, and how their body updates each output."""

    def __init__(
        self,
        graph: Graph,
        loops: Sequence[Var],
        outputs: Sequence[LazyTensor],
        indices: Sequence[Sequence[Expr]],
        accumulators: Sequence[Var],
        nexts: Sequence[Expr],
    ) -> None:
        self.graph = graph
        self.loops = tuple(loops)
        self.outputs = outputs
        self.indices = indices
        self.accumulators = accumulators
        self.nexts = nexts

    def _peers(self, which: int) -> list[int]:
        """The outputs whose elements are visited together with this one's."""
        return [
            i
            for i, at in enumerate(self.indices)
            if {*at} & {*self.loops} == {*self.indices[which]} & {*self.loops}
        ]

    def is_regular(self) -> bool:
        """Whether each output element depends only on the steps that its own indices select."""
        for which, (output, at) in enumerate(zip(self.outputs, self.indices, strict=True)):
            moving = [
                position
                for position, size in zip(at, output.shape, strict=True)
                if position.constant != 0 or self.graph.canonical(size).constant != 1
            ]
            if len(moving) != len(set(moving).intersection(self.loops)):
                return False
            own = {self.accumulators[i] for i in self._peers(which)}
            if not self.nexts[which].free.intersection(self.accumulators) <= own:
                return False
        return True

    def result(self, which: int) -> LazyTensor:
        graph, shape, at = self.graph, self.outputs[which].shape, self.indices[which]
        peers = self._peers(which)
        accumulators = [self.accumulators[i] for i in peers]
        firsts = [graph.read(self.outputs[i], self.indices[i]) for i in peers]

        def as_tensor(value: Expr) -> LazyTensor:
            def element(indices: Sequence[Expr]) -> Expr:
                pairs = zip(at, indices, strict=True)
                return substitute(value, {var: new for var, new in pairs if isinstance(var, Var)})

            return graph.define(shape, element)

        reduced = [loop for loop in self.loops if loop not in at]
        if not reduced:
            return as_tensor(
                substitute(self.nexts[which], dict(zip(accumulators, firsts, strict=True)))
            )
        step = variable(count(reduced))
        nexts = [substitute(self.nexts[i], spread(step, reduced)) for i in peers]
        recurrence = Recurrence(step, accumulators, firsts, nexts)
        return as_tensor(
            last_value(
                recurrence, peers.index(which), lambda value: graph.read(as_tensor(value), at)
            )
        )

    def run_in_order(self, buffers: Sequence[LazyTensor]) -> None:
        places = tuple(map(memory.place, buffers, self.indices))
        current = dict(zip(self.accumulators, places, strict=True))
        values = tuple(substitute(update, current) for update in self.nexts)
        self.graph.update(Job(self.loops, (), places, values, serial=True))


def softmax(t: Translation, op: Operation) -> Sequence[LazyTensor]:
    from spirvana.schedule.readers import attention

    graph, axis = t.graph, op.attr("dimension", ir.IntegerAttr).value
    source, output = map(t.tensor, op.operands)
    if not isinstance(source.element, ir.FloatType):
        raise op.unsupported(f"needs floats, not {source.element}")
    same_shape(graph, [source, output])
    result = attention.softmax(graph, source, axis)
    if op.results:
        return [result]
    memory.assign(graph, output, result)
    return ()
