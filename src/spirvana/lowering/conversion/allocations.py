"""Memory that a kernel declares: attributions, allocations and globals."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from spirvana.dialects.spirv.types import ArrayType
from spirvana.errors import UnsupportedError
from spirvana.ir import (
    I8,
    I32,
    I64,
    ArrayAttr,
    DenseElementsAttr,
    FloatType,
    IntegerType,
    MemRefType,
    Operation,
    StringAttr,
    SymbolRefAttr,
    Type,
    Value,
    VectorType,
    lookup_symbol,
    scalar_from_bits,
)
from spirvana.ir.text.names import written_name
from spirvana.lowering.memory import addresses, buffers, layouts, views
from spirvana.lowering.memory.buffers import GlobalBuffer, KernelBuffer, PointerBuffer
from spirvana.lowering.numbers.representation import component_count

if TYPE_CHECKING:
    from spirvana.lowering.context import LoweringContext
    from spirvana.lowering.memory.views import MemRefView

ALLOCATING_OPS = ("memref.alloc", "memref.alloca", "memref.get_global")
_LONGEST_INLINE_TABLE = 64
_LONGEST_CONSTANT = 65532  # An instruction has at most 65535 words.
_MOST_PRIVATE = 1 << 20  # Vulkan has no such limit to ask for, and lavapipe hangs well below it.


def declare(ctx: LoweringContext, name: str, type_: MemRefType, count: int | None) -> KernelBuffer:
    """Workgroup memory, or memory of one invocation."""
    if count is None:
        raise UnsupportedError(
            f"the size of {type_} must be a constant or have a constant bound, since kernels "
            "cannot allocate; pass the memory as an argument"
        )
    if count >> 31:
        raise UnsupportedError(f"{count} elements are too many for a kernel's own memory")
    usage = ctx.usage
    if usage and "vector.type_cast" in usage.names and isinstance(type_.element, VectorType):
        # Such memory holds scalars, so that it can be seen as vectors of any shape.
        count, type_ = count * type_.element.count, type_.replace(element=type_.element.element)
    count, unit = max(count, 1), ctx.convert_type(type_.element)
    if buffers.storage_class(type_.memory_space, ctx.is_opencl) != "Workgroup":
        if usage and not ctx.is_opencl and count * component_count(type_.element) > _MOST_PRIVATE:
            raise UnsupportedError(
                f"{type_} has more than {_MOST_PRIVATE} numbers, and each invocation would hold "
                "its own; pass the memory as an argument"
            )
        return PointerBuffer(ctx, ctx.variable(ArrayType(unit, count)))
    if usage and type_.element is I8 and "memref.view" in usage.names:
        words = GlobalBuffer(ctx, name, I32, -(-count // buffers.WORD))
        words.packed = True
        return words
    if usage and type_.element in usage.atomic_elements:
        return GlobalBuffer(ctx, name, _atomic_unit(ctx, type_.element), count)
    is_scalar = isinstance(unit, IntegerType | FloatType)
    components = usage.shared_components(type_.element) if usage and is_scalar else 1
    return GlobalBuffer(ctx, name, unit, count, components)


def _atomic_unit(ctx: LoweringContext, element: Type) -> Type:
    """Compare-exchange takes integers of 32 or 64 bits alone."""
    if buffers.stored_size(ctx, element) <= buffers.WORD:
        return I32
    return I64 if ctx.supports("Int64") else ctx.convert_type(element)


def _named(buffer: KernelBuffer, memref: Value) -> KernelBuffer:
    """Gives the variable its name in the source, for the simulator's messages and for debuggers."""
    variable = buffer.variable if isinstance(buffer, GlobalBuffer) else None
    if isinstance(buffer, PointerBuffer):
        variable = buffer.base.op
    name = written_name(memref)
    if variable and name:
        variable.attributes["spirvana.name"] = StringAttr(name)
    return buffer


def attribution(ctx: LoweringContext, name: str, value: Value) -> MemRefView:
    type_ = layouts.ranked(value.type)
    buffer = _named(declare(ctx, name, type_, layouts.extent(type_)), value)
    return views.describe(ctx, type_, (buffer,), lambda *_: 0)


def dynamic_shared_memory(ctx: LoweringContext, op: Operation) -> None:
    size = ctx.interface.dynamic_memory if ctx.interface else None
    if size is None:
        raise UnsupportedError("every launch must give a constant dynamic_shared_memory_size")
    if ctx.dynamic_shared_memory is None:
        ctx.dynamic_shared_memory = declare(ctx, "shared", op.result.type_as(MemRefType), size)
    ctx.memrefs[op.result] = views.MemRefView((ctx.dynamic_shared_memory,), 0, (size,), (1,))


def reserve(ctx: LoweringContext, op: Operation) -> KernelBuffer:
    """The buffer of an allocating op, which a loop may need to know before the op is reached."""
    if op.name == "memref.get_global":
        return _global(ctx, op)
    if op not in ctx.reserved:
        type_ = op.result.type_as(MemRefType)
        count = layouts.extent(type_)
        if count is None and type_.layout is None:
            sizes = iter([_largest(ctx, size) for size in op.operands])
            shape = [next(sizes) if size < 0 else size for size in type_.shape]
            known = [size for size in shape if isinstance(size, int)]
            count = math.prod(known) if len(known) == len(shape) else None
        ctx.reserved[op] = _named(declare(ctx, "shared", type_, count), op.result)
    return ctx.reserved[op]


def _largest(ctx: LoweringContext, size: Value) -> int | None:
    from spirvana.transforms.loops.bounds import upper_bound

    known = addresses.fold(ctx, ctx.values.get(size, size))
    return known if isinstance(known, int) else upper_bound(size)


def allocate(ctx: LoweringContext, op: Operation) -> None:
    buffer, type_ = reserve(ctx, op), op.result.type_as(MemRefType)
    # A function that is inlined twice allocates twice.
    ctx.reserved.pop(op, None)
    sizes = iter(ctx.operands(op))
    ctx.memrefs[op.result] = views.describe(ctx, type_, (buffer,), lambda *_: next(sizes))


def _global(ctx: LoweringContext, op: Operation) -> KernelBuffer:
    symbol = lookup_symbol(op, op.attr("name", SymbolRefAttr))
    assert symbol
    name, type_ = symbol.attr("sym_name", StringAttr).value, op.result.type_as(MemRefType)
    storage = buffers.storage_class(type_.memory_space, ctx.is_opencl)
    key = (symbol, None if storage == "Workgroup" else ctx.scope)
    if key not in ctx.globals:
        initial = symbol.attributes.get("initial_value")
        is_private = storage in ("Private", "Function")
        is_table = "constant" in symbol.attributes and (
            type_.count <= _LONGEST_INLINE_TABLE or not ctx.interface
        )
        table = _table(ctx, initial) if is_private or is_table else None
        if table and storage != "Workgroup":
            ctx.globals[key] = PointerBuffer(ctx, ctx.variable(table.type, table))
        elif storage in buffers.PACKED_CLASSES and ctx.interface:
            ctx.globals[key] = ctx.interface.bindings.bind_global(name, type_)
        elif storage in buffers.PACKED_CLASSES:
            raise UnsupportedError(f"@{name} needs a binding, which only a kernel can give it")
        elif isinstance(initial, DenseElementsAttr):
            raise UnsupportedError(f"{storage} memory of {type_.element} cannot be initialized")
        else:
            ctx.globals[key] = declare(ctx, name, type_, layouts.extent(type_))
    return ctx.globals[key]


def _table(ctx: LoweringContext, initial: object) -> Value | None:
    """A constant array of the elements, if each is one SPIR-V scalar."""
    if not (isinstance(initial, DenseElementsAttr) and 0 < initial.type.count <= _LONGEST_CONSTANT):
        return None
    element, unit = initial.type.element, ctx.convert_type(initial.type.element)
    if not isinstance(unit, IntegerType | FloatType):
        return None
    mask = (1 << getattr(element, "width", unit.width)) - 1
    patterns = [getattr(scalar, "bits", scalar.value) for scalar in initial.scalars()]
    scalars = [scalar_from_bits(int(bits) & mask, unit) for bits in patterns]
    scalars *= initial.type.count // len(scalars)
    return ctx.constant_attr(ArrayType(unit, len(scalars)), ArrayAttr(tuple(scalars)))
