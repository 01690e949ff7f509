"""Arithmetic and bit instructions."""

from __future__ import annotations

from typing import TYPE_CHECKING

from spirvana.dialects.spirv.constraints import (
    ANY_FLOAT,
    FLOAT,
    FLOATS,
    INTEGER,
    INTEGERS,
    STRUCT,
    angled,
    lane_count,
    lanes_or_cooperative,
    scalar_width,
    vector_of,
)
from spirvana.dialects.spirv.ops.common import COMMUTATIVE, PURE, OpFamily, same_shape
from spirvana.dialects.spirv.types import StructType
from spirvana.ir import IntegerType, Operation
from spirvana.ir.constraints import element_of
from spirvana.ir.text.syntax import Directive

if TYPE_CHECKING:
    from spirvana.ir.text.parser import OpState, Parser

family = OpFamily()

_ALL_INTEGERS, _ALL_FLOATS = lanes_or_cooperative(INTEGER), lanes_or_cooperative(FLOAT)
_PACKED_WIDTH = 32

for _names, _type, _traits in (
    ("FAdd FMul", _ALL_FLOATS, COMMUTATIVE),
    ("FSub FDiv", _ALL_FLOATS, PURE),
    ("FMod FRem", FLOATS, PURE),
    ("IAdd IMul", _ALL_INTEGERS, COMMUTATIVE),
    ("ISub SDiv UDiv", _ALL_INTEGERS, PURE),
    ("SMod SRem UMod", INTEGERS, PURE),
    ("BitwiseAnd BitwiseOr BitwiseXor", INTEGERS, COMMUTATIVE),
):
    family.define(
        _names,
        operands={"operand1": _type, "operand2": "operand1"},
        results={"result": "operand1"},
        traits=_traits,
        syntax="{operand1}, {operand2}{attrs} : {operand1:type}",
    )

for _names, _type, _syntax in (
    ("FNegate", _ALL_FLOATS, "{operand}{attrs} : {operand:type}"),
    ("SNegate", _ALL_INTEGERS, "{operand}{attrs} : {operand:type}"),
    ("Not BitCount BitReverse", INTEGERS, "{operand} : {operand:type}{attrs}"),
):
    family.define(
        _names,
        operands={"operand": _type},
        results={"result": "operand"},
        traits=PURE,
        syntax=_syntax,
    )

family.define(
    "ShiftLeftLogical ShiftRightArithmetic ShiftRightLogical",
    same_shape,
    operands={"operand1": INTEGERS, "operand2": INTEGERS},
    results={"result": "operand1"},
    traits=PURE,
    syntax="{operand1}, {operand2}{attrs} : {operand1:type}, {operand2:type}",
)
_FIELD = "{offset}, {count}{attrs} : {base:type}, {offset:type}, {count:type}"
family.define(
    "BitFieldInsert",
    operands={"base": INTEGERS, "insert": "base", "offset": INTEGER, "count": INTEGER},
    results={"result": "base"},
    traits=PURE,
    syntax="{base}, {insert}, " + _FIELD,
)
family.define(
    "BitFieldSExtract BitFieldUExtract",
    operands={"base": INTEGERS, "offset": INTEGER, "count": INTEGER},
    results={"result": "base"},
    traits=PURE,
    syntax="{base}, " + _FIELD,
)


def _parse_pair_type(parser: Parser, state: OpState) -> None:
    start, pair = parser.position, parser.type()
    if not isinstance(pair, StructType) or len(pair.members) != 2:
        raise parser.error(f"expected a struct of two members, not {pair}", start)
    state.types |= {"operand1": pair.members[:1], "operand2": pair.members[:1], "result": [pair]}


def _check_pair(op: Operation) -> None:
    members = op.result.type_as(StructType).members
    if len(members) != 2:
        raise op.invalid(f"result must be a struct of two members, not {op.result.type}")
    if len({*members, *(operand.type for operand in op.operands)}) != 1:
        raise op.invalid("needs the same type for both operands and both members of its result")


for _names, _traits in (("IAddCarry SMulExtended UMulExtended", COMMUTATIVE), ("ISubBorrow", PURE)):
    family.define(
        _names,
        _check_pair,
        operands={"operand1": INTEGERS, "operand2": INTEGERS},
        results={"result": STRUCT},
        traits=_traits,
        syntax="{attrs} {operand1}, {operand2} : {pair}",
        directives={"pair": Directive(_parse_pair_type, lambda _, op: str(op.result.type))},
    )

family.define(
    "Dot",
    operands={"vector1": vector_of(ANY_FLOAT), "vector2": "vector1"},
    results={"result": element_of("vector1")},
    traits=PURE,
    syntax="{vector1}, {vector2}{attrs} : {vector1:type} -> {result:type}",
)
family.define(
    "VectorTimesScalar",
    operands={"vector": vector_of(FLOAT, (2, 3, 4)), "scalar": element_of("vector")},
    results={"result": "vector"},
    traits=PURE,
    syntax="{vector}, {scalar}{attrs} : {signature}",
)


def _check_integer_dot(op: Operation) -> None:
    factor = op.operands[0].type
    if not isinstance(factor, IntegerType):
        if "format" in op.attributes:
            raise op.invalid(f"takes a packed format only for scalar operands, not for {factor}")
    elif "format" not in op.attributes:
        raise op.invalid("needs a packed format for scalar operands")
    elif factor.width != _PACKED_WIDTH:
        raise op.invalid(f"needs 32-bit operands for a packed format, not {factor}")
    if scalar_width(op.result.type) < scalar_width(factor) * lane_count(factor):
        raise op.invalid(f"result {op.result.type} has fewer bits than {factor}")


for _names, _accumulator in (
    ("SDot UDot SUDot", {}),
    ("SDotAccSat UDotAccSat SUDotAccSat", {"accumulator": "result"}),
):
    family.define(
        _names,
        _check_integer_dot,
        operands={"vector1": INTEGERS, "vector2": "vector1", **_accumulator},
        results={"result": INTEGER},
        attributes={"format": angled("PackedVectorFormat").optional()},
        traits=PURE,
        syntax="{vector1}, {vector2}"
        + (", {accumulator}" if _accumulator else "")
        + "{?, {format}}{attrs} : {vector1:type} -> {result:type}",
    )
