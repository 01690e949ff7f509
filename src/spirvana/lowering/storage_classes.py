"""`map-memref-spirv-storage-class`: spells each memref's memory space as a storage class."""

from __future__ import annotations

from spirvana import target
from spirvana.dialects.spirv.enums import enum
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.ir import FunctionType, MemRefType, Operation, Type, TypeAttr, UnrankedMemRefType
from spirvana.lowering.buffers import storage_class


def run(module: Operation, *, client_api: str = "vulkan") -> None:
    """A target that the IR declares decides before `client_api`."""
    if client_api not in ("vulkan", "opencl"):
        raise InvalidError(f"client-api must be vulkan or opencl, not '{client_api}'")
    _map_op(module, client_api == "opencl")


def _map_op(op: Operation, opencl: bool) -> None:
    if op.regions and op.name.endswith(("module", ".func")) and (declared := target.find(op)):
        opencl = declared.is_opencl
    blocks = [block for region in op.regions for block in region.blocks]
    try:
        for value in (*op.results, *(value for block in blocks for value in block.arguments)):
            value.type = _map_type(value.type, opencl)
        for name, attribute in op.attributes.items():
            if isinstance(attribute, TypeAttr):
                op.attributes[name] = TypeAttr(_map_type(attribute.value, opencl))
    except UnsupportedError as error:
        raise op.unsupported(f"cannot be lowered: {error}") from None
    for block in blocks:
        for inner in block.ops:
            _map_op(inner, opencl)


def _map_type(type_: Type, opencl: bool) -> Type:
    if isinstance(type_, FunctionType):
        inputs = tuple(_map_type(each, opencl) for each in type_.inputs)
        return FunctionType(inputs, tuple(_map_type(each, opencl) for each in type_.results))
    if isinstance(type_, MemRefType | UnrankedMemRefType):
        storage = storage_class(type_.memory_space, opencl)
        return type_.replace(memory_space=enum("StorageClass", storage))
    return type_
