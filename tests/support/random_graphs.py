"""Random graphs of `linalg` and `tensor` ops at awkward shapes, with their exact results."""

from typing import NamedTuple

import numpy as np

from support.graph_choices import RandomWriter, picked
from support.graph_effects import EFFECT_STEPS
from support.graph_writer import (
    LARGEST,
    MOST_ELEMENTS,
    Size,
    arith,
    converted,
    count,
    demand,
    dims,
    is_float,
    listed,
)

_LONGEST_FOLD = 300  # The simulator takes its steps one by one.
ELEMENTS = ("f32",) * 6 + ("f16", "f16", "i32", "i32", "bf16", "i8", "i16", "i64", "f64")


class Case(NamedTuple):
    source: str
    arguments: list
    expected: tuple


def random_graph(seed, elements=ELEMENTS):
    graph = RandomWriter(seed, elements, _STEPS)
    graph.grow(graph.random.randint(2, 8))
    others = graph.random.sample(graph.tensors[:-1], graph.random.choice((0, 0, 1, 2, 2)))
    results = [graph.tensors[-1], *others]
    arguments = [value for _, _, value in graph.arguments]
    return Case(graph.text(results), arguments, tuple(tensor.typed_array for tensor in results))


def _elementwise(g, x):
    axes = g.shuffled(range(x.rank) if g.chance(0.5) else g.axes(x))
    return g.binary(x, g.operand(x.element, picked(x.sizes, axes)), dims(axes))


def _with_position(g, x):
    demand(x.rank)
    axis, element = g.random.randrange(x.rank), x.element
    body = [
        f"%i = linalg.index {axis} : index",
        "%r = arith.remui %i, %c7 : index",
        "%n = arith.index_cast %r : index to i32",
        f"%e = {converted('%n', 'i32', element)}",
        f"%less = {'arith.cmpf olt' if is_float(element) else 'arith.cmpi slt'}, %a0, %e : {element}",
        f"%y0 = arith.select %less, %e, %a0 : {element}",
    ]
    array = np.maximum(x.array, np.indices(x.array.shape)[axis] % 7)
    return g.pointwise([x], [dims(range(x.rank))], x.sizes, element, body, array)


def _convert(g, x):
    element = g.random.choice(g.elements)
    body = [f"%y0 = {converted('%a0', x.element, element)}"]
    return g.pointwise([x], [dims(range(x.rank))], x.sizes, element, body, x.array)


def _transpose(g, x):
    demand(x.rank > 1)
    order = g.random.sample(range(x.rank), x.rank)
    sizes = picked(x.sizes, order)
    text = f"linalg.transpose ins({x}) outs({g.empty(x.element, sizes)}) permutation = {order}"
    return g.result(text, x.element, sizes, x.array.transpose(order))


def _broadcast(g, x):
    axis = g.random.randint(0, x.rank)
    sizes = [*x.sizes[:axis], g.given(g.size().value), *x.sizes[axis:]]
    empty = g.empty(x.element, sizes)
    text = f"linalg.broadcast ins({x}) outs({empty}) dimensions = [{axis}]"
    return g.result(text, x.element, sizes, empty.array + np.expand_dims(x.array, axis))


def _groups(rank, axis):
    """The reassociation in which `axis` and the next one go together."""
    return [[i, i + 1] if i == axis else [i] for i in range(rank) if i != axis + 1]


def _collapse(g, x):
    demand(x.rank > 1)
    axis = g.random.randrange(x.rank - 1)
    sizes = [*x.sizes[:axis], g.combined("mul", *x.sizes[axis : axis + 2]), *x.sizes[axis + 2 :]]
    text = f"tensor.collapse_shape {x.name} {_groups(x.rank, axis)} : {x.type} into $"
    return g.result(text, x.element, sizes, x.array.reshape([size.value for size in sizes]))


def _expand(g, x):
    demand(x.rank)
    axis = g.random.randrange(x.rank)
    size = x.sizes[axis]
    factor = g.random.choice([n for n in range(1, 130) if size.value % n == 0])
    rest = size.name and g.value(f"arith.divsi {size}, %c{factor} : index")
    pair = g.random.sample([Size(factor), Size(size.value // factor, rest)], 2)
    sizes = [*x.sizes[:axis], *pair, *x.sizes[axis + 1 :]]
    text = f"tensor.expand_shape {x.name} {_groups(x.rank + 1, axis)} output_shape [{listed(sizes)}] : {x.type} into $"
    return g.result(text, x.element, sizes, x.array.reshape([size.value for size in sizes]))


def _cast(g, x):
    sizes = [Size(size.value, "?" if g.chance(g.dynamism) else None) for size in x.sizes]
    return g.result(f"tensor.cast {x} to $", x.element, sizes, x.array)


def _slice(g, x):
    demand(x.rank)
    window, slices, sizes = g.window(x)
    array = x.array[slices].reshape([size.value for size in sizes])
    return g.result(
        f"tensor.extract_slice {x.name}{window} : {x.type} to $", x.element, sizes, array
    )


def _insert_slice(g, x):
    demand(x.rank)
    window, slices, sizes = g.window(x)
    part, array = g.operand(x.element, sizes), x.array.copy()
    part = g.result(f"tensor.cast {part} to $", x.element, sizes, part.array)
    array[slices] = part.array.reshape(array[slices].shape)
    text = f"tensor.insert_slice {part.name} into {x.name}{window} : {part.type} into $"
    return g.result(text, x.element, x.sizes, array)


def _pad(g, x):
    demand(x.rank)
    lows, highs = ([g.given(g.random.choice((0, 0, 0, 1, 2, 4))) for _ in x.sizes] for _ in "lh")
    sides = list(zip(lows, x.sizes, highs, strict=True))
    sizes = [g.combined("add", g.combined("add", low, size), high) for low, size, high in sides]
    value = g.random.choice((0, 0, -7))
    block = f"^bb0({listed(f'%i{axis}: index' for axis in range(x.rank))}): tensor.yield {g.number(value, x.element)} : {x.element}"
    text = f"tensor.pad {x.name} low[{listed(lows)}] high[{listed(highs)}] {{ {block} }} : {x.type} to $"
    array = np.pad(x.array, [(a.value, b.value) for a, _, b in sides], constant_values=value)
    return g.result(text, x.element, sizes, array)


def _concat(g, x):
    demand(x.rank)
    axis, parts = g.random.randrange(x.rank), [x]
    for _ in range(g.random.choice((1, 1, 1, 1, 2, 2, 5, 18))):
        length = x.sizes[axis] if g.chance(0.4) else g.size()
        parts.append(g.operand(x.element, [*x.sizes[:axis], length, *x.sizes[axis + 1 :]]))
    parts = g.shuffled(parts)
    array = np.concatenate([part.array for part in parts], axis)
    sizes = [
        Size(size, "?" if any(part.sizes[i].name for part in parts) else None)
        for i, size in enumerate(array.shape)
    ]
    text = f"tensor.concat dim({axis}) {listed(p.name for p in parts)} : ({listed(p.type for p in parts)}) -> $"
    return g.result(text, x.element, sizes, array)


def _extracting(x, axis, lines):
    """A body that reads `x` at its own position, but at `%j` along `axis`."""
    at = listed("%j" if i == axis else f"%i{i}" for i in range(x.rank))
    positions = [f"%i{i} = linalg.index {i} : index" for i in range(x.rank)]
    return [*positions, *lines, f"%y0 = tensor.extract {x.name}[{at}] : {x.type}"]


def _flip(g, x):
    demand(x.rank)
    axis = g.random.randrange(x.rank)
    lines = [
        f"%last = arith.subi {g.index(x.sizes[axis])}, %c1 : index",
        f"%j = arith.subi %last, %i{axis} : index",
    ]
    return g.pointwise(
        [], [], x.sizes, x.element, _extracting(x, axis, lines), np.flip(x.array, axis)
    )


def _gather(g, x):
    demand(x.rank and x.array.size)
    axis, length = g.random.randrange(x.rank), g.size()
    table = g.argument("i32", [length], g.numbers.integers(x.sizes[axis].value, size=length.value))
    sizes = [*x.sizes[:axis], length, *x.sizes[axis + 1 :]]
    demand(count(sizes) <= MOST_ELEMENTS)
    lines = ["%j = arith.index_cast %a0 : i32 to index"]
    if g.chance(0.5):
        lines.append(f"%inside = arith.cmpi slt, %j, {g.index(x.sizes[axis])} : index")
        lines.append('cf.assert %inside, "outside the table"')
    body, array = _extracting(x, axis, lines), x.array.take(table.array, axis)
    return g.pointwise([table], [dims([axis])], sizes, x.element, body, array)


def _kept(g, x):
    reduced = g.axes(x, least=1)
    return g.shuffled([axis for axis in range(x.rank) if axis not in reduced])


def _reduce(g, x, kept=None, element=None):
    name, kept = (
        g.random.choice(("add", "add", "max", "min")),
        _kept(g, x) if kept is None else kept,
    )
    element = element or g.sum_type(x.element)
    return g.accumulate([x], [dims(range(x.rank))], x.sizes, kept, name, element)


def _normalize(g, x):
    """As in softmax and layer norm: rows are reduced, and combined with the result."""
    kept = _kept(g, x)
    for _ in range(g.random.randint(1, 3)):
        x = g.binary(x, _reduce(g, x, kept, x.element), dims(kept))
    return x


def _along(g, x):
    demand(x.rank)
    axis = g.random.randrange(x.rank)
    kept = [i for i in range(x.rank) if i != axis]
    return axis, picked(x.sizes, kept), dims(range(x.rank)), dims(kept)


def _argmax(g, x):
    (axis, sizes, own, kept), element = _along(g, x), x.element
    demand(x.array.size)
    least = -LARGEST[element]
    demand(x.array.min() > least)
    body = [
        f"%i = linalg.index {axis} : index",
        "%n = arith.index_cast %i : index to i32",
        f"%wins = {'arith.cmpf ogt' if is_float(element) else 'arith.cmpi sgt'}, %a0, %a1 : {element}",
        f"%y0 = {arith('max', element)} %a0, %a1 : {element}",
        "%y1 = arith.select %wins, %n, %a2 : i32",
    ]
    outputs = [g.filled(element, sizes, least), g.filled("i32", sizes, 0)]
    arrays = [x.array.max(axis), x.array.argmax(axis)]
    best, position = g.generic([x], outputs, [own, kept, kept], x.rank, body, arrays)
    g.tensors.append(best)
    return position


def _alternating_sum(g, x):
    (axis, sizes, own, kept), element = _along(g, x), x.element
    demand(x.sizes[axis].value <= _LONGEST_FOLD)
    start = g.start(element, sizes)
    array = start.array
    for term in np.moveaxis(x.array, axis, 0):
        array = term - array
        demand(np.abs(array).max(initial=0) <= LARGEST[element])
    body = [f"%y0 = {arith('sub', element)} %a0, %a1 : {element}"]
    return g.generic([x], [start], [own, kept], x.rank, body, [array])[0]


def _product(g, x):
    depth = g.axes(x, least=1)
    rest = [axis for axis in range(x.rank) if axis not in depth]
    batch = [axis for axis in rest[:-1] if g.chance(0.4)]
    loops = [*x.sizes, *(g.size() for _ in range(g.random.choice((0, 1, 1, 1, 1, 2))))]
    columns = list(range(x.rank, len(loops)))
    axes = g.shuffled(batch + depth + columns)
    pairs = [(x, dims(range(x.rank))), (g.operand(x.element, picked(loops, axes)), dims(axes))]
    inputs, indices = zip(*g.shuffled(pairs), strict=True)
    kept = g.shuffled(rest + columns)
    return g.accumulate(inputs, indices, loops, kept, "add", g.sum_type(x.element))


def _matvec(g, x):
    """Long enough for the kernel that streams weights, and at times of a normalized vector."""
    depth, rows = (Size(g.random.choice(n)) for n in ((64, 72, 96, 256), (32, 33, 100)))
    vector = g.operand(x.element, [depth])
    if g.chance(0.5):
        vector = g.binary(vector, _reduce(g, vector, [], x.element), [])
    inputs = [g.operand(x.element, [rows, depth]), vector]
    return g.accumulate(
        inputs, [["d0", "d1"], ["d1"]], [rows, depth], [0], "add", g.sum_type(x.element)
    )


def _convolutions(g, x):
    """A chain whose intermediates may get their channels last."""
    sizes = [g.random.choice((1, 2)), g.random.choice((4, 8)), *g.random.choices((6, 9, 12), k=2)]
    image = g.input(x.element, list(map(Size, sizes)))
    for _ in range(2):
        image = _sliding(g, _pad(g, image) if g.chance(0.2) else image, [2, 3])
        if g.chance(0.4):
            image = _elementwise(g, image)
    return image


def _sliding(g, x, image=None):
    """A convolution, with or without channels and filters, or a pooling.

    An `image` has these spatial axes, and its channels in axis 1.
    """
    spatial, loops, at = image or g.axes(x, least=1)[:2], list(x.sizes), dims(range(x.rank))
    for axis in spatial:
        width, stride, dilation = (g.random.choice(n) for n in ((1, 2, 3, 3), (1, 1, 2), (1, 1, 2)))
        reach, size = (width - 1) * dilation, x.sizes[axis]
        demand(size.value > reach)
        span = g.combined("sub", size, Size(reach))
        steps = span.name and g.value(f"arith.ceildivsi {span}, %c{stride} : index")
        loops[axis] = Size(-(-span.value // stride), steps)
        at[axis] = f"d{axis} * {stride} + d{len(loops)} * {dilation}"
        loops.append(Size(width))
    axes, kept = list(range(x.rank, len(loops))), list(range(x.rank))
    name, others = "add", [axis for axis in kept if axis not in spatial]
    if others and g.chance(0.7):
        channel = 1 if image else g.random.choice(others)
        axes.insert(0, channel)
        if g.chance(0.8):
            kept[channel] = len(loops)
            axes.insert(0, len(loops))
            loops.append(Size(8) if image else g.size())
    elif g.chance(0.5):
        name = "max"
    axes = g.shuffled(axes)
    inputs = [x, g.operand(x.element, picked(loops, axes))]
    return g.accumulate(inputs, [at, dims(axes)], loops, kept, name, g.sum_type(x.element))


def _conditional(g, x):
    """Ops inside a region, where a check of sizes says nothing about the code outside."""
    first, known = len(g.lines), list(g.tensors)
    g.grow(g.random.randint(1, 2))
    inner, g.tensors = g.tensors[-1], known
    body = "\n".join(g.lines[first:])
    del g.lines[first:]
    zeros = listed("%c0" for size in inner.sizes if size.name)
    otherwise = f"%none = tensor.empty({zeros}) : $\n  scf.yield %none : $"
    text = f"scf.if {g.parameter('i1', True)} -> $ {{\n{body}\n  scf.yield {inner}\n  }} else {{\n  {otherwise}\n  }}"
    return g.result(text, inner.element, inner.sizes, inner.array)


_STEPS = (
    *(_elementwise, _elementwise, _elementwise, _with_position, _convert, _cast, _conditional),
    *(_transpose, _transpose, _broadcast, _collapse, _collapse, _expand, _expand),
    *(_slice, _slice, _insert_slice, _pad, _pad, _concat, _flip, _gather),
    *(_reduce, _reduce, _normalize, _normalize, _argmax, _alternating_sum),
    *(_product, _product, _product, _sliding, _sliding, _convolutions, _matvec),
    *EFFECT_STEPS,
)
