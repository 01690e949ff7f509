"""The `scf` dialect."""

from spirvana import ir
from spirvana.dialects.common.checks import (
    check_body,
    check_branches,
    check_count,
    check_entry,
    check_mixed,
    check_types,
    types_of,
)
from spirvana.dialects.common.folding import constant_int
from spirvana.dialects.common.syntax import mixed
from spirvana.dialects.scf import patterns, syntax
from spirvana.ir import I1, INDEX, Dialect, Operation, Trait
from spirvana.ir.attribute_kinds import FLAG, I64_ARRAY, attr_of
from spirvana.ir.constraints import ANY, SIGNLESS_OR_INDEX, TENSOR

dialect = Dialect("scf")
_ARROW = "{? -> {results:results}}"


def _verify_for(op: Operation) -> None:
    carried = types_of(op.group("initArgs"))
    check_types(op, "results", op.results, carried)
    check_body(op, op.regions[0], [op.operands[0].type, *carried], carried)


dialect.op(
    "for",
    operands={
        "lowerBound": SIGNLESS_OR_INDEX,
        "upperBound": "lowerBound",
        "step": "lowerBound",
        "initArgs*": ANY,
    },
    results={"results*": ANY},
    attributes={"unsignedCmp": FLAG},
    regions="region",
    traits=[Trait.RECURSIVE],
    terminator="scf.yield",
    syntax="{? unsigned{unsignedCmp}} {loop}{attrs}",
    directives={"loop": syntax.FOR},
    verify=_verify_for,
    canonicalize=[patterns.inline_short_loop, patterns.drop_needless_iter_args],
)


dialect.op(
    "if",
    operands={"condition": I1},
    results={"results*": ANY},
    regions="thenRegion elseRegion",
    traits=[Trait.RECURSIVE],
    terminator="scf.yield",
    syntax="{condition}" + _ARROW + " {thenRegion}{? else {elseRegion}}{attrs}",
    verify=check_branches,
    canonicalize=[patterns.inline_known_branch, patterns.drop_needless_results],
)


def _verify_while(op: Operation) -> None:
    carried, results = types_of(op.operands), types_of(op.results)
    for region, name in zip(op.regions, ("scf.condition", "scf.yield"), strict=True):
        if region.blocks and region.blocks[0].terminator.name != name:
            raise region.blocks[0].terminator.invalid(f"cannot end this region; use '{name}'")
    check_body(op, op.regions[0], carried, [I1, *results])
    check_body(op, op.regions[1], results, carried)


dialect.op(
    "while",
    operands={"inits*": ANY},
    results={"results*": ANY},
    regions="before after",
    # Not RECURSIVE: a loop that may never end is no dead code.
    traits=[Trait.SINGLE_BLOCK],
    syntax="{loop} do {after}{attributes}",
    directives={"loop": syntax.WHILE},
    verify=_verify_while,
)
dialect.op(
    "condition",
    operands={"condition": I1, "args*": ANY},
    traits=[Trait.PURE, Trait.TERMINATOR],
    parents=["scf.while"],
    syntax="({condition}){attrs}{? {args:typed}}",
)
dialect.op(
    "yield",
    operands={"results*": ANY},
    traits=[Trait.PURE, Trait.TERMINATOR],
    parents=["scf.for", "scf.if", "scf.while", "scf.index_switch", "scf.execute_region"],
    syntax="{attrs}{? {results:typed}}",
)


def _verify_switch(op: Operation) -> None:
    cases = op.ints("cases")
    check_count(op, "case regions", len(op.regions) - 1, len(cases))
    if len(set(cases)) < len(cases):
        raise op.invalid("has the same case twice")
    for region in op.regions:
        check_body(op, region, [], types_of(op.results))


dialect.op(
    "index_switch",
    operands={"arg": INDEX},
    results={"results*": ANY},
    attributes={"cases": I64_ARRAY},
    regions="defaultRegion caseRegions*",
    traits=[Trait.RECURSIVE],
    terminator="scf.yield",
    syntax="{arg}{attrs}{? -> {results:type}}{table}default {defaultRegion}",
    directives={"table": syntax.CASES},
    verify=_verify_switch,
    canonicalize=[patterns.inline_known_case, patterns.drop_needless_results],
)


def _verify_execute_region(op: Operation) -> None:
    check_entry(op, op.regions[0], [])
    for terminator in (block.terminator for block in op.regions[0].blocks):
        if terminator.name == "scf.yield":
            check_types(terminator, "operands", terminator.operands, types_of(op.results))


dialect.op(
    "execute_region",
    results={"results*": ANY},
    attributes={"no_inline": FLAG},
    regions="region",
    syntax=_ARROW + "{? no_inline{no_inline}} {region}{attrs}",
    verify=_verify_execute_region,
    canonicalize=[patterns.inline_single_block],
)


def _check_steps(op: Operation, steps: list[int | ir.Value]) -> None:
    for step in steps:
        known = constant_int(step) if isinstance(step, ir.Value) else step
        if known is not None and known <= 0:
            raise op.invalid(f"needs positive steps, not {known}")


def _verify_parallel(op: Operation) -> None:
    rank = max(len(op.group("step")), 1)
    for name in ("lowerBound", "upperBound", "step"):
        check_count(op, f"operands in '{name}'", len(op.group(name)), rank)
    _check_steps(op, list(op.group("step")))
    reduced = types_of(op.group("initVals"))
    check_types(op, "results", op.results, reduced)
    check_body(op, op.regions[0], [INDEX] * rank, reduced)


def _verify_reduce(op: Operation) -> None:
    check_count(op, "regions", len(op.regions), len(op.operands))
    for region, type_ in zip(op.regions, types_of(op.operands), strict=True):
        check_body(op, region, [type_, type_], [type_])


dialect.op(
    "parallel",
    operands={"lowerBound*": INDEX, "upperBound*": INDEX, "step*": INDEX, "initVals*": ANY},
    results={"results*": ANY},
    regions="region",
    traits=[Trait.RECURSIVE],
    terminator="scf.reduce",
    syntax="{loop}{attrs}",
    directives={"loop": syntax.PARALLEL},
    verify=_verify_parallel,
)
dialect.op(
    "reduce",
    operands={"operands*": ANY},
    regions="reductions*",
    traits=[Trait.RECURSIVE, Trait.TERMINATOR],
    parents=["scf.parallel"],
    terminator="scf.reduce.return",
    syntax="{?({operands:typed})} {reductions}{attrs}",
    verify=_verify_reduce,
)
dialect.op(
    "reduce.return",
    operands={"result": ANY},
    traits=[Trait.PURE, Trait.TERMINATOR],
    parents=["scf.reduce"],
    syntax="{result}{attrs} : {result:type}",
)


def _verify_forall(op: Operation) -> None:
    rank = len(op.ints("staticUpperBound"))
    for dynamic, static in syntax.FORALL_BOUNDS.values():
        check_mixed(op, dynamic, static, rank)
    _check_steps(op, mixed(op, "dynamicStep", "staticStep"))
    outputs = types_of(op.group("outputs"))
    check_types(op, "results", op.results, outputs)
    check_entry(op, op.regions[0], [INDEX] * rank + outputs)
    if "mapping" in op.attributes and (mapping := op.attr("mapping", ir.ArrayAttr).values):
        check_count(op, "entries in 'mapping'", len(mapping), rank)


def _verify_in_parallel(op: Operation) -> None:
    for inner in check_entry(op, op.regions[0], []).ops:
        if inner.name != "tensor.parallel_insert_slice":
            raise inner.invalid("cannot stand in 'scf.forall.in_parallel'")
        if inner.operands[1].owner is not op.block:
            raise inner.invalid("must insert into one of the loop's shared_outs")


dialect.op(
    "forall",
    operands={
        **{f"{dynamic}*": INDEX for dynamic, _ in syntax.FORALL_BOUNDS.values()},
        "outputs*": TENSOR,
    },
    results={"results*": ANY},
    attributes={
        **dict.fromkeys(syntax.FORALL.shows, I64_ARRAY),
        "mapping": attr_of("an array", ir.ArrayAttr).optional(),
    },
    regions="region",
    traits=[Trait.RECURSIVE],
    terminator="scf.forall.in_parallel",
    syntax="{loop}{attrs}",
    directives={"loop": syntax.FORALL},
    verify=_verify_forall,
)
dialect.op(
    "forall.in_parallel",
    regions="region",
    traits=[Trait.PURE, Trait.TERMINATOR, Trait.NO_TERMINATOR, Trait.SINGLE_BLOCK],
    parents=["scf.forall"],
    syntax="{region}{attrs}",
    verify=_verify_in_parallel,
)
