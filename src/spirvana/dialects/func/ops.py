"""The `func` dialect."""

from spirvana import ir
from spirvana.dialects.common import functions
from spirvana.dialects.common.checks import check_entry, check_types
from spirvana.dialects.common.functions import DICTIONARIES, VISIBILITY, signature
from spirvana.ir import Dialect, Operation, Trait
from spirvana.ir.attribute_kinds import FLAG, SYMBOL_NAME, SYMBOL_REF
from spirvana.ir.constraints import ANY, Derived, instance_of
from spirvana.ir.text.parser import OpState, Parser
from spirvana.ir.text.printer import Printer
from spirvana.ir.text.syntax import Directive

dialect = Dialect("func")
_SHOWN = ("sym_visibility", *functions.SIGNATURE_SHOWN)


def _parse_definition(parser: Parser, state: OpState) -> None:
    arguments = functions.parse_signature(parser, state)
    if parser.accept("attributes"):
        state.attributes |= parser.dictionary()
    if parser.at("{") and not parser.at("{-#"):
        state.regions["body"] = [body := parser.region(arguments)]
        if not body.blocks:
            raise state.invalid("has an empty body; leave out the braces to declare a function")


def _show_definition(printer: Printer, op: Operation) -> str:
    text = functions.show_signature(printer, op) + printer.attributes(op, _SHOWN, keyword=True)
    body = op.regions[0]
    return f"{text} {printer.region(body, entry_arguments=False)}" if body.blocks else text


def _verify_function(op: Operation) -> None:
    functions.check_signature(op)
    if op.regions[0].blocks:
        check_entry(op, op.regions[0], signature(op).inputs)
    elif op.attributes.get("sym_visibility") in (None, ir.StringAttr("public")):
        raise op.invalid("has no body, so it must be private")


dialect.op(
    "func",
    attributes={
        "sym_name": SYMBOL_NAME,
        "sym_visibility": VISIBILITY,
        "no_inline": FLAG,
        **functions.SIGNATURE_ATTRIBUTES,
    },
    regions="body",
    traits=[Trait.ISOLATED],
    default_dialect="func",
    syntax="{? {sym_visibility}} {definition}",
    directives={"definition": Directive(_parse_definition, _show_definition)},
    verify=_verify_function,
)
dialect.op(
    "return",
    operands={"operands*": ANY},
    traits=[Trait.PURE, Trait.TERMINATOR],
    parents=["func.func"],
    syntax="{attrs}{? {operands:typed}}",
    verify=functions.check_return,
)


def _signature_of(op: Operation, attribute: str) -> ir.FunctionType:
    name = op.attr(attribute, ir.SymbolRefAttr)
    function = ir.lookup_symbol(op, name)
    if name.nested or not function or function.name != "func.func":
        raise op.invalid(f"refers to {name}, which is no func.func of this module")
    return signature(function)


def _verify_call(op: Operation) -> None:
    type_, callee = _signature_of(op, "callee"), op.attributes["callee"]
    check_types(op, f"operands for {callee}", op.operands, type_.inputs)
    check_types(op, f"results from {callee}", op.results, type_.results)


dialect.op(
    "call",
    operands={"operands*": ANY},
    results={"results*": ANY},
    attributes={
        "callee": SYMBOL_REF,
        "no_inline": FLAG,
        "arg_attrs": DICTIONARIES,
        "res_attrs": DICTIONARIES,
    },
    syntax="{callee}({operands}){attrs} : {signature}",
    verify=_verify_call,
)
dialect.op(
    "constant",
    results={"result": ANY},
    attributes={"value": SYMBOL_REF},
    traits=[Trait.PURE, Trait.CONSTANT],
    syntax="{attrs} {value} : {result:type}",
    verify=lambda op: check_types(op, "result", op.results, [_signature_of(op, "value")]),
)


def _make_direct(op: Operation, rewriter: ir.PatternRewriter) -> bool:
    callee = op.operand("callee").defined_by("func.constant")
    if not callee:
        return False
    attributes = op.attributes | {"callee": callee.attributes["value"]}
    types = [result.type for result in op.results]
    call = rewriter.create("func.call", op.group("callee_operands"), types, attributes)
    rewriter.replace(op, call.results)
    return True


dialect.op(
    "call_indirect",
    operands={
        "callee": instance_of("a function", ir.FunctionType),
        "callee_operands*": Derived(lambda known: getattr(known["callee"], "inputs", None)),
    },
    results={"results*": Derived(lambda known: getattr(known["callee"], "results", None))},
    attributes={"arg_attrs": DICTIONARIES, "res_attrs": DICTIONARIES},
    syntax="{callee}({callee_operands}){attrs} : {callee:type}",
    canonicalize=[_make_direct],
)
