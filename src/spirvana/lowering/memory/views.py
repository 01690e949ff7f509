"""What a memref becomes: a buffer known at compile time, and an offset, sizes and strides."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from spirvana.errors import UnsupportedError
from spirvana.ir import (
    DYNAMIC,
    AffineBinary,
    AffineConstant,
    AffineDim,
    AffineExpr,
    AffineMapAttr,
    MemRefType,
    StridedLayoutAttr,
    Type,
    Value,
)
from spirvana.lowering.memory import addresses
from spirvana.lowering.memory.addresses import Index

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Literal

    from spirvana.lowering.context import Context
    from spirvana.lowering.memory.buffers import Buffer

    Field = Literal["offset", "size", "stride"]


class MemRef(NamedTuple):
    """Logical SPIR-V cannot choose between pointers. So where control flow chooses between
    buffers, all the candidates are listed, and `selector` holds the number of the right one."""

    buffers: tuple[Buffer, ...]
    offset: Index
    sizes: tuple[Index, ...]
    strides: tuple[Index, ...]
    selector: Value | None = None
    origin: Index = 0
    """Where MLIR has the base pointer, which `memref.view` moves. It is part of `offset`."""

    def own_offset(self, ctx: Context) -> Index:
        """As MLIR counts it, from the base pointer."""
        return addresses.add(ctx, self.offset, addresses.multiply(ctx, self.origin, -1))

    def moved_to(self, ctx: Context, origin: Index) -> MemRef:
        """For a memref whose `offset` does not include its origin yet."""
        return self._replace(offset=addresses.add(ctx, origin, self.offset), origin=origin)

    def position(self, ctx: Context, indices: Sequence[Index]) -> Index:
        """In elements from the start of the buffer."""
        position = self.offset
        for index, stride in zip(indices, self.strides, strict=True):
            position = addresses.add(ctx, position, addresses.multiply(ctx, index, stride))
        return position


def ranked(type_: Type) -> MemRefType:
    if not isinstance(type_, MemRefType):
        raise UnsupportedError(f"the rank of {type_} must be known here")
    return type_


def row_major(ctx: Context, sizes: Sequence[Index]) -> tuple[Index, ...]:
    strides: list[Index] = [1] * len(sizes)
    for axis in reversed(range(len(sizes) - 1)):
        strides[axis] = addresses.multiply(ctx, strides[axis + 1], sizes[axis + 1])
    return tuple(strides)


def strided_layout(type_: MemRefType) -> StridedLayoutAttr | None:
    """None for the identity layout."""
    layout = type_.layout
    if layout is None or isinstance(layout, StridedLayoutAttr):
        return layout
    if isinstance(layout, AffineMapAttr):
        if layout.is_identity:
            return None
        terms: dict[int | None, int | None] = {}
        if len(layout.results) == 1 and _collect_terms(layout.results[0], 1, terms):
            strides = tuple(terms.get(axis, 0) for axis in range(type_.rank))
            return StridedLayoutAttr(strides, terms.get(None, 0))
    raise UnsupportedError(f"the layout of {type_} is not a set of strides")


def _collect_terms(
    expr: AffineExpr, factor: int | None, terms: dict[int | None, int | None]
) -> bool:
    """Sums the factor of each dimension, and under None the rest. A symbolic factor is None."""
    key = expr.position if isinstance(expr, AffineDim) else None
    if isinstance(expr, AffineBinary) and _has_dimension(expr):
        if expr.kind == "+":
            return all(_collect_terms(side, factor, terms) for side in (expr.lhs, expr.rhs))
        inner, scale = (expr.lhs, expr.rhs) if _has_dimension(expr.lhs) else (expr.rhs, expr.lhs)
        return expr.kind == "*" and _collect_terms(inner, _scaled(factor, scale), terms)
    term = _scaled(factor, expr) if key is None else factor
    earlier = terms.get(key, 0)
    terms[key] = None if term is None or earlier is None else earlier + term
    return True


def _has_dimension(expr: AffineExpr) -> bool:
    return any(isinstance(part, AffineDim) for part in expr.walk())


def _scaled(factor: int | None, expr: AffineExpr) -> int | None:
    return factor * expr.value if factor is not None and isinstance(expr, AffineConstant) else None


def extent(type_: MemRefType) -> int | None:
    """The number of elements up to the last that a memref reaches, where its type says."""
    layout = strided_layout(type_)
    if not type_.is_static:
        return None
    if layout is None or not type_.count:
        return type_.count
    strides = [stride for stride in layout.strides if stride is not None]
    if layout.offset is None or len(strides) < type_.rank:
        return None
    reaches = (max(stride, 0) * (n - 1) for stride, n in zip(strides, type_.shape, strict=True))
    return layout.offset + sum(reaches) + 1


def describe(
    ctx: Context,
    type_: MemRefType,
    buffers: tuple[Buffer, ...],
    supply: Callable[[Field, int], Index],
) -> MemRef:
    """`supply` gives what the type leaves open: the offset, the sizes, then the strides."""
    layout = strided_layout(type_)
    if max((extent(type_) or 0, *type_.shape)) >> (ctx.index_width - 1):
        raise UnsupportedError(f"{type_} is too large for an index of {ctx.index_width} bits")
    offset = 0 if layout is None else layout.offset
    start = supply("offset", 0) if offset is None else offset
    sizes = tuple(supply("size", i) if n == DYNAMIC else n for i, n in enumerate(type_.shape))
    if layout is None:
        return MemRef(buffers, start, sizes, row_major(ctx, sizes))
    strides = tuple(supply("stride", i) if n is None else n for i, n in enumerate(layout.strides))
    return MemRef(buffers, start, sizes, strides)


def open_fields(type_: MemRefType) -> list[tuple[Field, int]]:
    """What `describe` asks for, in its order."""
    layout = strided_layout(type_) or StridedLayoutAttr(())
    fields: list[tuple[Field, int]] = [("offset", 0)] if layout.offset is None else []
    fields += [("size", axis) for axis, size in enumerate(type_.shape) if size == DYNAMIC]
    return fields + [("stride", axis) for axis, n in enumerate(layout.strides) if n is None]


def field_of(memref: MemRef, field: Field, axis: int) -> Index:
    if field == "offset":
        return memref.offset
    return (memref.sizes if field == "size" else memref.strides)[axis]


def open_values(ctx: Context, type_: MemRefType, memref: MemRef) -> list[Value]:
    return [addresses.value(ctx, field_of(memref, *field)) for field in open_fields(type_)]
