"""Parses the builtin types that take parameters; each function starts after the keyword."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from spirvana.ir.affine import AffineMapAttr
from spirvana.ir.attributes import Attribute, IntegerAttr, StridedLayoutAttr
from spirvana.ir.limits import MAX_RANK
from spirvana.ir.types import (
    DYNAMIC,
    ComplexType,
    FloatType,
    FunctionType,
    IndexType,
    IntegerType,
    MemRefType,
    NoneType,
    TensorType,
    TupleType,
    Type,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
)

if TYPE_CHECKING:
    from collections.abc import Callable

    from spirvana.ir.text.parse_attributes import AttributeParser

_SIZE = re.compile(r"(\?|[0-9]{1,18})\s*x")
_VECTOR_SIZE = re.compile(r"(?:([0-9]{1,18})|\[\s*([0-9]{1,18})\s*\])\s*x")
_UNRANKED = re.compile(r"\*\s*x")
_NO_ELEMENTS = (FunctionType, NoneType, TupleType, TensorType, UnrankedTensorType)


def _check_rank(parser: AttributeParser, rank: int) -> None:
    if rank > MAX_RANK:
        raise parser.error(f"a shape may have at most {MAX_RANK} dimensions")


def parse_shape(parser: AttributeParser) -> tuple[int, ...]:
    """`4x?x`, up to the element type."""
    sizes = []
    while size := parser.match(_SIZE):
        sizes.append(DYNAMIC if size.group(1) == "?" else int(size.group(1)))
        _check_rank(parser, len(sizes))
    return tuple(sizes)


def _element(parser: AttributeParser, container: str, accepts: Callable[[Type], bool]) -> Type:
    start = parser.position
    element = parser.type()
    if not accepts(element):
        raise parser.error(f"{element} cannot be the element of a {container}", start)
    return element


def _is_element(type_: Type) -> bool:
    return not isinstance(type_, _NO_ELEMENTS)


def _tensor(parser: AttributeParser) -> Type:
    if parser.match(_UNRANKED):
        return UnrankedTensorType(_element(parser, "tensor", _is_element))
    shape, element = parse_shape(parser), _element(parser, "tensor", _is_element)
    return TensorType(shape, element, parser.attribute() if parser.accept(",") else None)


def _memref(parser: AttributeParser) -> Type:
    ranked = not parser.match(_UNRANKED)
    shape = parse_shape(parser) if ranked else ()
    element = _element(parser, "memref", _is_element)
    layout: Attribute | None = None
    space: Attribute | None = None
    while space is None and parser.accept(","):
        start, extra = parser.position, parser.attribute()
        if not isinstance(extra, StridedLayoutAttr | AffineMapAttr):
            space = extra
            continue
        rank = extra.dims if isinstance(extra, AffineMapAttr) else len(extra.strides)
        if not ranked or rank != len(shape):
            raise parser.error("the layout must have one entry for each dimension", start)
        layout = None if isinstance(extra, AffineMapAttr) and extra.is_identity else extra
    if isinstance(space, IntegerAttr) and space.value == 0:
        space = None
    return (
        MemRefType(shape, element, layout, space) if ranked else UnrankedMemRefType(element, space)
    )


def _vector(parser: AttributeParser) -> Type:
    shape: list[int] = []
    scalable = []
    while size := parser.match(_VECTOR_SIZE):
        if size.group(2):
            scalable.append(len(shape))
        shape.append(int(size.group(1) or size.group(2)))
        _check_rank(parser, len(shape))
        if not shape[-1]:
            raise parser.error("the sizes of a vector must be positive", size.start())
    scalars = (IntegerType, IndexType, FloatType)
    element = _element(parser, "vector", lambda t: isinstance(t, scalars) or str(t)[0] == "!")
    return VectorType(tuple(shape), element, tuple(scalable))


def _complex(parser: AttributeParser) -> Type:
    return ComplexType(
        _element(parser, "complex", lambda t: isinstance(t, IntegerType | FloatType))
    )


def _tuple(parser: AttributeParser) -> Type:
    return TupleType(() if parser.at(">") else tuple(parser.separated(parser.type)))


BRACKETED_TYPES: dict[str, Callable[[AttributeParser], Type]] = {
    "tensor": _tensor,
    "memref": _memref,
    "vector": _vector,
    "complex": _complex,
    "tuple": _tuple,
}
"""Readers of what stands between `<` and `>`."""
