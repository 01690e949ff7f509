"""Steps for random graphs: updates, memory, bodies that are no expressions, and 64-bit indices."""

import numpy as np

from support.graph_writer import Size, arith, demand, dims, is_float, listed, type_of


def _same_shape(g, x, body, array):
    return g.pointwise([x], [dims(range(x.rank))], x.sizes, x.element, body, array)


def _hashed(g, x):
    """Reads a place that only 64 bits of `index` get right."""
    demand(x.rank and x.array.size)
    axis, factor = g.random.randrange(x.rank), g.random.choice((3, 2654435761, 2**40 + 9))
    given = g.given(factor)
    at = listed("%j" if i == axis else f"%i{i}" for i in range(x.rank))
    body = [
        *(f"%i{i} = linalg.index {i} : index" for i in range(x.rank)),
        f"%p = arith.muli %i{axis}, {g.index(given)} : index",
        "%q = arith.divui %p, %c2 : index",
        f"%j = arith.remui %q, {g.index(x.sizes[axis])} : index",
        f"%y0 = tensor.extract {x.name}[{at}] : {x.type}",
    ]
    length = x.sizes[axis].value
    array = x.array.take(np.arange(length) * factor // 2 % length, axis)
    return g.pointwise([], [], x.sizes, x.element, body, array)


def _while(g, x):
    """Adds an element to itself, in a loop whose counter is past 32 bits."""
    element = x.element
    body = [
        f"%w:2 = scf.while (%n = %c{2**32}, %s = %a0) : (index, {element}) -> (index, {element}) {{",
        f"  %go = arith.cmpi slt, %n, %c{2**33 + 1} : index",
        f"  scf.condition(%go) %n, %s : index, {element}",
        f"}} do {{ ^bb0(%n: index, %s: {element}):",
        f"  %m = arith.addi %n, %c{2**32} : index",
        f"  %t = {arith('add', element)} %s, %a0 : {element}",
        f"  scf.yield %m, %t : index, {element}",
        "}",
        f"%y0 = {arith('max', element)} %w#1, %w#1 : {element}",
    ]
    return _same_shape(g, x, body, 3 * x.array)


def _vectors(g, x):
    pair = f"vector<2x{x.element}>"
    body = [
        f"%pair = vector.broadcast %a0 : {x.element} to {pair}",
        f"%y0 = vector.reduction <add>, %pair : {pair} into {x.element}",
    ]
    return _same_shape(g, x, body, 2 * x.array)


def _other_type(g, x):
    """There and back: through an unsigned type, or a float of 8 bits."""
    if is_float(x.element):
        demand(np.abs(x.array).max(initial=0) <= 16)
        names, other = ("arith.truncf", "arith.extf"), g.random.choice(("f8E4M3FN", "f8E4M3FNUZ"))
    else:
        names, other = ("builtin.unrealized_conversion_cast",) * 2, f"u{x.element}"
    middle = type_of(x.sizes, other)
    there = g.value(f"{names[0]} {x} to {middle}")
    return g.result(f"{names[1]} {there} : {middle} to $", x.element, x.sizes, x.array)


def _scatter(g, x):
    demand(x.rank and x.array.size)
    length, is_unique = x.sizes[0].value, g.chance(0.5)
    rows = Size(g.random.randint(1, min(length, 9)))
    places = g.numbers.choice(length, rows.value, replace=not is_unique)
    table = g.argument("i64", [rows, Size(1)], places[:, None])
    updates = g.operand(x.element, [rows, *x.sizes[1:]])
    updates = g.result(
        f"tensor.cast {updates} to $", x.element, [rows, *x.sizes[1:]], updates.array
    )
    array = x.array.copy()
    for place, update in zip(places, updates.array, strict=True):
        array[place] = update
    text = f"tensor.scatter {updates.name} into {x.name}[{table.name}] scatter_dims([0]) unique : ({updates.type}, {x.type}, {table.type}) -> $"
    if not is_unique:
        body = f"^bb0(%new: {x.element}, %old: {x.element}): tm_tensor.yield %new : {x.element}"
        operands = f"{updates.name}, {table.name} : {updates.type}, {table.type}"
        text = f"tm_tensor.scatter {{dimension_map = array<i64: 0>}} unique_indices(false) ins({operands}) outs({x}) {{ {body} }} -> $"
    return g.result(text, x.element, x.sizes, array)


def _running_maximum(g, x):
    """A loop in which each step updates one row from the row before it."""
    demand(x.rank and 0 < x.sizes[0].value <= 12)
    row = type_of([Size(1), *x.sizes[1:]], x.element)
    rest = f"{', 0' * (x.rank - 1)}] [{listed([1, *x.sizes[1:]])}] [{listed([1] * x.rank)}]"
    text = f"""scf.for %at = %c1 to {g.index(x.sizes[0])} step %c1 iter_args(%rows = {x.name}) -> $ {{
    %before = arith.subi %at, %c1 : index
    %last = tensor.extract_slice %rows[%before{rest} : $ to {row}
    %own = tensor.extract_slice {g.random.choice(("%rows", x.name))}[%at{rest} : $ to {row}
    %greater = {arith("max", x.element)} %last, %own : {row}
    %next = tensor.insert_slice %greater into %rows[%at{rest} : {row} into $
    scf.yield %next : $
  }}"""
    return g.result(text, x.element, x.sizes, np.maximum.accumulate(x.array))


def _through_memory(g, x):
    """Some steps later a buffer is overwritten. Its old contents may still be read after that."""
    demand(x.rank)
    type_ = x.type.replace("tensor", "memref")
    buffer = g.value(f"bufferization.to_buffer {x} to {type_}")
    load = f"bufferization.to_tensor {buffer} : {type_} to $"
    old = g.result(load, x.element, x.sizes, x.array)
    new = g.random.choice((_scatter, _running_maximum, _hashed, _vectors))(g, old)
    store = f"bufferization.materialize_in_destination {new.name} in writable {buffer}"
    g.lines.append(f"  {store} : ({new.type}, {type_}) -> ()")
    loaded = g.result(load, x.element, x.sizes, new.array)
    return g.binary(loaded, g.random.choice((old, new, loaded)), dims(range(x.rank)))


EFFECT_STEPS = (_hashed, _while, _vectors, _other_type, _scatter, _running_maximum, _through_memory)
