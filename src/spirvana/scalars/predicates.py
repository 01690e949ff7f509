"""The predicates of `arith.cmpi` and `arith.cmpf`, each at the position of its number in MLIR."""

import math
import operator

INTEGER_PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]

_ORDERED = ["oeq", "ogt", "oge", "olt", "ole", "one", "ord"]
_UNORDERED = ["ueq", "ugt", "uge", "ult", "ule", "une", "uno"]
FLOAT_PREDICATES = ["false", *_ORDERED, *_UNORDERED, "true"]

RELATIONS = {
    "eq": operator.eq,
    "ne": operator.ne,
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
}
"""By the last two letters of a predicate."""


def compare_floats(predicate: str, a: float, b: float) -> bool:
    """Where an operand is NaN, the ordered predicates are false and the unordered ones true."""
    if math.isnan(a) or math.isnan(b):
        return predicate in _UNORDERED or predicate == "true"
    if predicate in ("true", "ord", "false", "uno"):
        return predicate in ("true", "ord")
    return bool(RELATIONS[predicate[-2:]](a, b))
