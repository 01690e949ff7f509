"""Structured selections and loops, and the exits from them."""

from collections.abc import Iterator

from spirvana.dialects.spirv.constraints import bare
from spirvana.dialects.spirv.control_flow import (
    BREAK,
    CONTINUE,
    LOOP,
    SELECTION,
    continue_block,
    exit_target,
    exited_construct,
)
from spirvana.dialects.spirv.enums import enum
from spirvana.dialects.spirv.ops.branches import TERMINATOR, check_edge
from spirvana.dialects.spirv.ops.common import OpFamily, has_only_own_attributes, in_function
from spirvana.ir import Operation
from spirvana.ir.attribute_kinds import I32_ATTR
from spirvana.ir.constraints import ANY
from spirvana.ir.types import comma

family = OpFamily()

_MERGE = "spirv.mlir.merge"


def _check_merge_block(op: Operation) -> None:
    if not op.regions[0].blocks:
        return
    *others, last = op.regions[0].blocks
    merge = last.terminator
    if merge.name != _MERGE or merge is not last.first:
        raise op.invalid(f"must end with a merge block, which holds only {_MERGE}")
    if any(block.terminator.name == _MERGE for block in others):
        raise op.invalid(f"may have {_MERGE} only in its last block")
    given, wanted = ([value.type for value in side] for side in (merge.operands, op.results))
    if given != wanted:
        raise op.invalid(f"has the results ({comma(wanted)}), but merges ({comma(given)})")
    if op.body.arguments:
        raise op.invalid("cannot have arguments in its first block")


def _check_selection(op: Operation) -> None:
    if len(op.regions[0].blocks) == 1:
        raise op.invalid("needs a header block before its merge block")


def _check_loop(op: Operation) -> None:
    blocks = op.regions[0].blocks
    if not blocks:
        return
    if len(blocks) == 1:
        raise op.invalid("needs an entry block that branches to a header block")
    if len(blocks) == 2:
        raise op.invalid("needs a header block after its entry block")
    entry, header = blocks[0].terminator, blocks[1]
    if entry.name != "spirv.Branch" or entry.previous or entry.successors != (header,):
        raise op.invalid("entry block may hold only a spirv.Branch to the second block")
    if len(blocks) == 3:
        raise op.invalid("needs a continue block that branches back to the header")
    if header not in blocks[-2].terminator.successors:
        raise op.invalid("second-to-last block must branch back to the header")
    if any(header in block.terminator.successors for block in blocks[1:-2]):
        raise op.invalid("may branch to its header only from its entry and continue blocks")
    # Here rather than in each exit, because finding the target takes a search of the loop.
    target = continue_block(op)
    for exit_ in _continues_in(op):
        if exited_construct(exit_) is op:
            check_edge(exit_, target, exit_.operands)


def _continues_in(construct: Operation) -> Iterator[Operation]:
    for block in construct.regions[0].blocks:
        for op in block.ops:
            if op.name == CONTINUE:
                yield op
            elif op.name == SELECTION:
                yield from _continues_in(op)


for _name, _kind, _check in (
    ("selection", "SelectionControl", _check_selection),
    ("loop", "LoopControl", _check_loop),
):
    family.define(
        f"mlir.{_name}",
        in_function,
        _check_merge_block,
        _check,
        results={"results*": ANY},
        attributes={f"{_name}_control": bare(_kind).optional(enum(_kind, 0))},
        regions="body",
        syntax=f"{{? control({{{_name}_control}})}}" + "{? -> {results:type}} {body}",
        has_custom_form=has_only_own_attributes,
    )

family.define(
    "mlir.merge",
    operands={"operands*": ANY},
    traits=TERMINATOR,
    parents=[SELECTION, LOOP],
    syntax="{attrs}{? {operands:typed}}",
)


def _check_exit(op: Operation) -> None:
    construct = exited_construct(op)
    if construct is None:
        raise op.invalid("has a depth at which there is no enclosing loop or selection")
    if op.name == CONTINUE and construct.name != LOOP:
        raise op.invalid("has the depth of a selection, but only a loop can be continued")
    for ancestor in op.ancestors():
        if ancestor is construct:
            break
        if ancestor.name == LOOP:
            raise op.invalid("cannot leave more than the innermost loop")
    if op.name == BREAK:
        check_edge(op, exit_target(op), op.operands)


family.define(
    " ".join(name.removeprefix("spirv.") for name in (BREAK, CONTINUE)),
    _check_exit,
    operands={"operands*": ANY},
    attributes={"depth": I32_ATTR},
    traits=TERMINATOR,
)
family.define("mlir.continue_target", parents=[LOOP])
