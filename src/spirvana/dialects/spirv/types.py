"""The dialect's types. Scalars and vectors are the builtin ones, and void is `none`."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from spirvana import spec
from spirvana.dialects.spirv.enums import MLIR_ENUMS, snake_case, spelling
from spirvana.ir import DYNAMIC, Attribute, ShapedType, SymbolRefAttr, Type, VectorType
from spirvana.ir.attributes import spell_name
from spirvana.ir.types import comma

if TYPE_CHECKING:
    from collections.abc import Iterable

# On a module: for each identified struct, its name in the binary and then those of its members.
STRUCT_NAMES = "spirvana.struct_names"

IMAGE_FLAGS = (
    "image_depth_info",
    "image_arrayed_info",
    "image_sampling_info",
    "image_sampler_use_info",
)
"""The enums that spell an image's four numbers."""


class SpirvType(Type):
    """Any type of this dialect."""


def _stride(stride: int) -> str:
    return f", stride={stride}" if stride else ""


def _symbol(key: str, name: str | None) -> str:
    return "" if name is None else f", {key}={SymbolRefAttr(name)}"


class PointerType(SpirvType):
    pointee: Type
    storage_class: str
    stride: int = 0  # ArrayStride, for PtrAccessChain; 0 means none.

    def __str__(self) -> str:
        storage_class = spelling("StorageClass", self.storage_class)
        return f"!spirv.ptr<{self.pointee}, {storage_class}{_stride(self.stride)}>"


class ArrayType(SpirvType):
    element: Type
    count: int
    stride: int = 0
    length: str | None = None  # The specialization constant of which `count` is the default.

    def __str__(self) -> str:
        extras = _stride(self.stride) + _symbol("length", self.length)
        return f"!spirv.array<{self.count} x {self.element}{extras}>"


class RuntimeArrayType(SpirvType):
    element: Type
    stride: int = 0

    def __str__(self) -> str:
        return f"!spirv.rtarray<{self.element}{_stride(self.stride)}>"


class MatrixType(SpirvType):
    column: VectorType
    count: int

    @property
    def rows(self) -> int:
        return self.column.count

    @property
    def element(self) -> Type:
        return self.column.element

    def __str__(self) -> str:
        return f"!spirv.matrix<{self.count} x {self.column}>"


class Decoration(NamedTuple):
    """Of a struct or a member. Several parameters make an array."""

    name: str
    value: int | Attribute | None = None

    def __str__(self) -> str:
        name, value = spelling("Decoration", self.name), self.value
        return name if value is None else f"{name}={value}"


class StructRef(SpirvType):
    """Inside an identified struct's members, that struct itself."""

    name: str

    def __str__(self) -> str:
        return f"!spirv.struct<{spell_name(self.name)}>"


class StructType(SpirvType):
    """Make one with `struct`, which gives equal structs equal fields."""

    members: tuple[Type, ...]
    offsets: tuple[int, ...] = ()
    member_decorations: tuple[tuple[Decoration, ...], ...] = ()
    decorations: tuple[Decoration, ...] = ()
    name: str | None = None

    def member(self, index: int) -> Type:
        """A member's type as it is outside the struct, with no `StructRef` left open."""
        member = self.members[index]
        if self.name is None or not _is_recursive(member):
            return member
        return _unfolded_member(self, index)

    def decorations_of(self, index: int) -> tuple[Decoration, ...]:
        return self.member_decorations[index] if self.member_decorations else ()

    def _spell_member(self, index: int) -> str:
        notes = [*self.offsets[index : index + 1], *self.decorations_of(index)]
        return f"{self.members[index]} [{comma(notes)}]" if notes else str(self.members[index])

    def __str__(self) -> str:
        name = [] if self.name is None else [spell_name(self.name)]
        members = comma(map(self._spell_member, range(len(self.members))))
        return f"!spirv.struct<{comma([*name, f'({members})', *self.decorations])}>"


def _in_order(decorations: Iterable[Decoration]) -> tuple[Decoration, ...]:
    return tuple(sorted(decorations, key=lambda d: spec.enumerant("Decoration", d.name).value))


def struct(
    members: Iterable[Type],
    offsets: Iterable[int] = (),
    member_decorations: Iterable[Iterable[Decoration]] = (),
    decorations: Iterable[Decoration] = (),
    name: str | None = None,
) -> StructType:
    def arrange(each: Iterable[Decoration]) -> tuple[Decoration, ...]:
        """As in MLIR, only a struct that is known by its fields has its decorations sorted."""
        return _in_order(each) if name is None else tuple(each)

    per_member = tuple(map(arrange, member_decorations))
    per_member = per_member if any(per_member) else ()
    return StructType(tuple(members), tuple(offsets), per_member, arrange(decorations), name)


@cache
def _is_recursive(type_: Type) -> bool:
    if isinstance(type_, StructType):
        return any(map(_is_recursive, type_.members))
    if isinstance(type_, PointerType):
        return _is_recursive(type_.pointee)
    if isinstance(type_, ArrayType | RuntimeArrayType):
        return _is_recursive(type_.element)
    return isinstance(type_, StructRef)


@cache
def _unfolded_member(outer: StructType, index: int) -> Type:
    assert outer.name is not None
    return _unfold(outer.members[index], {outer.name: outer}, frozenset())


def _unfold(type_: Type, bodies: dict[str, StructType], enclosing: frozenset[str]) -> Type:
    """The one spelling of a recursive type: each struct in full, except inside itself."""
    if isinstance(type_, StructRef) and type_.name not in enclosing:
        type_ = bodies.get(type_.name, type_)
    if not _is_recursive(type_):
        return type_
    if isinstance(type_, PointerType):
        return type_.replace(pointee=_unfold(type_.pointee, bodies, enclosing))
    if isinstance(type_, ArrayType | RuntimeArrayType):
        return type_.replace(element=_unfold(type_.element, bodies, enclosing))
    if not isinstance(type_, StructType):
        return type_
    if type_.name is not None:
        if type_.name in enclosing:
            return StructRef(type_.name)
        bodies, enclosing = {**bodies, type_.name: type_}, enclosing | {type_.name}
    return type_.replace(members=tuple(_unfold(m, bodies, enclosing) for m in type_.members))


class CooperativeMatrixType(ShapedType, SpirvType):
    """The symbols name specialization constants of which `shape` holds the defaults."""

    scope: str
    use: str  # MatrixA, MatrixB or MatrixAcc.
    rows_symbol: str | None = None
    columns_symbol: str | None = None

    @property
    def rows(self) -> int:
        return self.shape[0]

    @property
    def columns(self) -> int:
        return self.shape[1]

    def __str__(self) -> str:
        symbols = _symbol("rows", self.rows_symbol) + _symbol("columns", self.columns_symbol)
        matrix = f"{self.rows}x{self.columns}x{self.element}"
        return f"!spirv.coopmatrix<{matrix}, {self.scope}, {self.use}{symbols}>"


class TensorArmType(ShapedType, SpirvType):
    """An empty shape means that the rank is unknown."""

    @property
    def is_static(self) -> bool:
        return bool(self.shape) and DYNAMIC not in self.shape

    def __str__(self) -> str:
        if not self.shape:
            return f"!spirv.arm.tensor<*x{self.element}>"
        return self._spell("!spirv.arm.tensor")


class ImageType(SpirvType):
    """The numbers are those of OpTypeImage."""

    sampled_type: Type
    dim: str
    depth: int
    arrayed: int
    multisampled: int
    sampled: int
    format: str
    access: str | None = None

    def __str__(self) -> str:
        numbers = (self.depth, self.arrayed, self.multisampled, self.sampled)
        flags = [MLIR_ENUMS[flag][n] for flag, n in zip(IMAGE_FLAGS, numbers, strict=True)]
        parts = [self.sampled_type, spelling("Dim", self.dim), *flags, self.format, self.access]
        return f"!spirv.image<{comma(filter(None, parts))}>"


class SampledImageType(SpirvType):
    image: ImageType

    def __str__(self) -> str:
        # MLIR refuses a sampled buffer image, which SPIR-V allows before version 1.6.
        mnemonic = "sampled_buffer" if self.image.dim == "Buffer" else "sampled_image"
        return f"!spirv.{mnemonic}<{self.image}>"


def opaque_mnemonic(opcode: str) -> str:
    return snake_case(opcode.removeprefix("OpType"))


class GrammarType(SpirvType):
    """Any other type instruction, with operands as in `spirv.mlir.instruction`."""

    opcode: str
    operands: tuple[Attribute, ...] = ()

    def __str__(self) -> str:
        operands = f"<{comma(self.operands)}>" if self.operands else ""
        return f"!spirv.{opaque_mnemonic(self.opcode)}{operands}"


def element_count(composite: Type) -> int | None:
    """None for what is no composite, or has no fixed number of parts."""
    if isinstance(composite, StructType):
        return len(composite.members)
    if isinstance(composite, ArrayType):
        return composite.count if composite.length is None else None
    if isinstance(composite, VectorType | MatrixType):
        return composite.count
    return composite.count if isinstance(composite, TensorArmType) and composite.is_static else None


def element_type(composite: Type, index: int) -> Type:
    """What one index selects in a composite."""
    if isinstance(composite, StructType):
        return composite.member(index)
    if isinstance(composite, MatrixType):
        return composite.column
    assert isinstance(composite, ArrayType | RuntimeArrayType | ShapedType), "no composite"
    return composite.element
