"""The `math` dialect."""

import math
from collections.abc import Callable

from spirvana import ir
from spirvana.dialects.arith.ops import (
    FAST,
    FLOAT_LIKE,
    INTEGER_LIKE,
    NO_FLAGS,
    define_uniform,
    materialize,
)
from spirvana.dialects.common.checks import check_types
from spirvana.dialects.common.folding import Bits, folder
from spirvana.ir import Dialect, Operation, Trait
from spirvana.ir.constraints import bool_like

dialect = Dialect("math")
dialect.materialize = materialize


def _to_whole(rounding: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: math.copysign(rounding(x), x)


def _away_from_zero(x: float) -> int:
    fraction, whole = math.modf(abs(x))
    return int(whole) + 1 if fraction >= 0.5 else int(whole)


def _trailing_zeros(x: Bits) -> int:
    return (x.unsigned & -x.unsigned).bit_length() - 1 if x.unsigned else x.width


_AS_IN_PYTHON = (
    "acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 "
    "log log10 log1p log2 sin sinh sqrt tan tanh"
)
_FLOAT_UNARY: dict[str, Callable[[float], float]] = {
    **{name: getattr(math, name) for name in _AS_IN_PYTHON.split()},
    "absf": abs,
    "rsqrt": lambda x: 1 / math.sqrt(x),
    "ceil": _to_whole(math.ceil),
    "floor": _to_whole(math.floor),
    "trunc": _to_whole(math.trunc),
    "round": _to_whole(_away_from_zero),
    "roundeven": _to_whole(round),
}
_FLOAT_BINARY = {"atan2": math.atan2, "copysign": math.copysign, "powf": math.pow}
_INTEGER_UNARY: dict[str, Callable[[Bits], int]] = {
    "absi": lambda x: abs(x.signed),
    "ctlz": lambda x: x.width - x.unsigned.bit_length(),
    "cttz": _trailing_zeros,
    "ctpop": lambda x: x.unsigned.bit_count(),
}

for _name, _unary in _FLOAT_UNARY.items():
    define_uniform(dialect, _name, "operand", FLOAT_LIKE, FAST, fold=folder(_unary))
for _name, _binary in _FLOAT_BINARY.items():
    define_uniform(dialect, _name, "lhs rhs", FLOAT_LIKE, FAST, fold=folder(_binary))
for _name, _counter in _INTEGER_UNARY.items():
    define_uniform(dialect, _name, "operand", INTEGER_LIKE, NO_FLAGS, fold=folder(_counter))
define_uniform(dialect, "fma", "a b c", FLOAT_LIKE, FAST)
define_uniform(
    dialect,
    "ipowi",
    "lhs rhs",
    INTEGER_LIKE,
    NO_FLAGS,
    fold=folder(lambda a, b: pow(a.signed, b.signed, 1 << a.width) if b.signed >= 0 else None),
)

for _name in ("isfinite", "isinf", "isnan", "isnormal"):
    dialect.op(
        _name,
        operands={"operand": FLOAT_LIKE},
        results={"result": bool_like("operand")},
        attributes=FAST[0],
        traits=[Trait.PURE],
        syntax="{operand}{attrs} : {operand:type}",
        fold=folder(getattr(math, _name, None)),
    )


def _verify_fpowi(op: Operation) -> None:
    base, exponent = op.operands
    wanted = ir.with_element(base.type, ir.element_type(exponent.type))
    check_types(op, "exponent", [exponent], [wanted])


dialect.op(
    "fpowi",
    operands={"lhs": FLOAT_LIKE, "rhs": INTEGER_LIKE},
    results={"result": "lhs"},
    attributes=FAST[0],
    traits=[Trait.PURE],
    syntax="{lhs}, {rhs}" + FAST[1] + "{attrs} : {lhs:type}, {rhs:type}",
    verify=_verify_fpowi,
)
dialect.op(
    "clampf",
    operands={"value": "result", "min": "result", "max": "result"},
    results={"result": FLOAT_LIKE},
    attributes=FAST[0],
    traits=[Trait.PURE],
    syntax="{value} to [{min}, {max}]" + FAST[1] + "{attrs} : {result:type}",
)
dialect.op(
    "sincos",
    operands={"operand": FLOAT_LIKE},
    results={"sin": "operand", "cos": "operand"},
    attributes=FAST[0],
    traits=[Trait.PURE],
    syntax="{operand}" + FAST[1] + "{attrs} : {operand:type}",
)
