"""Ops for what a binary can hold, but the IR has no other place for."""

from spirvana import spec
from spirvana.dialects.spirv.constraints import TYPE
from spirvana.dialects.spirv.ops.common import PURE, OpFamily, in_function
from spirvana.dialects.spirv.ops.constants import symbol_type
from spirvana.ir import (
    NONE,
    ArrayAttr,
    Attribute,
    Operation,
    StringAttr,
    SymbolRefAttr,
    lookup_symbol,
)
from spirvana.ir.attribute_kinds import ANY_ATTR, STRING_ATTR, TYPE_ATTR, attr_of
from spirvana.ir.constraints import ANY

family = OpFamily()


def _check_symbol(op: Operation, attribute: Attribute) -> Operation | None:
    if not isinstance(attribute, SymbolRefAttr):
        return None
    symbol = lookup_symbol(op, attribute)
    if symbol is None:
        raise op.invalid(f"refers to {attribute}, which is not defined")
    return symbol


def _check_instruction(op: Operation) -> None:
    opcode, set_name = op.attr("opcode", StringAttr).value, op.attributes.get("set")
    grammar = spec.extended_set(set_name.value) if isinstance(set_name, StringAttr) else spec.core()
    is_number = set_name and opcode.isascii() and opcode.isdigit()
    if not (is_number or (grammar and opcode in grammar)):
        raise op.invalid(f"has the unknown opcode '{opcode[:80]}'")
    operands = op.attributes.get("operands")
    if isinstance(operands, ArrayAttr):
        for operand in operands.values:
            _check_symbol(op, operand)


family.define(
    "mlir.instruction",
    _check_instruction,
    operands={"values*": ANY},
    results={"result?": ANY},
    attributes={
        "opcode": STRING_ATTR,
        "operands": attr_of("an array", ArrayAttr).optional(),
        "set": STRING_ATTR.optional(),
        "sym_name": STRING_ATTR.optional(),
        "type": TYPE_ATTR.optional(),
    },
)


def _check_id(op: Operation) -> None:
    symbol = _check_symbol(op, op.attributes["value"])
    wanted = symbol and symbol_type(symbol)
    if wanted and op.result.type not in (wanted, NONE):
        raise op.invalid(f"result must have the symbol's type {wanted}, not {op.result.type}")


family.define(
    "mlir.id",
    in_function,
    _check_id,
    results={"result": TYPE},
    attributes={"value": ANY_ATTR},
    traits=PURE,
)
