"""`gpu.module` and `gpu.func`."""

from collections.abc import Sequence

from spirvana import ir
from spirvana.dialects.common import checks, functions
from spirvana.dialects.gpu.types import ADDRESS_SPACE
from spirvana.ir import Dialect, Operation, Trait, Value
from spirvana.ir import attribute_kinds as kinds
from spirvana.ir.constraints import ANY
from spirvana.ir.text.parser import Argument, OpState, Parser
from spirvana.ir.text.printer import Printer
from spirvana.ir.text.syntax import Directive

part = Dialect("gpu")

_SPACES = ("workgroup", "private")
ATTRIBUTION_ATTRIBUTES = ("workgroup_attributions", *(f"{s}_attrib_attrs" for s in _SPACES))


def fixed_arguments(op: Operation) -> list[ir.Type]:
    """The types of a function's or a launch's block arguments before its attributions."""
    if op.name == "gpu.func":
        return list(functions.signature(op).inputs)
    return [ir.INDEX] * (18 if op.group("clusterSizeX") else 12)


def attributions(op: Operation) -> tuple[Sequence[Value], Sequence[Value]]:
    """The workgroup and the private memory of a `gpu.func` or `gpu.launch`."""
    memory = op.body.arguments[len(fixed_arguments(op)) :]
    count = op.attributes.get("workgroup_attributions")
    split = count.value if isinstance(count, ir.IntegerAttr) else 0
    return memory[:split], memory[split:]


def parse_attributions(parser: Parser, state: OpState) -> list[Argument]:
    workgroup, private = (
        functions.parse_parameters(parser, state, f"{space}_attrib_attrs")[1]
        if parser.accept(space)
        else []
        for space in _SPACES
    )
    state.attributes["workgroup_attributions"] = ir.integer_attr(len(workgroup))
    return workgroup + private


def show_attributions(printer: Printer, op: Operation) -> str:
    return "".join(
        f" {space}"
        + functions.show_parameters(printer, memory, op.attributes.get(f"{space}_attrib_attrs"))
        for space, memory in zip(_SPACES, attributions(op), strict=True)
        if memory
    )


def check_body(op: Operation) -> None:
    if not op.regions[0].blocks:
        raise op.invalid("needs a body")
    fixed = fixed_arguments(op)
    checks.check_types(op, "block arguments", op.body.arguments[: len(fixed)], fixed)
    if isinstance(count := op.attributes.get("workgroup_attributions"), ir.IntegerAttr):
        checks.check_count(op, "workgroup attributions", len(attributions(op)[0]), count.value)
    for space, memory in zip(_SPACES, attributions(op), strict=True):
        for type_ in checks.types_of(memory):
            if not isinstance(type_, ir.MemRefType):
                raise op.invalid(f"needs memrefs as {space} memory, not {type_}")
            found = type_.memory_space
            if found and ADDRESS_SPACE.accepts(found) and found is not ADDRESS_SPACE(space):
                raise op.invalid(f"needs {space} memory in {ADDRESS_SPACE(space)}, not {type_}")


def _parse_function(parser: Parser, state: OpState) -> None:
    arguments = functions.parse_signature(parser, state) + parse_attributions(parser, state)
    if parser.accept("kernel"):
        state.attributes["gpu.kernel"] = ir.UNIT
    if parser.accept("attributes"):
        state.attributes |= parser.dictionary()
    state.regions["body"] = [parser.region(arguments)]


def _show_function(printer: Printer, op: Operation) -> str:
    shown = (*functions.SIGNATURE_SHOWN, *ATTRIBUTION_ATTRIBUTES, "gpu.kernel")
    return (
        functions.show_signature(printer, op)
        + show_attributions(printer, op)
        + (" kernel" if "gpu.kernel" in op.attributes else "")
        + printer.attributes(op, shown, keyword=True)
        + f" {printer.region(op.regions[0], entry_arguments=False)}"
    )


def _verify_function(op: Operation) -> None:
    if op.symbol_name is None:
        raise op.invalid("needs the attribute 'sym_name', a string")
    functions.check_signature(op)
    if "gpu.kernel" in op.attributes and functions.signature(op).results:
        raise op.invalid("is a kernel, so it cannot return values")
    check_body(op)


_SIZE_HINT = kinds.AttrKind(
    "an array<i32> of three sizes",
    lambda a: kinds.I32_ARRAY.accepts(a) and len(getattr(a, "values", ())) == 3,
).optional()


def verify_attribute(op: Operation, name: str, attribute: ir.Attribute) -> None:
    if name.startswith("gpu.known_") and not _SIZE_HINT.accepts(attribute):
        raise op.invalid(f"attribute '{name}' must be {_SIZE_HINT.description}")


part.op(
    "func",
    attributes={
        **functions.SIGNATURE_ATTRIBUTES,
        **{f"{space}_attrib_attrs": functions.DICTIONARIES for space in _SPACES},
        **{f"known_{unit}_size": _SIZE_HINT for unit in ("block", "grid", "cluster")},
    },
    regions="body",
    traits=[Trait.ISOLATED],
    parents=["gpu.module"],
    syntax=Directive(_parse_function, _show_function),
    verify=_verify_function,
)
part.op(
    "return",
    operands={"operands*": ANY},
    traits=[Trait.PURE, Trait.TERMINATOR],
    parents=["gpu.func"],
    syntax="{attrs}{? {operands:typed}}",
    verify=functions.check_return,
)
part.op(
    "module",
    attributes={
        "sym_name": kinds.SYMBOL_NAME,
        "targets": kinds.list_kind(kinds.ANY_ATTR).optional(),
    },
    regions="body",
    traits=[Trait.ISOLATED, Trait.SYMBOL_TABLE, Trait.NO_TERMINATOR, Trait.SINGLE_BLOCK],
    syntax="{sym_name}{? {targets}}{attributes} {body}",
    verify=lambda op: checks.check_entry(op, op.regions[0], []),
)
