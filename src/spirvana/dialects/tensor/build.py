"""Typed builders for `tensor`. A size, offset or stride is a number or an `index` value."""

import math
from collections.abc import Callable, Sequence

from spirvana import ir
from spirvana.dialects.arith.build import as_value
from spirvana.dialects.common.building import (
    Mixed,
    conversion,
    dynamic_entries,
    flags,
    reassociation_attr,
    shape_of_sizes,
    slice_parts,
    static_entries,
)
from spirvana.ir import DYNAMIC, INDEX, Builder, TensorType, Type, Value

cast = conversion("tensor.cast")
bitcast = conversion("tensor.bitcast")


def _shape(tensor: Value) -> tuple[int, ...]:
    return tensor.type_as(TensorType).shape


def _reshaped(tensor: Value, shape: Sequence[int]) -> TensorType:
    return TensorType(tuple(shape), ir.element_type(tensor.type))


def empty(builder: Builder, sizes: Mixed, element: Type) -> Value:
    type_ = TensorType(shape_of_sizes(sizes), element)
    return builder.value("tensor.empty", dynamic_entries(sizes), type_)


def splat(builder: Builder, value: Value, sizes: Mixed) -> Value:
    type_ = TensorType(shape_of_sizes(sizes), value.type)
    return builder.value("tensor.splat", [value, *dynamic_entries(sizes)], type_)


def from_elements(builder: Builder, elements: Sequence[Value], type_: TensorType) -> Value:
    return builder.value("tensor.from_elements", elements, type_)


def generate(builder: Builder, sizes: Mixed, body: Callable[[Sequence[Value]], Value]) -> Value:
    """`body` gets the indices of an element, and returns its value."""
    region = builder.region([INDEX] * len(sizes), "tensor.yield", lambda *at: [body(at)])
    type_ = TensorType(shape_of_sizes(sizes), region.blocks[0].terminator.operands[0].type)
    return builder.create("tensor.generate", dynamic_entries(sizes), [type_], None, [region]).result


def dim(builder: Builder, tensor: Value, axis: Value | int) -> Value:
    return builder.value("tensor.dim", [tensor, as_value(builder, axis)], INDEX)


def sizes_of(builder: Builder, tensor: Value) -> list[int | Value]:
    """A number for each static size, and a `tensor.dim` for each dynamic one."""
    return [
        dim(builder, tensor, axis) if size == DYNAMIC else size
        for axis, size in enumerate(_shape(tensor))
    ]


def extract(builder: Builder, tensor: Value, indices: Sequence[Value]) -> Value:
    return builder.value("tensor.extract", [tensor, *indices], ir.element_type(tensor.type))


def insert(builder: Builder, scalar: Value, dest: Value, indices: Sequence[Value]) -> Value:
    return builder.value("tensor.insert", [scalar, dest, *indices], dest.type)


def extract_slice(
    builder: Builder,
    source: Value,
    offsets: Mixed,
    sizes: Mixed,
    strides: Mixed | None = None,
    dropped: Sequence[int] = (),
) -> Value:
    """`dropped` lists axes of size 1 that the result leaves out."""
    groups, attributes = slice_parts(offsets, sizes, strides)
    shape = [size for axis, size in enumerate(shape_of_sizes(sizes)) if axis not in dropped]
    types = [_reshaped(source, shape)]
    op = builder.create_segmented("tensor.extract_slice", [[source], *groups], types, attributes)
    return op.result


def insert_slice(
    builder: Builder,
    source: Value,
    dest: Value,
    offsets: Mixed,
    sizes: Mixed,
    strides: Mixed | None = None,
) -> Value:
    groups, attributes = slice_parts(offsets, sizes, strides)
    operands = [[source], [dest], *groups]
    return builder.create_segmented("tensor.insert_slice", operands, [dest.type], attributes).result


def collapse_shape(builder: Builder, source: Value, groups: Sequence[Sequence[int]]) -> Value:
    """Each group lists the axes of `source` that become one."""
    shape = []
    for group in groups:
        sizes = [_shape(source)[axis] for axis in group]
        shape.append(DYNAMIC if DYNAMIC in sizes else math.prod(sizes))
    type_, reassociation = _reshaped(source, shape), reassociation_attr(groups)
    return builder.value("tensor.collapse_shape", [source], type_, reassociation=reassociation)


def expand_shape(
    builder: Builder, source: Value, groups: Sequence[Sequence[int]], sizes: Mixed
) -> Value:
    """Each group lists the axes of the result that one axis of `source` becomes."""
    return builder.value(
        "tensor.expand_shape",
        [source, *dynamic_entries(sizes)],
        _reshaped(source, shape_of_sizes(sizes)),
        reassociation=reassociation_attr(groups),
        static_output_shape=static_entries(sizes),
    )


def reshape(builder: Builder, source: Value, sizes: Mixed) -> Value:
    elements = [as_value(builder, size) for size in sizes]
    shape = from_elements(builder, elements, TensorType((len(sizes),), INDEX))
    type_ = _reshaped(source, shape_of_sizes(sizes))
    return builder.value("tensor.reshape", [source, shape], type_)


def concat(builder: Builder, inputs: Sequence[Value], axis: int) -> Value:
    shape = []
    for position, sizes in enumerate(zip(*map(_shape, inputs), strict=True)):
        if position == axis:
            shape.append(DYNAMIC if DYNAMIC in sizes else sum(sizes))
        else:
            shape.append(next((size for size in sizes if size != DYNAMIC), DYNAMIC))
    type_ = _reshaped(inputs[0], shape)
    return builder.value("tensor.concat", inputs, type_, dim=ir.integer_attr(axis))


def pad(builder: Builder, source: Value, low: Mixed, high: Mixed, fill: Value) -> Value:
    shape = []
    for size, before, after in zip(_shape(source), low, high, strict=True):
        if size == DYNAMIC or isinstance(before, Value) or isinstance(after, Value):
            shape.append(DYNAMIC)
        else:
            shape.append(before + size + after)
    return builder.create_segmented(
        "tensor.pad",
        [[source], dynamic_entries(low), dynamic_entries(high)],
        [_reshaped(source, shape)],
        {"static_low": static_entries(low), "static_high": static_entries(high)},
        [builder.region([INDEX] * len(shape), "tensor.yield", lambda *_: [fill])],
    ).result


def gather(builder: Builder, source: Value, indices: Value, axes: Sequence[int]) -> Value:
    """The last axis of `indices` holds a position along `axes`, which the result leaves out."""
    rest = [size for axis, size in enumerate(_shape(source)) if axis not in axes]
    type_ = _reshaped(source, [*_shape(indices)[:-1], *rest])
    return builder.value("tensor.gather", [source, indices], type_, gather_dims=ir.i64_array(axes))


def scatter(
    builder: Builder, source: Value, dest: Value, indices: Value, axes: Sequence[int]
) -> Value:
    """The reverse of `gather`. No position may come twice."""
    attributes = {"scatter_dims": ir.i64_array(axes), **flags(unique=True)}
    return builder.value("tensor.scatter", [source, dest, indices], dest.type, **attributes)
