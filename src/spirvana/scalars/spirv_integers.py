"""What SPIR-V's integer and logical instructions compute. Most are ops of `arith`, renamed."""

from collections.abc import Sequence

from spirvana.scalars import integers
from spirvana.scalars.integers import signed

COMPARISONS = {
    "eq": "IEqual",
    "ne": "INotEqual",
    "slt": "SLessThan",
    "sle": "SLessThanEqual",
    "sgt": "SGreaterThan",
    "sge": "SGreaterThanEqual",
    "ult": "ULessThan",
    "ule": "ULessThanEqual",
    "ugt": "UGreaterThan",
    "uge": "UGreaterThanEqual",
}
"""The instruction for each predicate of `arith.cmpi`."""

_SHIFTS = {
    "ShiftLeftLogical": "shli",
    "ShiftRightLogical": "shrui",
    "ShiftRightArithmetic": "shrsi",
}
_AS_IN_ARITH = {
    "IAdd": "addi",
    "ISub": "subi",
    "IMul": "muli",
    "UDiv": "divui",
    "UMod": "remui",
    "SDiv": "divsi",
    "SRem": "remsi",
    "BitwiseAnd": "andi",
    "BitwiseOr": "ori",
    "BitwiseXor": "xori",
    "LogicalAnd": "andi",
    "LogicalOr": "ori",
    "LogicalEqual": "cmpi.eq",
    "LogicalNotEqual": "cmpi.ne",
    **_SHIFTS,
    **{instruction: f"cmpi.{predicate}" for predicate, instruction in COMPARISONS.items()},
}

INSTRUCTIONS = frozenset({*_AS_IN_ARITH, "SMod", "SNegate", "Not", "LogicalNot"})
"""Names without `Op`."""


def apply(name: str, operands: Sequence[int], width: int) -> int | None:
    """The result, not yet wrapped, or None where SPIR-V leaves it undefined.

    The operands are unsigned, and the first has `width` bits.
    """
    if name == "SNegate":
        return -operands[0]
    if name in ("Not", "LogicalNot"):
        return ~operands[0]
    # The count of a shift may be wider than what it shifts.
    if name in _SHIFTS and operands[1] >= width:
        return None
    # Unlike in `arith`, a remainder is undefined wherever its quotient is.
    if name in ("SRem", "SMod") and not integers.is_defined("divsi", operands, width):
        return None
    if name == "SMod":
        return signed(operands[0], width) % signed(operands[1], width)
    op = _AS_IN_ARITH[name]
    return integers.apply(op, operands, width) if integers.is_defined(op, operands, width) else None
