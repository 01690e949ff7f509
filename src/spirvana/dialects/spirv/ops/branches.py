"""Terminators."""

from __future__ import annotations

from functools import partial
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from spirvana.dialects.spirv.constraints import I32_LIST, INTEGER, TYPE, numbers_in
from spirvana.dialects.spirv.control_flow import LOOP, SELECTION
from spirvana.dialects.spirv.ops.common import (
    OpFamily,
    enclosing_function,
    has_only_own_attributes,
    in_function,
)
from spirvana.ir import (
    I1,
    I32,
    ArrayAttr,
    Block,
    DenseElementsAttr,
    FunctionType,
    IntegerType,
    Operation,
    Trait,
    TypeAttr,
    Value,
    VectorType,
    dense_attr,
    i32_array,
    integer_attr,
)
from spirvana.ir.attribute_kinds import I32_ARRAY, attr_of
from spirvana.ir.constraints import ANY
from spirvana.ir.text.syntax import Directive
from spirvana.ir.types import comma

if TYPE_CHECKING:
    from collections.abc import Sequence

    from spirvana.ir.text.parser import OpState, Parser
    from spirvana.ir.text.printer import Printer

family = OpFamily()

TERMINATOR = (Trait.TERMINATOR,)


def check_edge(op: Operation, target: Block, values: Sequence[Value]) -> None:
    given, wanted = ([value.type for value in side] for side in (values, target.arguments))
    if given != wanted:
        raise op.invalid(f"passes ({comma(given)}) to a block that takes ({comma(wanted)})")


def _edge_values(op: Operation) -> list[Sequence[Value]]:
    """What the op passes to each of its successors."""
    if op.name == "spirv.Branch":
        return [op.operands]
    if op.name == "spirv.BranchConditional":
        return [op.group("trueTargetOperands"), op.group("falseTargetOperands")]
    values = op.group("targetOperands")
    bounds = pairwise(accumulate(op.ints("case_operand_segments"), initial=0))
    return [op.group("defaultOperands"), *(values[start:end] for start, end in bounds)]


def _check_edges(op: Operation) -> None:
    for target, values in zip(op.successors, _edge_values(op), strict=True):
        check_edge(op, target, values)


def _parse_edge(parser: Parser) -> tuple[Block, list[Value]]:
    target, values = parser.successor(), []
    if parser.accept("("):
        values = parser.typed_values()
        parser.expect(")")
    return target, values


def _show_edge(printer: Printer, target: Block, values: Sequence[Value]) -> str:
    return printer.label(target) + (f"({printer.typed_values(values)})" if values else "")


def _edge(index: int, successor: str, group: str) -> Directive:
    def parse(parser: Parser, state: OpState) -> None:
        target, state.operands[group] = _parse_edge(parser)
        state.successors[successor] = [target]

    return Directive(parse, lambda out, op: _show_edge(out, op.successors[index], op.group(group)))


family.define(
    "Branch",
    in_function,
    _check_edges,
    operands={"targetOperands*": TYPE},
    successors="target",
    traits=TERMINATOR,
    syntax="{edge}{attrs}",
    directives={"edge": _edge(0, "target", "targetOperands")},
)


def _check_weights(op: Operation) -> None:
    if "branch_weights" in op.attributes:
        weights = numbers_in(op.attr("branch_weights", ArrayAttr))
        if len(weights) != 2:
            raise op.invalid(f"needs two branch weights, not {len(weights)}")
        if not any(weights):
            raise op.invalid("cannot have two branch weights of zero")


_WEIGHTS = I32_LIST.optional()._replace(
    parse=lambda parser: ArrayAttr(tuple(parser.delimited("[", "]", lambda: parser.scalar(I32)))),
    show=lambda weights: f"[{comma(numbers_in(weights))}]",
)
family.define(
    "BranchConditional",
    in_function,
    _check_weights,
    _check_edges,
    operands={"condition": I1, "trueTargetOperands*": TYPE, "falseTargetOperands*": TYPE},
    attributes={"branch_weights": _WEIGHTS},
    successors="trueTarget falseTarget",
    traits=TERMINATOR,
    syntax="{condition}{? {branch_weights}}, {true}, {false}",
    directives={
        "true": _edge(0, "trueTarget", "trueTargetOperands"),
        "false": _edge(1, "falseTarget", "falseTargetOperands"),
    },
    has_custom_form=has_only_own_attributes,
)


def _literals(op: Operation) -> list[int]:
    literals = op.attributes.get("literals")
    if not isinstance(literals, DenseElementsAttr):
        return []
    numbers = [int(scalar.value) for scalar in literals.scalars()]
    return numbers * literals.type.count if literals.is_splat else numbers


def _parse_cases(parser: Parser, state: OpState) -> None:
    (selector,) = state.types["selector"]
    if not isinstance(selector, IntegerType):
        raise state.invalid(f"operand 'selector' must be an integer, not {selector}")
    parser.expect("[", "default", ":")
    default, state.operands["defaultOperands"] = _parse_edge(parser)
    literals, edges = [], []
    while parser.accept(","):
        start, number = parser.position, parser.integer()
        if not -(1 << selector.width) // 2 <= number < 1 << selector.width:
            raise parser.error(f"this number is out of range for {selector}", start)
        literals.append(integer_attr(number, selector))
        parser.expect(":")
        edges.append(_parse_edge(parser))
    parser.expect("]")
    state.successors |= {"defaultTarget": [default], "targets": [target for target, _ in edges]}
    state.operands["targetOperands"] = [value for _, values in edges for value in values]
    state.attributes["case_operand_segments"] = i32_array(len(values) for _, values in edges)
    if literals:
        state.attributes["literals"] = dense_attr(VectorType((len(literals),), selector), literals)


def _show_cases(printer: Printer, op: Operation) -> str:
    edges = map(partial(_show_edge, printer), op.successors, _edge_values(op))
    cases = zip(["default", *_literals(op)], edges, strict=True)
    lines = [f"{printer.indent}  {case}: {edge}" for case, edge in cases]
    return "[\n" + ",\n".join(lines) + f"\n{printer.indent}]"


def _check_cases(op: Operation) -> None:
    literals, selector = op.attributes.get("literals"), op.operands[0].type
    count = len(op.successors) - 1
    if isinstance(literals, DenseElementsAttr) and literals.type.element is not selector:
        raise op.invalid(f"literals must have the selector's type {selector}")
    given = literals.type.count if isinstance(literals, DenseElementsAttr) else 0
    if given != count:
        raise op.invalid(f"has {given} literals for {count} targets")
    if len(set(_literals(op))) != count:
        raise op.invalid("has the same literal for two cases")
    sizes = op.ints("case_operand_segments")
    if len(sizes) != count or sum(map(abs, sizes)) != len(op.group("targetOperands")):
        raise op.invalid("needs the number of each case's operands in 'case_operand_segments'")


family.define(
    "Switch",
    in_function,
    _check_cases,
    _check_edges,
    operands={"selector": INTEGER, "defaultOperands*": ANY, "targetOperands*": ANY},
    attributes={
        "literals": attr_of("dense integers", DenseElementsAttr).optional(),
        "case_operand_segments": I32_ARRAY,
    },
    successors="defaultTarget targets*",
    traits=TERMINATOR,
    syntax="{selector} : {selector:type}, {cases}{attrs}",
    directives={
        "cases": Directive(_parse_cases, _show_cases, ("literals", "case_operand_segments"))
    },
)


def check_return(op: Operation) -> None:
    function = enclosing_function(op)
    # As in MLIR, the functions of other dialects are free to be half converted.
    if function and function.name in ("spirv.func", "spirv.ARM.Graph"):
        signature = function.attr("function_type", TypeAttr).value
        assert isinstance(signature, FunctionType)
        given, wanted = tuple(operand.type for operand in op.operands), signature.results
        if given != wanted:
            raise op.invalid(f"returns ({comma(given)}), but its function gives ({comma(wanted)})")


def _check_unreachable(op: Operation) -> None:
    block = op.block
    is_entry = block and block.region and block is block.region.blocks[0]
    if block and is_entry and not any(other.name in (LOOP, SELECTION) for other in block.ops):
        raise op.invalid("cannot end an entry block, which is reachable")


family.define("Return", in_function, check_return, traits=TERMINATOR, syntax="{attrs}")
family.define(
    "ReturnValue",
    in_function,
    check_return,
    operands={"value": TYPE},
    traits=TERMINATOR,
    syntax="{value}{attrs} : {value:type}",
)
family.define("Unreachable", in_function, _check_unreachable, traits=TERMINATOR, syntax="{attrs}")
family.define("Kill", traits=TERMINATOR, syntax="{attrs}")
