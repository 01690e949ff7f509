"""The `cf` dialect."""

from collections.abc import Sequence

from spirvana import ir
from spirvana.dialects.cf.build import br
from spirvana.dialects.common.checks import check_count, check_types, types_of
from spirvana.dialects.common.folding import constant_int
from spirvana.ir import I1, Block, Dialect, Operation, Trait, Value
from spirvana.ir.attribute_kinds import I32_ARRAY, STRING_ATTR, attr_of
from spirvana.ir.constraints import ANY, INTEGER
from spirvana.ir.text.parser import OpState, Parser
from spirvana.ir.text.printer import Printer
from spirvana.ir.text.syntax import Directive

dialect = Dialect("cf")
Edge = tuple[Block, Sequence[Value]]


def edges(op: Operation) -> list[Edge]:
    """Each successor of a branch with the values passed to it; a switch's default comes first."""
    if op.name == "cf.br":
        return [(op.successors[0], op.operands)]
    sizes = op.ints("operandSegmentSizes")[1:]
    if op.name == "cf.switch":
        sizes = (sizes[0], *op.ints("case_operand_segments"))
    found: list[Edge] = []
    start = 1
    for block, size in zip(op.successors, sizes, strict=True):
        found.append((block, op.operands[start : start + size]))
        start += size
    return found


def case_values(switch: Operation) -> list[int]:
    values = switch.attributes.get("case_values")
    return values.integers() if isinstance(values, ir.DenseElementsAttr) else []


def _verify_edges(op: Operation) -> None:
    for index, (block, values) in enumerate(edges(op)):
        check_types(op, f"operands for successor #{index}", values, types_of(block.arguments))


def _verify_cond_br(op: Operation) -> None:
    if "branch_weights" in op.attributes:
        check_count(op, "branch weights", len(op.ints("branch_weights")), 2)
    _verify_edges(op)


def _verify_switch(op: Operation) -> None:
    cases, sizes = len(op.successors) - 1, op.ints("case_operand_segments")
    check_count(op, "entries in 'case_operand_segments'", len(sizes), cases)
    check_count(op, "case operands", len(op.group("caseOperands")), sum(map(abs, sizes)))
    wanted = ir.VectorType((cases,), op.operands[0].type) if cases else None
    values = op.attributes.get("case_values")
    if (values and ir.attribute_type(values)) is not wanted:
        raise op.invalid(f"needs one case value of type {op.operands[0].type} for each case")
    _verify_edges(op)


def _simplify_branch(op: Operation, rewriter: ir.PatternRewriter) -> bool:
    """Makes a branch whose way is known unconditional."""
    first, *others = edges(op)
    flag = constant_int(op.operands[0])
    if all(other == first for other in others):
        block, values = first
    elif flag is None:
        return False
    else:
        cases = case_values(op) if op.name == "cf.switch" else [0]
        block, values = others[cases.index(flag)] if flag in cases else first
    br(rewriter, block, values)
    rewriter.erase(op)
    return True


def _parse_cases(parser: Parser, state: OpState) -> None:
    def edge() -> Edge:
        parser.expect(":")
        block, values = parser.successor(), []
        if parser.accept("("):
            values = parser.typed_values()
            parser.expect(")")
        return block, values

    (flag_type,) = state.types["flag"]
    parser.expect("default")
    default, state.operands["defaultOperands"] = edge()
    numbers, cases = [], []
    while parser.accept(","):
        numbers.append(parser.scalar(flag_type))
        cases.append(edge())
    state.successors = {"default": [default], "cases": [block for block, _ in cases]}
    state.operands["caseOperands"] = [value for _, values in cases for value in values]
    state.attributes["case_operand_segments"] = ir.i32_array(len(values) for _, values in cases)
    if cases:
        type_ = ir.VectorType((len(cases),), flag_type)
        state.attributes["case_values"] = ir.dense_attr(type_, numbers)


def _show_cases(printer: Printer, op: Operation) -> str:
    lines = [
        f"\n{printer.indent}  {case}: {printer.label(block)}"
        + (f"({printer.typed_values(values)})" if values else "")
        for case, (block, values) in zip(["default", *case_values(op)], edges(op), strict=True)
    ]
    return f"{','.join(lines)}\n{printer.indent}"


def _drop_true_assertion(op: Operation, rewriter: ir.PatternRewriter) -> bool:
    if constant_int(op.operands[0]) != 1:
        return False
    rewriter.erase(op)
    return True


dialect.op(
    "assert",
    operands={"arg": I1},
    attributes={"msg": STRING_ATTR},
    syntax="{arg}, {msg}{attrs}",
    canonicalize=[_drop_true_assertion],
)
dialect.op(
    "br",
    operands={"destOperands*": ANY},
    successors="dest",
    traits=[Trait.PURE, Trait.TERMINATOR],
    syntax="{dest}{?({destOperands:typed})}{attrs}",
    verify=_verify_edges,
)
dialect.op(
    "cond_br",
    operands={"condition": I1, "trueDestOperands*": ANY, "falseDestOperands*": ANY},
    attributes={"branch_weights": I32_ARRAY.optional()},
    successors="trueDest falseDest",
    traits=[Trait.PURE, Trait.TERMINATOR],
    syntax="{condition}{? weights({branch_weights})}, {trueDest}{?({trueDestOperands:typed})}, "
    "{falseDest}{?({falseDestOperands:typed})}{attrs}",
    verify=_verify_cond_br,
    canonicalize=[_simplify_branch],
)
dialect.op(
    "switch",
    operands={"flag": INTEGER, "defaultOperands*": ANY, "caseOperands*": ANY},
    attributes={
        "case_values": attr_of("a vector of integers", ir.DenseElementsAttr).optional(),
        "case_operand_segments": I32_ARRAY,
    },
    successors="default cases*",
    traits=[Trait.PURE, Trait.TERMINATOR],
    syntax="{flag} : {flag:type}, [{table}]{attrs}",
    directives={
        "table": Directive(_parse_cases, _show_cases, ("case_values", "case_operand_segments"))
    },
    verify=_verify_switch,
    canonicalize=[_simplify_branch],
)
