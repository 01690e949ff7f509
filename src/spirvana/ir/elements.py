"""Attributes that hold arrays: `dense<…>` and `dense_resource<…>`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from spirvana.ir.attributes import Attribute, FloatAttr, IntegerAttr, scalar_from_bits, spell_name
from spirvana.ir.location import InvalidIRError, Location
from spirvana.ir.types import I1, ComplexType, ShapedType, Type, byte_size, comma, numpy_dtype

if TYPE_CHECKING:
    from collections.abc import Iterable

    import numpy as np

    Buffer = bytes | bytearray | memoryview | np.ndarray[Any, Any]

Scalar = IntegerAttr | FloatAttr
Bytes = bytes | memoryview
"""A `memoryview` here is flat and read-only, with one byte for each item."""

_MOST_DECIMAL_ELEMENTS = 100


def as_bytes(data: Buffer) -> Bytes:
    """The same memory, seen as read-only bytes. It must be contiguous and in row-major order."""
    if isinstance(data, bytes):
        return data
    if not isinstance(data, bytearray | memoryview):
        # The buffer protocol has no format for bf16 and the 8-bit floats.
        data = data.ravel().view("uint8").data
    view = memoryview(data)
    return view.toreadonly().cast("B") if view.nbytes else b""


def _repeats_first_element(data: Bytes, size: int) -> bool:
    first = bytes(data[:size])
    if data[-size:] != first:
        return False
    if isinstance(data, bytes):
        return data.count(first) * size == len(data)
    return data[size:] == data[:-size]


class DenseElementsAttr(Attribute):
    """Little-endian elements of `byte_size` each, in row-major order; only one for a splat.

    `data` may be given as any contiguous buffer. It is not copied, so it must not change.
    """

    type: ShapedType
    data: Bytes

    def __new__(cls, type: ShapedType, data: Buffer) -> Self:
        # Weights are not interned, so that they are freed with their module.
        data, size = as_bytes(data), byte_size(type.element)
        if len(data) > size and _repeats_first_element(data, size):
            data = bytes(data[:size])
        instance = object.__new__(cls)
        vars(instance).update(type=type, data=data)
        return instance

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DenseElementsAttr) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.type, len(self.data), bytes(self.data[:64])))

    @property
    def is_splat(self) -> bool:
        return len(self.data) == byte_size(self.type.element)

    def scalars(self) -> list[Scalar]:
        """What is stored: one element for a splat, and two scalars for each complex number."""
        part = scalar_part(self.type.element)
        size = byte_size(part)
        chunks = (self.data[i : i + size] for i in range(0, len(self.data), size))
        return [scalar_from_bits(int.from_bytes(chunk, "little"), part) for chunk in chunks]

    def integers(self) -> list[int]:
        """Every element of a short array of integers."""
        numbers = [int(scalar.value) for scalar in self.scalars()]
        return numbers * self.type.count if self.is_splat else numbers

    def array(self) -> np.ndarray[Any, Any]:
        """A read-only view; a splat takes no memory."""
        import numpy as np

        flat = np.frombuffer(self.data, numpy_dtype(self.type.element))
        if self.is_splat:
            return np.broadcast_to(flat.reshape(()), self.type.shape)
        return flat.reshape(self.type.shape)

    def literal(self) -> str:
        is_long = not self.is_splat and self.type.count > _MOST_DECIMAL_ELEMENTS
        if is_long and self.type.element is not I1:
            return f'dense<"0x{self.data.hex().upper()}">'
        items = [scalar.literal() for scalar in self.scalars()]
        if isinstance(self.type.element, ComplexType):
            items = [f"({re},{im})" for re, im in zip(items[::2], items[1::2], strict=True)]
        if len(items) > 1:
            for size in reversed(self.type.shape):
                items = [f"[{comma(items[i : i + size])}]" for i in range(0, len(items), size)]
        return f"dense<{''.join(items)}>"

    def __str__(self) -> str:
        return f"{self.literal()} : {self.type}"


class Resource:
    """A named blob, such as a model's weights. Clones of a module share it.

    `data` is not copied, so it must not change. It is None until a file's `dialect_resources`,
    which come after their uses, have been read, and stays so if the file leaves the blob out.
    """

    def __init__(self, name: str, data: Buffer | None = None, alignment: int = 1) -> None:
        self.name = name
        self.alignment = alignment
        self.data: Bytes | None = None if data is None else as_bytes(data)


class DenseResourceAttr(Attribute):
    type: ShapedType
    resource: Resource

    def __new__(cls, type: ShapedType, resource: Resource) -> Self:
        instance = object.__new__(cls)
        vars(instance).update(type=type, resource=resource)
        return instance

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DenseResourceAttr) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.type, self.resource))

    def elements(self, location: Location) -> DenseElementsAttr:
        """As in MLIR, a resource that is missing or of the wrong size is a fault only when used."""
        data, size = self.resource.data, self.type.count * byte_size(self.type.element)
        if data is None or len(data) != size:
            found = "is not in the file" if data is None else f"has {len(data)}"
            message = (
                f"{self.type} needs {size} bytes, but the resource '{self.resource.name}' {found}"
            )
            raise InvalidIRError(location, message)
        return DenseElementsAttr(self.type, data)

    def literal(self) -> str:
        return f"dense_resource<{spell_name(self.resource.name)}>"

    def __str__(self) -> str:
        return f"{self.literal()} : {self.type}"


def scalar_part(element: Type) -> Type:
    return element.element if isinstance(element, ComplexType) else element


def dense_attr(type_: ShapedType, scalars: Iterable[Scalar]) -> DenseElementsAttr:
    """All the elements, or one for a splat."""
    size = byte_size(scalar_part(type_.element))
    mask = (1 << 8 * size) - 1
    words = (s.bits if isinstance(s, FloatAttr) else s.value & mask for s in scalars)
    return DenseElementsAttr(type_, b"".join(word.to_bytes(size, "little") for word in words))


def resource_attr(name: str, type_: ShapedType, data: Buffer) -> DenseResourceAttr:
    """`dense_resource<name>` over the caller's own memory. Names must differ within a module."""
    return DenseResourceAttr(type_, Resource(name, data, byte_size(scalar_part(type_.element))))


def attribute_type(attribute: Attribute) -> Type | None:
    """The type of a typed attribute."""
    type_ = getattr(attribute, "type", None)
    return type_ if isinstance(type_, Type) else None
