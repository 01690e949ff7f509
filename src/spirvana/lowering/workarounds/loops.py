"""The workarounds that change what a loop carries from trip to trip.

They take loops of the six blocks that `StructuredEmitter.loop` shows. Only the one for booleans
also takes other shapes. `target/quirks.py` describes the fault behind each.
"""

from typing import NamedTuple

from spirvana import ir
from spirvana.lowering.workarounds.rewriter import Rewriter, Workaround


class _Blocks(NamedTuple):
    entry: ir.Block
    header: ir.Block
    test: ir.Block
    body: ir.Block
    latch: ir.Block
    merge: ir.Block


def _blocks(loop: ir.Operation) -> _Blocks | None:
    """The blocks of a loop that has the usual shape."""
    if len(loop.regions[0].blocks) != len(_Blocks._fields):
        return None
    blocks = _Blocks(*loop.regions[0].blocks)
    _, header, test, body, latch, merge = blocks
    expected = [(header,), (test,), (body, merge), (latch,), (header,), ()]
    if [block.terminator.successors for block in blocks] != expected:
        return None
    only_branch = header.first is header.last and latch.first is latch.last
    has_arguments = any(block.arguments for block in (test, body, latch, merge))
    is_test = test.terminator.name == "spirv.BranchConditional"
    return blocks if only_branch and is_test and not has_arguments else None


def _move_ops(ops: list[ir.Operation], block: ir.Block) -> None:
    for op in ops:
        block.insert(op.detach())


def _leave_through_header(rewriter: Rewriter, loop: ir.Operation) -> None:
    """Lets the last trip go round once more, to hand the loop's results to the header:

    loop (%x = %init) {                  loop (%x = %init, %running = true, %kept = undef) {
      %more, %result = TEST(%x)            break unless %running
      break unless %more          ->       %more, %result = TEST(%x)
      continue with BODY(%x)               %next = if %more { BODY(%x) } else { %x }
    } gives %result                        continue with %next, %more, %result
                                         } gives %kept
    """
    blocks = _blocks(loop)
    if blocks is None:
        return
    entry, header, test, body, latch, merge = blocks
    results = merge.terminator.operands
    if not any(value.op and value.op.block is test for value in results):
        return
    carried, condition = list(header.arguments), test.terminator.operands[0]
    test.terminator.erase()
    body.terminator.erase()
    work = body.ops
    _move_ops(work, ir.Block())
    _move_ops(test.ops, body)

    def trip() -> tuple[ir.Value, ...]:
        _move_ops(work, rewriter.block)
        return latch.terminator.operands

    with rewriter.inside(body):
        following = rewriter.if_(condition, trip, lambda: carried)
        rewriter.branch(latch)
    with rewriter.inside(test):
        rewriter.branch_if(header.add_argument(ir.I1), body, merge)
    starts = [rewriter.constant(ir.I1, 1), *(rewriter.undef(value.type) for value in results)]
    entry.terminator.set_operands([*entry.terminator.operands, *starts])
    latch.terminator.set_operands([*following, condition, *results])
    merge.terminator.set_operands([header.add_argument(value.type) for value in results])


def _pass_through_branch(rewriter: Rewriter, loop: ir.Operation) -> None:
    blocks = _blocks(loop)
    if blocks is None or len(blocks.header.arguments) < 2:
        return
    back_edge = blocks.latch.terminator
    rewriter.move_to(blocks.body.terminator)
    zero = rewriter.constant(ir.I32, 0)
    always = rewriter.test("spirv.IEqual", rewriter.unknown_zero(ir.I32), zero)
    chosen = rewriter.if_(always, lambda: back_edge.operands, lambda: blocks.header.arguments)
    back_edge.set_operands(chosen)


def _carry_booleans_as_integers(rewriter: Rewriter, loop: ir.Operation) -> None:
    if len(loop.regions[0].blocks) < 2:
        return
    blocks = loop.regions[0].blocks
    header, leave = blocks[1], blocks[-1].terminator
    words = [argument for argument in header.arguments if argument.type is ir.I1]
    edges = [block.terminator for block in blocks if header in block.terminator.successors]
    if not words or any(edge.name != "spirv.Branch" for edge in edges):
        return
    zero, one = rewriter.constant(ir.I32, 0), rewriter.constant(ir.I32, 1)
    word_of: dict[ir.Value, ir.Value] = {}

    def decode(word: ir.Value) -> ir.Value:
        word.type = ir.I32
        truth = rewriter.test("spirv.INotEqual", word, zero)
        word_of[truth] = word
        return truth

    def encode(truth: ir.Value) -> ir.Value:
        return word_of.get(truth) or rewriter.select(truth, one, zero)

    assert header.first
    rewriter.move_to(header.first)
    for word in words:
        rewriter.replace_uses(word, decode)
    for edge in edges:
        rewriter.move_to(loop if edge.block is blocks[0] else edge)  # The entry may only branch.
        pairs = zip(header.arguments, edge.operands, strict=True)
        edge.set_operands([encode(value) if to in words else value for to, value in pairs])
    leaving = leave.operands
    leave.set_operands([word_of.get(value, value) for value in leaving])
    rewriter.move_after(loop)
    for result, value in zip(loop.results, leaving, strict=True):
        if value in word_of:
            rewriter.replace_uses(result, decode)


# In this order: the first adds a boolean, and the last emits ops into the latch.
WORKAROUNDS = (
    Workaround("values-after-loop", ["mlir.loop"], _leave_through_header),
    Workaround("swapped-loop-values", ["mlir.loop"], _pass_through_branch),
    Workaround("carried-boolean", ["mlir.loop"], _carry_booleans_as_integers),
)
