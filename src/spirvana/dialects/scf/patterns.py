"""The canonicalization patterns of `scf`."""

from spirvana import ir
from spirvana.ir import Operation, PatternRewriter, constant_int


def inline_known_branch(op: Operation, rewriter: PatternRewriter) -> bool:
    """`scf.if %true { A } else { B }` is `A`."""
    condition = constant_int(op.operand("condition"))
    if condition is None:
        return False
    chosen = op.regions[0 if condition else 1]
    if chosen.blocks:
        rewriter.replace_by_block(op, chosen.blocks[0])
    else:
        rewriter.erase(op)
    return True


def inline_known_case(op: Operation, rewriter: PatternRewriter) -> bool:
    """The same for `scf.index_switch`."""
    flag, cases = constant_int(op.operand("arg")), op.ints("cases")
    if flag is None:
        return False
    default, *case_regions = op.regions
    chosen = case_regions[cases.index(flag)] if flag in cases else default
    rewriter.replace_by_block(op, chosen.blocks[0])
    return True


def drop_needless_results(op: Operation, rewriter: PatternRewriter) -> bool:
    """Removes the results of a branch that nothing uses, or that every region yields alike."""
    for result in op.results:
        yielded = {region.blocks[0].terminator.operands[result.index] for region in op.regions}
        # Two regions can yield the same value only if it is defined outside both.
        if len(yielded) == 1 and len(op.regions) > 1:
            rewriter.replace_uses(result, yielded.pop())
    unused = {result.index for result in op.results if not result.users}
    if unused:
        _drop_results(op, unused)
    return bool(unused)


def inline_short_loop(op: Operation, rewriter: PatternRewriter) -> bool:
    """An `scf.for` of no trip is its initial values, and one of one trip is its body."""
    start, initial = op.operand("lowerBound"), op.group("initArgs")
    lower, upper = constant_int(start), constant_int(op.operand("upperBound"))
    if lower is None or upper is None or start.type is ir.I1:
        return False
    if "unsignedCmp" in op.attributes and min(lower, upper) < 0:
        return False
    if upper <= lower:
        rewriter.replace(op, initial)
        return True
    step = constant_int(op.operand("step"))
    if step is not None and upper - lower <= step:
        rewriter.replace_by_block(op, op.body, [start, *initial])
        return True
    return False


def drop_needless_iter_args(loop: Operation, rewriter: PatternRewriter) -> bool:
    """Removes the `iter_args` that never change, or that nothing reads."""
    dropped = set()
    initials, iter_args = loop.group("initArgs"), loop.body.arguments[1:]
    for result, argument, initial in zip(loop.results, iter_args, initials, strict=True):
        if loop.body.terminator.operands[result.index] in (argument, initial):
            rewriter.replace_uses(argument, initial)
            rewriter.replace_uses(result, initial)
        if not (argument.users or result.users):
            dropped.add(result.index)
    if not dropped:
        return False
    for index in sorted(dropped, reverse=True):
        loop.body.erase_argument(index + 1)
    bounds = [loop.operand(name) for name in ("lowerBound", "upperBound", "step")]
    loop.set_operands([*bounds, *(v for i, v in enumerate(initials) if i not in dropped)])
    _drop_results(loop, dropped)
    return True


def inline_single_block(op: Operation, rewriter: PatternRewriter) -> bool:
    """An `scf.execute_region` without branches is its body."""
    if len(op.regions[0].blocks) > 1 or op.body.terminator.name != "scf.yield":
        return False
    if "no_inline" in op.attributes:
        return False
    rewriter.replace_by_block(op, op.body)
    return True


def _drop_results(op: Operation, dropped: set[int]) -> None:
    """Also drops what each region yields for them."""
    for region in op.regions:
        terminator = region.blocks[0].terminator
        terminator.set_operands(v for i, v in enumerate(terminator.operands) if i not in dropped)
    op.results = [result for result in op.results if result.index not in dropped]
    for index, result in enumerate(op.results):
        result.index = index
