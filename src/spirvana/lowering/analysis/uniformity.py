"""Decides whether all the invocations of a workgroup reach an op together."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.ir import Block, Operation, SymbolRefAttr, Value

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

_SAME_FOR_ALL = (
    "arith.",
    "gpu.block_dim",
    "gpu.block_id",
    "gpu.grid_dim",
    "gpu.num_subgroups",
    "gpu.subgroup_size",
    "index.",
    "math.",
    "memref.dim",
    "ub.",
)
_SCOPES = ("scf.execute_region", "memref.alloca_scope", "func.func", "gpu.func")


def is_uniform(op: Operation, calls: Sequence[Operation]) -> bool:
    """`calls` are those that lead to the op's function. False where it cannot be shown."""
    pending: list[Value] = []
    for parent in (parent for start in (op, *calls) for parent in _enclosing(start)):
        if parent.name not in _SCOPES:
            if (deciders := _deciders(parent)) is None:
                return False
            pending += deciders
    seen = set(pending)
    while pending:
        sources = _sources(pending.pop(), calls)
        if sources is None:
            return False
        pending += [source for source in sources if source not in seen]
        seen.update(sources)
    return True


def _enclosing(op: Operation) -> Iterator[Operation]:
    for parent in op.ancestors():
        yield parent
        if parent.name.endswith(".func"):
            return


def _deciders(op: Operation) -> Sequence[Value] | None:
    """The values that decide whether, and how often, an op runs its regions."""
    if op.name in ("scf.if", "scf.index_switch"):
        return op.operands
    if op.name == "scf.for":
        return op.operands[:3]
    return op.body.terminator.operands[:1] if op.name == "scf.while" else None


def _sources(value: Value, calls: Sequence[Operation]) -> Sequence[Value] | None:
    """The values that must be uniform for `value` to be; None if it may differ anyway."""
    op = value.owner.op if isinstance(value.owner, Block) else value.owner
    assert op
    if op.name == "gpu.func" or op.name == "gpu.all_reduce":
        return ()
    if op.name == "func.func":
        callers = [c for c in calls if c.attr("callee", SymbolRefAttr).root == op.symbol_name]
        return [call.operands[value.index] for call in callers]
    if (deciders := _deciders(op)) is not None:
        if op.name == "scf.for" and value is op.body.arguments[0]:
            return deciders
        return [*deciders, *carried_sources(op, value)]
    return op.operands if op.name.startswith(_SAME_FOR_ALL) else None


def carried_sources(op: Operation, value: Value) -> list[Value]:
    """What an `scf` op may pass to one of its results or carried block arguments."""
    if op.name == "scf.for":
        # The body's first argument is the induction variable.
        position = value.index - 1 if isinstance(value.owner, Block) else value.index
        return [op.operands[3 + position], op.body.terminator.operands[position]]
    if op.name != "scf.while":
        return [region.blocks[0].terminator.operands[value.index] for region in op.regions]
    if value.owner is op.body:
        following = op.regions[1].blocks[0].terminator
        return [op.operands[value.index], following.operands[value.index]]
    return [op.body.terminator.operands[1 + value.index]]
