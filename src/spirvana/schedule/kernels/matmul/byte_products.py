"""The product of 8-bit integers on a device that has dot products for them, but no matrix units.

It is the kernel of `registers`, whose tiles hold words of four bytes that are neighbours along the
depth. So a tile is four times as deep, and one instruction does four multiplications and their sum.
"""

from __future__ import annotations

from spirvana.ir import I8, I32, EnumAttr, Value, VectorType
from spirvana.schedule.expr.algebra import Expr, product
from spirvana.schedule.expr.scalars import ScalarOp, is_op
from spirvana.schedule.graph.contraction import Contraction, Operand
from spirvana.schedule.kernels.matmul.registers import RegisterTiling, RegisterWriter
from spirvana.schedule.kernels.matmul.staging import Piece, Side, pieces_of, tile_grid
from spirvana.schedule.kernels.variants import Recipe
from spirvana.target import Target

_BYTES, _WORD = VectorType((4,), I8), VectorType((1,), I32)
_NEEDED = frozenset({"DotProduct", "DotProductInput4x8BitPacked"})


def has_dot_products(problem: Contraction, target: Target) -> bool:
    return target.capabilities >= _NEEDED and all(
        is_op(factor, "arith.extsi", "arith.extui")
        and (factor.args[0].type, factor.type) == (I8, I32)
        for factor in (problem.left.value, problem.right.value)
    )


def launch(problem: Contraction, tiling: RegisterTiling) -> Recipe:
    groups = product(tile_grid(problem, tiling.rows, tiling.columns))
    return Recipe(
        "matmul", groups, tiling.threads, lambda k: _Writer(k, problem, tiling).write(), False
    )


class _Writer(RegisterWriter):
    packing = _BYTES.count

    def _side(self, operand: Operand, is_right: bool, start: Expr) -> Side:
        kernel, words = self.kernel, self.tiling.depth
        size = self.tiling.columns if is_right else self.tiling.rows
        # Neighbouring threads take words that are neighbours in memory.
        if operand.runs_along_depth:
            places = pieces_of(kernel, self.thread, size, words)
        else:
            places = [(i, k, ok) for k, i, ok in pieces_of(kernel, self.thread, words, size)]
        pieces = [Piece(i, k * self.packing + self.component, ok) for i, k, ok in places]

        def put(piece: Piece, word: Value, buffer: Expr) -> None:
            slot = self._slot(is_right, buffer, piece.depth // self.packing, piece.own)
            kernel.write(slot, kernel.extract(word, 0))

        narrow = operand._replace(value=operand.value.args[0])
        return Side(narrow, start, pieces, self.component, put, _WORD)

    def _add_product(self, left: Value, right: Value, total: Value) -> Value:
        """Written as the lowering knows a dot product: widen, multiply, and reduce."""
        kernel, add = self.kernel, EnumAttr("vector.kind", "add")
        factor = self._widened(self.problem.left, kernel.extract(left, 0))
        sums = []
        for column in range(self.vector.count):
            other = self._widened(self.problem.right, kernel.extract(right, column))
            terms = kernel.pure("arith.muli", [factor, other], self.vector)
            operands = [terms, kernel.extract(total, column)]
            sums.append(kernel.pure("vector.reduction", operands, I32, kind=add))
        return kernel.pure("vector.from_elements", sums, self.vector)

    def _widened(self, operand: Operand, word: Value) -> Value:
        assert isinstance(operand.value, ScalarOp)
        pure = self.kernel.pure
        parts = pure("vector.bitcast", [pure("vector.broadcast", [word], _WORD)], _BYTES)
        return pure(operand.value.data.name, [parts], self.vector)
