"""The custom syntax of the `scf` ops that declare block arguments in their headers."""

from spirvana import ir
from spirvana.dialects.common import syntax
from spirvana.dialects.common.checks import types_of
from spirvana.ir import INDEX, Operation
from spirvana.ir.text.parser import Argument, OpState, Parser, Use
from spirvana.ir.text.printer import Printer
from spirvana.ir.text.syntax import Directive


def _parse_for(parser: Parser, state: OpState) -> None:
    variable = parser.use()
    for keyword, group in (("=", "lowerBound"), ("to", "upperBound"), ("step", "step")):
        parser.expect(keyword)
        state.operands[group] = [parser.use()]
    carried = syntax.parse_carried(parser, state, "iter_args", "initArgs")
    type_ = parser.type() if parser.accept(":") else INDEX
    state.types["lowerBound"] = [type_]
    state.regions["region"] = [parser.region([Argument(variable, type_), *carried])]


def _show_for(printer: Printer, op: Operation) -> str:
    variable = op.body.arguments[0]
    lower, upper, step = map(printer.value, op.operands[:3])
    return (
        f"{printer.value(variable)} = {lower} to {upper} step {step}"
        + syntax.show_carried(printer, op, "iter_args", "initArgs")
        + ("" if variable.type is INDEX else f" : {variable.type}")
        + f" {printer.region(op.regions[0], entry_arguments=False)}"
    )


def _parse_while(parser: Parser, state: OpState) -> None:
    names: list[Use] = []
    if parser.at("("):
        names, state.operands["inits"] = syntax.parse_assignments(parser)
    parser.expect(":")
    signature = parser.function_type()
    state.types |= {"inits": signature.inputs, "results": signature.results}
    state.regions["before"] = [parser.region(syntax.declare(state, names, signature.inputs))]


def _show_while(printer: Printer, op: Operation) -> str:
    signature = ir.FunctionType(tuple(types_of(op.operands)), tuple(types_of(op.results)))
    inits = syntax.show_assignments(printer, op.body.arguments, op.operands) if op.operands else ""
    return f" {inits} : {signature} {printer.region(op.regions[0], entry_arguments=False)}"


def _parse_variables(parser: Parser) -> list[Argument]:
    return [Argument(use, INDEX) for use in parser.delimited("(", ")", parser.use)]


def _parse_parallel(parser: Parser, state: OpState) -> None:
    variables = _parse_variables(parser)
    for keyword, group in (("=", "lowerBound"), ("to", "upperBound"), ("step", "step")):
        parser.expect(keyword)
        state.operands[group] = parser.delimited("(", ")", parser.use)
    if parser.accept("init"):
        state.operands["initVals"] = parser.delimited("(", ")", parser.use)
    state.types["initVals"] = state.types["results"] = syntax.parse_arrow(parser)
    state.regions["region"] = [parser.region(variables)]


def _show_parallel(printer: Printer, op: Operation) -> str:
    lower, upper, step, initial = (
        printer.values(op.group(name)) for name in ("lowerBound", "upperBound", "step", "initVals")
    )
    return (
        f" ({printer.values(op.body.arguments)}) = ({lower}) to ({upper}) step ({step})"
        + (f" init ({initial}){syntax.show_arrow(op)}" if initial else "")
        + f" {printer.region(op.regions[0], entry_arguments=False)}"
    )


FORALL_BOUNDS = {
    keyword: (f"dynamic{bound}", f"static{bound}")
    for keyword, bound in (("=", "LowerBound"), ("to", "UpperBound"), ("step", "Step"))
}
_BOUND_LISTS = {word: syntax.mixed_list(*names, "()") for word, names in FORALL_BOUNDS.items()}


def _parse_forall(parser: Parser, state: OpState) -> None:
    variables = _parse_variables(parser)
    if parser.accept("in"):
        _BOUND_LISTS["to"].parse(parser, state)
        state.attributes["staticLowerBound"] = ir.i64_array([0] * len(variables))
        state.attributes["staticStep"] = ir.i64_array([1] * len(variables))
    else:
        for keyword, bounds in _BOUND_LISTS.items():
            parser.expect(keyword)
            bounds.parse(parser, state)
    shared = syntax.parse_carried(parser, state, "shared_outs", "outputs")
    region = parser.region([*variables, *shared])
    state.regions["region"] = [region]
    terminator = region.blocks[-1].terminator
    if terminator.name == "scf.forall.in_parallel" and not terminator.regions:
        terminator.erase()
        region.blocks[-1].insert(
            Operation(terminator.name, regions=[ir.Region([ir.Block()])], location=state.location)
        )


def _show_forall(printer: Printer, op: Operation) -> str:
    text = f" ({printer.values(op.body.arguments[: len(op.ints('staticStep'))])})"
    if set(op.ints("staticLowerBound")) <= {0} and set(op.ints("staticStep")) <= {1}:
        text += f" in {_BOUND_LISTS['to'].show(printer, op)}"
    else:
        text += "".join(f" {word} {part.show(printer, op)}" for word, part in _BOUND_LISTS.items())
    text += syntax.show_carried(printer, op, "shared_outs", "outputs")
    return f"{text} {printer.region(op.regions[0], entry_arguments=False)}"


def _parse_cases(parser: Parser, state: OpState) -> None:
    numbers, regions = [], []
    while parser.accept("case"):
        numbers.append(parser.integer_of(ir.I64).value)
        regions.append(parser.region())
    state.attributes["cases"] = ir.i64_array(numbers)
    state.regions["caseRegions"] = regions


def _show_cases(printer: Printer, op: Operation) -> str:
    # MLIR's parser supplies a missing terminator in the default region only.
    cases = zip(op.ints("cases"), op.regions[1:], strict=True)
    start = f"\n{printer.indent}"
    lines = [f"case {n} {printer.region(region, terminator=True)}{start}" for n, region in cases]
    return start + "".join(lines)


FOR = Directive(_parse_for, _show_for)
WHILE = Directive(_parse_while, _show_while)
PARALLEL = Directive(_parse_parallel, _show_parallel)
FORALL = Directive(_parse_forall, _show_forall, tuple(name for _, name in FORALL_BOUNDS.values()))
CASES = Directive(_parse_cases, _show_cases, ("cases",))
