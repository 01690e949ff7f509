"""Single numbers in the IR, with Python's operators.

A scalar is an element inside the body of a tensor op, or a number on the host such as a dynamic
size. A Python number takes the type of the scalar that it meets:

    def gelu(x: Scalar) -> Scalar:
        return x * 0.5 * (1 + function("erf", x * math.sqrt(0.5)))
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeAlias

from spirvana import ir
from spirvana.errors import UnsupportedError
from spirvana.frontends.tensors.elements import (
    is_complex,
    is_float,
    is_integer,
    is_unsigned,
    signless,
    width_of,
)
from spirvana.ir import F32, I1, I32, I64, INDEX, Type
from spirvana.scalars.predicates import FLOAT_PREDICATES, INTEGER_PREDICATES

if TYPE_CHECKING:
    from spirvana.frontends.tensors.builder import TensorBuilder

Number: TypeAlias = bool | int | float | complex
Operand: TypeAlias = "Scalar | Number"
Size: TypeAlias = "int | Scalar"
"""A static size, or a scalar of type `index`."""

# The op for floats, signed integers, unsigned integers, booleans and complex numbers.
_BINARY_OPS = {
    "+": ("arith.addf", "arith.addi", "arith.addi", "arith.ori", "complex.add"),
    "-": ("arith.subf", "arith.subi", "arith.subi", "arith.xori", "complex.sub"),
    "*": ("arith.mulf", "arith.muli", "arith.muli", "arith.andi", "complex.mul"),
    "/": ("arith.divf", "arith.divsi", "arith.divui", "", "complex.div"),
    "//": ("", "arith.floordivsi", "arith.divui", "", ""),
    "fmod": ("arith.remf", "arith.remsi", "arith.remui", "", ""),
    "**": ("math.powf", "math.ipowi", "", "", "complex.pow"),
    "&": ("", "arith.andi", "arith.andi", "arith.andi", ""),
    "|": ("", "arith.ori", "arith.ori", "arith.ori", ""),
    "^": ("", "arith.xori", "arith.xori", "arith.xori", ""),
    "<<": ("", "arith.shli", "arith.shli", "", ""),
    ">>": ("", "arith.shrsi", "arith.shrui", "", ""),
    "maximum": ("arith.maximumf", "arith.maxsi", "arith.maxui", "arith.ori", ""),
    "minimum": ("arith.minimumf", "arith.minsi", "arith.minui", "arith.andi", ""),
}
_NEUTRAL = {"+": 0, "-": 0, "*": 1, "/": 1, "//": 1}


def _operator(symbol: str, reflected: bool = False) -> Any:
    def method(self: Scalar, other: Operand) -> Scalar:
        return binary(symbol, other, self) if reflected else binary(symbol, self, other)

    return method


class Scalar:
    """Equal computations give the same object, so `==` on sizes means "known to be equal".

    `eq` and `ne` compare the values. On integers `/` rounds towards zero and `//` down, and `%`
    takes the divisor's sign. On booleans `+` is "or". An `index` is divided only by positive ones.
    """

    __slots__ = ("builder", "type", "value")

    def __init__(self, builder: TensorBuilder, value: ir.Value, type_: Type) -> None:
        self.builder = builder
        self.value = value
        self.type = type_

    def __repr__(self) -> str:
        return "?" if self.type is INDEX else f"<Scalar {self.type}>"

    def __bool__(self) -> bool:
        raise UnsupportedError("a value that is known only at run time must be a constant here")

    __add__, __radd__ = _operator("+"), _operator("+", reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", reflected=True)
    __floordiv__, __rfloordiv__ = _operator("//"), _operator("//", reflected=True)
    __pow__, __rpow__ = _operator("**"), _operator("**", reflected=True)
    __and__, __rand__ = _operator("&"), _operator("&", reflected=True)
    __or__, __ror__ = _operator("|"), _operator("|", reflected=True)
    __xor__, __rxor__ = _operator("^"), _operator("^", reflected=True)
    __lshift__, __rlshift__ = _operator("<<"), _operator("<<", reflected=True)
    __rshift__, __rrshift__ = _operator(">>"), _operator(">>", reflected=True)

    def __mod__(self, other: Operand) -> Scalar:
        return _modulo(*_same_type(self, other))

    def __rmod__(self, other: Operand) -> Scalar:
        return _modulo(*_same_type(other, self))

    def __neg__(self) -> Scalar:
        if is_integer(self.type):
            return binary("-", 0, self)
        return self._apply("complex.neg" if is_complex(self.type) else "arith.negf", self.type)

    def __abs__(self) -> Scalar:
        if isinstance(self.type, ir.ComplexType):
            return self._apply("complex.abs", self.type.element)
        if is_unsigned(self.type):
            return self
        return self._apply("math.absf" if is_float(self.type) else "math.absi", self.type)

    def __invert__(self) -> Scalar:
        return binary("^", self, -1)

    def __lt__(self, other: Operand) -> Scalar:
        return compare("lt", self, other)

    def __le__(self, other: Operand) -> Scalar:
        return compare("le", self, other)

    def __gt__(self, other: Operand) -> Scalar:
        return compare("gt", self, other)

    def __ge__(self, other: Operand) -> Scalar:
        return compare("ge", self, other)

    def eq(self, other: Operand) -> Scalar:
        return compare("eq", self, other)

    def ne(self, other: Operand) -> Scalar:
        return compare("ne", self, other)

    @property
    def real(self) -> Scalar:
        if isinstance(self.type, ir.ComplexType):
            return self._apply("complex.re", self.type.element)
        return self

    @property
    def imag(self) -> Scalar:
        if isinstance(self.type, ir.ComplexType):
            return self._apply("complex.im", self.type.element)
        return self.like(0)

    def like(self, number: Operand) -> Scalar:
        """`number` in this scalar's type."""
        return self.builder.scalar(number, self.type)

    def to(self, element: Type) -> Scalar:
        """Converts as C does. Anything but zero becomes true."""
        source = self.type
        if source is element:
            return self
        if element is I1:
            return self.ne(0)
        if isinstance(element, ir.ComplexType):
            return make_complex(self.real.to(element.element), self.imag.to(element.element))
        if is_complex(source):
            return self.real.to(element)
        if INDEX in (source, element):
            return self._to_or_from_index(element)
        if is_float(source) and is_float(element):
            if width_of(source) == width_of(element):
                return self.to(F32).to(element)
            is_wider = width_of(element) > width_of(source)
            return self._apply("arith.extf" if is_wider else "arith.truncf", element)
        if is_float(element):
            return self._apply("arith.uitofp" if is_unsigned(source) else "arith.sitofp", element)
        if is_float(source):
            if width_of(element) < 32:  # CPUs and GPUs convert to 32 bits, and then wrap around.
                return self.to(I32).to(element)
            return self._apply("arith.fptoui" if is_unsigned(element) else "arith.fptosi", element)
        if width_of(source) == width_of(element):
            return self.builder.wrap_scalar(self.value, element)
        if width_of(source) > width_of(element):
            return self._apply("arith.trunci", element)
        return self._apply("arith.extui" if is_unsigned(source) else "arith.extsi", element)

    def bitcast(self, element: Type) -> Scalar:
        if signless(element) is self.value.type:
            return self.builder.wrap_scalar(self.value, element)
        has_parts = is_complex(element) or is_complex(self.type)
        return self._apply("complex.bitcast" if has_parts else "arith.bitcast", element)

    def _to_or_from_index(self, element: Type) -> Scalar:
        if is_float(self.type) or is_float(element):
            # An index has 32 bits in a kernel and 64 on the host.
            return self.to(I32 if self.builder.is_in_body else I64).to(element)
        name = "arith.index_castui" if is_unsigned(self.type) else "arith.index_cast"
        return self._apply(name, element)

    def _apply(self, name: str, element: Type) -> Scalar:
        return self.builder.scalar_op(name, [self], element)


def _same_type(first: Operand, second: Operand) -> tuple[Scalar, Scalar]:
    """A Python number or an index takes the other operand's type. No other type is promoted."""
    if not isinstance(first, Scalar):
        assert isinstance(second, Scalar), "one operand must be a Scalar"
        return second.like(first), second
    if not isinstance(second, Scalar) or second.type is INDEX:
        return first, first.like(second)
    if first.type is INDEX:
        return second.like(first), second
    assert first.type is second.type, f"cannot combine {first.type} and {second.type}"
    return first, second


def binary(symbol: str, first: Operand, second: Operand) -> Scalar:
    """Applies an operator of `_BINARY_OPS`."""
    if isinstance(first, Scalar) and first.type is INDEX and _NEUTRAL.get(symbol) == second:
        return first
    is_index = isinstance(second, Scalar) and second.type is INDEX
    if is_index and symbol in ("+", "*") and not isinstance(first, Scalar):
        return binary(symbol, second, first)
    left, right = _same_type(first, second)
    element = left.type
    kinds = (is_float(element), False, is_unsigned(element) and element is not I1, element is I1)
    column = 4 if is_complex(element) else kinds.index(True) if any(kinds) else 1
    name = _BINARY_OPS[symbol][column]
    if not name:
        raise UnsupportedError(f"'{symbol}' is not defined for {element}")
    return left.builder.scalar_op(name, [left, right], element)


def _modulo(value: Scalar, divisor: Scalar) -> Scalar:
    if value.type is INDEX:
        modulo = ir.affine_binary("mod", ir.AffineSymbol(0), ir.AffineSymbol(1))
        map_ = ir.AffineMapAttr(0, 2, (modulo,))
        return value.builder.scalar_op("affine.apply", [value, divisor], INDEX, map=map_)
    rest = binary("fmod", value, divisor)
    if is_unsigned(value.type):
        return rest
    has_wrong_sign = rest.ne(0) & ((rest < 0) ^ (divisor < 0))
    corrected: Scalar = select(has_wrong_sign, rest + divisor, rest)
    return corrected


def compare(relation: str, first: Operand, second: Operand) -> Scalar:
    """`relation` is eq, ne, lt, le, gt or ge. Only `ne` holds for a NaN."""
    left, right = _same_type(first, second)
    builder, is_order = left.builder, relation not in ("eq", "ne")
    if is_complex(left.type):
        if is_order:
            raise UnsupportedError("complex numbers have no order")
        return builder.scalar_op(
            "complex.eq" if relation == "eq" else "complex.neq", [left, right], I1
        )
    if is_float(left.type):
        name = "arith.cmpf"
        number = FLOAT_PREDICATES.index("une" if relation == "ne" else f"o{relation}")
    else:
        sign = "" if not is_order else "u" if is_unsigned(left.type) else "s"
        name, number = "arith.cmpi", INTEGER_PREDICATES.index(sign + relation)
    return builder.scalar_op(name, [left, right], I1, predicate=ir.integer_attr(number))


def select(condition: Scalar | bool, then: Operand, otherwise: Operand) -> Any:
    """Computes both choices. Two Python integers give an index."""
    if isinstance(condition, bool):
        return then if condition else otherwise
    if not isinstance(then, Scalar) and not isinstance(otherwise, Scalar):
        assert isinstance(then, int) and isinstance(otherwise, int), "the type is unknown"
        then = condition.builder.scalar(then, INDEX)
    first, second = _same_type(then, otherwise)
    return condition.builder.scalar_op("arith.select", [condition, first, second], first.type)


def maximum(first: Any, second: Any) -> Any:
    """NaN wins. Two Python numbers give a Python number, so this serves for sizes too."""
    if isinstance(first, Scalar) or isinstance(second, Scalar):
        return binary("maximum", first, second)
    return max(first, second)


def minimum(first: Any, second: Any) -> Any:
    """As `maximum`."""
    if isinstance(first, Scalar) or isinstance(second, Scalar):
        return binary("minimum", first, second)
    return min(first, second)


def clamp(value: Any, low: Any, high: Any) -> Any:
    return minimum(maximum(value, low), high)


def ceil_div(size: Size, divisor: Size) -> Size:
    return (size + (divisor - 1)) // divisor


def is_nan(value: Scalar) -> Scalar:
    return value.ne(value)


def function(name: str, value: Scalar, *others: Operand) -> Scalar:
    """An op of the `math` dialect, or for a complex number of `complex`: "exp", "atan2"."""
    dialect = "complex" if is_complex(value.type) else "math"
    operands = [value, *map(value.like, others)]
    result = I1 if name in ("isinf", "isfinite", "isnan") else value.type
    try:
        ir.Operation(f"{dialect}.{name}").definition  # noqa: B018
    except ir.LocatedError:
        raise UnsupportedError(f"'{name}' is not supported for {value.type}") from None
    return value.builder.scalar_op(f"{dialect}.{name}", operands, result)


def make_complex(real: Scalar, imaginary: Operand) -> Scalar:
    parts = [real, real.like(imaginary)]
    return real.builder.scalar_op("complex.create", parts, ir.ComplexType(real.type))
