"""The workaround for SwiftShader's walk through the blocks of a loop.

The walk is breadth-first, and marks a block only when it leaves it. So it queues the merge block of
two arms of equal length twice, and all that follows as well: 30 branches in a row take 2**30 steps.
A shortcut past each branch gets the block after it marked first, and there the copies end:

    %r = if %c { A } else { B }    ->    %r = if %always { if %c { A } else { B } } else { undef }
"""

from spirvana import ir
from spirvana.lowering.emitter import reference
from spirvana.lowering.workarounds.rewriter import Rewriter, Workaround

# A pointer or an image may not pass through a branch.
_NUMBERS = ir.IntegerType | ir.FloatType | ir.VectorType


def _may_be_in_a_loop(op: ir.Operation) -> bool:
    """The driver inlines all functions."""
    ancestors = list(op.ancestors())
    if any(each.name == "spirv.mlir.loop" for each in ancestors):
        return True
    function = next(each for each in ancestors if each.name == "spirv.func")
    assert function.block
    entry_points = (each for each in function.block.ops if each.name == "spirv.EntryPoint")
    return all(each.attributes["fn"] is not reference(function) for each in entry_points)


def _add_shortcut(rewriter: Rewriter, selection: ir.Operation) -> None:
    gives_numbers = all(isinstance(each.type, _NUMBERS) for each in selection.results)
    if not gives_numbers or not _may_be_in_a_loop(selection):
        return
    zero = rewriter.constant(ir.I32, 0)
    always = rewriter.test("spirv.IEqual", rewriter.unknown_zero(ir.I32), zero)
    users = [list(result.users) for result in selection.results]
    rewriter.move_after(selection)

    def inner() -> list[ir.Value]:
        return list(rewriter.block.insert(selection.detach()).results)

    def never() -> list[ir.Value]:
        return [rewriter.undef(each.type) for each in selection.results]

    results = rewriter.if_(always, inner, never)
    for old, new, its_users in zip(selection.results, results, users, strict=True):
        for user in its_users:
            user.replace_operand(old, new)


WORKAROUNDS = (Workaround("branches-in-loop", ["mlir.selection"], _add_shortcut),)
