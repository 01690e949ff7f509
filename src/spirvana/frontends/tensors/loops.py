"""Tensors whose elements a Python function describes, and the loop nests that compute them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from spirvana import ir
from spirvana.dialects.linalg.ops import ITERATOR_TYPE
from spirvana.frontends.tensors.builder import (
    Shape,
    Tensor,
    TensorBuilder,
    dynamic_sizes,
    tensor_type,
)
from spirvana.frontends.tensors.elements import signless
from spirvana.frontends.tensors.scalars import Operand, Scalar, Size
from spirvana.ir import INDEX, Block, Region, Type

Access: TypeAlias = Sequence[int | ir.AffineExpr | None]
"""For each dimension of an operand: the number of its loop, an expression, or None for index 0."""
Body: TypeAlias = Callable[..., Any]
"""Takes scalars, and returns one scalar or a sequence of them."""


def build_body(
    builder: TensorBuilder, elements: Sequence[Type], body: Body, terminator: str
) -> tuple[Region, list[Scalar]]:
    """A region that runs for each element, and what it yields."""
    block = Block(map(signless, elements))
    with builder.inside(block, is_body=True):
        returned = body(*map(builder.wrap_scalar, block.arguments, elements))
        results = [returned] if isinstance(returned, Scalar) else list(returned)
        builder.ops.create(terminator, [result.value for result in results])
    return Region([block]), results


def empty(builder: TensorBuilder, shape: Shape, element: Type) -> Tensor:
    value = builder.pure("tensor.empty", dynamic_sizes(shape), tensor_type(shape, element))
    return Tensor(builder, value, shape, element)


def full(builder: TensorBuilder, shape: Shape, number: Operand, element: Type) -> Tensor:
    operands = [builder.scalar(number, element).value, *dynamic_sizes(shape)]
    value = builder.pure("tensor.splat", operands, tensor_type(shape, element))
    return Tensor(builder, value, shape, element)


def from_scalars(builder: TensorBuilder, numbers: Sequence[Operand], element: Type) -> Tensor:
    """A vector of a few numbers, such as the sizes of a shape."""
    operands = [builder.scalar(number, element).value for number in numbers]
    shape = [len(numbers)]
    value = builder.pure("tensor.from_elements", operands, tensor_type(shape, element))
    return Tensor(builder, value, shape, element)


def generate(builder: TensorBuilder, shape: Shape, element_at: Body) -> Tensor:
    """The tensor whose element at some indices is `element_at(*indices)`. Any gather is one:

    reversed = generate(builder, x.shape, lambda i: x[x.shape[0] - 1 - i])
    """
    region, (result,) = build_body(builder, [INDEX] * len(shape), element_at, "tensor.yield")
    type_ = tensor_type(shape, result.type)
    op = builder.ops.create("tensor.generate", dynamic_sizes(shape), [type_], None, [region])
    return Tensor(builder, op.result, shape, result.type)


def iota(builder: TensorBuilder, shape: Shape, axis: int, element: Type) -> Tensor:
    """Each element is its own index along `axis`."""
    return generate(builder, shape, lambda *indices: indices[axis].to(element))


def loop_index(builder: TensorBuilder, loop: int) -> Scalar:
    """The index of a loop, directly in the body of `generic` or `elementwise`."""
    return builder.scalar_op("linalg.index", [], INDEX, dim=ir.integer_attr(loop))


def generic(
    loops: int,
    inputs: Sequence[tuple[Tensor, Access]],
    outputs: Sequence[tuple[Tensor, Access]],
    body: Body,
) -> list[Tensor]:
    """A `linalg.generic`. The loops that the outputs do not use are reductions.

    `body` takes an element of each input and then of each output, and returns the outputs' next.
    """
    builder = outputs[0][0].builder
    elements = [tensor.element for tensor, _ in (*inputs, *outputs)]
    region, _ = build_body(builder, elements, body, "linalg.yield")
    return _create_generic(loops, inputs, outputs, region)


def _create_generic(
    loops: int,
    inputs: Sequence[tuple[Tensor, Access]],
    outputs: Sequence[tuple[Tensor, Access]],
    region: Region,
) -> list[Tensor]:
    builder, kept = outputs[0][0].builder, outputs[0][1]
    maps = (_affine_map(loops, access) for _, access in (*inputs, *outputs))
    kinds = (ITERATOR_TYPE("parallel" if loop in kept else "reduction") for loop in range(loops))
    attributes: dict[str, ir.Attribute] = {
        "indexing_maps": ir.ArrayAttr(tuple(maps)),
        "iterator_types": ir.ArrayAttr(tuple(kinds)),
    }
    groups = [[tensor.value for tensor, _ in group] for group in (inputs, outputs)]
    types = [value.type for value in groups[1]]
    op = builder.ops.create_segmented("linalg.generic", groups, types, attributes, [region])
    return [
        Tensor(builder, value, output.shape, output.element)
        for value, (output, _) in zip(op.results, outputs, strict=True)
    ]


def _affine_map(loops: int, access: Access) -> ir.AffineMapAttr:
    results = [
        ir.AffineConstant(0)
        if item is None
        else ir.AffineDim(item)
        if isinstance(item, int)
        else item
        for item in access
    ]
    return ir.AffineMapAttr(loops, 0, tuple(results))


def broadcast_shape(builder: TensorBuilder, shapes: Sequence[Shape]) -> tuple[Size, ...]:
    """NumPy's rule. Only a static 1 broadcasts; dynamic sizes are required to be equal."""
    rank = max(map(len, shapes))
    result: list[Size] = [1] * rank
    for shape in shapes:
        for axis, size in enumerate(shape, rank - len(shape)):
            if result[axis] == 1:
                result[axis] = size
            elif size != 1:
                message = "sizes must be equal or 1 to broadcast"
                result[axis] = builder.same_size(result[axis], size, message)
    return tuple(result)


def broadcast_access(shape: Shape, wide: Shape) -> list[int | None]:
    """How a tensor of `shape` is read by loops over the shape that it is broadcast to."""
    axes = enumerate(shape, len(wide) - len(shape))
    return [None if size == 1 and wide[axis] != 1 else axis for axis, size in axes]


def elementwise(body: Body, *operands: Any) -> Tensor:
    """`body` applied to the broadcast operands. Other things than tensors are passed on."""
    tensors = [operand for operand in operands if isinstance(operand, Tensor)]
    builder = tensors[0].builder
    shape = broadcast_shape(builder, [tensor.shape for tensor in tensors])

    def with_the_others(*elements: Scalar) -> Any:
        remaining = iter(elements)
        return body(*[next(remaining) if isinstance(x, Tensor) else x for x in operands])

    elements = [tensor.element for tensor in tensors]
    region, (result,) = build_body(builder, elements, with_the_others, "linalg.yield")
    block = region.blocks[0]
    if result.value.owner is block and block.first is block.last:
        unchanged = tensors[result.value.index]
        if unchanged.shape == shape:
            block.terminator.erase()
            return Tensor(builder, unchanged.value, shape, result.type)
    block.add_argument(result.value.type)
    inputs = [(tensor, broadcast_access(tensor.shape, shape)) for tensor in tensors]
    output = empty(builder, shape, result.type), range(len(shape))
    return _create_generic(len(shape), inputs, [output], region)[0]


def cast(tensor: Tensor, element: Type) -> Tensor:
    return tensor if tensor.element is element else elementwise(lambda x: x.to(element), tensor)
