"""MLIR's builtin types."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from spirvana.ir.interning import Interned
from spirvana.scalars.dtypes import DTYPES

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    import numpy as np

    from spirvana.ir.attributes import Attribute

DYNAMIC = -1
"""The size that `?` stands for in a shape."""

# Width, and the name of the NumPy or ml_dtypes type. No array holds the last three.
FLOAT_FORMATS = {
    **{name: (each.width, each.numpy) for name, each in DTYPES.items() if each.kind == "float"},
    "tf32": (19, ""),
    "f80": (80, ""),
    "f128": (128, ""),
}


class Type(Interned):
    """`str` gives the MLIR spelling."""


class IntegerType(Type):
    width: int
    signedness: str = ""  # "", "s" or "u"

    def __str__(self) -> str:
        return f"{self.signedness}i{self.width}"


class IndexType(Type):
    def __str__(self) -> str:
        return "index"


class FloatType(Type):
    name: str

    @property
    def width(self) -> int:
        return FLOAT_FORMATS[self.name][0]

    def __str__(self) -> str:
        return self.name


class NoneType(Type):
    def __str__(self) -> str:
        return "none"


class ComplexType(Type):
    element: Type

    def __str__(self) -> str:
        return f"complex<{self.element}>"


class TupleType(Type):
    elements: tuple[Type, ...]

    def __str__(self) -> str:
        return f"tuple<{comma(self.elements)}>"


class FunctionType(Type):
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]

    def __str__(self) -> str:
        return f"({comma(self.inputs)}) -> {result_list(self.results)}"


class ShapedType(Type):
    shape: tuple[int, ...]
    element: Type

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def is_static(self) -> bool:
        return DYNAMIC not in self.shape

    @property
    def count(self) -> int:
        """The number of elements of a static shape."""
        return math.prod(self.shape)

    def _spell(self, keyword: str, *extras: Attribute | None) -> str:
        sizes = "".join("?x" if size == DYNAMIC else f"{size}x" for size in self.shape)
        tail = "".join(f", {extra.without_default_type()}" for extra in extras if extra is not None)
        return f"{keyword}<{sizes}{self.element}{tail}>"


class VectorType(ShapedType):
    scalable: tuple[int, ...] = ()  # The positions of the dimensions written as `[4]`.

    def __str__(self) -> str:
        sizes = (f"[{n}]x" if i in self.scalable else f"{n}x" for i, n in enumerate(self.shape))
        return f"vector<{''.join(sizes)}{self.element}>"


class TensorType(ShapedType):
    encoding: Attribute | None = None

    def __str__(self) -> str:
        return self._spell("tensor", self.encoding)


class MemRefType(ShapedType):
    layout: Attribute | None = None  # None is the identity layout.
    memory_space: Attribute | None = None

    def __str__(self) -> str:
        return self._spell("memref", self.layout, self.memory_space)


class UnrankedTensorType(Type):
    element: Type

    def __str__(self) -> str:
        return f"tensor<*x{self.element}>"


class UnrankedMemRefType(Type):
    element: Type
    memory_space: Attribute | None = None

    def __str__(self) -> str:
        space = f", {self.memory_space.without_default_type()}" if self.memory_space else ""
        return f"memref<*x{self.element}{space}>"


class OpaqueType(Type):
    """A type of a dialect that we do not know, kept as it was written."""

    text: str

    def __str__(self) -> str:
        return self.text


I1, I8, I16, I32, I64 = (IntegerType(width) for width in (1, 8, 16, 32, 64))
F16, BF16, F32, F64 = (FloatType(name) for name in ("f16", "bf16", "f32", "f64"))
INDEX = IndexType()
NONE = NoneType()


def comma(items: Iterable[object]) -> str:
    return ", ".join([str(item) for item in items])


def result_list(types: Sequence[Type]) -> str:
    """What follows `->`: parentheses are left out where that is unambiguous."""
    bare = len(types) == 1 and not isinstance(types[0], FunctionType)
    return str(types[0]) if bare else f"({comma(types)})"


def element_type(type_: Type) -> Type:
    """The element type of a container, or the type itself."""
    if isinstance(type_, ShapedType | UnrankedTensorType | UnrankedMemRefType):
        return type_.element
    return type_


def with_element(type_: Type, element: Type) -> Type:
    """The same container around another element type; for a scalar, that type."""
    return element if element_type(type_) is type_ else type_.replace(element=element)


def byte_size(type_: Type) -> int:
    """The bytes of one scalar in host memory: a power of two, and 1 for `i1`."""
    if isinstance(type_, ComplexType):
        return 2 * byte_size(type_.element)
    width = type_.width if isinstance(type_, IntegerType | FloatType) else 64
    size = 1
    while size * 8 < width:
        size *= 2
    return size


def dtype_name(type_: Type) -> str:
    """The name of the NumPy type that holds a scalar, or "" if there is none."""
    if isinstance(type_, FloatType):
        return FLOAT_FORMATS[type_.name][1]
    bits = 8 * byte_size(type_)
    if isinstance(type_, ComplexType):
        return f"complex{bits}" if type_.element in (F32, F64) else ""
    if isinstance(type_, IntegerType) and bits <= 64:
        if type_.width == 1:
            return "bool"
        return f"uint{bits}" if type_.signedness == "u" else f"int{bits}"
    return "int64" if type_ is INDEX else ""


def numpy_dtype(type_: Type) -> np.dtype[Any]:
    import numpy as np

    if isinstance(type_, FloatType) and type_ not in (F16, F32, F64):
        import ml_dtypes  # noqa: F401  (teaches NumPy the name, but takes up to a second)
    return np.dtype(dtype_name(type_))
