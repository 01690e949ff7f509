"""Finds the buffers of a source, laid out as a shader sees them."""

from collections.abc import Iterator
from typing import NamedTuple

from spirvana import ir, layout
from spirvana.compiler.entries import spirv_entry_names
from spirvana.compiler.pipeline import Pipeline
from spirvana.compiler.sources import Input, to_module
from spirvana.dialects.spirv.types import PointerType, StructType
from spirvana.transforms.spirv import lower_abi
from spirvana.transforms.spirv.decorate_layout.decorate import decorate, is_descriptor_array
from spirvana.transforms.spirv.modules import STRUCT_NAMES, is_opencl


class Buffer(NamedTuple):
    name: str
    storage_class: str
    binding: tuple[int, int] | None
    """The descriptor set and the binding."""
    type: ir.Type
    member_names: dict[str, list[str]]
    """By the name of an identified struct."""


def find_buffers(source: Input, rule: str | None) -> list[Buffer]:
    """A source without a `spirv.module` is compiled first. Buffers' names are made unique."""
    layout.rule_for(rule or "vulkan", "")
    modules = [op for op in to_module(source).walk() if op.name == "spirv.module"]
    if not modules:
        keep = Pipeline(standalone=True, after_stage=lambda _, module: modules.append(module))
        keep.to_plan(source)
    modules = [module for module in modules if module.name == "spirv.module"]
    buffers: dict[str, Buffer] = {}
    for module in modules:
        lower_abi.run(module)
        decorate(module, rule, lenient=rule is None)
        owner = module.symbol_name or next(spirv_entry_names(module), "")
        for buffer in _buffers(module):
            name = f"{owner}::{buffer.name}" if owner and modules[1:] else buffer.name
            while name in buffers:
                name += "_"
            buffers[name] = buffer._replace(name=name)
    return list(buffers.values())


def _strings(attribute: ir.Attribute) -> list[str]:
    values = attribute.values if isinstance(attribute, ir.ArrayAttr) else ()
    return [value.value if isinstance(value, ir.StringAttr) else "" for value in values]


def _buffers(module: ir.Operation) -> Iterator[Buffer]:
    table = module.attributes.get(STRUCT_NAMES)
    entries = table.entries if isinstance(table, ir.DictionaryAttr) else ()
    names = {struct: _strings(strings) for struct, strings in entries}
    members = {struct: strings[1:] for struct, strings in names.items()}
    for op in module.body.ops:
        pointer = op.attr("type", ir.TypeAttr).value if op.name == "spirv.GlobalVariable" else None
        if not isinstance(pointer, PointerType):
            continue
        if pointer.storage_class not in layout.LAID_OUT_STORAGE or is_opencl(module):
            continue
        block = pointer.pointee
        block = layout.innermost(block) if is_descriptor_array(pointer) else block
        given = op.attributes.get("spirvana.name")
        name = given.value if isinstance(given, ir.StringAttr) else op.symbol_name
        if not name and isinstance(block, StructType):
            # GLSL lets a block go without an instance name.
            name = next(iter(names.get(block.name or "", ())), None)
        yield Buffer(
            name or op.symbol_name or "", pointer.storage_class, _binding(op), block, members
        )


def _binding(variable: ir.Operation) -> tuple[int, int] | None:
    group, number = (variable.attributes.get(name) for name in ("descriptor_set", "binding"))
    if isinstance(group, ir.IntegerAttr) and isinstance(number, ir.IntegerAttr):
        return group.value, number.value
    return None
