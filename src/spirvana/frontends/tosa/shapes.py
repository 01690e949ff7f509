"""Patterns for TOSA's constants, shapes, data movement, variables and control flow."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from spirvana import ir
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.frontends import tensors as tb
from spirvana.frontends.legalization import integer
from spirvana.frontends.tensors import Size, Tensor
from spirvana.frontends.tensors.stretching import tile
from spirvana.frontends.tosa.context import Context, legalizes, only_element
from spirvana.ir import Operation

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


@legalizes("const")
def _const(context: Context, op: Operation) -> Tensor:
    values = op.attributes["values"]
    stored = context.storage(ir.element_type(op.result.type))
    return tb.cast(context.dense(values, stored), context.element(op.result))


@legalizes("const_shape")
def _const_shape(_: Context, op: Operation) -> Sizes:
    rank = getattr(op.result.type, "rank", 0)
    return tuple(op.attr("values", ir.DenseElementsAttr).integers()[:rank])


@legalizes("dim")
def _dim(_: Context, op: Operation, source: Tensor) -> Sizes:
    return (source.shape[integer(op, "axis")],)


@legalizes(" ".join(f"{name}_shape" for name in _SHAPE_ARITHMETIC))
def _shape_arithmetic(_: Context, op: Operation, *shapes: Sizes) -> Sizes:
    combine = _SHAPE_ARITHMETIC[op.name.removeprefix("tosa.").removesuffix("_shape")]
    return tuple(combine(*sizes) for sizes in zip(*shapes, strict=True))


@legalizes("concat_shape")
def _concat_shape(_: Context, __: Operation, *shapes: Sizes) -> Sizes:
    return tuple(size for shape in shapes for size in shape)


@legalizes("slice_shape")
def _slice_shape(_: Context, op: Operation, shape: Sizes, *__: Tensor) -> Sizes:
    constant = op.operands[1].defined_by("tosa.const")
    if constant is None:
        raise UnsupportedError("its start must be a constant")
    (start,) = constant.attr("values", ir.DenseElementsAttr).integers()
    return shape[start : start + getattr(op.result.type, "rank", 0)]


@legalizes("reshape")
def _reshape(_: Context, __: Operation, source: Tensor, shape: Sizes) -> Tensor:
    known = tb.count([size for size in shape if size != -1])
    if shape.count(-1) > 1 or (-1 in shape and known == 0):
        raise InvalidError(f"the size that -1 stands for does not follow from {list(shape)}")
    return tb.reshape(source, [source.size // known if size == -1 else size for size in shape])


@legalizes("concat")
def _concat(_: Context, op: Operation, *parts: Tensor) -> Tensor:
    return tb.concatenate(parts, integer(op, "axis"))


@legalizes("pad")
def _pad(_: Context, __: Operation, source: Tensor, padding: Sizes, filler: Tensor) -> Tensor:
    return tb.pad(source, padding[0::2], padding[1::2], only_element(filler)[()])


@legalizes("reverse")
def _reverse(_: Context, op: Operation, source: Tensor) -> Tensor:
    return tb.flip(source, [integer(op, "axis")])


@legalizes("slice")
def _slice(context: Context, _: Operation, source: Tensor, starts: Sizes, sizes: Sizes) -> Tensor:
    axes = list(zip(starts, sizes, source.shape, strict=True))
    kept = [whole - start if size == -1 else size for start, size, whole in axes]
    for (start, _size, whole), size in zip(axes, kept, strict=True):
        fits = (start >= 0) & (size >= 0) & (start + size <= whole)
        context.builder.require(fits, "the slice must lie inside the tensor")
    return tb.extract_slice(source, starts, kept)


@legalizes("tile")
def _tile(_: Context, __: Operation, source: Tensor, counts: Sizes) -> Tensor:
    if any(isinstance(count, int) and count < 0 for count in counts):
        raise UnsupportedError("the multiples must be given")
    return tile(source, counts)


@legalizes("transpose")
def _transpose(_: Context, op: Operation, source: Tensor) -> Tensor:
    return tb.transpose(source, op.ints("perms"))


def _places(context: Context, values: Tensor, indices: Tensor) -> list[Tensor]:
    context.builder.same_size(values.shape[0], indices.shape[0], "the batches must be equal")
    checked = tb.elementwise(
        lambda i: tb.checked_index(i, values.shape[1], False).to(ir.I32), indices
    )
    return [tb.iota(context.builder, indices.shape, 0, ir.I32), checked]


@legalizes("gather")
def _gather(context: Context, _: Operation, values: Tensor, indices: Tensor) -> Tensor:
    return tb.gather(values, [0, 1], _places(context, values, indices), wraps=False)


@legalizes("scatter")
def _scatter(
    context: Context, _: Operation, values: Tensor, indices: Tensor, updates: Tensor
) -> Tensor:
    return tb.scatter(values, [0, 1], _places(context, values, indices), updates)


@legalizes("variable_read")
def _variable_read(context: Context, op: Operation) -> Any:
    name = {"global": ir.SymbolRefAttr(op.attr("name", ir.StringAttr).value)}
    value = context.builder.ops.value("ml_program.global_load", (), op.result.type, **name)
    return context.receive(value, op.result.type)


@legalizes("variable_write")
def _variable_write(context: Context, op: Operation, contents: Tensor) -> list[Any]:
    name = ir.SymbolRefAttr(op.attr("name", ir.StringAttr).value)
    value = context.deliver(contents, op.operands[0].type)
    context.builder.ops.create("ml_program.global_store", [value], (), {"global": name})
    return []


@legalizes("cond_if")
def _cond_if(context: Context, op: Operation, condition: Tensor, *inputs: Tensor) -> list[Any]:
    then, otherwise = (region.blocks[0] for region in op.regions)
    return tb.conditional(
        only_element(condition)[()],
        lambda: context.run_block(then, inputs),
        lambda: context.run_block(otherwise, inputs),
    )


@legalizes("while_loop")
def _while_loop(context: Context, op: Operation, *inputs: Tensor) -> list[Any]:
    if not inputs:
        raise UnsupportedError("a loop must carry a value")
    condition, body = (region.blocks[0] for region in op.regions)
    return tb.while_loop(
        [context.loosened(x, value.type) for x, value in zip(inputs, op.operands, strict=True)],
        lambda *carried: only_element(context.run_block(condition, carried)[0])[()],
        lambda *carried: context.run_block(body, carried),
    )
