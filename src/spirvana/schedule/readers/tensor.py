"""The ops of `tensor` and `bufferization`, each as an expression of its result's indices."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from spirvana import ir
from spirvana.ir import DYNAMIC, Operation, TensorType
from spirvana.schedule.expr.algebra import (
    Expr,
    ceil_div,
    delinearize,
    index,
    linearize,
    product,
    variable,
)
from spirvana.schedule.expr.nodes import accumulator, fold, guard
from spirvana.schedule.expr.scalars import all_of, apply, compare, less, select, to_index
from spirvana.schedule.graph import memory
from spirvana.schedule.graph.tensors import Graph, Tensor
from spirvana.schedule.readers.translation import Translation, pick, zero

_MOST_CONCATENATED = 4
"""A longer concatenation becomes a tree, so that no kernel needs many buffers."""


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


def reshaped(graph: Graph, source: Tensor, shape: Sequence[Expr]) -> Tensor:
    roles = "the number of elements", "that after the reshape"
    graph.same(source.size, product(shape), roles)
    result = graph.define(shape, lambda i: memory.flat_read(graph, source, linearize(i, shape)))
    result.reshapes = source
    return result


def same_shape(graph: Graph, tensors: Sequence[Tensor]) -> Sequence[Expr]:
    shape = tensors[0].shape
    for other in tensors[1:]:
        shape = [graph.same(*sizes) for sizes in zip(shape, other.shape, strict=True)]
    return [graph.canonical(size) for size in shape]


def converted(graph: Graph, source: Tensor, element: ir.Type) -> Tensor:
    """The same floats in another type."""
    if source.element is element:
        return source
    name = "arith.extf" if ir.byte_size(element) > ir.byte_size(source.element) else "arith.truncf"
    return graph.define(source.shape, lambda i: apply(name, [graph.read(source, i)], element))


def _empty(t: Translation, op: Operation) -> Tensor:
    return t.graph.define(_shape(t, op, op.operands), lambda _: zero(_result_type(op).element))


def _alloc_tensor(t: Translation, op: Operation) -> Tensor:
    if op.group("copy"):
        return t.tensor(op.group("copy")[0])
    shape = _shape(t, op, op.operands[: _result_type(op).shape.count(DYNAMIC)])
    return t.graph.define(shape, lambda _: zero(_result_type(op).element))


def _splat(t: Translation, op: Operation) -> Tensor:
    return t.graph.define(_shape(t, op, op.operands[1:]), lambda _: t.scalar(op.operands[0]))


def _from_elements(t: Translation, op: Operation) -> Tensor:
    shape, elements = _shape(t, op, ()), t.scalars(op.operands) or [zero(_result_type(op).element)]
    return t.graph.define(shape, lambda indices: pick(linearize(indices, shape), elements))


def _generate(t: Translation, op: Operation) -> Tensor:
    return t.graph.define(_shape(t, op, op.operands), lambda indices: t.body(op.body, indices)[0])


def _cast(t: Translation, op: Operation) -> Tensor:
    source = t.tensor(op.operands[0])
    if not isinstance(op.result.type, TensorType):
        return source
    if len(source.shape) != _result_type(op).rank:
        raise op.invalid(f"casts a tensor of rank {len(source.shape)} to {op.result.type}")
    return reshaped(t.graph, source, _typed(t, op, source.shape))


def _bitcast(t: Translation, op: Operation) -> Tensor:
    source, element = t.tensor(op.operands[0]), _result_type(op).element
    return t.graph.define(
        source.shape, lambda i: apply("arith.bitcast", [t.graph.read(source, i)], element)
    )


def _collapse_shape(t: Translation, op: Operation) -> Tensor:
    source = t.tensor(op.operands[0])
    sizes, groups = iter(source.shape), op.attr("reassociation", ir.ArrayAttr).values
    shape = [product(next(sizes) for _ in getattr(group, "values", ())) for group in groups]
    return reshaped(t.graph, source, _typed(t, op, shape))


def _expand_shape(t: Translation, op: Operation) -> Tensor:
    shape = [t.graph.size(size) for size in t.mixed(op, "output_shape", "static_output_shape")]
    return reshaped(t.graph, t.tensor(op.operands[0]), _typed(t, op, shape))


def _reshape(t: Translation, op: Operation) -> Tensor:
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


class _Slice:
    """Offsets, sizes and strides, and the dimensions that the smaller tensor keeps."""

    def __init__(self, t: Translation, op: Operation, whole: Tensor, part: TensorType) -> None:
        self.offsets = t.mixed(op, "offsets", "static_offsets")
        self.strides = t.mixed(op, "strides", "static_strides")
        self.sizes = [t.graph.size(size) for size in t.mixed(op, "sizes", "static_sizes")]
        self.kept: list[int] = []
        for axis, static in enumerate(op.ints("static_sizes")):
            wanted = part.shape[len(self.kept) : len(self.kept) + 1]
            if static != 1 or wanted == (1,):
                self.kept.append(axis)
        for offset, size, stride, limit in zip(*self.lists, whole.shape, strict=True):
            for end in (offset, offset + (size - 1) * stride) if (offset + stride).on_host else ():
                require_inside(t.graph, end, limit, product(self.sizes))

    @property
    def lists(self) -> tuple[Sequence[Expr], ...]:
        return self.offsets, self.sizes, self.strides


def _is_last(position: Expr, size: Expr, steps: Expr) -> bool:
    """Whether it is `size - 1`, and `size` is a factor of `steps`, so not 0 if there are any."""
    return position is size - 1 and size.constant != 0 and (steps % size).constant == 0


def require_inside(graph: Graph, position: Expr, size: Expr, steps: Expr) -> None:
    """Checks that `position` is an index of a dimension, unless there are no `steps` at all."""
    position, size, steps = map(graph.canonical, (position, size, steps))
    if _within([position], [size]).constant or _is_last(position, size, steps):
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


def _extract_slice(t: Translation, op: Operation) -> Tensor:
    source = t.tensor(op.operands[0])
    window = _Slice(t, op, source, _result_type(op))

    def element(indices: Sequence[Expr]) -> Expr:
        positions = list(window.offsets)
        for axis, position in zip(window.kept, indices, strict=True):
            positions[axis] += position * window.strides[axis]
        return t.graph.read(source, positions)

    return t.graph.define([window.sizes[axis] for axis in window.kept], element)


def _within(positions: Sequence[Expr], shape: Sequence[Expr]) -> Expr:
    pairs = list(zip(positions, shape, strict=True))
    return all_of(*(less(index(-1), p) for p, _ in pairs), *(less(p, size) for p, size in pairs))


def _insert_slice(t: Translation, op: Operation) -> Tensor:
    source, destination = map(t.tensor, op.operands[:2])
    window = _Slice(t, op, destination, op.operands[0].type_as(TensorType))
    for axis, size in zip(window.kept, source.shape, strict=True):
        t.graph.same(size, window.sizes[axis], ("the source's size", "that of the slice"))

    def element(indices: Sequence[Expr]) -> Expr:
        positions, on_grid = [], []
        for position, offset, stride in zip(indices, window.offsets, window.strides, strict=True):
            positions.append(apply("arith.floordivsi", (position - offset, stride)))
            on_grid.append(compare("eq", positions[-1] * stride, position - offset))
        inside = all_of(_within(positions, window.sizes), *on_grid)
        inserted = t.graph.read(source, [positions[axis] for axis in window.kept])
        return guard(inside, inserted, t.graph.read(destination, indices))

    return t.graph.define(destination.shape, element)


def _all_equal(first: Sequence[Expr], second: Sequence[Expr]) -> Expr:
    return all_of(*(compare("eq", a, b) for a, b in zip(first, second, strict=True)))


def _insert(t: Translation, op: Operation) -> Tensor:
    value, destination = t.scalar(op.operands[0]), t.tensor(op.operands[1])
    require_element(t, op.operands[1], op.operands[2:])
    place = t.scalars(op.operands[2:])
    return t.graph.define(
        destination.shape,
        lambda indices: select(
            _all_equal(indices, place), value, t.graph.read(destination, indices)
        ),
    )


def _pad(t: Translation, op: Operation) -> Tensor:
    source = t.tensor(op.operands[0])
    lows, highs = t.mixed(op, "low", "static_low"), t.mixed(op, "high", "static_high")
    sizes = [t.graph.size(a + b + c) for a, b, c in zip(lows, source.shape, highs, strict=True)]

    def element(indices: Sequence[Expr]) -> Expr:
        positions = [position - low for position, low in zip(indices, lows, strict=True)]
        padding = t.body(op.body, indices)[0]
        return guard(_within(positions, source.shape), t.graph.read(source, positions), padding)

    return t.graph.define(_typed(t, op, sizes), element)


def _concatenate(graph: Graph, parts: Sequence[Tensor], axis: int) -> Tensor:
    if len(parts) > _MOST_CONCATENATED:
        step = -(-len(parts) // _MOST_CONCATENATED)
        parts = [_concatenate(graph, parts[i : i + step], axis) for i in range(0, len(parts), step)]
    shape = list(parts[0].shape)
    shape[axis] = sum((part.shape[axis] for part in parts), index(0))

    def element(indices: Sequence[Expr], rest: Sequence[Tensor] = parts) -> Expr:
        value, size = graph.read(rest[0], indices), rest[0].shape[axis]
        if len(rest) == 1:
            return value
        further = [*indices[:axis], indices[axis] - size, *indices[axis + 1 :]]
        if size.constant == 0:
            return element(further, rest[1:])
        return guard(less(indices[axis], size), value, element(further, rest[1:]))

    return graph.define(shape, element)


def concatenate(graph: Graph, parts: Sequence[Tensor], axis: int) -> Tensor:
    for part in parts[1:]:
        for dimension, sizes in enumerate(zip(parts[0].shape, part.shape, strict=True)):
            if dimension != axis:
                graph.same(*sizes)
    return _concatenate(graph, parts, axis)


def _concat(t: Translation, op: Operation) -> Tensor:
    parts, axis = [t.tensor(value) for value in op.operands], op.attr("dim", ir.IntegerAttr).value
    result = concatenate(t.graph, parts, axis)
    _typed(t, op, result.shape)
    return result


def _coordinates(
    t: Translation, table: Tensor, row: Sequence[Expr], axes: Sequence[int]
) -> dict[int, Expr]:
    return {axis: to_index(t.graph.read(table, [*row, index(i)])) for i, axis in enumerate(axes)}


def _gather(t: Translation, op: Operation) -> Tensor:
    source, table = map(t.tensor, op.operands)
    axes, rows = op.ints("gather_dims"), table.shape[:-1]
    rest = [index(1) if axis in axes else size for axis, size in enumerate(source.shape)]

    def element(indices: Sequence[Expr]) -> Expr:
        chosen = _coordinates(t, table, indices[: len(rows)], axes)
        return t.graph.read(source, [chosen.get(a, i) for a, i in enumerate(indices[len(rows) :])])

    result = t.graph.define([*rows, *rest], element)
    if len(result.shape) == _result_type(op).rank:
        return result
    return reshaped(t.graph, result, [*rows, *(n for a, n in enumerate(rest) if a not in axes)])


def _scatter(t: Translation, op: Operation) -> Tensor:
    source, destination, table = map(t.tensor, op.operands)
    axes, rows = op.ints("scatter_dims"), table.shape[:-1]
    rest = [index(1) if axis in axes else size for axis, size in enumerate(destination.shape)]
    updates = reshaped(t.graph, source, [*rows, *rest])

    def element(indices: Sequence[Expr]) -> Expr:
        step, current = variable(product(rows)), accumulator(destination.element)
        row = delinearize(step, rows)
        chosen = _coordinates(t, table, row, axes)
        hit = _all_equal([indices[axis] for axis in axes], list(chosen.values()))
        within = [index(0) if axis in axes else i for axis, i in enumerate(indices)]
        update = guard(hit, t.graph.read(updates, [*row, *within]), current)
        return fold(step, [current], [t.graph.read(destination, indices)], [update], 0)

    return t.graph.define(destination.shape, element)


def _tiling(
    t: Translation, op: Operation, plain: Tensor, packed: Tensor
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


def _pack(t: Translation, op: Operation) -> Tensor:
    source, destination = map(t.tensor, op.operands[:2])
    rank = len(source.shape)
    order, tiles = _tiling(t, op, source, destination)
    (padding,) = t.scalars(op.group("padding_value")) or [zero(source.element)]

    def element(indices: Sequence[Expr]) -> Expr:
        positions = [indices[order.index(axis)] for axis in range(rank)]
        for (axis, tile), inner in zip(tiles.items(), indices[rank:], strict=True):
            positions[axis] = positions[axis] * tile + inner
        return guard(_within(positions, source.shape), t.graph.read(source, positions), padding)

    return t.graph.define(destination.shape, element)


def _unpack(t: Translation, op: Operation) -> Tensor:
    source, destination = map(t.tensor, op.operands[:2])
    order, tiles = _tiling(t, op, destination, source)

    def element(indices: Sequence[Expr]) -> Expr:
        outer = [indices[axis] // tiles.get(axis, 1) for axis in order]
        return t.graph.read(source, outer + [indices[axis] % tile for axis, tile in tiles.items()])

    return t.graph.define(destination.shape, element)


TENSOR_OPS: dict[str, Callable[[Translation, Operation], Tensor]] = {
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
    "tensor.insert_slice": _insert_slice,
    "tensor.insert": _insert,
    "tensor.pad": _pad,
    "tensor.concat": _concat,
    "tensor.gather": _gather,
    "tensor.scatter": _scatter,
    "linalg.pack": _pack,
    "linalg.unpack": _unpack,
    "ub.poison": _empty,
    "bufferization.alloc_tensor": _alloc_tensor,
    "bufferization.to_tensor": lambda t, op: memory.copy(t.graph, t.tensor(op.operands[0])),
}
