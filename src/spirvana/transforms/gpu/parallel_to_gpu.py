"""`convert-parallel-loops-to-gpu`: launches the host's `scf.parallel` and `scf.forall` loops.

The iterations are numbered in row-major order and dealt to a one-dimensional grid, so neighbouring
invocations touch neighbouring elements. An `scf.forall` with a mapping gets the grid that it names.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from spirvana.dialects.common.folding import constant_int
from spirvana.ir import (
    DYNAMIC_INDEX,
    INDEX,
    ArrayAttr,
    Block,
    Builder,
    MemRefType,
    Operation,
    Region,
    TensorType,
    Trait,
    Value,
)
from spirvana.target import lookup
from spirvana.transforms.gpu.outline_kernels import referenced_symbols
from spirvana.transforms.index_builder import (
    arith,
    compare,
    constant,
    fold_left,
    for_loop,
    for_nest,
    if_then,
    inline_copy,
    select,
    upper_bound,
)

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    Item = Callable[[Value], Sequence[Value]]

_LOOPS = ("scf.parallel", "scf.forall")
_HOST_OPS = (
    *("gpu.launch", "gpu.launch_func", "gpu.alloc", "gpu.memcpy", "gpu.memset"),
    *("bufferization.clone", "func.call_indirect", "memref.realloc", "vector.print"),
)
_LARGEST_TILE = 4096
_BLOCK_SIZE = 128
# A reduction runs in stages, each of which leaves at most this many partial results.
_STAGES = (16384, 128, 1)


class Axis(NamedTuple):
    start: Value
    stop: Value
    step: Value


def run(module: Operation) -> None:
    ops = list(module.walk())
    users = (
        op for op in ops if op.name == "gpu.launch" or (op.name in _LOOPS and _fits_device(op))
    )
    device_functions = {symbol for op in users for symbol in referenced_symbols(op)}
    pending = [module]
    while pending:
        op = pending.pop()
        if op.name in ("gpu.module", "gpu.launch", "spirv.module") or op in device_functions:
            continue
        if op.name in _LOOPS and not any(isinstance(v.type, TensorType) for v in op.results):
            pending += _rewrite(op)
        else:
            pending += [x for region in op.regions for block in region.blocks for x in block.ops]


def _fits_device(loop: Operation) -> bool:
    for root in (loop, *referenced_symbols(loop)):
        if root.regions and not root.regions[0].blocks:
            return False
        for op in root.walk():
            is_dynamic = op.name in ("memref.alloc", "memref.alloca") and op.operands
            if op.name in _HOST_OPS or (is_dynamic and not _is_small(op, root)):
                return False
    return True


def _is_small(allocation: Operation, scope: Operation) -> bool:
    """Whether each thread can reserve the most that a dynamic allocation may take."""
    type_ = allocation.result.type_as(MemRefType)
    bounds = [upper_bound(size, scope) for size in allocation.operands]
    sizes = [size for size in (*bounds, *type_.shape) if size is not None and size >= 0]
    return type_.layout is None and len(sizes) == type_.rank and math.prod(sizes) <= _LARGEST_TILE


def _rewrite(loop: Operation) -> list[Operation]:
    """Gives the ops that are still the host's."""
    builder = Builder.ahead_of(loop)
    axes = axes_of(builder, loop)
    inits = loop.operands[len(loop.operands) - len(loop.results) :]
    if not _fits_device(loop):
        results = for_nest(builder, axes, inits, lambda i, sums: iterate(builder, loop, i, sums))
        outermost = loop.previous
        loop.replace_with(results)
        return [outermost] if outermost else []
    if _mapping(loop):
        _launch_mapped(builder, loop, axes)
        return []

    nest = [loop]
    while not loop.results and (inner := _perfectly_nested(nest)):
        nest.append(inner)
        axes += axes_of(builder, inner)
    trips = [_trip_count(builder, axis) for axis in axes]
    total = fold_left(builder, "muli", trips) if trips else constant(builder, 1)

    def iteration(number: Value) -> Sequence[Value]:
        counters = _counters(builder, number, axes, trips)
        outer = dict(zip((a for op in nest for a in op.body.arguments), counters, strict=True))
        for op in nest[-1].body.ops[:-1]:
            # Every thread has an iteration of its own, so none is free to help with inner loops.
            for inner in builder.insert(op.clone(outer)).walk():
                if inner.name == "scf.forall":
                    inner.attributes.pop("mapping", None)
        return [outer.get(value, value) for value in nest[-1].body.terminator.operands]

    if loop.results:
        loop.replace_with(_reduce(builder, loop, total, iteration, inits))
    else:
        _launch_each(builder, loop, total, iteration)
        loop.erase()
    return []


def axes_of(builder: Builder, loop: Operation) -> list[Axis]:
    rank, operands = len(loop.body.arguments), iter(loop.operands)
    if loop.name == "scf.parallel":
        return [Axis(*loop.operands[axis : 3 * rank : rank]) for axis in range(rank)]
    bounds = [
        [next(operands) if n == DYNAMIC_INDEX else constant(builder, n) for n in loop.ints(name)]
        for name in ("staticLowerBound", "staticUpperBound", "staticStep")
    ]
    return [Axis(*axis) for axis in zip(*bounds, strict=True)]


def _mapping(loop: Operation) -> list[str]:
    mapping = loop.attributes.get("mapping") if loop.name == "scf.forall" else None
    return [str(item) for item in mapping.values] if isinstance(mapping, ArrayAttr) else []


def _perfectly_nested(nest: Sequence[Operation]) -> Operation | None:
    inner, *rest = nest[-1].body.ops
    if inner.name not in _LOOPS or len(rest) != 1 or inner.results or _mapping(inner):
        return None
    counters = {argument for loop in nest for argument in loop.body.arguments}
    return inner if counters.isdisjoint(inner.operands) else None


def _known_trips(start: int | None, stop: int | None, step: int | None) -> int | None:
    if start is None or stop is None or step is None or step <= 0:
        return None
    return max(-((start - stop) // step), 0)


def _trip_count(builder: Builder, axis: Axis) -> Value:
    if (known := _known_trips(*map(constant_int, axis))) is not None:
        return constant(builder, known)
    span = arith(builder, "maxsi", arith(builder, "subi", axis.stop, axis.start), 0)
    return arith(builder, "ceildivsi", span, axis.step)


def _counters(
    builder: Builder, number: Value, axes: Sequence[Axis], trips: Sequence[Value]
) -> list[Value]:
    counters: list[Value] = []
    for position in reversed(range(len(axes))):
        trip = number
        if position:
            trip = arith(builder, "remui", number, trips[position])
            number = arith(builder, "divui", number, trips[position])
        offset = arith(builder, "muli", trip, axes[position].step)
        counters.insert(0, arith(builder, "addi", axes[position].start, offset))
    return counters


def _combine(
    builder: Builder, loop: Operation, sums: Sequence[Value], values: Sequence[Value]
) -> list[Value]:
    regions = loop.body.terminator.regions if sums else ()
    parts = zip(regions, sums, values, strict=True)
    return [inline_copy(builder, region.blocks[0], pair)[0] for region, *pair in parts]


def iterate(
    builder: Builder, loop: Operation, counters: Sequence[Value], sums: Sequence[Value]
) -> list[Value]:
    """One iteration of a loop without tensor results. Gives the sums after it."""
    return _combine(builder, loop, sums, inline_copy(builder, loop.body, counters))


def _launch(
    builder: Builder, grid: Sequence[Value], block: Sequence[int], body: Callable[[Block], object]
) -> None:
    sizes = [*grid, *(constant(builder, size) for size in block)]
    with builder.inside(Block([INDEX] * 12)) as entry:
        body(entry)
        builder.create("gpu.terminator")
    groups = [[], *([size] for size in sizes), [], [], [], []]
    builder.create_segmented("gpu.launch", groups, (), None, [Region([entry])])


def _launch_each(
    builder: Builder, loop: Operation, count: Value, item: Callable[[Value], object]
) -> None:
    target = lookup(loop)
    size = min(_BLOCK_SIZE, target.max_workgroup_invocations, target.max_workgroup_size[0])
    known, one = constant_int(count), constant(builder, 1)
    if known is None:
        blocks = arith(builder, "ceildivsi", count, size)
    else:
        blocks = constant(builder, -(-known // size))

    def body(entry: Block) -> None:
        first = arith(builder, "muli", entry.arguments[0], size)
        number = arith(builder, "addi", first, entry.arguments[3])
        if_then(builder, compare(builder, "slt", number, count), lambda: item(number))

    _launch(builder, (blocks, one, one), (size, 1, 1), body)


def _reduce(
    builder: Builder, loop: Operation, total: Value, item: Item, inits: Sequence[Value]
) -> Sequence[Value]:
    """The combiners have no known identity, so only workers with an item take part."""
    count = total
    for most in _STAGES:
        known = constant_int(count)
        if known is None or known > most or most == 1:
            item, count = _stage(builder, loop, count, most, item, inits)
    bounds = (constant(builder, 0), count, constant(builder, 1))
    return for_loop(builder, bounds, inits, lambda i, sums: _combine(builder, loop, sums, item(i)))


def _stage(
    builder: Builder, loop: Operation, count: Value, most: int, item: Item, inits: Sequence[Value]
) -> tuple[Item, Value]:
    """Reduces `count` items to `most` or fewer, and gives a reader of those and their number."""
    partials = [
        builder.create_segmented("memref.alloc", [[], []], [MemRefType((most,), init.type)]).result
        for init in inits
    ]
    known = constant_int(count)
    workers = (
        arith(builder, "minsi", count, most)
        if known is None
        else constant(builder, min(known, most))
    )

    def work(worker: Value) -> None:
        def step(number: Value, sums: Sequence[Value]) -> list[Value]:
            values, is_first = item(number), compare(builder, "eq", number, worker)
            pairs = zip(values, _combine(builder, loop, sums, values), strict=True)
            return [select(builder, is_first, value, total) for value, total in pairs]

        sums = for_loop(builder, (worker, count, constant(builder, most)), inits, step)
        for value, partial in zip(sums, partials, strict=True):
            builder.create("memref.store", (value, partial, worker))

    def read(number: Value) -> list[Value]:
        pairs = zip(partials, inits, strict=True)
        return [builder.value("memref.load", (p, number), init.type) for p, init in pairs]

    _launch_each(builder, loop, workers, work)
    return read, workers


def _launch_mapped(builder: Builder, loop: Operation, axes: Sequence[Axis]) -> None:
    """The loop moves into the kernel, whose lowering shares it among any grid and block."""
    one = constant(builder, 1)
    grid, block = [one] * 3, [1, 1, 1]
    for name, axis in zip(_mapping(loop), axes, strict=True):
        if name.startswith("#gpu.block"):
            position, trips = _position(name), _trip_count(builder, axis)
            grid[position] = (
                trips if grid[position] is one else arith(builder, "muli", grid[position], trips)
            )
    for inner in (op for op in loop.walk() if op.name == "scf.forall" and _mapping(op)):
        wanted = [1, 1, 1]
        for name, axis in zip(_mapping(inner), axes_of(builder, inner), strict=True):
            if name.startswith("#gpu.thread"):
                wanted[_position(name)] *= _known_trips(*map(constant_int, axis)) or _BLOCK_SIZE
        block = [max(pair) for pair in zip(block, wanted, strict=True)]
    target = lookup(loop)
    block = block if _threads_may_repeat(loop) else [1, 1, 1]
    block = [min(pair) for pair in zip(block, target.max_workgroup_size, strict=True)]
    while math.prod(block) > target.max_workgroup_invocations:
        largest = block.index(max(block))
        block[largest] = -(-block[largest] // 2)
    _launch(builder, grid, block, lambda entry: entry.insert(loop.clone({})))
    loop.erase()


def _threads_may_repeat(op: Operation) -> bool:
    """Whether all the threads of a block may run what is outside the loops mapped to threads."""
    if any(name.startswith("#gpu.thread") for name in _mapping(op)):
        return True
    if op.name == "memref.alloc":
        space = str(op.result.type_as(MemRefType).memory_space)
        return "workgroup" in space.lower() or space.startswith("3 :")
    if op.regions and op.name.startswith("scf."):
        blocks = (block for region in op.regions for block in region.blocks)
        return all(_threads_may_repeat(inner) for block in blocks for inner in block.ops)
    harmless = (Trait.PURE, Trait.READS, Trait.TERMINATOR)
    return op.name in ("memref.dealloc", "gpu.barrier") or not op.definition.traits.isdisjoint(
        harmless
    )


def _position(mapping: str) -> int:
    """A linear mapping runs along x."""
    return {"y>": 1, "z>": 2}.get(mapping[-2:], 0)
