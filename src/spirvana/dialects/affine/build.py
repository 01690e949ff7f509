"""Typed builders for `affine`. The operands are the map's dimensions, then its symbols."""

from collections.abc import Sequence

from spirvana.ir import INDEX, AffineMapAttr, Builder, Value


def apply(builder: Builder, map_: AffineMapAttr, operands: Sequence[Value]) -> Value:
    return builder.value("affine.apply", operands, INDEX, map=map_)


def min_(builder: Builder, map_: AffineMapAttr, operands: Sequence[Value]) -> Value:
    return builder.value("affine.min", operands, INDEX, map=map_)


def max_(builder: Builder, map_: AffineMapAttr, operands: Sequence[Value]) -> Value:
    return builder.value("affine.max", operands, INDEX, map=map_)
