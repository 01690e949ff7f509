"""What MLIR's runner libraries give a host program: filling and printing."""

import re

from spirvana import ir, plan
from spirvana.compiler.host.context import Handler, HostContext

_FILL = re.compile(r"fillResource\dD\w+")
_PRINT_BUFFER = re.compile(r"(_mlir_ciface_)?printMemref(\dd)?(I\d+|B?F\d+|C\d+|Ind)")
_PRINT_SCALAR = re.compile(r"print([IU]64|B?F\d+)")
_PUNCTUATION = {"open": "( ", "close": " )", "comma": ", ", "newline": "\n", "no_punctuation": ""}
_PRINT_PUNCTUATION = re.compile(r"print(Open|Close|Comma|Newline)")


def call_runner_function(context: HostContext, op: ir.Operation, name: str) -> None:
    """Translates a call of a function that the module only declares."""
    kinds = "".join(_kind(context, value.type) for value in op.operands) + "r" * len(op.results)
    if _FILL.fullmatch(name) and kinds == "ms":
        context.emit(plan.Fill(context.buffer(op.operands[0]), context.scalar(op.operands[1])))
    elif _PRINT_BUFFER.fullmatch(name) and kinds == "m":
        context.emit(plan.PrintBuffer(context.buffer(op.operands[0])))
    elif _PRINT_SCALAR.fullmatch(name) and kinds == "s":
        value = context.scalar(op.operands[0])
        context.emit(plan.Print("{}", (_unsigned(value) if name == "printU64" else value,)))
    elif (found := _PRINT_PUNCTUATION.fullmatch(name)) and not kinds:
        context.emit(plan.Print(_PUNCTUATION[found[1].lower()]))
    else:
        raise op.unsupported(
            f"calls @{name}, which has no body; the functions supplied are "
            "fillResource…(memref, value), printMemref…(memref), printI64 and printF32 and their "
            "kin, and printNewline"
        )


def _kind(context: HostContext, type_: ir.Type) -> str:
    """A letter for memref, scalar or vector."""
    if isinstance(type_, ir.MemRefType | ir.UnrankedMemRefType):
        return "m"
    return "s" if context.component_count(type_) == 1 else "v"


def _vector_print(context: HostContext, op: ir.Operation) -> None:
    literal = op.attributes.get("stringLiteral")
    if isinstance(literal, ir.StringAttr):
        context.emit(plan.Print(literal.value))
        return
    text, components = "", []
    if op.operands:
        type_ = op.operands[0].type
        text = "{}"
        if isinstance(type_, ir.VectorType):
            for size in reversed(type_.shape or (1,)):
                text = f"( {', '.join([text] * size)} )"
        components = context.components(op.operands)
        element = ir.element_type(type_)
        if element is ir.INDEX:
            components = [_unsigned(component) for component in components]
        elif isinstance(element, ir.IntegerType) and element.width == 1:
            # Even a signed bit prints as 1, not as -1.
            components = [plan.Apply("andi", (component, 1), "i8") for component in components]
    ending = op.attributes.get("punctuation")
    text += _PUNCTUATION[ending.value] if isinstance(ending, ir.EnumAttr) else "\n"
    context.emit(plan.Print(text, tuple(components)))


def _unsigned(value: plan.Expr) -> plan.Expr:
    """MLIR's runner prints an `index`, and the operand of `printU64`, without a sign."""
    return plan.Apply("bitcast", (value,), "ui64", "i64")


HANDLERS: dict[str, Handler] = {"vector.print": _vector_print}
