"""Applies `arith`, `math` and `complex` ops to expressions, folding what shapes depend on."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import permutations
from typing import NamedTuple, TypeGuard

from spirvana.ir import (
    I1,
    I64,
    INDEX,
    Attribute,
    EnumAttr,
    FloatType,
    IntegerAttr,
    IntegerType,
    Type,
    byte_size,
)
from spirvana.scalars import floats, integers
from spirvana.scalars.predicates import FLOAT_PREDICATES, INTEGER_PREDICATES
from spirvana.schedule.expr.algebra import (
    Expr,
    Size,
    bounds,
    ceil_div,
    index,
    is_nonnegative,
    remembered,
)
from spirvana.schedule.expr.nodes import constant, number_of

APPROXIMATE = {"fastmath": EnumAttr("arith.fastmath", "afn")}
INDEX_LIMIT = 2**31
"""Kernels compute indices in 32 bits; the host has 64."""

_RING: dict[str, Callable[[Expr, Expr], Expr]] = {
    "arith.addi": Expr.__add__,
    "arith.subi": Expr.__sub__,
    "arith.muli": Expr.__mul__,
}
_DIVISIONS: dict[str, Callable[[Expr, Expr], Expr]] = {
    **dict.fromkeys(("arith.divsi", "arith.divui", "arith.floordivsi"), Expr.__floordiv__),
    **dict.fromkeys(("arith.remsi", "arith.remui"), Expr.__mod__),
    **dict.fromkeys(("arith.ceildivsi", "arith.ceildivui"), ceil_div),
}
_FLOAT_OPS: dict[str, Callable[..., float]] = {
    **{f"arith.{name}": floats.OPS[name] for name in ("addf", "subf", "mulf", "divf", "negf")},
    "math.sqrt": math.sqrt,
    "math.rsqrt": lambda x: 1 / math.sqrt(x),
}
_WIDENINGS = ("arith.extf", "arith.extsi", "arith.extui", "arith.sitofp", "arith.uitofp")
_SIZE_OPS = {*_RING, *_DIVISIONS, "arith.minsi", "arith.maxsi", "arith.select", "arith.cmpi"}


class Operator(NamedTuple):
    name: str
    attributes: tuple[tuple[str, Attribute], ...]
    result_types: tuple[Type, ...]
    result: int = 0


class ScalarOp(Expr):
    """A result of the op `data` on `args`."""

    __slots__ = ()
    data: Operator

    def rebuild(self, args: Sequence[Expr]) -> Expr:
        return apply_operator(self.data, args)


def is_op(expr: Expr, *names: str) -> TypeGuard[ScalarOp]:
    return isinstance(expr, ScalarOp) and expr.data.name in names


def is_widening(expr: Expr) -> TypeGuard[ScalarOp]:
    """Whether it is a conversion whose result takes more bytes than its operand."""
    return is_op(expr, *_WIDENINGS) and byte_size(expr.type) > byte_size(expr.args[0].type)


def predicate_of(comparison: Expr) -> str:
    """The predicate of an `arith.cmpi` or `arith.cmpf`, and "" for anything else."""
    if not is_op(comparison, "arith.cmpi", "arith.cmpf"):
        return ""
    names = INTEGER_PREDICATES if comparison.data.name == "arith.cmpi" else FLOAT_PREDICATES
    predicate = dict(comparison.data.attributes)["predicate"]
    assert isinstance(predicate, IntegerAttr)
    return names[predicate.value]


def apply(
    name: str,
    args: Sequence[Expr],
    type_: Type | None = None,
    attributes: Mapping[str, Attribute] = {},
) -> Expr:
    """The result's type defaults to that of the last argument."""
    operator = Operator(name, tuple(attributes.items()), (type_ or args[-1].type,))
    return apply_operator(operator, args)


def apply_operator(operator: Operator, args: Sequence[Expr]) -> Expr:
    return _simplified(ScalarOp(operator.result_types[operator.result], tuple(args), operator))


@remembered
def _simplified(plain: ScalarOp) -> Expr:
    if plain.data.name in _SIZE_OPS and (size := _as_size(plain)):
        return size
    rule = _RULES.get(plain.data.name)
    return (rule and rule(plain)) or _integer_arithmetic(plain) or plain


@remembered
def add_product(total: Expr, factors: tuple[Expr, Expr]) -> Expr:
    return apply("math.fma", (*factors, total))


def compare(predicate: str, left: Expr, right: Expr | int) -> Expr:
    is_float = isinstance(left.type, FloatType)
    number = (FLOAT_PREDICATES if is_float else INTEGER_PREDICATES).index(predicate)
    name = "arith.cmpf" if is_float else "arith.cmpi"
    return apply(name, (left, index(right)), I1, {"predicate": IntegerAttr(number, I64)})


def less(left: Expr, right: Expr | int) -> Expr:
    return compare("slt", left, right)


def select(condition: Expr, then: Expr, otherwise: Expr) -> Expr:
    return apply("arith.select", (condition, then, otherwise))


def pick(position: Expr, options: Sequence[Expr], start: int = 0) -> Expr:
    """`options[position - start]`, by a balanced tree of choices."""
    if len(options) == 1:
        return options[0]
    half = len(options) // 2
    low, high = pick(position, options[:half], start), pick(position, options[half:], start + half)
    return select(less(position, start + half), low, high)


def all_of(*conditions: Expr) -> Expr:
    return reduce(lambda a, b: apply("arith.andi", (a, b)), conditions, constant(1, I1))


def to_index(value: Expr) -> Expr:
    return value if value.type is INDEX else apply("arith.index_cast", (value,), INDEX)


def signless(type_: Type) -> Type:
    return IntegerType(type_.width) if isinstance(type_, IntegerType) else type_


def with_sign(value: Expr, type_: Type) -> Expr:
    """The same bits as another of `i8`, `si8` and `ui8`, or of their like."""
    if is_op(value, "builtin.unrealized_conversion_cast"):
        value = value.args[0]
    if value.type is type_:
        return value
    if value.constant is not None:
        return constant(value.constant, type_)
    return apply("builtin.unrealized_conversion_cast", [value], type_)


def _fits(value: Expr) -> bool:
    ends = [None if end is None else end.constant for end in bounds(value)]
    return all(end is not None and abs(end) < INDEX_LIMIT for end in ends)


def _lifted(value: Expr) -> Expr | None:
    """The index that an `i64` is a cast of."""
    if value.type is not I64:
        return value
    if value.constant is not None:
        return index(value.constant)
    return value.args[0] if is_op(value, "arith.index_cast") else None


def _as_size(expr: ScalarOp) -> Expr | None:
    """Exporters compute sizes and positions in `i64`; as indices, those can be reasoned about."""
    args = [lifted for arg in expr.args if (lifted := _lifted(arg))]
    if expr.args[-1].type is not I64 or len(args) < len(expr.args):
        return None
    type_ = INDEX if expr.type is I64 else expr.type
    result = apply_operator(expr.data._replace(result_types=(type_,)), args)
    if not expr.on_host:
        narrow = all(a.free or _fits(a) or isinstance(a, Size) for a in args if a.type is INDEX)
        if not (narrow and (type_ is I1 or _fits(result) or result in args)):
            return None
    return apply("arith.index_cast", (result,), I64) if type_ is INDEX else result


def _ring(expr: ScalarOp) -> Expr | None:
    return _RING[expr.data.name](*expr.args) if expr.type is INDEX else None


def _division(expr: ScalarOp) -> Expr | None:
    left, right = expr.args
    if expr.type is not INDEX or right.constant == 0 or not is_nonnegative(right):
        return None
    if is_nonnegative(left) or expr.data.name == "arith.floordivsi":
        return _DIVISIONS[expr.data.name](left, right)
    return None


def _extremum(expr: ScalarOp) -> Expr | None:
    if expr.type is not INDEX:
        return None
    for low, high in permutations(expr.args):
        if is_nonnegative(high - low):
            return low if expr.data.name == "arith.minsi" else high
    return None


def _comparison(expr: ScalarOp) -> Expr | None:
    left, right = expr.args
    if left.type is not INDEX:
        return None
    predicate = predicate_of(expr)
    if predicate[0] == "u" and not (is_nonnegative(left) and is_nonnegative(right)):
        return None
    if predicate in ("eq", "ne"):
        differ = is_nonnegative(left - right - 1) or is_nonnegative(right - left - 1)
        return constant(differ == (predicate == "ne"), I1) if differ or left is right else None
    margin = (right - left if predicate[1] == "l" else left - right) - int(predicate[2] == "t")
    if is_nonnegative(margin):
        return constant(1, I1)
    return constant(0, I1) if is_nonnegative(index(-1) - margin) else None


def _select(expr: ScalarOp) -> Expr | None:
    condition, then, otherwise = expr.args
    if condition.constant is not None or then is otherwise:
        return then if condition.constant else otherwise
    # A dynamic broadcast, `0 if size == 1 else i`, changes nothing where `i` is below `size`.
    if expr.type is INDEX and then.constant == 0 and predicate_of(condition) == "eq":
        size, one = condition.args
        is_broadcast = size.type is INDEX and one.constant == 1
        if is_broadcast and is_nonnegative(otherwise) and is_nonnegative(size - otherwise - 1):
            return otherwise
    return None


def _logical(expr: ScalarOp) -> Expr | None:
    if expr.type is not I1:
        return None
    for known, other in permutations(expr.args):
        if known.constant is not None:
            return other if known.constant == (expr.data.name == "arith.andi") else known
    return None


def _index_cast(expr: ScalarOp) -> Expr | None:
    (source,) = expr.args
    if source.constant is not None and source.type is not I1:
        return constant(source.constant, expr.type)
    if {source.type, expr.type} != {I64, INDEX}:
        return None
    if is_op(source, "arith.index_cast") and source.args[0].type is expr.type:
        return source.args[0]
    if expr.type is INDEX and is_op(source, *_RING) and all(map(_lifted, source.args)):
        return _RING[source.data.name](*map(to_index, source.args))
    return None


def _sign_cast(expr: ScalarOp) -> Expr | None:
    (source,) = expr.args
    is_needless = source.constant is not None or is_op(source, expr.data.name)
    return with_sign(source, expr.type) if is_needless else None


def _may_contract(expr: Expr) -> bool:
    """Whether the op's `fastmath` lets a rounding between it and its neighbour be left out."""
    flags = dict(expr.data.attributes).get("fastmath") if isinstance(expr, ScalarOp) else None
    return isinstance(flags, EnumAttr) and not {"contract", "fast"}.isdisjoint(flags.flags)


def _cast(expr: ScalarOp) -> Expr | None:
    (source,) = expr.args
    if is_op(source, "arith.extf") and source.args[0].type is expr.type:
        return source.args[0]
    is_round_trip = is_op(source, "arith.truncf") and source.args[0].type is expr.type
    if is_round_trip and _may_contract(expr) and _may_contract(source):
        return source.args[0]
    value = number_of(source)
    if value is None or "roundingmode" in dict(expr.data.attributes):
        return None
    if isinstance(source.type, IntegerType):
        if expr.data.name == "arith.extui":
            value %= 1 << source.type.width
        elif source.type is I1 or (expr.data.name == "arith.sitofp" and abs(value) > 2**53):
            return None
    return constant(value, expr.type)


def _integer_arithmetic(expr: ScalarOp) -> Expr | None:
    """Such as the shift of a packed weight, once its position is known."""
    name, numbers = expr.data.name.removeprefix("arith."), [arg.constant for arg in expr.args]
    operands = [number for number in numbers if number is not None]
    if len(operands) != 2 or len(numbers) != 2 or not isinstance(expr.args[0].type, IntegerType):
        return None
    name, width = f"cmpi.{predicate_of(expr)}" if name == "cmpi" else name, expr.args[0].type.width
    if name not in integers.OPS or not integers.is_defined(name, operands, width):
        return None
    return constant(integers.apply(name, operands, width), expr.type)


def _float_arithmetic(expr: ScalarOp) -> Expr | None:
    """Exporters compute scales in `f64`, which a kernel should not need for that alone."""
    values = [value for value in map(number_of, expr.args) if value is not None]
    if len(values) < len(expr.args) or not all(map(math.isfinite, values)):
        return None
    try:
        return constant(_FLOAT_OPS[expr.data.name](*values), expr.type)
    except (ZeroDivisionError, ValueError):
        return None


def _float_comparison(expr: ScalarOp) -> Expr | None:
    """Exporters widen a float to compare it with an `f64` constant, mostly for no gain."""
    for wide, bound in permutations(expr.args):
        number = number_of(bound)
        if is_op(wide, "arith.extf") and number is not None:
            (value,) = wide.args
            narrow = constant(number, value.type)
            if number_of(narrow) == number:
                return expr.rebuild([value if arg is wide else narrow for arg in expr.args])
    return None


_RULES: dict[str, Callable[[ScalarOp], Expr | None]] = {
    **dict.fromkeys(_RING, _ring),
    **dict.fromkeys(_DIVISIONS, _division),
    **dict.fromkeys(("arith.minsi", "arith.maxsi"), _extremum),
    **dict.fromkeys(("arith.andi", "arith.ori"), _logical),
    **{f"arith.{name}": _cast for name in ("extf", "truncf", "extsi", "extui", "trunci", "sitofp")},
    **dict.fromkeys(_FLOAT_OPS, _float_arithmetic),
    "builtin.unrealized_conversion_cast": _sign_cast,
    "arith.cmpf": _float_comparison,
    "arith.cmpi": _comparison,
    "arith.select": _select,
    "arith.index_cast": _index_cast,
}
