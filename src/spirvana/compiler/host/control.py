"""Loops, branches, assertions and calls on the host."""

from collections.abc import Sequence

from spirvana import ir, plan
from spirvana.compiler.host.context import Handler, HostContext
from spirvana.compiler.host.runner_utils import call_runner_function
from spirvana.plan import Apply, Expr, Step

_MAX_DEPTH = 64


def _branch(
    context: HostContext, region: ir.Region, results: Sequence[str], arguments: Sequence[Expr] = ()
) -> tuple[Step, ...]:
    """The region's steps, ending with what it yields assigned to `results`."""
    with context.nested() as steps:
        if region.blocks:
            context.assign(results, context.translate(region.blocks[0], arguments))
    return tuple(steps)


def _for(context: HostContext, op: ir.Operation) -> None:
    bounds = context.components(op.operands[:3])
    induction, carried = context.name(), context.names_for(op.results)
    dtype = context.dtype(op.operands[0].type)
    counter: Expr = induction
    if "unsignedCmp" in op.attributes and dtype not in ("index", "i64"):
        bounds = [Apply("index_castui", (bound,), "index", dtype) for bound in bounds]
        counter = Apply("index_cast", (induction,), dtype, "index")
    context.assign(carried, context.components(op.operands[3:]))
    body = _branch(context, op.regions[0], carried, (counter, *carried))
    lower, upper, step = bounds
    context.emit(plan.For(induction, lower, upper, step, body))
    context.bind(op.results, carried)


def _while(context: HostContext, op: ir.Operation) -> None:
    carried = context.names_for(op.operands)
    context.assign(carried, context.components(op.operands))
    with context.nested() as before:
        condition, *forwarded = context.translate(op.body, carried)
    body = _branch(context, op.regions[1], carried, forwarded)
    context.emit(plan.While(tuple(before), condition, body))
    context.bind(op.results, forwarded)


def _if(context: HostContext, op: ir.Operation) -> None:
    results = context.names_for(op.results)
    then, otherwise = (_branch(context, region, results) for region in op.regions)
    context.emit(plan.If(context.scalar(op.operands[0]), then, otherwise))
    context.bind(op.results, results)


def _index_switch(context: HostContext, op: ir.Operation) -> None:
    """One branch after another, not nested, so that many cases make no deep plan."""
    results, selector = context.names_for(op.results), context.scalar(op.operands[0])
    matched: Expr = 0
    for case, region in zip(op.ints("cases"), op.regions[1:], strict=True):
        chosen = context.define(Apply("cmpi.eq", (selector, case), "i1", "index"))
        matched = context.define(Apply("ori", (matched, chosen), "i1"))
        context.emit(plan.If(chosen, _branch(context, region, results)))
    context.emit(plan.If(matched, (), _branch(context, op.regions[0], results)))
    context.bind(op.results, results)


def _scope(context: HostContext, op: ir.Operation) -> None:
    context.bind(op.results, context.translate(op.body))


def _assert(context: HostContext, op: ir.Operation) -> None:
    condition, message = op.operands[0], op.attr("msg", ir.StringAttr).value
    if "spirvana.size_check" in op.attributes and condition.op:
        # The schedule's check of the arguments, whose message shows the two sizes compared.
        sizes = tuple(context.components(condition.op.operands))
        check = plan.Check(context.scalar(condition), message, sizes, "argument")
        is_limit = op.attributes["spirvana.size_check"] is ir.StringAttr("index_width")
        context.emit(check.replace(kind="index_width") if is_limit else check)
    else:
        context.emit(plan.Check(context.scalar(condition), message))


def _call(context: HostContext, op: ir.Operation) -> None:
    callee = ir.lookup_symbol(op, op.attr("callee", ir.SymbolRefAttr))
    assert callee is not None
    if not callee.regions[0].blocks:
        call_runner_function(context, op, callee.symbol_name or "")
        return
    if callee in context.call_stack:
        raise op.unsupported(f"calls @{callee.symbol_name} recursively; write it as a loop")
    if len(context.call_stack) > _MAX_DEPTH:
        raise op.unsupported(f"nests calls deeper than the limit of {_MAX_DEPTH}")
    context.call_stack.append(callee)
    context.bind(op.results, context.translate(callee.body, context.components(op.operands)))
    context.call_stack.pop()


HANDLERS: dict[str, Handler] = {
    "scf.for": _for,
    "scf.while": _while,
    "scf.if": _if,
    "scf.index_switch": _index_switch,
    "scf.execute_region": _scope,
    "memref.alloca_scope": _scope,
    "cf.assert": _assert,
    "func.call": _call,
}
