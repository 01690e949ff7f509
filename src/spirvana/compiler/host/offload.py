"""Moves the ops that the host cannot run into launches of one thread.

The host knows scalar arithmetic and buffers. Whatever else a kernel may hold, such as vector and
complex arithmetic, so works in a host function too.
"""

from collections.abc import Sequence
from itertools import groupby

from spirvana import ir
from spirvana.compiler.entries import reachable
from spirvana.compiler.host.handlers import HANDLERS
from spirvana.compiler.host.scalars import computes_exactly

_DEVICE_DIALECTS = ("arith.", "complex.", "index.", "math.", "vector.", "memref.")
_HOST_ONLY = ("gpu.", "func.call", "memref.alloc", "memref.dealloc", "memref.get_global")
_LAUNCH_SIZES = 6  # Of the grid and the block. The body gets each as an id and as a size.


def offload(entry: ir.Operation) -> bool:
    """Returns whether any `gpu.launch` was made."""
    hosts = [each for each in reachable(entry) if each.name == "func.func"]
    made = [_offload_block(block) for host in hosts for block in host.regions[0].blocks]
    return any(made)


def _needs_device(op: ir.Operation) -> bool:
    if op.name in HANDLERS:
        return not computes_exactly(op)
    return op.name.startswith(_DEVICE_DIALECTS) and not op.name.endswith((".yield", ".return"))


def _moves(op: ir.Operation) -> bool:
    """A loop moves whole if it can, so that it is one launch and not one for each iteration."""
    inside = list(op.walk())
    return (
        any(map(_needs_device, inside))
        and not any(x.name.startswith(_HOST_ONLY) or x.name == "vector.print" for x in inside)
        and not any(isinstance(result.type, ir.MemRefType) for result in op.results)
    )


def _offload_block(block: ir.Block) -> bool:
    made = False
    for moves, run in groupby(block.ops[:-1], _moves):
        ops = list(run)
        if moves:
            _launch(ops)
        inner = [] if moves else [b for op in ops for region in op.regions for b in region.blocks]
        made = any([moves, made, *map(_offload_block, inner)])
    return made


def _launch(ops: Sequence[ir.Operation]) -> None:
    """Results that later ops use come back through buffers."""
    builder = ir.Builder.ahead_of(ops[0])
    moved = {inner for op in ops for inner in op.walk()}
    escaping = [x for op in ops for x in op.results if not moved.issuperset(x.users)]
    cells = [
        builder.create_segmented("memref.alloc", [(), ()], [ir.MemRefType((), x.type)]).result
        for x in escaping
    ]
    one = builder.value("arith.constant", (), ir.INDEX, value=ir.integer_attr(1, ir.INDEX))
    body = ir.Block([ir.INDEX] * 2 * _LAUNCH_SIZES)
    groups = [(), *[(one,)] * _LAUNCH_SIZES, (), (), (), ()]
    builder.create_segmented("gpu.launch", groups, regions=[ir.Region([body])])
    loaded = [
        builder.value("memref.load", [c], x.type) for x, c in zip(escaping, cells, strict=True)
    ]
    replacements = dict(zip(escaping, loaded, strict=True))
    for user in {user for value in escaping for user in value.users} - moved:
        user.set_operands([replacements.get(operand, operand) for operand in user.operands])
    with builder.inside(body):
        for op in ops:
            builder.insert(op.detach())
        for value, cell in zip(escaping, cells, strict=True):
            builder.create("memref.store", [value, cell])
        builder.create("gpu.terminator")
