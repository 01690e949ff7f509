"""Patterns for TOSA's constants, shapes, data movement, variables and control flow."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from spirvana import ir
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.frontends import tensors as tb
from spirvana.frontends.legalization import integer
from spirvana.frontends.tables import Table
from spirvana.frontends.tensors import Size, Tensor
from spirvana.frontends.tensors.stretching import tile
from spirvana.frontends.tosa.context import TosaLegalizer, only_element
from spirvana.ir import Operation

PATTERNS = Table("tosa.")

Sizes = tuple[Size, ...]

_SHAPE_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div_floor": operator.floordiv,
    "div_ceil": tb.ceil_div,
    "mod": operator.mod,
    "max": tb.maximum,
    "min": tb.minimum,
    "exp2": lambda n: 1 << n,
    "log2_floor": lambda n: _static(n).bit_length() - 1,
    "log2_ceil": lambda n: (_static(n) - 1).bit_length(),
}


def _static(size: Size) -> int:
    if not isinstance(size, int):
        raise UnsupportedError("a size must be static here")
    return size


@PATTERNS.enter("const")
def _const(context: TosaLegalizer, op: Operation) -> Tensor:
    values = op.attributes["values"]
    stored = context.storage(ir.element_type(op.result.type))
    return tb.cast(context.dense(values, stored), context.element(op.result))


@PATTERNS.enter("const_shape")
def _const_shape(_: TosaLegalizer, op: Operation) -> Sizes:
    rank = getattr(op.result.type, "rank", 0)
    return tuple(op.attr("values", ir.DenseElementsAttr).integers()[:rank])


@PATTERNS.enter("dim")
def _dim(_: TosaLegalizer, op: Operation, source: Tensor) -> Sizes:
    return (source.shape[integer(op, "axis")],)


@PATTERNS.enter(" ".join(f"{name}_shape" for name in _SHAPE_ARITHMETIC))
def _shape_arithmetic(_: TosaLegalizer, op: Operation, *shapes: Sizes) -> Sizes:
    combine = _SHAPE_ARITHMETIC[op.name.removeprefix("tosa.").removesuffix("_shape")]
    return tuple(combine(*sizes) for sizes in zip(*shapes, strict=True))


@PATTERNS.enter("concat_shape")
def _concat_shape(_: TosaLegalizer, __: Operation, *shapes: Sizes) -> Sizes:
    return tuple(size for shape in shapes for size in shape)


@PATTERNS.enter("slice_shape")
def _slice_shape(_: TosaLegalizer, op: Operation, shape: Sizes, *__: Tensor) -> Sizes:
    constant = op.operands[1].defined_by("tosa.const")
    if constant is None:
        raise UnsupportedError("its start must be a constant")
    (start,) = constant.attr("values", ir.DenseElementsAttr).integers()
    return shape[start : start + getattr(op.result.type, "rank", 0)]


@PATTERNS.enter("reshape")
def _reshape(_: TosaLegalizer, __: Operation, source: Tensor, shape: Sizes) -> Tensor:
    known = tb.count([size for size in shape if size != -1])
    if shape.count(-1) > 1 or (-1 in shape and known == 0):
        raise InvalidError(f"the size that -1 stands for does not follow from {list(shape)}")
    return tb.reshape(source, [source.size // known if size == -1 else size for size in shape])


@PATTERNS.enter("concat")
def _concat(_: TosaLegalizer, op: Operation, *parts: Tensor) -> Tensor:
    return tb.concatenate(parts, integer(op, "axis"))


@PATTERNS.enter("pad")
def _pad(_: TosaLegalizer, __: Operation, source: Tensor, padding: Sizes, filler: Tensor) -> Tensor:
    return tb.pad(source, padding[0::2], padding[1::2], only_element(filler)[()])


@PATTERNS.enter("reverse")
def _reverse(_: TosaLegalizer, op: Operation, source: Tensor) -> Tensor:
    return tb.flip(source, [integer(op, "axis")])


@PATTERNS.enter("slice")
def _slice(
    context: TosaLegalizer, _: Operation, source: Tensor, starts: Sizes, sizes: Sizes
) -> Tensor:
    axes = list(zip(starts, sizes, source.shape, strict=True))
    kept = [whole - start if size == -1 else size for start, size, whole in axes]
    for (start, _size, whole), size in zip(axes, kept, strict=True):
        fits = (start >= 0) & (size >= 0) & (start + size <= whole)
        context.builder.require(fits, "the slice must lie inside the tensor")
    return tb.extract_slice(source, starts, kept)


@PATTERNS.enter("tile")
def _tile(_: TosaLegalizer, __: Operation, source: Tensor, counts: Sizes) -> Tensor:
    if any(isinstance(count, int) and count < 0 for count in counts):
        raise UnsupportedError("the multiples must be given")
    return tile(source, counts)


@PATTERNS.enter("transpose")
def _transpose(_: TosaLegalizer, op: Operation, source: Tensor) -> Tensor:
    return tb.transpose(source, op.ints("perms"))


def _places(context: TosaLegalizer, values: Tensor, indices: Tensor) -> list[Tensor]:
    context.builder.same_size(values.shape[0], indices.shape[0], "the batches must be equal")
    checked = tb.elementwise(
        lambda i: tb.checked_index(i, values.shape[1], False).to(ir.I32), indices
    )
    return [tb.iota(context.builder, indices.shape, 0, ir.I32), checked]


@PATTERNS.enter("gather")
def _gather(context: TosaLegalizer, _: Operation, values: Tensor, indices: Tensor) -> Tensor:
    return tb.gather(values, [0, 1], _places(context, values, indices), wraps=False)


@PATTERNS.enter("scatter")
def _scatter(
    context: TosaLegalizer, _: Operation, values: Tensor, indices: Tensor, updates: Tensor
) -> Tensor:
    return tb.scatter(values, [0, 1], _places(context, values, indices), updates)


@PATTERNS.enter("variable_read")
def _variable_read(context: TosaLegalizer, op: Operation) -> Any:
    name = {"global": ir.SymbolRefAttr(op.attr("name", ir.StringAttr).value)}
    value = context.builder.ops.value("ml_program.global_load", (), op.result.type, **name)
    return context.receive(value, op.result.type)


@PATTERNS.enter("variable_write")
def _variable_write(context: TosaLegalizer, op: Operation, contents: Tensor) -> list[Any]:
    name = ir.SymbolRefAttr(op.attr("name", ir.StringAttr).value)
    value = context.deliver(contents, op.operands[0].type)
    context.builder.ops.create("ml_program.global_store", [value], (), {"global": name})
    return []


@PATTERNS.enter("cond_if")
def _cond_if(
    context: TosaLegalizer, op: Operation, condition: Tensor, *inputs: Tensor
) -> list[Any]:
    then, otherwise = (region.blocks[0] for region in op.regions)
    return tb.conditional(
        only_element(condition)[()],
        lambda: context.run_block(then, inputs),
        lambda: context.run_block(otherwise, inputs),
    )


@PATTERNS.enter("while_loop")
def _while_loop(context: TosaLegalizer, op: Operation, *inputs: Tensor) -> list[Any]:
    if not inputs:
        raise UnsupportedError("a loop must carry a value")
    condition, body = (region.blocks[0] for region in op.regions)
    return tb.while_loop(
        [context.loosened(x, value.type) for x, value in zip(inputs, op.operands, strict=True)],
        lambda *carried: only_element(context.run_block(condition, carried)[0])[()],
        lambda *carried: context.run_block(body, carried),
    )
