"""Simplifications of `scf` ops. Each says whether it changed the IR."""

from collections.abc import Sequence

from spirvana import ir
from spirvana.dialects.common.folding import constant_int
from spirvana.ir import Block, Operation, Value


def _replace_by_block(op: Operation, block: Block, arguments: Sequence[Value] = ()) -> bool:
    for argument, value in zip(block.arguments, arguments, strict=True):
        argument.replace_all_uses_with(value)
    builder = ir.Builder.ahead_of(op)
    for inner in block.ops[:-1]:
        builder.insert(inner.detach())
    op.replace_with(block.terminator.operands)
    return True


def _drop_results(op: Operation, dropped: set[int]) -> None:
    """Also drops what each region yields for them."""
    for region in op.regions:
        terminator = region.blocks[0].terminator
        terminator.set_operands(v for i, v in enumerate(terminator.operands) if i not in dropped)
    op.results = [result for result in op.results if result.index not in dropped]
    for index, result in enumerate(op.results):
        result.index = index


def _prune_branch_results(op: Operation) -> bool:
    for result in op.results:
        yielded = {region.blocks[0].terminator.operands[result.index] for region in op.regions}
        # Two regions can yield the same value only if it is defined outside both.
        if len(yielded) == 1 and len(op.regions) > 1:
            result.replace_all_uses_with(yielded.pop())
    unused = {result.index for result in op.results if not result.users}
    if unused:
        _drop_results(op, unused)
    return bool(unused)


def simplify_if(op: Operation) -> bool:
    condition = constant_int(op.operands[0])
    if condition is None:
        return _prune_branch_results(op)
    chosen = op.regions[0 if condition else 1]
    if chosen.blocks:
        return _replace_by_block(op, chosen.blocks[0])
    op.erase()
    return True


def simplify_switch(op: Operation) -> bool:
    flag, cases = constant_int(op.operands[0]), op.ints("cases")
    if flag is None:
        return _prune_branch_results(op)
    return _replace_by_block(
        op, op.regions[cases.index(flag) + 1 if flag in cases else 0].blocks[0]
    )


def simplify_for(op: Operation) -> bool:
    initial = op.operands[3:]
    lower, upper, step = map(constant_int, op.operands[:3])
    if lower is not None and upper is not None and op.operands[0].type is not ir.I1:
        comparable = "unsignedCmp" not in op.attributes or min(lower, upper) >= 0
        if comparable and upper <= lower:
            op.replace_with(initial)
            return True
        if comparable and step is not None and upper - lower <= step:
            return _replace_by_block(op, op.body, [op.operands[0], *initial])
    return _drop_invariants(op)


def _drop_invariants(loop: Operation) -> bool:
    """Removes the carried values that never change, or that nothing reads."""
    dropped = set()
    carried = loop.body.arguments[1:]
    for result, argument, initial in zip(loop.results, carried, loop.operands[3:], strict=True):
        if loop.body.terminator.operands[result.index] in (argument, initial):
            argument.replace_all_uses_with(initial)
            result.replace_all_uses_with(initial)
        if not (argument.users or result.users):
            dropped.add(result.index)
    for index in sorted(dropped, reverse=True):
        loop.body.erase_argument(index + 1)
    if dropped:
        loop.set_operands(v for i, v in enumerate(loop.operands, start=-3) if i not in dropped)
        _drop_results(loop, dropped)
    return bool(dropped)


def simplify_execute_region(op: Operation) -> bool:
    is_plain = len(op.regions[0].blocks) == 1 and op.body.terminator.name == "scf.yield"
    return is_plain and "no_inline" not in op.attributes and _replace_by_block(op, op.body)
