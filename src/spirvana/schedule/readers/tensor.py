"""The ops of `tensor` and `bufferization`, each as an expression of its result's indices."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from spirvana import ir
from spirvana.ir import DYNAMIC, Operation, TensorType
from spirvana.schedule.expr.algebra import (
    Expr,
    Size,
    ceil_div,
    delinearize,
    index,
    linearize,
    product,
)
from spirvana.schedule.expr.job import Job
from spirvana.schedule.expr.nodes import Checked, guard, host
from spirvana.schedule.expr.scalars import (
    all_of,
    apply,
    compare,
    less,
    pick,
    select,
    signless,
    to_index,
    with_sign,
)
from spirvana.schedule.graph import memory
from spirvana.schedule.graph.tensors import Graph, LazyTensor, loop_indices, moved, variables_of
from spirvana.schedule.readers.translation import Translation, zero

_MOST_CONCATENATED = 4
"""A longer concatenation becomes a tree, so that no kernel needs many buffers."""

_MOST_LAZY_PARTS = 16
"""Of a still longer one, each part is copied to its place."""

_WIDEST_VECTOR = 8


def _result_type(op: Operation) -> TensorType:
    return op.result.type_as(TensorType)


def _shape(t: Translation, op: Operation, dynamic: Sequence[ir.Value]) -> list[Expr]:
    sizes = iter(t.scalars(dynamic))
    return [t.graph.size(next(sizes)) if n == DYNAMIC else index(n) for n in _result_type(op).shape]


def _typed(t: Translation, op: Operation, shape: Sequence[Expr]) -> list[Expr]:
    """The shape, checked against the sizes that the result's type states."""
    return [
        size if static == DYNAMIC else t.graph.same(size, index(static), ("", "that of the result"))
        for size, static in zip(shape, _result_type(op).shape, strict=True)
    ]


def reshaped(graph: Graph, source: LazyTensor, shape: Sequence[Expr]) -> LazyTensor:
    roles = "the number of elements", "that after the reshape"
    graph.same(source.size, product(shape), roles)
    if list(shape) == list(source.shape):
        result = graph.define(shape, lambda i: graph.read(source, i))
    elif source.memory is None and len(groups := _groups(source.shape, shape)) > 1:
        result = graph.define(shape, lambda i: graph.read(source, _regrouped(i, shape, groups)))
    else:
        result = graph.define(shape, lambda i: memory.flat_read(graph, source, linearize(i, shape)))
    result.reshapes = source
    return result


Groups = list[tuple[Sequence[Expr], slice]]
"""Runs of a source's sizes, each with the dimensions that it becomes in a reshape."""


def _groups(old: Sequence[Expr], new: Sequence[Expr]) -> Groups:
    """`[b, c, 12]` becomes `[b, c, 3, 4]` in three groups.

    The algebra finds that too, but only for indices that it knows to be in range. Those of a
    padded image are not, and their channel would be mixed with their place.
    """
    ends = {product(new[:end]): end for end in range(1, len(new))}
    groups: Groups = []
    old_start = new_start = 0
    for end in range(1, len(old)):
        elements = product(old[:end])
        if elements.constant != 0 and ends.get(elements, 0) > new_start:
            groups.append((old[old_start:end], slice(new_start, ends[elements])))
            old_start, new_start = end, ends[elements]
    return [*groups, (old[old_start:], slice(new_start, None))]


def _regrouped(indices: Sequence[Expr], shape: Sequence[Expr], groups: Groups) -> list[Expr]:
    offsets = [(linearize(indices[axes], shape[axes]), sizes) for sizes, axes in groups]
    return [at for offset, sizes in offsets for at in delinearize(offset, sizes)]


def same_shape(graph: Graph, tensors: Sequence[LazyTensor]) -> Sequence[Expr]:
    shape = tensors[0].shape
    for other in tensors[1:]:
        shape = [graph.same(*sizes) for sizes in zip(shape, other.shape, strict=True)]
    return [graph.canonical(size) for size in shape]


def converted(graph: Graph, source: LazyTensor, element: ir.Type) -> LazyTensor:
    """The same floats in another type."""
    if source.element is element:
        return source
    name = "arith.extf" if ir.byte_size(element) > ir.byte_size(source.element) else "arith.truncf"
    return graph.define(source.shape, lambda i: apply(name, [graph.read(source, i)], element))


def _empty(t: Translation, op: Operation) -> LazyTensor:
    return t.graph.define(_shape(t, op, op.operands), lambda _: zero(_result_type(op).element))


def _alloc_tensor(t: Translation, op: Operation) -> LazyTensor:
    if op.group("copy"):
        return t.tensor(op.group("copy")[0])
    shape = _shape(t, op, op.operands[: _result_type(op).shape.count(DYNAMIC)])
    return t.graph.define(shape, lambda _: zero(_result_type(op).element))


def _splat(t: Translation, op: Operation) -> LazyTensor:
    return t.graph.define(_shape(t, op, op.operands[1:]), lambda _: t.scalar(op.operands[0]))


def _from_elements(t: Translation, op: Operation) -> LazyTensor:
    shape, elements = _shape(t, op, ()), t.scalars(op.operands) or [zero(_result_type(op).element)]
    return t.graph.define(shape, lambda indices: pick(linearize(indices, shape), elements))


def _generate(t: Translation, op: Operation) -> LazyTensor:
    return t.graph.define(_shape(t, op, op.operands), lambda indices: t.body(op.body, indices)[0])


def _cast(t: Translation, op: Operation) -> LazyTensor:
    source = t.tensor(op.operands[0])
    if not isinstance(op.result.type, TensorType):
        return source
    if len(source.shape) != _result_type(op).rank:
        raise op.invalid(f"casts a tensor of rank {len(source.shape)} to {op.result.type}")
    return reshaped(t.graph, source, _typed(t, op, source.shape))


def _bitcast(t: Translation, op: Operation) -> LazyTensor:
    source, element = t.tensor(op.operands[0]), _result_type(op).element

    def cast(indices: Sequence[Expr]) -> Expr:
        bits = with_sign(t.graph.read(source, indices), signless(source.element))
        if bits.type is not signless(element):
            bits = apply("arith.bitcast", [bits], signless(element))
        return with_sign(bits, element)

    return t.graph.define(source.shape, cast)


def _collapse_shape(t: Translation, op: Operation) -> LazyTensor:
    source = t.tensor(op.operands[0])
    sizes, groups = iter(source.shape), op.attr("reassociation", ir.ArrayAttr).values
    shape = [product(next(sizes) for _ in getattr(group, "values", ())) for group in groups]
    return reshaped(t.graph, source, _typed(t, op, shape))


def _expand_shape(t: Translation, op: Operation) -> LazyTensor:
    shape = [t.graph.size(size) for size in t.mixed(op, "output_shape", "static_output_shape")]
    return reshaped(t.graph, t.tensor(op.operands[0]), _typed(t, op, shape))


def _reshape(t: Translation, op: Operation) -> LazyTensor:
    if not isinstance(op.result.type, TensorType):
        raise op.unsupported("needs a result of known rank")
    source, sizes = map(t.tensor, op.operands)
    shape = [
        t.graph.size(to_index(memory.read(t.graph, sizes, [index(axis)])))
        if n == DYNAMIC
        else index(n)
        for axis, n in enumerate(_result_type(op).shape)
    ]
    return reshaped(t.graph, source, shape)


class Slice:
    """Offsets, sizes and strides, and the dimensions that the smaller tensor keeps."""

    def __init__(self, t: Translation, op: Operation, whole: LazyTensor, part: TensorType) -> None:
        self.offsets = t.mixed(op, "offsets", "static_offsets")
        self.strides = t.mixed(op, "strides", "static_strides")
        self.sizes = [t.graph.size(size) for size in t.mixed(op, "sizes", "static_sizes")]
        self.kept: list[int] = []
        for axis, static in enumerate(op.ints("static_sizes")):
            wanted = part.shape[len(self.kept) : len(self.kept) + 1]
            if static != 1 or wanted == (1,):
                self.kept.append(axis)
        steps = product(self.sizes)
        for axis, (offset, limit) in enumerate(zip(self.offsets, whole.shape, strict=True)):
            ends = offset, offset + (self.sizes[axis] - 1) * self.strides[axis]
            if all(end.on_host for end in ends):
                for end in ends:
                    require_inside(t.graph, end, limit, steps)
            else:
                is_inside = all_of(*(compare("ult", end, limit) for end in ends))
                is_valid = apply("arith.ori", (compare("eq", steps, 0), is_inside))
                self.offsets[axis] = checked_index(t.graph, is_valid, offset)

    def of(self, graph: Graph, whole: LazyTensor) -> LazyTensor:
        def element(indices: Sequence[Expr]) -> Expr:
            positions = list(self.offsets)
            for axis, position in zip(self.kept, indices, strict=True):
                positions[axis] += position * self.strides[axis]
            return graph.read(whole, positions)

        return graph.define([self.sizes[axis] for axis in self.kept], element)


def checked_index(graph: Graph, is_valid: Expr, position: Expr) -> Expr:
    """`position`, for a kernel that first asserts what the host cannot know."""
    if is_valid.constant:
        return position
    return Checked(ir.INDEX, (is_valid, position), f"{graph.subject}: an index is out of bounds")


def _is_last(position: Expr, size: Expr, steps: Expr) -> bool:
    """Whether it is `size - 1`, and `size` is a factor of `steps`, so not 0 if there are any."""
    return position is size - 1 and size.constant != 0 and (steps % size).constant == 0


def require_inside(graph: Graph, position: Expr, size: Expr, steps: Expr) -> None:
    """Checks that `position` is an index of a dimension, unless there are no `steps` at all."""
    position, size, steps = map(graph.canonical, (position, size, steps))
    if within([position], [size]).constant or _is_last(position, size, steps):
        return
    is_empty = compare("eq", steps, 0)
    message = f"index {{}} is outside {graph.describe(size)}, which is {{}}"
    graph.require(
        "ult", select(is_empty, index(0), position), select(is_empty, index(1), size), message
    )


def require_element(t: Translation, tensor: ir.Value, indices: Sequence[ir.Value]) -> None:
    """Checks those indices of one element that the host knows."""
    for position, size in zip(t.scalars(indices), t.tensor(tensor).shape, strict=True):
        if position.on_host:
            require_inside(t.graph, position, size, index(1))


def _extract_slice(t: Translation, op: Operation) -> LazyTensor:
    source = t.tensor(op.operands[0])
    return Slice(t, op, source, _result_type(op)).of(t.graph, source)


def within(positions: Sequence[Expr], shape: Sequence[Expr]) -> Expr:
    pairs = list(zip(positions, shape, strict=True))
    return all_of(*(less(index(-1), p) for p, _ in pairs), *(less(p, size) for p, size in pairs))


def _pad(t: Translation, op: Operation) -> LazyTensor:
    source = t.tensor(op.operands[0])
    lows, highs = t.mixed(op, "low", "static_low"), t.mixed(op, "high", "static_high")
    sizes = [t.graph.size(a + b + c) for a, b, c in zip(lows, source.shape, highs, strict=True)]

    def element(indices: Sequence[Expr]) -> Expr:
        positions = [position - low for position, low in zip(indices, lows, strict=True)]
        padding = t.body(op.body, indices)[0]
        return guard(within(positions, source.shape), t.graph.read(source, positions), padding)

    return t.graph.define(_typed(t, op, sizes), element)


def _concatenate(graph: Graph, parts: Sequence[LazyTensor], axis: int) -> LazyTensor:
    if len(parts) > _MOST_CONCATENATED:
        step = -(-len(parts) // _MOST_CONCATENATED)
        parts = [_concatenate(graph, parts[i : i + step], axis) for i in range(0, len(parts), step)]
    shape = list(parts[0].shape)
    shape[axis] = sum((part.shape[axis] for part in parts), index(0))

    def element(indices: Sequence[Expr], rest: Sequence[LazyTensor] = parts) -> Expr:
        value, size = graph.read(rest[0], indices), rest[0].shape[axis]
        if len(rest) == 1:
            return value
        further = [*indices[:axis], indices[axis] - size, *indices[axis + 1 :]]
        if size.constant == 0:
            return element(further, rest[1:])
        return guard(less(indices[axis], size), value, element(further, rest[1:]))

    return graph.define(shape, element)


def concatenate(graph: Graph, parts: Sequence[LazyTensor], axis: int) -> LazyTensor:
    for part in parts[1:]:
        for dimension, sizes in enumerate(zip(parts[0].shape, part.shape, strict=True)):
            if dimension != axis:
                graph.same(*sizes)
    if len(parts) > _MOST_LAZY_PARTS:
        return _assemble(graph, parts, axis)
    return _concatenate(graph, parts, axis)


def _assemble(graph: Graph, parts: Sequence[LazyTensor], axis: int) -> LazyTensor:
    """Offsets are host values to the kernels, even if static, so that equal parts share one."""
    sizes = [graph.canonical(part.shape[axis]) for part in parts]
    unit = math.gcd(_WIDEST_VECTOR, *(n for size in sizes for n in size.terms.values()))
    offsets = [index(0)]
    for size in sizes:
        units = graph.host.evaluate((offsets[-1] + size) // unit)
        offsets.append(Size(ir.INDEX, (), host(units)) * unit)
    is_static = all(size.constant is not None for size in sizes)
    length = sum(sizes, index(0)) if is_static else offsets[-1]
    result = memory.allocate(graph, moved(parts[0].shape, axis, length), parts[0].element)
    for part, offset in zip(parts, offsets, strict=False):
        indices = loop_indices([graph.canonical(size) for size in part.shape])
        place = memory.place(result, moved(indices, axis, indices[axis] + offset))
        graph.update(Job(variables_of(indices), (), (place,), (graph.read(part, indices),)))
    return result


def _concat(t: Translation, op: Operation) -> LazyTensor:
    parts, axis = [t.tensor(value) for value in op.operands], op.attr("dim", ir.IntegerAttr).value
    result = concatenate(t.graph, parts, axis)
    _typed(t, op, result.shape)
    return result


def coordinates(
    t: Translation, table: LazyTensor, row: Sequence[Expr], axes: Sequence[int]
) -> dict[int, Expr]:
    return {axis: to_index(t.graph.read(table, [*row, index(i)])) for i, axis in enumerate(axes)}


def _gather(t: Translation, op: Operation) -> LazyTensor:
    source, table = map(t.tensor, op.operands)
    axes, rows = op.ints("gather_dims"), table.shape[:-1]
    rest = [index(1) if axis in axes else size for axis, size in enumerate(source.shape)]

    def element(indices: Sequence[Expr]) -> Expr:
        chosen = coordinates(t, table, indices[: len(rows)], axes)
        return t.graph.read(source, [chosen.get(a, i) for a, i in enumerate(indices[len(rows) :])])

    result = t.graph.define([*rows, *rest], element)
    if len(result.shape) == _result_type(op).rank:
        return result
    return reshaped(t.graph, result, [*rows, *(n for a, n in enumerate(rest) if a not in axes)])


def _tiling(
    t: Translation, op: Operation, plain: LazyTensor, packed: LazyTensor
) -> tuple[Sequence[int], dict[int, Expr]]:
    """The order of the outer dimensions, and the tile of each tiled one, of a pack or unpack."""
    given, rank = op.attributes.get("outer_dims_perm"), len(plain.shape)
    order = (given.values if isinstance(given, ir.DenseArrayAttr) else ()) or range(rank)
    sizes = map(t.graph.size, t.mixed(op, "inner_tiles", "static_inner_tiles"))
    tiles = dict(zip(op.ints("inner_dims_pos"), sizes, strict=True))
    for tile, size in zip(tiles.values(), packed.shape[rank:], strict=True):
        t.graph.same(tile, size, ("a tile's size", "that in the packed tensor"))
    for axis, size in zip(order, packed.shape, strict=False):
        needed = ceil_div(plain.shape[axis], tiles.get(axis, 1))
        message = f"{t.graph.describe(plain.shape[axis])} needs {{}} tiles, but there are {{}}"
        t.graph.require("sle", needed, size, message)
    return order, tiles


def _pack(t: Translation, op: Operation) -> LazyTensor:
    source, destination = map(t.tensor, op.operands[:2])
    rank = len(source.shape)
    order, tiles = _tiling(t, op, source, destination)
    (padding,) = t.scalars(op.group("padding_value")) or [zero(source.element)]

    def element(indices: Sequence[Expr]) -> Expr:
        positions = [indices[order.index(axis)] for axis in range(rank)]
        for (axis, tile), inner in zip(tiles.items(), indices[rank:], strict=True):
            positions[axis] = positions[axis] * tile + inner
        return guard(within(positions, source.shape), t.graph.read(source, positions), padding)

    return t.graph.define(destination.shape, element)


def _unpack(t: Translation, op: Operation) -> LazyTensor:
    source, destination = map(t.tensor, op.operands[:2])
    order, tiles = _tiling(t, op, destination, source)

    def element(indices: Sequence[Expr]) -> Expr:
        outer = [indices[axis] // tiles.get(axis, 1) for axis in order]
        return t.graph.read(source, outer + [indices[axis] % tile for axis, tile in tiles.items()])

    return t.graph.define(destination.shape, element)


TENSOR_OPS: dict[str, Callable[[Translation, Operation], LazyTensor]] = {
    "tensor.empty": _empty,
    "tensor.splat": _splat,
    "tensor.from_elements": _from_elements,
    "tensor.generate": _generate,
    "tensor.cast": _cast,
    "tensor.bitcast": _bitcast,
    "tensor.collapse_shape": _collapse_shape,
    "tensor.expand_shape": _expand_shape,
    "tensor.reshape": _reshape,
    "tensor.extract_slice": _extract_slice,
    "tensor.pad": _pad,
    "tensor.concat": _concat,
    "tensor.gather": _gather,
    "linalg.pack": _pack,
    "linalg.unpack": _unpack,
    "ub.poison": _empty,
    "bufferization.alloc_tensor": _alloc_tensor,
    "bufferization.to_tensor": lambda t, op: t.tensor(op.operands[0]),
}
