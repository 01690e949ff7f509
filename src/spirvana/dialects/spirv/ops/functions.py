"""Functions and calls, and the graphs of SPV_ARM_graph."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.common import functions
from spirvana.dialects.common.checks import check_entry, check_types
from spirvana.dialects.spirv.constraints import FLAT_SYMBOL, TENSOR, TYPE, quoted
from spirvana.dialects.spirv.decorations import ARGUMENT_DECORATION, attribute_name
from spirvana.dialects.spirv.enums import enum
from spirvana.dialects.spirv.ops.branches import TERMINATOR, check_return
from spirvana.dialects.spirv.ops.common import (
    PURE,
    OpFamily,
    enclosing_function,
    in_function,
    in_module,
)
from spirvana.dialects.spirv.ops.memory import UNSPECIFIED_ALIASING, holds_physical_pointer
from spirvana.dialects.spirv.ops.modules import LINKAGE
from spirvana.dialects.spirv.types import PointerType
from spirvana.ir import (
    ArrayAttr,
    Attribute,
    DictionaryAttr,
    Operation,
    SymbolRefAttr,
    Trait,
    Type,
    lookup_symbol,
)
from spirvana.ir.attribute_kinds import BOOL_ATTR, I32_ATTR, SYMBOL_NAME
from spirvana.ir.text.syntax import Directive

if TYPE_CHECKING:
    from spirvana.ir.text.parser import OpState, Parser
    from spirvana.ir.text.printer import Printer

family = OpFamily()

_CONTROL = quoted("FunctionControl")
_SIGNATURE = {"sym_name": SYMBOL_NAME, **functions.SIGNATURE_ATTRIBUTES}


def _parse_definition(parser: Parser, state: OpState) -> None:
    arguments = functions.parse_signature(parser, state)
    if state.definition.name == "spirv.func":
        state.attributes["function_control"] = _CONTROL.parse(parser)
    if parser.accept("attributes"):
        state.attributes |= parser.dictionary()
    if parser.at("{") and not parser.at("{-#"):
        state.regions["body"] = [parser.region(arguments)]


def _show_definition(printer: Printer, op: Operation) -> str:
    text = functions.show_signature(printer, op)
    if op.name == "spirv.func":
        text += f" {_CONTROL.show(op.attributes['function_control'])}"
    text += printer.attributes(op, ("function_control", *_SIGNATURE), keyword=True)
    body = op.regions[0]
    return f"{text} {printer.region(body, entry_arguments=False)}" if body.blocks else text


def _check_definition(op: Operation) -> None:
    functions.check_signature(op)
    if op.regions[0].blocks:
        check_entry(op, op.regions[0], functions.signature(op).inputs)


def _aliasing_choices(parameter: Type) -> tuple[str, ...]:
    """The decorations of which a parameter of this type needs one."""
    if not isinstance(parameter, PointerType):
        return ()
    if isinstance(parameter.pointee, PointerType) and holds_physical_pointer(parameter.pointee):
        return ("AliasedPointer", "RestrictPointer")
    return ("Aliased", "Restrict") if holds_physical_pointer(parameter) else ()


def _states_aliasing(attributes: dict[str, Attribute]) -> bool:
    first = attributes.get(ARGUMENT_DECORATION)
    return UNSPECIFIED_ALIASING in attributes or any(
        first is enum("Decoration", name) or f"spirvana.{attribute_name(name)}" in attributes
        for name in ("Aliased", "Restrict", "AliasedPointer", "RestrictPointer")
    )


def _check_function(op: Operation) -> None:
    signature, listed = functions.signature(op), op.attributes.get("arg_attrs")
    if len(signature.results) > 1:
        raise op.invalid(f"may have at most one result, not {len(signature.results)}")
    for index, parameter in enumerate(signature.inputs):
        entry = listed.values[index] if isinstance(listed, ArrayAttr) else None
        attributes = dict(entry.entries) if isinstance(entry, DictionaryAttr) else {}
        choices = _aliasing_choices(parameter)
        if choices and not _states_aliasing(attributes):
            wanted = " or ".join(choices)
            raise op.invalid(f"argument #{index} has a physical pointer, so it must be {wanted}")


_DEFINITION = Directive(_parse_definition, _show_definition)
family.define(
    "func",
    in_module,
    _check_definition,
    _check_function,
    attributes={**_SIGNATURE, "function_control": _CONTROL, "linkage_attributes": LINKAGE},
    regions="body",
    traits=[Trait.ISOLATED],
    syntax=_DEFINITION,
)


def _check_call(op: Operation) -> None:
    name = op.attr("callee", SymbolRefAttr)
    callee = lookup_symbol(op, name)
    if callee is None or callee.name != "spirv.func":
        raise op.invalid(f"calls {name}, which is no spirv.func of this module")
    check_types(op, f"operands for {name}", op.operands, functions.signature(callee).inputs)
    check_types(op, f"results from {name}", op.results, functions.signature(callee).results)


family.define(
    "FunctionCall",
    in_function,
    _check_call,
    operands={"arguments*": TYPE},
    results={"return_value?": TYPE},
    attributes={
        "callee": FLAT_SYMBOL,
        **dict.fromkeys(("arg_attrs", "res_attrs"), functions.DICTIONARIES),
    },
    syntax="{callee}({arguments}){attrs} : {signature}",
)


def _check_graph(op: Operation) -> None:
    signature = functions.signature(op)
    if not signature.results:
        raise op.invalid("needs at least one result")
    for type_ in (*signature.inputs, *signature.results):
        if not TENSOR.accepts(type_):
            raise op.invalid(
                f"arguments and results must each be {TENSOR.description}, not {type_}"
            )


def _in_graph(op: Operation) -> None:
    graph = enclosing_function(op)
    if graph is None or graph.name != "spirv.ARM.Graph":
        raise op.invalid("must be inside a spirv.ARM.Graph")


family.define(
    "ARM.Graph",
    in_module,
    _check_definition,
    _check_graph,
    attributes={**_SIGNATURE, "entry_point": BOOL_ATTR.optional()},
    regions="body",
    traits=[Trait.ISOLATED],
    syntax=_DEFINITION,
)
family.define(
    "ARM.GraphConstant",
    _in_graph,
    results={"output": TENSOR},
    attributes={"graph_constant_id": I32_ATTR},
    traits=PURE,
    syntax="{attrs} : {output:type}",
)
family.define(
    "ARM.GraphOutputs",
    _in_graph,
    check_return,
    operands={"value*": TENSOR},
    traits=TERMINATOR,
    syntax="{value}{attrs} : {value:type}",
)
