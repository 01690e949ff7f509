"""Typed builders for `math`."""

from collections.abc import Callable

from spirvana import ir
from spirvana.dialects.common.building import binary, unary
from spirvana.ir import Builder, Value


def _test(name: str) -> Callable[[Builder, Value], Value]:
    return lambda builder, x: builder.value(name, [x], ir.with_element(x.type, ir.I1))


absf = unary("math.absf")
absi = unary("math.absi")
acos = unary("math.acos")
acosh = unary("math.acosh")
asin = unary("math.asin")
asinh = unary("math.asinh")
atan = unary("math.atan")
atanh = unary("math.atanh")
cbrt = unary("math.cbrt")
ceil = unary("math.ceil")
cos = unary("math.cos")
cosh = unary("math.cosh")
ctlz = unary("math.ctlz")
ctpop = unary("math.ctpop")
cttz = unary("math.cttz")
erf = unary("math.erf")
erfc = unary("math.erfc")
exp = unary("math.exp")
exp2 = unary("math.exp2")
expm1 = unary("math.expm1")
floor = unary("math.floor")
log = unary("math.log")
log10 = unary("math.log10")
log1p = unary("math.log1p")
log2 = unary("math.log2")
round = unary("math.round")
roundeven = unary("math.roundeven")
rsqrt = unary("math.rsqrt")
sin = unary("math.sin")
sinh = unary("math.sinh")
sqrt = unary("math.sqrt")
tan = unary("math.tan")
tanh = unary("math.tanh")
trunc = unary("math.trunc")

atan2 = binary("math.atan2")
copysign = binary("math.copysign")
fpowi = binary("math.fpowi")
ipowi = binary("math.ipowi")
powf = binary("math.powf")

isfinite = _test("math.isfinite")
isinf = _test("math.isinf")
isnan = _test("math.isnan")
isnormal = _test("math.isnormal")


def fma(builder: Builder, a: Value, b: Value, c: Value) -> Value:
    return builder.value("math.fma", [a, b, c], a.type)
