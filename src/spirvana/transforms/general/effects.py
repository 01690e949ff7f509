"""What an op may do besides giving its results."""

import enum

from spirvana.ir import MemRefType, Operation, Region, Trait, UnrankedMemRefType


class Effect(enum.IntEnum):
    """Each level allows less than the one before."""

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
    for inner in (inner for region in op.regions for block in region.blocks for inner in block.ops):
        effect = max(effect, effect_of(inner))
        if effect is Effect.ANY:
            break
    return effect


def is_removable(op: Operation) -> bool:
    """Whether nothing would notice if the op were gone."""
    if any(result.users for result in op.results) or Trait.TERMINATOR in op.definition.traits:
        return False
    return effect_of(op) is not Effect.ANY


def open_regions(op: Operation) -> tuple[Region, ...]:
    """The regions that may be rewritten. That of a specialization constant must stay one op."""
    return () if op.name == "spirv.SpecConstantOperation" else op.regions


def is_boundary(op: Operation) -> bool:
    """Whether the op's regions must not gain values from outside. A launch would capture them."""
    return op.name == "gpu.launch" or not op.definition.traits.isdisjoint(
        (Trait.ISOLATED, Trait.FOREIGN)
    )
