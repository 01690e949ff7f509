"""Turns a subgroup's matrices of sums into vectors whose rows and columns are known.

Which thread holds which element of a matrix is the driver's secret, so the matrices pass through
workgroup memory, in *strips* of as many side by side as fit.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce

from spirvana.dialects import memref
from spirvana.ir import F32, I32, MemRefType, Value, VectorType
from spirvana.schedule.expr.algebra import Expr, clamp, index
from spirvana.schedule.expr.job import component_variable
from spirvana.schedule.expr.nodes import FlatRead
from spirvana.schedule.expr.scalars import apply, less
from spirvana.schedule.kernels.builder import as_expr
from spirvana.schedule.kernels.matmul.matrices import SUMS_PER_UNIT, UNIT, Matrices
from spirvana.target import MatrixShape


def drain_units(shape: MatrixShape, subgroups: int, side_by_side: int) -> int:
    """The room for a strip of that many matrices for each subgroup."""
    return subgroups * shape.m * (side_by_side * shape.n // SUMS_PER_UNIT + 1)


class Drain:
    """Deals out `sums`, rows of matrices, in vectors of `width`.

    Each run of `sharers` subgroups holds partial sums of the same elements, which are added.
    Each run of `layers` matrices in a row holds different sums for the same elements.
    """

    def __init__(
        self,
        matrices: Matrices,
        sums: Sequence[Sequence[Value]],
        width: int,
        sharers: int = 1,
        layers: int = 1,
    ) -> None:
        self.matrices = matrices
        self.kernel = kernel = matrices.kernel
        self.width = width
        self.sharers = sharers
        self.layers = layers
        shape, across = matrices.shape, len(sums[0])
        subgroups = kernel.threads // matrices.lanes
        together = max(
            count
            for count in range(layers, across + 1, layers)
            if across % count == 0 and drain_units(shape, subgroups, count) <= matrices.capacity
        )
        self.strips = [row[at : at + together] for row in sums for at in range(0, across, together)]
        self.strips_across = across // together
        self.strip_width = together // layers * shape.n
        self.room = drain_units(shape, 1, together)
        self.pitch = self.room // shape.m
        self.vectors = shape.m * self.strip_width // width  # Of one strip.
        self.readers = sharers * matrices.lanes
        self.steps = -(-self.vectors // self.readers)

    def _number(self, step: Expr) -> Expr:
        """Of the vector of a strip that this thread takes in this step."""
        return step * self.readers + self.matrices.thread % self.readers

    def _in_strip(self, step: Expr) -> tuple[Expr, Expr]:
        element = clamp(self._number(step), index(self.vectors)) * self.width
        return element // self.strip_width, element % self.strip_width

    def _in_block(self, strip: Expr, step: Expr) -> tuple[Expr, Expr]:
        row, column = self._in_strip(step)
        top = strip // self.strips_across * self.matrices.shape.m
        return top + row, strip % self.strips_across * self.strip_width + column

    def read_ahead(self, read: Callable[[Expr, Expr], Value]) -> Callable[[Expr], Value]:
        """Does `read(row, column)` for all this thread's vectors now, so that their waits overlap.

        The result gives each back by its number. Unrolling keeps the array in registers.
        """
        kernel, count = self.kernel, len(self.strips) * self.steps
        array = memref.alloca(kernel.builder, MemRefType((count,), UNIT))
        types = []

        def keep(number: Expr, _: Sequence[Value]) -> None:
            vector = read(*self._in_block(number // self.steps, number % self.steps))
            types.append(vector.type)
            (unit,) = kernel.create("vector.bitcast", [vector], [UNIT])
            kernel.create("memref.store", [unit, array, kernel.evaluate(number)])

        def recall(number: Expr) -> Value:
            unit = kernel.create("memref.load", [array, kernel.evaluate(number)], [UNIT])
            return kernel.create("vector.bitcast", unit, types[:1])[0]

        kernel.loop(count, (), keep, unroll=True)
        return recall

    def run(
        self, finish: Callable[[Expr, Expr, Sequence[Value], Expr], None], is_long: bool
    ) -> None:
        """`finish` gets a row, a column, each layer's vector there, and their number.

        If it `is_long`, its code is not copied for each strip.
        """
        kernel, matrices = self.kernel, self.matrices
        meet = kernel.barrier if self.sharers > 1 else matrices.subgroup_barrier

        def put(strip: Sequence[Value]) -> None:
            for number, matrix in enumerate(strip):
                place, layer = divmod(number, self.layers)
                column = layer * self.strip_width + place * matrices.shape.n
                start = matrices.subgroup * self.room + column // SUMS_PER_UNIT
                matrices.store(matrix, matrices.shared, start, self.pitch)

        def take_strip(strip: Expr, _: Sequence[Value]) -> None:
            def take(step: Expr) -> None:
                sums = [self._total(step, layer) for layer in range(self.layers)]
                finish(*self._in_block(strip, step), sums, strip * self.steps + step)

            def take_if_any(step: Expr, _: Sequence[Value]) -> None:
                kernel.branch(less(self._number(step), self.vectors), partial(take, step))

            kernel.switch(strip, self.strips, put)
            meet()
            kernel.loop(self.steps, (), take_if_any, unroll=True)
            meet()

        kernel.barrier()
        loop = kernel.rolled_loop if is_long else partial(kernel.loop, unroll=True)
        loop(len(self.strips), (), take_strip)

    def _total(self, step: Expr, layer: int) -> Value:
        row, column = self._in_strip(step)
        first = self.matrices.subgroup // self.sharers * self.sharers * self.room
        first += row * self.pitch + (column + layer * self.strip_width) // SUMS_PER_UNIT
        component = component_variable(self.width)
        parts = [as_expr(self._sums(first + i * self.room), component) for i in range(self.sharers)]
        add = "arith.addf" if self.matrices.sum_element is F32 else "arith.addi"
        return self.kernel.vector(reduce(lambda a, b: apply(add, (a, b)), parts), component)

    def _sums(self, unit: Expr) -> Value:
        kernel, element = self.kernel, self.matrices.sum_element
        sums = []
        for offset in range(self.width // SUMS_PER_UNIT):
            vector = kernel.load(FlatRead(UNIT, (unit + offset,), self.matrices.shared))
            if element is not I32:
                type_ = VectorType((SUMS_PER_UNIT,), element)
                (vector,) = kernel.create("vector.bitcast", [vector], [type_])
            sums += [kernel.extract(vector, i) for i in range(SUMS_PER_UNIT)]
        return kernel.pure("vector.from_elements", sums, VectorType((self.width,), element))
