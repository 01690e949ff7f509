"""`cse`: merges ops that compute the same value.

    %0 = arith.addi %a, %b : i32              %0 = arith.addi %a, %b : i32
    %1 = arith.addi %b, %a : i32         →    %1 = arith.muli %0, %0 : i32
    %2 = arith.muli %0, %1 : i32

An op gives way to an equal one that dominates it. Loads merge only within a block, and only if
nothing between them may write.
"""

from collections.abc import Hashable

from spirvana.ir import Block, Operation, Region, Trait, Value
from spirvana.ir.dominance import Dominators
from spirvana.ir.effects import Effect, effect_of, erase_dead_ops, is_boundary, open_regions
from spirvana.ir.verifier import block_successors

_Known = dict[Hashable, Operation]


def run(module: Operation) -> None:
    _merge_inside(module, {})
    erase_dead_ops(module)


def _merge_inside(op: Operation, known: _Known) -> None:
    for region in open_regions(op):
        if region.blocks:
            _merge_in_region(region, {} if is_boundary(op) else known)


def _merge_in_region(region: Region, known: _Known) -> None:
    """`known` holds the ops that dominate the block at hand, in the order of their coming."""
    entry, outside = region.blocks[0], len(known)
    children = Dominators(entry, block_successors).children if len(region.blocks) > 1 else {}
    pending = [(entry, outside)]
    while pending:
        block, inherited = pending.pop()
        _forget(known, inherited)
        _merge_in_block(block, known)
        pending += [(child, len(known)) for child in children.get(block, ())]
    _forget(known, outside)


def _forget(known: _Known, size: int) -> None:
    while len(known) > size:
        known.popitem()


def _merge_in_block(block: Block, known: _Known) -> None:
    reads: _Known = {}  # Those since the last op that may write.
    for op in block.ops:
        if op.regions:
            _merge_inside(op, known)
        effect = effect_of(op)
        if effect is Effect.ANY:
            reads.clear()
        elif op.results and effect is not Effect.ALLOCATE:
            first = (reads if effect is Effect.READ else known).setdefault(_key(op, {}), op)
            if first is not op:
                op.replace_with(first.results)


def _key(op: Operation, local: dict[Value | Block, int]) -> Hashable:
    """Equal for ops that compute the same. `local` numbers what the op's regions define."""
    operands: Hashable = tuple([local.get(value, value) for value in op.operands])
    if len(op.operands) == 2 and Trait.COMMUTATIVE in op.definition.traits:
        operands = frozenset(local.get(value, value) for value in op.operands)
    return (
        op.name,
        operands,
        tuple([result.type for result in op.results]),
        frozenset((op.definition.defaults | op.attributes).items()),
        tuple([local.get(block, block) for block in op.successors]),
        *[_region_key(region, local) for region in op.regions],
    )


def _region_key(region: Region, local: dict[Value | Block, int]) -> Hashable:
    for block in region.blocks:
        local[block] = len(local)
        for value in (*block.arguments, *(result for op in block.ops for result in op.results)):
            local[value] = len(local)
    return tuple(
        (*[argument.type for argument in block.arguments], *[_key(op, local) for op in block.ops])
        for block in region.blocks
    )
