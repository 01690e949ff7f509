"""The buffers and push-constant blocks that a `spirv.module` declares."""

from collections.abc import Iterator
from typing import NamedTuple

from spirvana import ir, layout
from spirvana.dialects.spirv.types import (
    STRUCT_NAMES,
    ArrayType,
    PointerType,
    RuntimeArrayType,
    StructType,
)


class BufferBlock(NamedTuple):
    name: str
    storage_class: str
    binding: tuple[int, int] | None
    """The descriptor set and the binding."""
    type: ir.Type
    member_names: dict[str, list[str]]
    """By the name of an identified struct."""


def is_descriptor_array(pointer: PointerType) -> bool:
    """Whether a variable is several buffers, each with its own memory and so with no stride."""
    return (
        pointer.storage_class in ("StorageBuffer", "Uniform")
        and isinstance(pointer.pointee, ArrayType | RuntimeArrayType)
        and isinstance(layout.innermost(pointer.pointee), StructType)
    )


def _strings(attribute: ir.Attribute) -> list[str]:
    values = attribute.values if isinstance(attribute, ir.ArrayAttr) else ()
    return [value.value if isinstance(value, ir.StringAttr) else "" for value in values]


def find_blocks(module: ir.Operation) -> Iterator[BufferBlock]:
    table = module.attributes.get(STRUCT_NAMES)
    entries = table.entries if isinstance(table, ir.DictionaryAttr) else ()
    names = {struct: _strings(strings) for struct, strings in entries}
    members = {struct: strings[1:] for struct, strings in names.items()}
    for op in module.body.ops:
        pointer = op.attr("type", ir.TypeAttr).value if op.name == "spirv.GlobalVariable" else None
        if not isinstance(pointer, PointerType):
            continue
        if pointer.storage_class not in layout.LAID_OUT_STORAGE:
            continue
        block = pointer.pointee
        block = layout.innermost(block) if is_descriptor_array(pointer) else block
        given = op.attributes.get("spirvana.name")
        name = given.value if isinstance(given, ir.StringAttr) else op.symbol_name
        if not name and isinstance(block, StructType):
            # GLSL lets a block go without an instance name.
            name = next(iter(names.get(block.name or "", ())), None)
        yield BufferBlock(
            name or op.symbol_name or "", pointer.storage_class, _binding(op), block, members
        )


def _binding(variable: ir.Operation) -> tuple[int, int] | None:
    group, number = (variable.attributes.get(name) for name in ("descriptor_set", "binding"))
    if isinstance(group, ir.IntegerAttr) and isinstance(number, ir.IntegerAttr):
        return group.value, number.value
    return None
