"""The pass: applies the workarounds for the target's quirks to each module of compute shaders."""

from functools import cache

from spirvana import ir
from spirvana.dialects.spirv.enums import enum
from spirvana.errors import InvalidError
from spirvana.lowering.emitter import reference
from spirvana.lowering.workarounds import branches, expansions, hiding, loops
from spirvana.lowering.workarounds.rewriter import Rewriter, Workaround, integer_width
from spirvana.target import Target, find, lookup
from spirvana.target.quirks import QUIRKS

# What one stage emits may need the workarounds of the next.
STAGES = (expansions.WORKAROUNDS, loops.WORKAROUNDS, branches.WORKAROUNDS, hiding.WORKAROUNDS)

_Table = dict[str, list[Workaround]]


def run(module: ir.Operation) -> None:
    for each in [op for op in module.walk() if op.name == "spirv.module"]:
        avoid_driver_faults(each, find(each) or _with_own_integers(each))


def _with_own_integers(module: ir.Operation) -> Target:
    """The default target, but such that no workaround needs a type that `module` does without."""
    target = lookup(module)
    widths = {integer_width(result) for op in module.walk() for result in op.results}
    unused = {f"Int{width}" for width in (8, 16, 64) if width not in widths}
    return target.replace(capabilities=target.capabilities - unused)


def avoid_driver_faults(module: ir.Operation, target: Target) -> None:
    """Only compute shaders have the input that the unknown zero is made of. Others stay."""
    entry_points = [op for op in module.body.ops if op.name == "spirv.EntryPoint"]
    models = {op.attributes["execution_model"] for op in entry_points}
    if models != {enum("ExecutionModel", "GLCompute")} or not target.quirks:
        return
    rewriter = Rewriter(module, target)
    declared = set(rewriter.builtins)
    for table in _tables(frozenset(target.quirks)):
        for function in module.body.ops:
            if function.name == "spirv.func" and function.regions[0].blocks:
                with rewriter.function_body(function.body):
                    _apply(rewriter, function, table)
    rewriter.sweep()
    added = [op for name, op in rewriter.builtins.items() if name not in declared]
    for entry_point in entry_points:
        _extend_interface(entry_point, added)


@cache
def _tables(quirks: frozenset[str]) -> list[_Table]:
    """For each stage, the workarounds in use by the names of their ops."""
    if unknown := sorted(quirks - QUIRKS.keys()):
        raise InvalidError(
            f"the target has no quirk {unknown[0]!r}; choose from {', '.join(QUIRKS)}"
        )
    tables: list[_Table] = [{} for _ in STAGES]
    for table, stage in zip(tables, STAGES, strict=True):
        for workaround in stage:
            if workaround.quirk in quirks:
                for mnemonic in workaround.mnemonics:
                    table.setdefault(f"spirv.{mnemonic}", []).append(workaround)
    return tables


def _apply(rewriter: Rewriter, function: ir.Operation, table: _Table) -> None:
    for op in _ops_named(function, table):
        for workaround in table[op.name]:
            if op.block:  # An earlier workaround may have replaced it.
                rewriter.move_to(op)
                workaround.apply(rewriter, op)


def _ops_named(function: ir.Operation, table: _Table) -> list[ir.Operation]:
    """Those of each block in their order. This loop is most of the time that the pass takes."""
    found = []
    blocks = list(function.regions[0].blocks)
    for block in blocks:  # The list grows, so an op comes before those in its regions.
        op = block.first
        while op:
            # NonUniform must stay on the value that is used.
            if op.name in table and "non_uniform" not in op.attributes:
                found.append(op)
            if op.regions and op.name != "spirv.SpecConstantOperation":
                blocks += op.regions[0].blocks
            op = op.next
    return found


def _extend_interface(entry_point: ir.Operation, variables: list[ir.Operation]) -> None:
    listed = entry_point.attributes.get("interface")
    names = listed.values if isinstance(listed, ir.ArrayAttr) else ()
    if variables:
        entry_point.attributes["interface"] = ir.ArrayAttr((*names, *map(reference, variables)))
