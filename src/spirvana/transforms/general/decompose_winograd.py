"""`linalg-decompose-winograd`: rewrites each `linalg.winograd_…_transform` as a `linalg.generic`.

Each step multiplies a small tile by a constant matrix from both sides, `M · tile · Mᵀ`:

    out[a, b, …] = Σ over i and j of M[a, i] · in[…, i, j, …] · M[b, j]

M is G for the filter, Bᵀ for the input and Aᵀ for the output. Their scaling is that of MLIR's ops.
"""

from collections.abc import Sequence
from fractions import Fraction

from spirvana import ir
from spirvana.dialects import arith, linalg
from spirvana.dialects.linalg.winograd import method_of
from spirvana.ir import AffineExpr, Builder, Operation, PatternRewriter, Value

# By (m, r). A semicolon ends a row.
_FILTER_MATRICES = {
    (2, 3): "-1 0 0; 1/2 -1/2 1/2; 1/2 1/2 1/2; 0 0 1",
    (4, 3): "1 0 0; -1/3 1/3 -1/3; -1/3 -1/3 -1/3; 1/12 -1/6 1/3; 1/12 1/6 1/3; 0 0 1",
    (2, 5): "1 0 0 0 0; 1/6 -1/6 1/6 -1/6 1/6; -1/6 -1/6 -1/6 -1/6 -1/6;"
    "-4/15 2/15 -1/15 1/30 -1/60; 1/60 1/30 1/15 2/15 4/15; 0 0 0 0 1",
}
_INPUT_MATRICES = {
    (2, 3): "-1 0 1 0; 0 -1 1 0; 0 1 1 0; 0 -1 0 1",
    (4, 3): "1/4 0 -5/16 0 1/16 0; 0 1/4 -1/4 -1/16 1/16 0; 0 -1/4 -1/4 1/16 1/16 0;"
    "0 1/4 -1/8 -1/4 1/8 0; 0 -1/4 -1/8 1/4 1/8 0; 0 1/4 0 -5/16 0 1/16",
    (2, 5): "1/8 3/16 -1/4 -3/16 1/8 0; 0 1/8 1/16 -5/16 1/8 0; 0 -1/8 -5/16 -1/16 1/8 0;"
    "0 1/4 -1/8 -1/4 1/8 0; 0 -1/8 -1/4 1/8 1/4 0; 0 1/8 3/16 -1/4 -3/16 1/8",
}
_OUTPUT_MATRICES = {
    (2, 3): "1 1 1 0; 0 -1 1 1",
    (4, 3): "4 8 8 4 4 0; 0 -8 8 -8 8 0; 0 8 8 16 16 0; 0 -8 8 -32 32 16",
    (2, 5): "8 16 16 32 16 0; 0 -16 16 -16 32 8",
}
_Access = tuple[Value, Sequence[AffineExpr]]


def run(module: Operation) -> None:
    ir.apply_patterns_greedily(module, [_filter, _input, _output], fold=False)


@ir.pattern("linalg.winograd_filter_transform")
def _filter(op: Operation, rewriter: PatternRewriter) -> bool:
    a, b, c, f, i, j = map(ir.AffineDim, range(6))
    left, right = _matrices(rewriter, op, _FILTER_MATRICES, op.result)
    factors: list[_Access] = [(left, [a, i]), (op.operand("filter"), [f, i, j, c]), (right, [b, j])]
    rewriter.replace(op, _add_products(rewriter, factors, _zeros(rewriter, op)))
    return True


@ir.pattern("linalg.winograd_input_transform")
def _input(op: Operation, rewriter: PatternRewriter) -> bool:
    a, b, row, column, n, c, i, j = map(ir.AffineDim, range(8))
    left, right = _matrices(rewriter, op, _INPUT_MATRICES, op.result)
    height, width = _tile_steps(op, op.result)
    y = ir.affine_binary("+", ir.affine_binary("*", row, height), i)
    x = ir.affine_binary("+", ir.affine_binary("*", column, width), j)
    factors: list[_Access] = [(left, [a, i]), (op.operand("input"), [n, y, x, c]), (right, [b, j])]
    rewriter.replace(op, _add_products(rewriter, factors, _zeros(rewriter, op)))
    return True


@ir.pattern("linalg.winograd_output_transform")
def _output(op: Operation, rewriter: PatternRewriter) -> bool:
    """Unlike the other two steps, this one adds to its output, as a convolution does."""
    n, y, x, f, i, j = map(ir.AffineDim, range(6))
    tiles = op.operand("value")
    left, right = _matrices(rewriter, op, _OUTPUT_MATRICES, tiles)
    height, width = _tile_steps(op, tiles)
    row, column = ir.affine_binary("floordiv", y, height), ir.affine_binary("floordiv", x, width)
    factors: list[_Access] = [
        (left, [ir.affine_binary("mod", y, height), i]),
        (tiles, [i, j, row, column, n, f]),
        (right, [ir.affine_binary("mod", x, width), j]),
    ]
    rewriter.replace(op, _add_products(rewriter, factors, op.operand("output")))
    return True


def _is_transformed(tiles: Value) -> list[bool]:
    """For the height and for the width. A convolution along one axis leaves the other alone."""
    return [size != 1 for size in tiles.type_as(ir.TensorType).shape[:2]]


def _tile_steps(op: Operation, tiles: Value) -> list[AffineExpr]:
    m, _ = method_of(op)
    return [ir.AffineConstant(m if transformed else 1) for transformed in _is_transformed(tiles)]


def _matrices(
    builder: Builder, op: Operation, table: dict[tuple[int, int], str], tiles: Value
) -> list[Value]:
    element = ir.element_type(op.result.type)
    if not isinstance(element, ir.FloatType) or ir.element_type(op.operands[0].type) is not element:
        raise op.unsupported("needs one float type in its input and its output")
    matrices = []
    for transformed in _is_transformed(tiles):
        text = table[method_of(op)] if transformed else "1"
        rows = [row.split() for row in text.split(";")]
        entries = [ir.float_attr(float(Fraction(entry)), element) for row in rows for entry in row]
        type_ = ir.TensorType((len(rows), len(rows[0])), element)
        matrices.append(arith.constant(builder, ir.dense_attr(type_, entries)))
    return matrices


def _zeros(builder: Builder, op: Operation) -> Value:
    zero = arith.constant(builder, 0, ir.element_type(op.result.type))
    return linalg.fill(builder, zero, op.operand("output"))


def _add_products(builder: Builder, factors: Sequence[_Access], output: Value) -> list[Value]:
    """The loops are the output's dimensions, and then i and j."""
    rank = output.type_as(ir.TensorType).rank
    maps = [ir.AffineMapAttr(rank + 2, 0, tuple(indices)) for _, indices in factors]
    maps.append(ir.projection_map(rank + 2, range(rank)))

    def body(left: Value, element: Value, right: Value, total: Value) -> list[Value]:
        weight = arith.mulf(builder, left, right)
        return [arith.addf(builder, total, arith.mulf(builder, weight, element))]

    inputs = [tensor for tensor, _ in factors]
    iterators = ["parallel"] * rank + ["reduction"] * 2
    return linalg.generic(builder, inputs, [output], maps, iterators, body)
