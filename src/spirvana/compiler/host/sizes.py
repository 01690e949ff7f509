"""Refuses a buffer that the target cannot hold or bind, if its size is known when compiling."""

import math
from collections.abc import Sequence

from spirvana import ir, target
from spirvana.compiler.host.context import HostContext, vector_shape
from spirvana.plan import ITEM_SIZES, Expr

_VIEWS = frozenset(
    f"memref.{name}"
    for name in ("cast", "reinterpret_cast", "subview", "collapse_shape", "expand_shape", "view")
)


def byte_size(context: HostContext, type_: ir.MemRefType, sizes: Sequence[Expr]) -> int:
    """0 if it is not known."""
    known = [size if isinstance(size, int) and size > 0 else 0 for size in sizes]
    return math.prod([*known, *vector_shape(type_.element)]) * ITEM_SIZES[context.dtype(type_)]


def check_allocation(op: ir.Operation, what: str, size: int) -> None:
    if size > (limit := target.lookup(op).max_allocation_size):
        raise ir.UnsupportedIRError(
            op.location,
            f"{what} has {size:,} bytes, past the target's limit of {limit:,} for one array "
            "(maxMemoryAllocationSize); split it, or compile for a device that allows more",
        )


def check_bindings(
    context: HostContext, kernel: ir.Operation, buffers: Sequence[ir.Value], binding_count: int
) -> None:
    """Without addresses, a buffer past the limit for one binding takes several bindings."""
    device = target.lookup(kernel)
    if {"PhysicalStorageBufferAddresses", "Int64"} <= device.capabilities:
        return
    window = 1 << device.max_buffer_size.bit_length() - 1
    sizes = {root: _size_of(context, root) for root in map(_root, buffers)}
    large = [root for root in map(_root, buffers) if sizes[root] > device.max_buffer_size]
    needed = binding_count + sum((sizes[root] - 1) // window for root in large)
    if large and needed > device.max_storage_buffers:
        largest = max(large, key=sizes.__getitem__)
        raise ir.UnsupportedIRError(
            (largest.op or context.op).location,
            f"{describe(largest)} has {sizes[largest]:,} bytes, and the target binds at most "
            f"{device.max_buffer_size:,} at a time (maxStorageBufferRange), so a kernel would need "
            f"{needed} bindings where {device.max_storage_buffers} are allowed; split it, or "
            "compile for a device with buffer addresses",
        )


def describe(memref: ir.Value) -> str:
    if memref.op is None:
        return f"argument {memref.index} ({memref.type})"
    if memref.op.name == "memref.get_global":
        return f"@{memref.op.attr('name', ir.SymbolRefAttr).root} ({memref.type})"
    return f"this result of {ir.element_type(memref.type)} elements"


def _root(memref: ir.Value) -> ir.Value:
    """The allocation, global or argument of which it is a view."""
    while memref.op and memref.op.name in _VIEWS:
        memref = memref.op.operands[0]
    return memref


def _size_of(context: HostContext, root: ir.Value) -> int:
    if not isinstance(root.type, ir.MemRefType):
        return 0
    is_allocation = root.op is not None and root.op.name == "memref.alloc"
    dynamic = iter(context.components(root.op.operands) if root.op and is_allocation else ())
    sizes = [next(dynamic, 0) if size == ir.DYNAMIC else size for size in root.type.shape]
    return byte_size(context, root.type, sizes)
