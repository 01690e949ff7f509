"""Patterns for products, convolutions, transforms, linear systems and batch norms."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from spirvana import ir
from spirvana.dialects.stablehlo.attributes import ConvolutionLayout, DimensionNumbers, integers
from spirvana.frontends import tensors as tb
from spirvana.frontends.legalization import integer
from spirvana.frontends.stablehlo.context import HloLegalizer
from spirvana.frontends.stablehlo.indexing import setting
from spirvana.frontends.tables import Table, Translator
from spirvana.frontends.tensors import Scalar, Tensor, fourier, matrices
from spirvana.frontends.tensors.matrices import conjugate, transposed
from spirvana.ir import Operation

PATTERNS = Table("stablehlo.")


def _sum_type(context: HloLegalizer, op: Operation, operands: Sequence[Tensor]) -> ir.Type:
    """The result's type, unless that would cost the operands digits."""
    result = context.element(op.result)
    inexact = [x.element for x in operands if not tb.is_integer(x.element)]
    if inexact and tb.is_integer(result):
        return inexact[0]
    return max([result, *inexact], key=lambda each: (tb.is_complex(each), tb.width_of(each)))


@PATTERNS.enter("dot dot_general")
def _dot_general(context: HloLegalizer, op: Operation, left: Tensor, right: Tensor) -> Tensor:
    numbers = op.attributes.get("dot_dimension_numbers")
    lists = (
        numbers.lists if isinstance(numbers, DimensionNumbers) else ((), (), (left.rank - 1,), (0,))
    )
    left_batch, right_batch, left_summed, right_summed = lists
    partners = dict(zip(right_batch + right_summed, left_batch + left_summed, strict=True))
    for axis, partner in partners.items():
        context.builder.same_size(
            left.shape[partner], right.shape[axis], "paired sizes must be equal"
        )
    right_labels = [partners.get(axis, left.rank + axis) for axis in range(right.rank)]
    free = tb.without(range(left.rank), left_batch + left_summed)
    labels = [*left_batch, *free, *(label for label in right_labels if label >= left.rank)]
    wide = _sum_type(context, op, [left, right])
    sums = tb.contract(left, range(left.rank), right, right_labels, labels, wide)
    return tb.cast(sums, context.element(op.result))


@PATTERNS.enter("convolution dynamic_conv")
def _convolution(
    context: HloLegalizer, op: Operation, image: Tensor, kernel: Tensor, *pads: Tensor
) -> Tensor:
    layout, count = op.attr("dimension_numbers", ConvolutionLayout), image.rank - 2
    space = list(map(str, range(count)))
    image = tb.transpose(image, list(map(layout.input.index, ["b", "f", *space])))
    kernel = tb.transpose(kernel, list(map(layout.kernel.index, ["o", "i", *space])))
    strides, spacing, dilations = (
        integers(op, name, [1] * count)
        for name in ("window_strides", "lhs_dilation", "rhs_dilation")
    )
    padding: Sequence[Any] = integers(op, "padding", [0] * 2 * count)
    if pads:
        padding = context.sizes(tb.reshape(pads[0], [2 * count]))
    mirrored = [axis for axis, flag in enumerate(integers(op, "window_reversal"), 2) if flag]
    groups, batch_groups = integer(op, "feature_group_count"), integer(op, "batch_group_count")
    if batch_groups > 1:  # Each part of the batch becomes a group of features.
        batch, features, *rest = image.shape
        parts = tb.reshape(image, [batch_groups, batch // batch_groups, features, *rest])
        image = tb.reshape(
            tb.move_axis(parts, 0, 1), [parts.shape[1], batch_groups * features, *rest]
        )
    is_spread = {*strides} <= {1}
    sums = (tb.spread_convolution if is_spread else tb.convolution)(
        image if is_spread else tb.dilate(image, [1, 1, *spacing]),
        tb.flip(kernel, mirrored),
        spacing if is_spread else strides,
        padding[0::2],
        padding[1::2],
        dilations,
        groups * batch_groups,
        _sum_type(context, op, [image, kernel]),
    )
    order = list(map(["b", "f", *space].index, layout.output))
    return tb.transpose(tb.cast(sums, context.element(op.result)), order)


@PATTERNS.enter("fft")
def _fft(context: HloLegalizer, op: Operation, signal: Tensor) -> Tensor:
    kind, lengths = op.attr("fft_type", ir.EnumAttr).value, integers(op, "fft_length")
    *others, last = range(signal.rank - len(lengths), signal.rank)
    parts: Any = tb.elementwise(lambda z: z.real, signal), None
    if tb.is_complex(signal.element):
        parts = parts[0], tb.elementwise(lambda z: z.imag, signal)
    if kind != "IRFFT":
        parts = fourier.fourier(parts, last, kind == "IFFT")
    if kind == "RFFT":
        parts = fourier.resized(parts, last, lengths[-1] // 2 + 1 if lengths[-1] else 0)
    for axis in others:
        parts = fourier.fourier(parts, axis, kind.startswith("I"))
    if kind == "IRFFT":
        return fourier.real_inverse(parts, last, lengths[-1])
    return tb.elementwise(tb.make_complex, *parts)


def _wide(tensor: Tensor) -> Tensor:
    return tb.cast(tensor, tb.widened(tensor.element))


def _solve(
    a: Tensor, b: Tensor, *, is_left: bool, is_lower: bool, is_unit: bool, transpose: str
) -> Tensor:
    """`transpose` is LAPACK's letter for what is done to `a`: N, T or C."""
    a, right = _wide(a), _wide(b)
    a = tb.elementwise(conjugate, a) if transpose == "C" else a
    # X × A = B is Aᵀ × Xᵀ = Bᵀ.
    if (transpose != "N") == is_left:
        a, is_lower = transposed(a), not is_lower
    right = right if is_left else transposed(right)
    a.builder.same_size(a.shape[-1], right.shape[-2], "the right side must fit the matrix")
    solved = matrices.solve_triangular(a, right, is_lower, is_unit)
    return tb.cast(solved if is_left else transposed(solved), b.element)


@PATTERNS.enter("triangular_solve")
def _triangular_solve(_: HloLegalizer, op: Operation, a: Tensor, b: Tensor) -> Tensor:
    letters = {"NO_TRANSPOSE": "N", "TRANSPOSE": "T", "ADJOINT": "C"}
    return _solve(
        a,
        b,
        is_left=bool(integer(op, "left_side")),
        is_lower=bool(integer(op, "lower")),
        is_unit=bool(integer(op, "unit_diagonal")),
        transpose=letters[op.attr("transpose_a", ir.EnumAttr).value],
    )


def _factor(a: Tensor, is_lower: bool) -> Tensor:
    factor = matrices.cholesky(_wide(a if is_lower else transposed(a)))
    return tb.cast(factor if is_lower else transposed(factor), a.element)


@PATTERNS.enter("cholesky")
def _cholesky(_: HloLegalizer, op: Operation, a: Tensor) -> Tensor:
    return _factor(a, bool(integer(op, "lower")))


def _lapack(routine: str) -> Callable[[Translator], Translator]:
    """JAX prints calls of LAPACK when it lowers for a CPU."""
    return PATTERNS.enter(" ".join(f"lapack_{kind}{routine}_ffi" for kind in "sdcz"), prefix="@")


@_lapack("trsm")
def _trsm(_: HloLegalizer, op: Operation, a: Tensor, b: Tensor, *alpha: Tensor) -> Tensor:
    side, triangle, diagonal, transpose = (
        chr(setting(op, name)) for name in ("side", "uplo", "diag", "trans_x")
    )
    b = tb.elementwise(lambda x, y: x * y, b, *alpha) if alpha else b
    return _solve(
        a,
        b,
        is_left=side == "L",
        is_lower=triangle == "L",
        is_unit=diagonal == "U",
        transpose=transpose,
    )


def _status(factors: Tensor, is_bad: Any) -> Tensor:
    """LAPACK's `info`: the number of the first bad entry of the diagonal, from 1, or else 0."""
    entries = matrices.diagonal(factors)
    last, none = entries.rank - 1, 2**31 - 1
    places = tb.iota(entries.builder, entries.shape, last, ir.I32)
    marked = tb.elementwise(lambda x, i: tb.select(is_bad(x), i + 1, none), entries, places)
    return tb.elementwise(lambda i: tb.select(i.eq(none), 0, i), tb.reduce(marked, "min", [last]))


@_lapack("potrf")
def _potrf(_: HloLegalizer, op: Operation, a: Tensor) -> list[Tensor]:
    factor = _factor(a, chr(setting(op, "uplo")) == "L")
    return [factor, _status(factor, tb.is_nan)]


@_lapack("getrf")
def _getrf(_: HloLegalizer, __: Operation, a: Tensor) -> list[Tensor]:
    factors, swaps = matrices.lu(a)
    return [factors, tb.elementwise(lambda i: i + 1, swaps), _status(factors, lambda x: x.eq(0))]


class _Features:
    """The statistics of a batch norm, each shaped to broadcast along the feature axis."""

    def __init__(self, op: Operation, operand: Tensor) -> None:
        axis = integer(op, "feature_index")
        self.epsilon = op.attr("epsilon", ir.FloatAttr).value
        self.others = tb.without(range(operand.rank), [axis])
        self._shape = tb.replaced([1] * operand.rank, axis, operand.shape[axis])
        self._operand = operand

    def spread(self, vector: Tensor) -> Tensor:
        return tb.reshape(_wide(vector), self._shape)

    def vector(self, spread: Tensor) -> Tensor:
        return tb.cast(tb.reshape(spread, [spread.size]), self._operand.element)

    def standardized(self, mean: Tensor, variance: Tensor) -> Tensor:
        def body(x: Scalar, center: Scalar, square: Scalar) -> Any:
            return (x - center) / tb.function("sqrt", square + self.epsilon)

        return tb.elementwise(body, _wide(self._operand), self.spread(mean), self.spread(variance))


@PATTERNS.enter("batch_norm_inference batch_norm_training")
def _batch_norm(
    _: HloLegalizer, op: Operation, operand: Tensor, scale: Tensor, offset: Tensor, *given: Tensor
) -> list[Tensor]:
    features = _Features(op, operand)
    moments = given or tb.moments(operand, features.others)
    parts = features.standardized(*moments), features.spread(scale), features.spread(offset)
    result = tb.elementwise(lambda x, a, b: (x * a + b).to(operand.element), *parts)
    return [result] if given else [result, *map(features.vector, moments)]


@PATTERNS.enter("batch_norm_grad")
def _batch_norm_grad(_: HloLegalizer, op: Operation, *operands: Tensor) -> list[Tensor]:
    operand, scale, mean, variance, gradient = operands
    features, gradient = _Features(op, operand), _wide(gradient)
    standard = features.standardized(mean, variance)
    weighted = tb.elementwise(lambda x, g: x * g, standard, gradient)
    sums = [tb.reduce(each, "sum", features.others, True) for each in (weighted, gradient)]
    terms = tb.count([operand.shape[axis] for axis in features.others])

    def body(
        g: Scalar, x: Scalar, by_scale: Scalar, by_offset: Scalar, a: Scalar, v: Scalar
    ) -> Any:
        centered = g - (by_offset + x * by_scale) / g.like(terms)
        return (centered * a / tb.function("sqrt", v + features.epsilon)).to(operand.element)

    statistics = map(features.spread, (scale, variance))
    return [
        tb.elementwise(body, gradient, standard, *sums, *statistics),
        *map(features.vector, sums),
    ]
