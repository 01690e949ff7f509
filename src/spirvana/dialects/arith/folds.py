"""The folders of the `arith` ops. Results that MLIR leaves undefined are not folded."""

from __future__ import annotations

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
from spirvana.scalars import floats, integers
from spirvana.scalars.predicates import FLOAT_PREDICATES, INTEGER_PREDICATES, RELATIONS

if TYPE_CHECKING:
    from collections.abc import Callable

    from spirvana.dialects.common.folding import Constants, Folded
    from spirvana.ir.definition import Folder


def _function(name: str) -> Callable[..., float | None]:
    """What the op computes, as `fold_elements` wants it: None leaves the op as it is."""

    def on_floats(*operands: float) -> float | None:
        return None if name == "divf" and operands[1] == 0 else floats.OPS[name](*operands)

    def on_integers(*operands: Bits) -> float | None:
        numbers, width = [operand.unsigned for operand in operands], operands[0].width
        if not integers.is_defined(name, numbers, width):
            return None
        result = integers.apply(name, numbers, width)
        if name in ("sitofp", "uitofp"):
            # Going through a double that is itself rounded would round twice.
            return float(result) if float(result) == result else None
        return result

    return on_floats if name in floats.OPS else on_integers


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
    return folder(_function(name), _binary_identities(name))


def compare_integers(op: ir.Operation, constants: Constants, predicate: str) -> Folded:
    if op.operands[0] is op.operands[1]:
        holds = RELATIONS[predicate[-2:]](0, 0)
        return filled(ir.integer_attr(holds, ir.I1), op.result.type)
    return fold_elements(_function(f"cmpi.{predicate}"), constants, op.result.type)


def _cmpi(op: ir.Operation, constants: Constants) -> Folded:
    predicate = INTEGER_PREDICATES[op.attr("predicate", ir.IntegerAttr).value]
    return compare_integers(op, constants, predicate)


def _cmpf(op: ir.Operation, constants: Constants) -> Folded:
    predicate = FLOAT_PREDICATES[op.attr("predicate", ir.IntegerAttr).value]
    return fold_elements(_function(f"cmpf.{predicate}"), constants, op.result.type)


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
        name: folder(_function(name))
        for name in ("extsi", "extui", "index_cast", "index_castui", "sitofp", "uitofp", "extf")
    },
    "trunci": folder(_function("trunci"), undoes("arith.extsi", "arith.extui")),
    "negf": folder(_function("negf"), undoes("arith.negf")),
    "fptosi": _float_to_integer(signed=True),
    "fptoui": _float_to_integer(signed=False),
    "truncf": _truncf,
    "bitcast": _bitcast,
    "cmpi": _cmpi,
    "cmpf": _cmpf,
    "select": _select,
}
"""For the ops that are not binary arithmetic."""
