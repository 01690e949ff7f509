"""Comparisons, logic and selection."""

from spirvana.dialects.spirv.constraints import (
    BOOLS,
    FLOATS,
    INTEGERS,
    POINTER,
    SCALARS,
    lane_count,
)
from spirvana.dialects.spirv.ops.common import COMMUTATIVE, PURE, OpFamily
from spirvana.ir import I1, Operation, VectorType
from spirvana.ir.constraints import bool_like, either

family = OpFamily()


def _orderings(*prefixes: str) -> str:
    orderings = ("LessThan", "LessThanEqual", "GreaterThan", "GreaterThanEqual")
    return " ".join(prefix + ordering for prefix in prefixes for ordering in orderings)


for _names, _type, _traits in (
    ("FOrdEqual FOrdNotEqual FUnordEqual FUnordNotEqual Ordered Unordered", FLOATS, COMMUTATIVE),
    (_orderings("FOrd", "FUnord"), FLOATS, PURE),
    ("IEqual INotEqual", INTEGERS, COMMUTATIVE),
    (_orderings("S", "U"), INTEGERS, PURE),
    ("LogicalAnd LogicalOr LogicalEqual LogicalNotEqual", BOOLS, COMMUTATIVE),
):
    family.define(
        _names,
        operands={"operand1": _type, "operand2": "operand1"},
        results={"result": bool_like("operand1")},
        traits=_traits,
        syntax="{operand1}, {operand2} : {operand1:type}{attrs}",
    )

for _names, _type in (("IsFinite IsInf IsNan", FLOATS), ("LogicalNot", BOOLS)):
    family.define(
        _names,
        operands={"operand": _type},
        results={"result": bool_like("operand")},
        traits=PURE,
        syntax="{operand} : {operand:type}{attrs}",
    )


def check_condition_shape(op: Operation) -> None:
    condition, result = op.operands[0].type, op.result.type
    if condition is I1:
        return
    if not isinstance(result, VectorType):
        raise op.invalid(f"with a vector condition must give a vector, not {result}")
    if lane_count(condition) != result.count:
        raise op.invalid(f"needs the same number of components in {condition} and {result}")


family.define(
    "Select",
    check_condition_shape,
    operands={"condition": BOOLS, "true_value": "result", "false_value": "result"},
    results={"result": either(SCALARS, POINTER)},
    traits=PURE,
    syntax="{condition}, {true_value}, {false_value}{attrs} : {condition:type}, {result:type}",
)
family.define("KHR.AssumeTrue", operands={"condition": I1}, syntax="{condition}{attrs}")
