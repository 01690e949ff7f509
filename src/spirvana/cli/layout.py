"""`spirvana layout`."""

from argparse import Namespace
from collections.abc import Iterator

from spirvana import ir
from spirvana.cli.files import read_input
from spirvana.cli.tables import format_table, printable
from spirvana.compiler.buffers import find_buffers
from spirvana.dialects.spirv.types import (
    ArrayType,
    MatrixType,
    PointerType,
    RuntimeArrayType,
    StructType,
)
from spirvana.layout import innermost, size_of
from spirvana.layout.blocks import BufferBlock
from spirvana.layout.dtypes import member_names, numpy_dtype
from spirvana.layout.rules import NO_MATRIX, MatrixLayout, matrix_layout

_HEADER = ("offset", "size", "stride", "padding", "member", "type")


def run(options: Namespace) -> None:
    buffers = find_buffers(read_input(options.file), options.rule)
    print("\n\n".join(map(_describe, buffers)) or "There are no buffers.")


def _describe(buffer: BufferBlock) -> str:
    place = ", set {}, binding {}".format(*buffer.binding) if buffer.binding else ""
    title = f"{printable(buffer.name)}: {buffer.storage_class}{place}, {size_of(buffer.type)} bytes"
    if isinstance(buffer.type, StructType):
        rows = list(_member_rows(buffer, buffer.type, "", 0, 0))
    else:
        rows = list(_rows(buffer, buffer.type, buffer.name, 0, 0, NO_MATRIX))
    if any("[]" in row[-1] for row in rows):
        title += " and a runtime array"
    dtype = numpy_dtype(buffer.type, 1, buffer.member_names)
    return f"{title}\n{format_table(_HEADER, rows, '>>>><<')}\nNumPy: np.{dtype!r}"


def _member_rows(
    buffer: BufferBlock, struct: StructType, prefix: str, base: int, end: int
) -> Iterator[list[str]]:
    """`end` is where the next element begins, if the struct is in an array."""
    names = member_names(struct, buffer.member_names)
    order = sorted(range(len(names)), key=struct.offsets.__getitem__)
    following = [*(base + struct.offsets[index] for index in order[1:]), end]
    for index, limit in zip(order, following, strict=False):
        member, offset = struct.members[index], base + struct.offsets[index]
        matrices = matrix_layout(struct, index)
        yield from _rows(buffer, member, prefix + names[index], offset, limit, matrices)


def _rows(
    buffer: BufferBlock, type_: ir.Type, name: str, offset: int, limit: int, matrices: MatrixLayout
) -> Iterator[list[str]]:
    """One row, then those of the struct inside. Padding runs to `limit`, the next member."""
    size, element = size_of(type_, matrices), innermost(type_)
    strides, counts, inner = [], "", type_
    while isinstance(inner, ArrayType | RuntimeArrayType):
        strides.append(inner.stride)
        counts += f"[{inner.count if isinstance(inner, ArrayType) else ''}]"
        inner = inner.element
    next_element = offset + strides[-1] if strides else 0
    path = f"{name}{'[0]' * len(strides)}."
    if isinstance(element, MatrixType):
        strides.append(matrices.stride)
    padding = max(limit - offset - size, 0)
    yield [
        str(offset),
        "" if isinstance(type_, RuntimeArrayType) else str(size),
        ", ".join(map(str, strides)),
        str(padding or ""),
        name,
        _spell(element, matrices) + counts,
    ]
    if isinstance(element, StructType):
        yield from _member_rows(buffer, element, path, offset, next_element)


def _spell(type_: ir.Type, matrices: MatrixLayout) -> str:
    if isinstance(type_, MatrixType):
        return f"{'row' if matrices.row_major else 'column'}-major {type_}"
    if isinstance(type_, PointerType):
        return "pointer"
    return "struct" if isinstance(type_, StructType) else str(type_)
