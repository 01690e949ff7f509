"""SPIR-V types, and where their components lie in memory."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

import ml_dtypes
import numpy as np

from spirvana.errors import InvalidError, UnsupportedError
from spirvana.runtime.sim.addresses import PHYSICAL
from spirvana.runtime.sim.values import DType

BOOL: DType = np.dtype(np.bool_)
BFLOAT16: DType = np.dtype(ml_dtypes.bfloat16)
POINTER: DType = np.dtype(object)
MAX_COMPONENTS = 1 << 20
# The storage classes that are held as components, not as bytes.
PRIVATE = ("Function", "Private", "Input", "UniformConstant")

Decorations: TypeAlias = dict[str, tuple[Any, ...]]
TypeKind: TypeAlias = Literal[
    "void",
    "scalar",
    "pointer",
    "vector",
    "matrix",
    "array",
    "runtime array",
    "struct",
    "cooperative matrix",
]


@dataclass(eq=False)
class DataType:
    """`parts` holds a struct's members, the element of any other composite, or the pointee.

    A cooperative matrix counts as an array of the elements that one invocation holds.
    """

    kind: TypeKind
    dtype: DType = POINTER
    parts: tuple[DataType, ...] = ()
    count: int = 0
    storage: str = ""
    shape: tuple[int, int] = (0, 0)
    use: int = 0
    decorations: Decorations = field(default_factory=dict)
    member_decorations: tuple[Decorations, ...] = ()
    width: int = field(init=False)
    """The number of scalar components."""
    placements: dict[str, Placement] = field(default_factory=dict, repr=False)
    """Of a struct, by rule. Without them, structs that repeat a member would cost exponentially."""

    def __post_init__(self) -> None:
        if self.kind in ("scalar", "pointer"):
            self.width = 1
        else:
            repeats = 1 if self.kind == "struct" else self.count
            self.width = repeats * sum(part.width for part in self.parts)

    @property
    def element(self) -> DataType:
        return self.parts[0]

    @cached_property
    def dtypes(self) -> list[DType]:
        """Of each scalar component."""
        self.check_width()
        if self.kind in ("scalar", "pointer"):
            return [self.dtype]
        dtypes = [dtype for part in self.parts for dtype in part.dtypes]
        return dtypes if self.kind == "struct" else dtypes * self.count

    def check_width(self) -> None:
        if self.width > MAX_COMPONENTS:
            raise UnsupportedError(
                f"a value of {self.width} components is past the simulator's {MAX_COMPONENTS}"
            )

    def locate(self, indices: tuple[int, ...]) -> slice:
        """The components that a path of constant indices selects."""
        start, current = 0, self
        for index in indices:
            is_struct = current.kind == "struct"
            if index >= (len(current.parts) if is_struct else current.count):
                raise InvalidError(f"index {index} is out of bounds of its {current.kind}")
            if is_struct:
                start += sum(member.width for member in current.parts[:index])
                current = current.parts[index]
            else:
                current = current.element
                start += index * current.width
        return slice(start, start + current.width)


@dataclass(eq=False)
class Placement:
    """A type as one storage class lays it out. Only a struct has `offsets`."""

    type: DataType
    size: int
    parts: tuple[Placement, ...] = ()
    offsets: tuple[int, ...] = ()
    stride: int = 0

    @cached_property
    def component_offsets(self) -> list[int]:
        self.type.check_width()
        if not self.parts or not self.type.width:
            return [0] * self.type.width
        if self.type.kind == "struct":
            pieces = list(zip(self.offsets, self.parts, strict=True))
        else:
            pieces = [(index * self.stride, self.parts[0]) for index in range(self.type.count)]
        return [start + offset for start, part in pieces for offset in part.component_offsets]

    @cached_property
    def scalar_sizes(self) -> frozenset[int]:
        if not self.parts:
            return frozenset({self.size or 1})
        return frozenset().union(*(part.scalar_sizes for part in self.parts))


def stored_size(dtype: DType) -> int:
    return 4 if dtype == BOOL else dtype.itemsize


def place(pointee: DataType, storage: str) -> Placement:
    """Lays out what a pointer of this storage class points to."""
    if storage in PRIVATE:
        return _place_densely(pointee, in_bytes=False)
    if storage == "Image" or (storage == "Workgroup" and "Block" not in pointee.decorations):
        return _place_densely(pointee, in_bytes=True)
    if storage in ("StorageBuffer", "Uniform", "PushConstant", "Workgroup", PHYSICAL):
        return _place_as_declared(pointee, {})
    raise UnsupportedError(f"the simulator has no {storage} memory")


def _place_densely(type: DataType, in_bytes: bool) -> Placement:
    if type.kind in ("scalar", "pointer"):
        return Placement(type, stored_size(type.dtype) if in_bytes else 1)
    rule = "bytes" if in_bytes else "components"
    if rule in type.placements:
        return type.placements[rule]
    parts = tuple(_place_densely(part, in_bytes) for part in type.parts)
    if type.kind != "struct":
        return Placement(type, parts[0].size * type.count, parts, stride=parts[0].size)
    offsets, end, widest = [], 0, 1
    for part in parts:
        alignment = max(part.scalar_sizes)
        offsets.append(round_up(end, alignment))
        end, widest = offsets[-1] + part.size, max(widest, alignment)
    placement = Placement(type, round_up(end, widest), parts, tuple(offsets))
    return type.placements.setdefault(rule, placement)


def _place_as_declared(type: DataType, member: Decorations) -> Placement:
    """`member` decorates the nearest enclosing struct member, where a matrix's layout is found."""
    if "declared" in type.placements:
        return type.placements["declared"]
    if type.kind == "struct":
        parts = tuple(map(_place_as_declared, type.parts, type.member_decorations))
        offsets = tuple(_required(each, "Offset") for each in type.member_decorations)
        for offset, part in zip(offsets, parts, strict=True):
            _check_alignment(offset, part)
        ends = [offset + part.size for offset, part in zip(offsets, parts, strict=True)]
        placement = Placement(type, max(ends, default=0), parts, offsets)
        return type.placements.setdefault("declared", placement)
    if type.kind in ("array", "runtime array"):
        element = _place_as_declared(type.element, member)
        return _repeat(type, element, _required(type.decorations, "ArrayStride"))
    if type.kind == "matrix":
        column = _place_densely(type.element, in_bytes=True)
        stride = _required(member, "MatrixStride")
        if "RowMajor" in member:
            return _repeat(type, _repeat(type.element, column.parts[0], stride), column.stride)
        return _repeat(type, column, stride)
    if type.dtype == POINTER and type.kind == "pointer":
        raise UnsupportedError("the simulator cannot follow logical pointers that a buffer holds")
    return _place_densely(type, in_bytes=True)


def _repeat(type: DataType, element: Placement, stride: int) -> Placement:
    _check_alignment(stride, element)
    size = (type.count - 1) * stride + element.size if type.count else 0
    return Placement(type, size, (element,), stride=stride)


def _check_alignment(distance: int, part: Placement) -> None:
    widest = max(part.scalar_sizes)
    if distance % widest:
        raise InvalidError(f"an offset or stride of {distance} misaligns scalars of {widest} bytes")


def _required(decorations: Decorations, name: str) -> int:
    if name not in decorations:
        raise InvalidError(f"a type in a buffer lacks its {name} decoration")
    return int(decorations[name][0])


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple
