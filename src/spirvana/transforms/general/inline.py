"""`inline`: replaces `func.call` and `spirv.FunctionCall` by the callee's body.

A call stays if its callee is marked not to be inlined, can reach a recursion, or has control flow
that the place of the call cannot hold.

    func.func private @square(%x) {
      %y = arith.mulf %x, %x                 func.func @main(%a) {
      return %y                         →      %b = arith.mulf %a, %a
    }                                          …
    func.func @main(%a) { %b = call @square(%a) …
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from spirvana import ir
from spirvana.ir import Block, Operation, Value
from spirvana.ir.limits import MAX_INLINED_OPS, MAX_NESTING
from spirvana.transforms.general import canonicalize
from spirvana.transforms.general.passes import PASSES
from spirvana.transforms.general.symbol_dce import erase_unreferenced, is_private

_FUNCTIONS = ("func.func", "gpu.func", "spirv.func")
_BRANCH_FOR_CALL = {"func.call": "cf.br", "spirv.FunctionCall": "spirv.Branch"}
_RETURNS = ("func.return", "spirv.Return", "spirv.ReturnValue")
_ENDS_INVOCATION = ("spirv.Kill", "spirv.TerminateInvocation")
# Debug information about the callee's frame, which its inlined body no longer has.
_OF_FRAME = ("DebugFunctionDefinition", "DebugScope", "DebugNoScope", "DebugDeclare", "DebugValue")


def run(module: Operation, *, default_pipeline: str = "canonicalize") -> None:
    """`default_pipeline` runs on each function that has changed."""
    functions = [op for op in module.walk() if op.name in _FUNCTIONS]
    calls = {function: _calls_in([function]) for function in functions}
    called = {_callee(call) for found in calls.values() for call in found}
    if not called:
        return
    sizes = _inlined_sizes(calls)
    may_go = {function for function in functions if function in called and is_private(function)}
    # Working from the callers down never expands a private function that is about to go.
    for function in functions:
        if function not in may_go:
            _inline_into(function, sizes, default_pipeline)
    erase_unreferenced(module, may_go.__contains__)
    for function in functions:
        if function in may_go and function.block:
            _inline_into(function, sizes, default_pipeline)


def _calls_in(ops: Iterable[Operation]) -> list[Operation]:
    return [inner for op in ops for inner in op.walk() if inner.name in _BRANCH_FOR_CALL]


def _callee(call: Operation) -> Operation | None:
    return ir.lookup_symbol(call, call.attr("callee", ir.SymbolRefAttr))


def _is_inlinable(function: Operation) -> bool:
    control = function.attributes.get("function_control")
    refuses = isinstance(control, ir.EnumAttr) and "DontInline" in control.flags
    if refuses or "no_inline" in function.attributes or not function.regions[0].blocks:
        return False
    return not any(
        op.name in _ENDS_INVOCATION
        or (op.name in _RETURNS and op.parent is not function)
        or _instruction(op) == "OpLabel"
        for op in function.walk()
    )


def _instruction(op: Operation) -> str:
    """The last part of the op's name, or the opcode of a `spirv.mlir.instruction`."""
    opcode = op.attributes.get("opcode")
    return opcode.value if isinstance(opcode, ir.StringAttr) else op.name.rpartition(".")[2]


def _inlined_sizes(calls: dict[Operation, list[Operation]]) -> dict[Operation | None, int]:
    """For each function that can be inlined, the number of ops that it comes to."""
    totals = {op: sum(1 for _ in op.walk()) for op in calls if _is_inlinable(op)}
    callers: dict[Operation, list[Operation]] = defaultdict(list)
    waiting: Counter[Operation] = Counter()
    for function in totals:
        for call in calls[function]:
            if (callee := _callee(call)) and callee in totals:
                callers[callee].append(function)
                waiting[function] += 1
    # From the leaves up; a function in or above a cycle never becomes ready.
    ready = [function for function in totals if not waiting[function]]
    for function in ready:
        for caller in callers[function]:
            totals[caller] += totals[function]
            waiting[caller] -= 1
            if not waiting[caller]:
                ready.append(caller)
    return {function: totals[function] for function in ready}


def _inline_into(function: Operation, sizes: dict[Operation | None, int], pipeline: str) -> None:
    pending, changed = _calls_in([function]), False
    if pending and any(_instruction(op) == "OpLabel" for op in function.walk()):
        return  # Its merge instructions are spelled out, and hold only for its blocks as they are.
    if sum(sizes.get(_callee(call), 0) for call in pending) > MAX_INLINED_OPS:
        raise function.unsupported(f"would grow by more than {MAX_INLINED_OPS} ops when inlining")
    while pending:
        call = pending.pop()
        callee = _callee(call)
        if (
            callee
            and callee in sizes
            and "no_inline" not in call.attributes
            and _fits(call, callee)
        ):
            if sum(1 for _ in call.ancestors()) > MAX_NESTING:
                raise call.unsupported(f"would nest deeper than {MAX_NESTING} when inlined")
            pending += _calls_in(_inline(call, callee, function))
            changed = True
    if changed:
        ir.run_pipeline(function, pipeline.strip("'"), PASSES)


def _fits(call: Operation, callee: Operation) -> bool:
    parent = call.parent
    assert parent
    is_straight = len(callee.regions[0].blocks) == 1 and callee.body.terminator.name in _RETURNS
    blocks = parent.regions[0].blocks
    if parent.name == "spirv.mlir.loop":
        # The header must stay one block, and the block that branches back must keep its place.
        if call.block is blocks[1]:
            return is_straight and not any(op.regions for op in callee.body.ops)
        return is_straight or call.block is not blocks[-2]
    if parent.name == "spirv.mlir.selection":
        return is_straight or call.block is not blocks[0]
    return is_straight or parent.name in canonicalize.PLAIN_GRAPHS


def _inline(call: Operation, callee: Operation, caller: Operation) -> list[Operation]:
    """Returns the ops put in."""
    entry, *others = callee.regions[0].clone({}).blocks
    for argument, value in zip(entry.arguments, call.operands, strict=True):
        argument.replace_all_uses_with(value)
    if call.name == "spirv.FunctionCall":
        for op in [op for block in (entry, *others) for top in block.ops for op in top.walk()]:
            if op.name == "spirv.Variable":
                _hoist(op, caller)
            elif _instruction(op) in _OF_FRAME:
                op.erase()
    ops = [op for block in (entry, *others) for op in block.ops]
    last, builder = entry.terminator, ir.Builder.ahead_of(call)
    for op in entry.ops:
        builder.insert(op.detach())
    results: Sequence[Value] = last.operands
    if others or last.name not in _RETURNS:
        results = _continue_after(call, others, [op for op in ops if op.name in _RETURNS])
    else:
        last.erase()
    call.replace_with(results)
    return ops


def _hoist(variable: Operation, caller: Operation) -> None:
    """SPIR-V wants variables in the first block, but each call must initialize them anew."""
    from spirvana.dialects.spirv.types import PointerType

    builder, values = ir.Builder.ahead_of(variable), variable.operands
    if symbol := variable.attributes.pop("spirvana.initial_value", None):
        pointee = variable.result.type_as(PointerType).pointee
        values = (builder.value("spirv.mlir.id", (), pointee, value=symbol),)
    if values:
        builder.create("spirv.Store", [variable.result, *values])
        variable.set_operands(())
    caller.body.insert(variable.detach(), caller.body.first)


def _continue_after(call: Operation, blocks: list[Block], returns: list[Operation]) -> list[Value]:
    """Splits the call's block and puts `blocks` between the halves. Returns the call's results."""
    assert call.block and call.block.region
    region, rest = call.block.region, Block(result.type for result in call.results)
    position = region.blocks.index(call.block) + 1
    for index, block in enumerate([*blocks, rest], start=position):
        region.add(block, index)
    while call.next:
        rest.insert(call.next.detach())
    for op in returns:
        ir.Builder.ahead_of(op).create(_BRANCH_FOR_CALL[call.name], op.operands, successors=[rest])
        op.erase()
    return rest.arguments
