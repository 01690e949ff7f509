"""Typed builders for `complex`."""

from collections.abc import Callable

from spirvana import ir
from spirvana.dialects.common.building import binary, unary
from spirvana.ir import Builder, Value


def _real_valued(name: str) -> Callable[[Builder, Value], Value]:
    return lambda builder, z: builder.value(name, [z], z.type_as(ir.ComplexType).element)


add = binary("complex.add")
sub = binary("complex.sub")
mul = binary("complex.mul")
div = binary("complex.div")
conj = unary("complex.conj")
exp = unary("complex.exp")
log = unary("complex.log")
neg = unary("complex.neg")
sqrt = unary("complex.sqrt")
re = _real_valued("complex.re")
im = _real_valued("complex.im")
abs = _real_valued("complex.abs")
angle = _real_valued("complex.angle")


def create(builder: Builder, real: Value, imaginary: Value) -> Value:
    return builder.value("complex.create", [real, imaginary], ir.ComplexType(real.type))
