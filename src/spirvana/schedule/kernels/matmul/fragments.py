"""Makes matrix factors of vectors that a thread has loaded itself, where the layout allows it.

Vulkan leaves open which thread holds which element of a matrix. On NVIDIA's GPUs, lane `4 g + t`
holds two *lines* of a 16×16 factor, `g` and `g + 8`: rows of the left one, columns of the right.
Of each it has four steps of the depth:

    element    0     1      2      3        4     5      6      7
    line       g     g      g      g        g+8   g+8    g+8    g+8
    depth      2t    2t+1   2t+8   2t+9     2t    2t+1   2t+8   2t+9

A product does not depend on the order of its depth, if both factors agree on it. So of a *chunk* of
32 steps, a lane may as well take the 8 adjacent ones from `8 t` on, which are one 128-bit load.
The first four go to one matrix, and the others to a second.

Nothing promises this layout, so a kernel must ask `is_as_expected` before it relies on it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from spirvana import ir
from spirvana.dialects.gpu.types import MMAMatrixType
from spirvana.dialects.spirv.types import CooperativeMatrixType
from spirvana.ir import BF16, F16, I32, Value, VectorType
from spirvana.schedule.expr.algebra import Expr, index
from spirvana.schedule.expr.job import component_variable
from spirvana.schedule.expr.nodes import FlatRead, constant
from spirvana.schedule.expr.scalars import all_of, apply, compare
from spirvana.schedule.kernels.builder import as_expr
from spirvana.schedule.kernels.matmul.matrices import UNIT, Matrices, Panel
from spirvana.schedule.kernels.matmul.staging import Piece
from spirvana.target import MatrixShape, Target

SIDE, CHUNK = 16, 32
_LANES, _LANES_IN_A_LINE = 32, 4
_WIDTH = 8  # The elements in a unit.
_ELEMENTS = VectorType((_WIDTH,), F16)  # As in a matrix's type, `f16` stands for `bf16` too.
_FIRST_MARK = 0x3C00  # The bits of 256 ordinary numbers follow, in both types.
_AND = ir.EnumAttr("gpu.all_reduce_op", "and", True)


def are_likely(target: Target, shape: MatrixShape) -> bool:
    has_vote = target.subgroup_size == _LANES and "GroupNonUniformArithmetic" in target.capabilities
    is_usual = shape[:3] == (SIDE, SIDE, SIDE) and shape.c == "f32"
    return target.has_matrix_fragments and has_vote and is_usual


def positions(lane: Expr) -> list[tuple[Expr, Expr]]:
    """The line and the depth of the two vectors that a lane needs of a chunk."""
    depth = lane % _LANES_IN_A_LINE * _WIDTH + component_variable(_WIDTH)
    return [(lane // _LANES_IN_A_LINE + first, depth) for first in (0, SIDE // 2)]


def factors(matrices: Matrices, lines: Sequence[Value], type_: MMAMatrixType) -> list[Value]:
    """The two matrices of a chunk, from the units that this lane has of its two lines."""
    kernel = matrices.kernel
    vectors = [kernel.create("vector.bitcast", [unit], [_ELEMENTS])[0] for unit in lines]
    made = []
    for first in (0, 4):
        matrix = matrices.factor_of(0, type_)
        elements = [kernel.extract(vector, first + i) for vector in vectors for i in range(4)]
        for number, element in enumerate(elements):
            operands = [element, matrix, kernel.number(number)]
            matrix = matrices.op("insert_thread_local", operands, type_)
        made.append(matrix)
    return made


class FragmentPanel(NamedTuple):
    """A panel in workgroup memory whose matrices have the depth in the order that `factors` has.

    Lines that run along the depth are kept chunk by chunk, and read as fragments. Otherwise each
    line is one step of the depth, so it is simply stored at its place in that order.
    """

    own: int
    depth: int
    runs_along_depth: bool
    first: Expr

    @property
    def plain(self) -> Panel:
        return Panel(self.own, self.depth, self.runs_along_depth, _WIDTH, self.first)

    @property
    def _chunk_units(self) -> int:
        """With a gap, so that threads that store two chunks at once use different banks."""
        return (self.own + 1) * _LANES_IN_A_LINE

    @property
    def units(self) -> int:
        if self.runs_along_depth:
            return self.depth // CHUNK * self._chunk_units
        return self.plain.units

    def unit(self, piece: Piece) -> Expr:
        chunk, t = piece.depth // CHUNK, piece.depth // _WIDTH % _LANES_IN_A_LINE
        if self.runs_along_depth:
            return self.first + chunk * self._chunk_units + piece.own * _LANES_IN_A_LINE + t
        # Step `8 t + 4 m + 2 h + e` of a chunk is at the depth `8 h + 2 t + e` of matrix `m`.
        m, h, e = piece.depth // 4 % 2, piece.depth // 2 % 2, piece.depth % 2
        return self.plain.unit(piece.own, chunk * CHUNK + m * SIDE + h * 8 + t * 2 + e)

    def factors(
        self, matrices: Matrices, line: Expr, chunk: int, type_: MMAMatrixType
    ) -> list[Value]:
        """The two matrices of a chunk that start at this line."""
        if not self.runs_along_depth:
            load = matrices.left if type_ is matrices.left_type else matrices.right
            return [load(self.plain, line, chunk * CHUNK + half) for half in (0, SIDE)]
        first = self.first + chunk * self._chunk_units + line * _LANES_IN_A_LINE + matrices.lane
        places = [FlatRead(UNIT, (first + half,), matrices.shared) for half in (0, _LANES)]
        return factors(matrices, [*map(matrices.kernel.load, places)], type_)


def is_as_expected(matrices: Matrices) -> Expr:
    """Loads both kinds of factor from numbered elements, and sees which ones each lane gets.

    All threads must come here. A driver lays out all matrices of a type alike, so they all agree.
    """
    kernel, lane = matrices.kernel, matrices.lane

    def marks(element: Expr) -> Expr:
        """The word that holds the marks of this element and the next."""
        word = element * 0x10001 + (_FIRST_MARK + (_FIRST_MARK + 1 << 16))
        return apply("arith.index_cast", [word], I32)

    words = [kernel.evaluate(marks(lane * 8 + 2 * i)) for i in range(4)]
    unit = kernel.pure("vector.from_elements", words, UNIT)
    kernel.write(FlatRead(UNIT, (matrices.thread,), matrices.shared), unit)
    kernel.barrier()
    first = lane // _LANES_IN_A_LINE * SIDE + lane % _LANES_IN_A_LINE * 2
    expected = [marks(first + line * SIDE + depth) for line in (0, 8) for depth in (0, 8)]
    tests = []
    for type_ in (matrices.left_type, matrices.right_type):
        matrix = matrices.load(matrices.shared, index(0), 2, type_, type_ is matrices.right_type)
        tests.append(compare("eq", _length(matrices, type_), constant(_ELEMENTS.count, I32)))
        pairs = zip(_words(matrices, matrix), expected, strict=True)
        tests += [compare("eq", found, wanted) for found, wanted in pairs]
    own = kernel.evaluate(apply("arith.extui", [all_of(*tests)], I32))
    (every,) = kernel.create("gpu.subgroup_reduce", [own], [I32], {"op": _AND, "uniform": ir.UNIT})
    kernel.barrier()
    return compare("ne", as_expr(every, None), constant(0, I32))


def _words(matrices: Matrices, matrix: Value) -> list[Expr]:
    kernel = matrices.kernel
    numbers = map(kernel.number, range(_ELEMENTS.count))
    elements = [matrices.op("extract_thread_local", [matrix, number], F16) for number in numbers]
    vector = kernel.pure("vector.from_elements", elements, _ELEMENTS)
    (unit,) = kernel.create("vector.bitcast", [vector], [UNIT])
    return [as_expr(kernel.extract(unit, i), None) for i in range(UNIT.count)]


def _length(matrices: Matrices, type_: MMAMatrixType) -> Expr:
    """How many elements a thread holds. The `gpu` dialect has no op for that."""
    element = BF16 if matrices.shape.a == "bf16" else F16
    use = "MatrixA" if type_ is matrices.left_type else "MatrixB"
    spirv_type = CooperativeMatrixType((SIDE, SIDE), element, "Subgroup", use)
    attributes: dict[str, ir.Attribute] = {"cooperative_matrix_type": ir.TypeAttr(spirv_type)}
    (length,) = matrices.kernel.create("spirv.KHR.CooperativeMatrixLength", (), [I32], attributes)
    return as_expr(length, None)
