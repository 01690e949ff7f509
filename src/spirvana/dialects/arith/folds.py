"""What the `arith` ops compute. Results that MLIR leaves undefined are not folded."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING

from spirvana import ir
from spirvana.dialects.common.folding import (
    Bits,
    filled,
    fold_elements,
    fold_identity,
    folder,
    splat_value,
    undoes,
)

if TYPE_CHECKING:
    from collections.abc import Callable

    from spirvana.dialects.common.folding import Constants, Folded
    from spirvana.ir.definition import Folder

INTEGER_PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
FLOAT_PREDICATES = [
    *["false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord"],
    *["ueq", "ugt", "uge", "ult", "ule", "une", "uno", "true"],
]


def _truncated(a: int, b: int) -> int:
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def _signed_quotient(divide: Callable[[int, int], int]) -> Callable[[Bits, Bits], int | None]:
    def quotient(a: Bits, b: Bits) -> int | None:
        result = divide(a.signed, b.signed)
        return result if result < 1 << (a.width - 1) else None

    return quotient


def _extreme(choose: Callable[..., float], skips_nan: bool) -> Callable[[float, float], float]:
    def extreme(a: float, b: float) -> float:
        if math.isnan(a) or math.isnan(b):
            return (b if math.isnan(a) else a) if skips_nan else math.nan
        return choose(a, b, key=lambda x: (x, math.copysign(1, x)))

    return extreme


def _exact_float(value: int) -> float | None:
    """Going through a double that is itself rounded would round twice."""
    return float(value) if float(value) == value else None


_FUNCTIONS: dict[str, Callable[..., float | None]] = {
    "addi": lambda a, b: a.signed + b.signed,
    "subi": lambda a, b: a.signed - b.signed,
    "muli": lambda a, b: a.signed * b.signed,
    "divsi": _signed_quotient(_truncated),
    "ceildivsi": _signed_quotient(lambda a, b: -(-a // b)),
    "floordivsi": _signed_quotient(operator.floordiv),
    "divui": lambda a, b: a.unsigned // b.unsigned,
    "ceildivui": lambda a, b: -(-a.unsigned // b.unsigned),
    "remsi": lambda a, b: a.signed - b.signed * _truncated(a.signed, b.signed),
    "remui": lambda a, b: a.unsigned % b.unsigned,
    "andi": lambda a, b: a.signed & b.signed,
    "ori": lambda a, b: a.signed | b.signed,
    "xori": lambda a, b: a.signed ^ b.signed,
    "shli": lambda a, b: a.signed << b.unsigned if b.unsigned < a.width else None,
    "shrsi": lambda a, b: a.signed >> b.unsigned if b.unsigned < a.width else None,
    "shrui": lambda a, b: a.unsigned >> b.unsigned if b.unsigned < a.width else None,
    "maxsi": lambda a, b: max(a.signed, b.signed),
    "minsi": lambda a, b: min(a.signed, b.signed),
    "maxui": lambda a, b: max(a.unsigned, b.unsigned),
    "minui": lambda a, b: min(a.unsigned, b.unsigned),
    # A double has over twice the digits of the narrower floats, so rounding again is harmless.
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": operator.truediv,
    "remf": math.fmod,
    "negf": operator.neg,
    "maximumf": _extreme(max, skips_nan=False),
    "minimumf": _extreme(min, skips_nan=False),
    "maxnumf": _extreme(max, skips_nan=True),
    "minnumf": _extreme(min, skips_nan=True),
    "extsi": lambda a: a.signed,
    "extui": lambda a: a.unsigned,
    "trunci": lambda a: a.signed,
    "index_cast": lambda a: a.signed,
    "index_castui": lambda a: a.unsigned,
    "sitofp": lambda a: _exact_float(a.signed),
    "uitofp": lambda a: _exact_float(a.unsigned),
    "extf": float,
}

# The right operand that changes nothing, and the one that is the result.
_NEUTRAL: dict[str, float] = {
    **dict.fromkeys(["addi", "subi", "ori", "xori", "shli", "shrsi", "shrui", "maxui"], 0),
    **dict.fromkeys(["muli", "divsi", "divui", "ceildivsi", "ceildivui", "floordivsi"], 1),
    **{"andi": -1, "addf": -0.0, "subf": 0.0, "mulf": 1.0, "divf": 1.0},
}
_ABSORBING = {"muli": 0, "andi": 0, "ori": -1, "minui": 0}
_IDEMPOTENT = {"andi", "ori", "maxsi", "minsi", "maxui", "minui", "maximumf", "minimumf"}


def _binary_identities(name: str) -> Folder:
    def fold(op: ir.Operation, constants: Constants) -> Folded:
        lhs, rhs = op.operands
        element, right = ir.element_type(lhs.type), splat_value(constants[1])
        if right and (
            isinstance(right, ir.IntegerAttr) or element in (ir.F16, ir.BF16, ir.F32, ir.F64)
        ):
            if name in _NEUTRAL and right is ir.scalar_attr(_NEUTRAL[name], element):
                return [lhs]
            if name in _ABSORBING and right is ir.scalar_attr(_ABSORBING[name], element):
                return [rhs]
        if lhs is rhs and name in _IDEMPOTENT:
            return [lhs]
        by_one = name in ("remsi", "remui") and right is not None and right.value == 1
        if by_one or (lhs is rhs and name in ("subi", "xori")):
            return filled(ir.integer_attr(0, element), lhs.type)
        return None

    return fold


def binary_folder(name: str) -> Folder:
    return folder(_FUNCTIONS[name], _binary_identities(name))


def _compare(relation: str, a: float, b: float) -> bool:
    return bool(getattr(operator, relation)(a, b))


def compare_integers(op: ir.Operation, constants: Constants, predicate: str) -> Folded:
    def compare(a: Bits, b: Bits) -> bool:
        numbers = (a.unsigned, b.unsigned) if predicate[0] == "u" else (a.signed, b.signed)
        return _compare(predicate[-2:], *numbers)

    if op.operands[0] is op.operands[1]:
        return filled(ir.integer_attr(_compare(predicate[-2:], 0, 0), ir.I1), op.result.type)
    return fold_elements(compare, constants, op.result.type)


def _cmpi(op: ir.Operation, constants: Constants) -> Folded:
    predicate = INTEGER_PREDICATES[op.attr("predicate", ir.IntegerAttr).value]
    return compare_integers(op, constants, predicate)


def _cmpf(op: ir.Operation, constants: Constants) -> Folded:
    predicate = FLOAT_PREDICATES[op.attr("predicate", ir.IntegerAttr).value]

    def compare(a: float, b: float) -> bool:
        if math.isnan(a) or math.isnan(b):
            return predicate[0] in "ut"
        if predicate in ("false", "true", "ord", "uno"):
            return predicate in ("true", "ord")
        return _compare(predicate[1:], a, b)

    return fold_elements(compare, constants, op.result.type)


def _float_to_integer(signed: bool) -> Folder:
    def fold(op: ir.Operation, constants: Constants) -> Folded:
        integer = ir.element_type(op.result.type)
        assert isinstance(integer, ir.IntegerType)
        size = 1 << integer.width
        low = -size // 2 if signed else 0
        return fold_elements(
            lambda a: int(a) if low <= int(a) < low + size else None, constants, op.result.type
        )

    return fold


def _truncf(op: ir.Operation, constants: Constants) -> Folded:
    to_nearest = op.attributes.get("roundingmode") in (None, ir.integer_attr(0, ir.I32))
    return folder(float if to_nearest else None, undoes("arith.extf"))(op, constants)


def _bitcast(op: ir.Operation, constants: Constants) -> Folded:
    constant, type_ = constants[0], op.result.type
    if isinstance(constant, ir.FloatAttr):
        return [ir.scalar_from_bits(constant.bits, type_)]
    if isinstance(constant, ir.IntegerAttr) and isinstance(type_, ir.FloatType):
        return [ir.FloatAttr(constant.value & ((1 << type_.width) - 1), type_)]
    return fold_identity(op, constants) or undoes("arith.bitcast")(op, constants)


def _select(op: ir.Operation, constants: Constants) -> Folded:
    condition, if_true, if_false = op.operands
    if known := splat_value(constants[0]):
        return [if_true if known.value else if_false]
    if tuple(constants[1:]) == (ir.TRUE, ir.FALSE):
        return [condition]
    return [if_true] if if_true is if_false else None


FOLDERS: dict[str, Folder] = {
    **{
        name: folder(_FUNCTIONS[name])
        for name in ("extsi", "extui", "index_cast", "index_castui", "sitofp", "uitofp", "extf")
    },
    "trunci": folder(_FUNCTIONS["trunci"], undoes("arith.extsi", "arith.extui")),
    "negf": folder(_FUNCTIONS["negf"], undoes("arith.negf")),
    "fptosi": _float_to_integer(signed=True),
    "fptoui": _float_to_integer(signed=False),
    "truncf": _truncf,
    "bitcast": _bitcast,
    "cmpi": _cmpi,
    "cmpf": _cmpf,
    "select": _select,
}
"""For the ops that are not binary arithmetic."""
