"""Patterns for reductions along axes and over windows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from spirvana import ir
from spirvana.dialects.stablehlo.attributes import integers
from spirvana.frontends import tensors as tb
from spirvana.frontends.legalization import integer
from spirvana.frontends.stablehlo.context import HloLegalizer
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Scalar, Tensor, select
from spirvana.ir import Block, Operation

PATTERNS = Table("stablehlo.")

_KINDS = {
    "stablehlo.add": "sum",
    "stablehlo.multiply": "prod",
    "stablehlo.maximum": "max",
    "stablehlo.minimum": "min",
}

# How JAX spells argmax (with GT) and argmin (with LT). 0 and 1 are a value and its index, and 2
# and 3 are another pair.
_FIRST_WINS = "or({0}(0, 2), NE(0, 0))"
_ARG_REDUCTION = (
    f"select({_FIRST_WINS}, 0, 2) select(or({_FIRST_WINS}, and(EQ(0, 2), LT(1, 3))), 1, 3)"
)


def sole_op(body: Block, which: int = 0) -> str | None:
    """The name of the op, if a combiner gives a result by one commutative op on its two inputs."""
    op = body.terminator.operands[which].op
    own = body.arguments[which :: len(body.arguments) // 2]
    is_commutative = op and op.name in (*_KINDS, "stablehlo.and", "stablehlo.or", "stablehlo.xor")
    return op.name if op and is_commutative and {*op.operands} == {*own} else None


def _formula(value: ir.Value, body: Block, depth: int = 5) -> str:
    op = value.op
    if op is None or op.block is not body or not depth:
        return str(value.index) if value.owner is body else "?"
    name = getattr(op.attributes.get("comparison_direction"), "value", op.name.partition(".")[2])
    if getattr(op.attributes.get("compare_type"), "value", "") == "TOTALORDER":
        name = f"total {name}"
    return f"{name}({', '.join(_formula(each, body, depth - 1) for each in op.operands)})"


def _constant_number(value: ir.Value) -> Any:
    """The number that all elements of a value are, if that is plain to see."""
    op = value.op
    if op and op.name == "stablehlo.broadcast_in_dim":
        return _constant_number(op.operands[0])
    elements = op.attributes["value"] if op and op.name == "stablehlo.constant" else None
    if isinstance(elements, ir.DenseElementsAttr) and elements.is_splat and elements.type.count:
        return elements.array().flat[0].item()
    return None


def _arg_reduction_kind(context: HloLegalizer, op: Operation, axes: Sequence[int]) -> str | None:
    """A reduction of pairs runs on one thread for each result, so it pays to recognize this one."""
    counter = op.operands[1].op if len(op.results) == 2 else None
    if not (
        counter and counter.name.endswith("iota") and [integer(counter, "iota_dimension")] == axes
    ):
        return None
    if (
        _constant_number(op.operands[3]) != 0
        or op.operands[0].type_as(ir.TensorType).shape[axes[0]] < 1
    ):
        return None
    formula = " ".join(_formula(value, op.body) for value in op.body.terminator.operands)
    element = context.element(op.operands[0])
    for kind, relation in (("max", "GT"), ("min", "LT")):
        is_neutral = _constant_number(op.operands[2]) == tb.identity(kind, element)
        if formula == _ARG_REDUCTION.format(relation) and is_neutral and not tb.is_complex(element):
            return kind
    return None


def _accumulating(context: HloLegalizer, op: Operation) -> Callable[..., list[Any]]:
    """The region, which takes the totals first, as a body that takes them last."""
    count, region = len(op.results), context.region(op)
    return lambda *scalars: region(*scalars[-count:], *scalars[:count])


def _firsts(context: HloLegalizer, op: Operation, tensors: Sequence[Tensor]) -> list[Scalar]:
    pairs = zip(tensors, op.results, strict=True)
    return [first[()].to(context.element(result)) for first, result in pairs]


@PATTERNS.enter("reduce")
def _reduce(context: HloLegalizer, op: Operation, *operands: Tensor) -> list[Tensor]:
    count, axes = len(op.results), integers(op, "dimensions")
    if kind := _arg_reduction_kind(context, op, axes):
        best, places = tb.arg_reduce(operands[0], kind, axes[0])
        return [best, tb.cast(places, operands[1].element)]
    firsts = _firsts(context, op, operands[count:])
    return tb.reduce_with(operands[:count], axes, firsts, _accumulating(context, op))


class _Window:
    def __init__(self, op: Operation, rank: int) -> None:
        self.sizes = integers(op, "window_dimensions")
        self.strides, self.spacing, self.dilations = (
            integers(op, name, [1] * rank)
            for name in ("window_strides", "base_dilations", "window_dilations")
        )
        padding = integers(op, "padding", [0] * 2 * rank)
        self.low, self.high = padding[0::2], padding[1::2]

    def running_axis(self, shape: tb.Shape) -> tuple[int, bool] | None:
        """JAX spells `cumsum` with a window as long as the axis.

        Gives that axis, and whether the totals run backwards.
        """
        long = [axis for axis, size in enumerate(self.sizes) if size != 1]
        if len(long) != 1 or {*self.strides, *self.spacing, *self.dilations} != {1}:
            return None
        axis, zeros = long[0], [0] * len(shape)
        padding = tb.replaced(zeros, axis, self.sizes[axis] - 1)
        if self.sizes[axis] != shape[axis] or sorted([self.low, self.high]) != [zeros, padding]:
            return None
        return axis, self.low == zeros

    def steps(self, builder: tb.TensorBuilder) -> tuple[Tensor, range]:
        """An operand that is never read, and gives the loops over a window their extents."""
        rank = len(self.sizes)
        return tb.empty(builder, self.sizes, ir.I1), range(rank, 2 * rank)


def _loop_indices(builder: tb.TensorBuilder, rank: int) -> list[tuple[Scalar, Scalar]]:
    return [
        (tb.loop_index(builder, axis), tb.loop_index(builder, rank + axis)) for axis in range(rank)
    ]


@PATTERNS.enter("reduce_window")
def _reduce_window(context: HloLegalizer, op: Operation, *operands: Tensor) -> list[Tensor]:
    builder, count, rank = context.builder, len(op.results), operands[0].rank
    window, firsts = _Window(op, rank), _firsts(context, op, operands[count:])
    kind, running = _KINDS.get(sole_op(op.body) or ""), window.running_axis(operands[0].shape)
    element = firsts[0].type
    is_plain = count == 1 and (kind in ("sum", "prod") or not tb.is_complex(element))
    first_number = _constant_number(op.operands[count])
    if is_plain and kind and running and first_number == tb.identity(kind, element):
        axis, is_reversed = running
        mirrored = [axis] if is_reversed else []
        terms = tb.flip(tb.cast(operands[0], element), mirrored)
        return [tb.flip(tb.scan(terms, axis, kind), mirrored)]
    padded = [
        tb.pad(tb.dilate(source, window.spacing, first), window.low, window.high, first)
        for source, first in zip(operands[:count], firsts, strict=True)
    ]
    shape = list(
        map(tb.window_count, padded[0].shape, window.sizes, window.strides, window.dilations)
    )

    def body(_: Scalar, *totals: Scalar) -> list[Any]:
        axes = zip(_loop_indices(builder, rank), window.strides, window.dilations, strict=True)
        at = [place * stride + step * dilation for (place, step), stride, dilation in axes]
        return context.region(op)(*totals, *(source[at] for source in padded))

    outputs = [(tb.full(builder, shape, first, first.type), range(rank)) for first in firsts]
    return tb.generic(2 * rank, [window.steps(builder)], outputs, body)


@PATTERNS.enter("select_and_scatter")
def _select_and_scatter(
    context: HloLegalizer, op: Operation, operand: Tensor, source: Tensor, first: Tensor
) -> Tensor:
    """Each window chooses a step. Then each element collects from the windows that chose it."""
    builder, rank = context.builder, operand.rank
    window, element = _Window(op, rank), context.element(op.result)
    for axis, size in enumerate(operand.shape):
        padded = window.low[axis] + size + window.high[axis]
        count = tb.window_count(padded, window.sizes[axis], window.strides[axis])
        builder.same_size(count, source.shape[axis], "each window needs an element of the source")

    def step_number(indices: Sequence[tuple[Scalar, Scalar]]) -> Scalar:
        return builder.scalar(tb.linear_index([step for _, step in indices], window.sizes), ir.I32)

    def choose(_: Scalar, best: Scalar, chosen: Scalar) -> list[Any]:
        indices = _loop_indices(builder, rank)
        axes = zip(indices, window.strides, window.low, strict=True)
        at = [place * stride + step - before for (place, step), stride, before in axes]
        candidate = tb.read_or(operand, at, 0)
        wins = (chosen < 0) | ~context.region(op, 0)(best, candidate)[0]
        for index, size in zip(at, operand.shape, strict=True):
            wins &= (index >= 0) & (index < size)
        return [select(wins, candidate, best), select(wins, step_number(indices), chosen)]

    starts = (
        tb.full(builder, source.shape, 0, operand.element),
        tb.full(builder, source.shape, -1, ir.I32),
    )
    outputs = [(start, range(rank)) for start in starts]
    choices = tb.generic(2 * rank, [window.steps(builder)], outputs, choose)[1]

    def collect(_: Scalar, total: Scalar) -> Any:
        indices, places = _loop_indices(builder, rank), []
        for (index, step), stride, before in zip(indices, window.strides, window.low, strict=True):
            start = index + before - step
            places.append(select((start % stride).eq(0), start // stride, -1))
        is_chosen = tb.read_or(choices, places, -1).eq(step_number(indices))
        return select(
            is_chosen, context.region(op, 1)(total, tb.read_or(source, places, 0))[0], total
        )

    output = tb.full(builder, operand.shape, first[()], element), range(rank)
    return tb.generic(2 * rank, [window.steps(builder)], [output], collect)[0]
