"""`convert-parallel-loops-to-gpu`: launches the host's `scf.parallel` and `scf.forall` loops.

The iterations are numbered in row-major order and dealt to a one-dimensional grid, so neighbouring
invocations touch neighbouring elements. An `scf.forall` with a mapping gets the grid that it names.

    scf.parallel (%i, %j) = (0, 0)              gpu.launch blocks(%b) in (⌈m·n / 128⌉)
        to (%m, %n) step (1, 1) {                          threads(%t) in (128) {
      BODY(%i, %j)                         →      %k = %b * 128 + %t
    }                                             scf.if %k < %m * %n { BODY(%k / %n, %k % %n) }
                                                }

A loop that holds something that only the host can do becomes sequential instead.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from spirvana.dialects import arith, gpu, memref, scf
from spirvana.dialects.common.syntax import mixed
from spirvana.ir import (
    ArrayAttr,
    Builder,
    MemRefType,
    Operation,
    TensorType,
    Trait,
    Value,
    constant_int,
)
from spirvana.target import lookup
from spirvana.transforms.kernel_ops import referenced_symbols
from spirvana.transforms.loops.bounds import upper_bound

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    Item = Callable[[Value], Sequence[Value]]

_LOOPS = ("scf.parallel", "scf.forall")
_HOST_OPS = (
    "gpu.launch",
    "gpu.launch_func",
    "gpu.alloc",
    "gpu.memcpy",
    "gpu.memset",
    "bufferization.clone",
    "func.call_indirect",
    "memref.realloc",
    "vector.print",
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
            pending += op.children()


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
        results = scf.for_nest(
            builder, axes, inits, lambda i, sums: iterate(builder, loop, i, sums)
        )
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
    total = arith.fold_left(builder, arith.muli, trips) if trips else arith.constant(builder, 1)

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
    if loop.name == "scf.parallel":
        bounds = [loop.group(name) for name in ("lowerBound", "upperBound", "step")]
    else:
        bounds = [
            [arith.as_value(builder, n) for n in mixed(loop, f"dynamic{name}", f"static{name}")]
            for name in ("LowerBound", "UpperBound", "Step")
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
        return arith.constant(builder, known)
    span = arith.maxsi(builder, arith.subi(builder, axis.stop, axis.start), 0)
    return arith.ceildivsi(builder, span, axis.step)


def _counters(
    builder: Builder, number: Value, axes: Sequence[Axis], trips: Sequence[Value]
) -> list[Value]:
    counters: list[Value] = []
    for position in reversed(range(len(axes))):
        trip = number
        if position:
            trip = arith.remui(builder, number, trips[position])
            number = arith.divui(builder, number, trips[position])
        offset = arith.muli(builder, trip, axes[position].step)
        counters.insert(0, arith.addi(builder, axes[position].start, offset))
    return counters


def _combine(
    builder: Builder, loop: Operation, sums: Sequence[Value], values: Sequence[Value]
) -> list[Value]:
    regions = loop.body.terminator.regions if sums else ()
    parts = zip(regions, sums, values, strict=True)
    return [builder.insert_copy_of(region.blocks[0], pair)[0] for region, *pair in parts]


def iterate(
    builder: Builder, loop: Operation, counters: Sequence[Value], sums: Sequence[Value]
) -> list[Value]:
    """One iteration of a loop without tensor results. Gives the sums after it."""
    return _combine(builder, loop, sums, builder.insert_copy_of(loop.body, counters))


def _launch(
    builder: Builder, grid: Sequence[Value], block: Sequence[int], body: Callable[..., object]
) -> None:
    gpu.launch(builder, grid, [arith.constant(builder, size) for size in block], body)


def _launch_each(
    builder: Builder, loop: Operation, count: Value, item: Callable[[Value], object]
) -> None:
    target = lookup(loop)
    size = min(_BLOCK_SIZE, target.max_workgroup_invocations, target.max_workgroup_size[0])
    known, one = constant_int(count), arith.constant(builder, 1)
    if known is None:
        blocks = arith.ceildivsi(builder, count, size)
    else:
        blocks = arith.constant(builder, -(-known // size))

    def body(block_ids: Sequence[Value], thread_ids: Sequence[Value]) -> None:
        first = arith.muli(builder, block_ids[0], size)
        number = arith.addi(builder, first, thread_ids[0])

        def run_item() -> None:
            item(number)

        scf.if_(builder, arith.cmpi(builder, "slt", number, count), run_item)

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
    return scf.for_(
        builder, 0, count, 1, inits, lambda i, sums: _combine(builder, loop, sums, item(i))
    )


def _stage(
    builder: Builder, loop: Operation, count: Value, most: int, item: Item, inits: Sequence[Value]
) -> tuple[Item, Value]:
    """Reduces `count` items to `most` or fewer, and gives a reader of those and their number."""
    partials = [memref.alloc(builder, MemRefType((most,), init.type)) for init in inits]
    known = constant_int(count)
    workers = (
        arith.minsi(builder, count, most)
        if known is None
        else arith.constant(builder, min(known, most))
    )

    def work(worker: Value) -> None:
        def step(number: Value, sums: Sequence[Value]) -> list[Value]:
            values, is_first = item(number), arith.cmpi(builder, "eq", number, worker)
            pairs = zip(values, _combine(builder, loop, sums, values), strict=True)
            return [arith.select(builder, is_first, value, total) for value, total in pairs]

        sums = scf.for_(builder, worker, count, most, inits, step)
        for value, partial in zip(sums, partials, strict=True):
            memref.store(builder, value, partial, [worker])

    def read(number: Value) -> list[Value]:
        return [memref.load(builder, partial, [number]) for partial in partials]

    _launch_each(builder, loop, workers, work)
    return read, workers


def _launch_mapped(builder: Builder, loop: Operation, axes: Sequence[Axis]) -> None:
    """The loop moves into the kernel, whose lowering shares it among any grid and block."""
    one = arith.constant(builder, 1)
    grid, block = [one] * 3, [1, 1, 1]
    for name, axis in zip(_mapping(loop), axes, strict=True):
        if name.startswith("#gpu.block"):
            position, trips = _position(name), _trip_count(builder, axis)
            grid[position] = (
                trips if grid[position] is one else arith.muli(builder, grid[position], trips)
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
    _launch(builder, grid, block, lambda *_: builder.insert(loop.clone({})))
    loop.erase()


def _threads_may_repeat(op: Operation) -> bool:
    """Whether all the threads of a block may run what is outside the loops mapped to threads."""
    if any(name.startswith("#gpu.thread") for name in _mapping(op)):
        return True
    if op.name == "memref.alloc":
        space = str(op.result.type_as(MemRefType).memory_space)
        return "workgroup" in space.lower() or space.startswith("3 :")
    if op.regions and op.name.startswith("scf."):
        return all(map(_threads_may_repeat, op.children()))
    harmless = (Trait.PURE, Trait.READS, Trait.TERMINATOR)
    return op.name in ("memref.dealloc", "gpu.barrier") or not op.definition.traits.isdisjoint(
        harmless
    )


def _position(mapping: str) -> int:
    """A linear mapping runs along x."""
    return {"y>": 1, "z>": 2}.get(mapping[-2:], 0)
