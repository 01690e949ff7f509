"""What an op may do besides giving its results."""

import enum

from spirvana.ir.core import Operation, Region
from spirvana.ir.definition import Trait
from spirvana.ir.types import MemRefType, UnrankedMemRefType


class Effect(enum.IntEnum):
    """From the most harmless to the least."""

    NONE = 0
    READ = 1
    ALLOCATE = 2
    ANY = 3


def effect_of(op: Operation) -> Effect:
    traits = op.definition.traits
    if Trait.PURE in traits:
        return Effect.NONE
    if Trait.READS in traits:
        return Effect.READ
    if Trait.ALLOCATES in traits:
        return Effect.ALLOCATE
    if Trait.BUFFERS in traits:
        if any(isinstance(value.type, MemRefType | UnrankedMemRefType) for value in op.operands):
            return Effect.ANY
    elif Trait.RECURSIVE not in traits:
        return Effect.ANY
    effect = Effect.NONE
    for inner in op.children():
        effect = max(effect, effect_of(inner))
        if effect is Effect.ANY:
            break
    return effect


def is_removable(op: Operation) -> bool:
    """Whether nothing would notice if the op were gone."""
    if any(result.users for result in op.results) or Trait.TERMINATOR in op.definition.traits:
        return False
    return effect_of(op) is not Effect.ANY


def erase_dead_ops(root: Operation) -> bool:
    """Goes backwards, so that a chain of dead ops falls in one sweep. Says whether any did."""
    changed = False
    for region in reversed(open_regions(root)):
        for block in reversed(region.blocks):
            for op in reversed(block.ops):
                if is_removable(op):
                    op.erase()
                    changed = True
                elif op.regions:
                    changed |= erase_dead_ops(op)
    return changed


def open_regions(op: Operation) -> tuple[Region, ...]:
    """The regions that may be rewritten."""
    if op.regions and Trait.FIXED_REGIONS in op.definition.traits:
        return ()
    return op.regions


def is_boundary(op: Operation) -> bool:
    """Whether the op's regions must not gain values from outside."""
    return not op.definition.traits.isdisjoint((Trait.ISOLATED, Trait.CAPTURES, Trait.FOREIGN))
