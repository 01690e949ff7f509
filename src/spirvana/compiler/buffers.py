"""Finds the buffers of a source, laid out as a shader sees them."""

from spirvana import layout
from spirvana.compiler.entries import spirv_entry_names
from spirvana.compiler.pipeline import Pipeline
from spirvana.compiler.sources import Input, to_module
from spirvana.layout.blocks import BufferBlock, find_blocks
from spirvana.transforms.spirv import lower_abi
from spirvana.transforms.spirv.decorate_layout.decorate import decorate
from spirvana.transforms.spirv.modules import is_opencl


def find_buffers(source: Input, rule: str | None) -> list[BufferBlock]:
    """A source without a `spirv.module` is compiled first. Buffers' names are made unique."""
    layout.rule_for(rule or "vulkan", "")
    modules = [op for op in to_module(source).walk() if op.name == "spirv.module"]
    if not modules:
        keep = Pipeline(standalone=True, after_stage=lambda _, module: modules.append(module))
        keep.to_plan(source)
    modules = [module for module in modules if module.name == "spirv.module"]
    buffers: dict[str, BufferBlock] = {}
    for module in modules:
        lower_abi.run(module)
        decorate(module, rule, lenient=rule is None)
        owner = module.symbol_name or next(spirv_entry_names(module), "")
        if is_opencl(module):
            continue
        for buffer in find_blocks(module):
            name = f"{owner}::{buffer.name}" if owner and modules[1:] else buffer.name
            while name in buffers:
                name += "_"
            buffers[name] = buffer._replace(name=name)
    return list(buffers.values())
