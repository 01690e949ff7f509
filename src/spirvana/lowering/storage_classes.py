"""`map-memref-spirv-storage-class`: spells each memref's memory space as a storage class."""

from __future__ import annotations

from spirvana import target
from spirvana.dialects.spirv.enums import enum
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.ir import (
    Attribute,
    FunctionType,
    MemRefType,
    Operation,
    Type,
    TypeAttr,
    UnrankedMemRefType,
)
from spirvana.lowering.memory.buffers import storage_class

Spaces = set[Attribute | None]


def run(module: Operation, *, client_api: str = "vulkan") -> None:
    """A target that the IR declares decides before `client_api`."""
    if client_api not in ("vulkan", "opencl"):
        raise InvalidError(f"client-api must be vulkan or opencl, not '{client_api}'")
    # MLIR accepts this op with no other memory space than `gpu`'s own.
    shared = (op for op in module.walk() if op.name == "gpu.dynamic_shared_memory")
    kept = {op.result.type_as(MemRefType).memory_space for op in shared}
    _map_op(module, client_api == "opencl", kept)


def _map_op(op: Operation, opencl: bool, kept: Spaces) -> None:
    if op.regions and op.name.endswith(("module", ".func")) and (declared := target.find(op)):
        opencl = declared.is_opencl
    blocks = [block for region in op.regions for block in region.blocks]
    try:
        for value in (*op.results, *(value for block in blocks for value in block.arguments)):
            value.type = _map_type(value.type, opencl, kept)
        for name, attribute in op.attributes.items():
            if isinstance(attribute, TypeAttr):
                op.attributes[name] = TypeAttr(_map_type(attribute.value, opencl, kept))
    except UnsupportedError as error:
        raise op.unsupported(f"cannot be lowered: {error}") from None
    for block in blocks:
        for inner in block.ops:
            _map_op(inner, opencl, kept)


def _map_type(type_: Type, opencl: bool, kept: Spaces) -> Type:
    if isinstance(type_, FunctionType):
        inputs, results = (
            tuple(_map_type(each, opencl, kept) for each in part)
            for part in (type_.inputs, type_.results)
        )
        return FunctionType(inputs, results)
    if isinstance(type_, MemRefType | UnrankedMemRefType) and type_.memory_space not in kept:
        storage = storage_class(type_.memory_space, opencl)
        return type_.replace(memory_space=enum("StorageClass", storage))
    return type_
