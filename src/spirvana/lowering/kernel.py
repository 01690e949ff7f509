"""Lowers one kernel to a complete `spirv.module`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

from spirvana.dialects import gpu
from spirvana.dialects.spirv.attributes import EntryPointAbiAttr
from spirvana.dialects.spirv.enums import enum
from spirvana.errors import UnsupportedError
from spirvana.ir import (
    INDEX,
    ArrayAttr,
    Block,
    DenseArrayAttr,
    IntegerAttr,
    LocatedError,
    MemRefType,
    Operation,
    Region,
    StringAttr,
    SymbolRefAttr,
    Value,
    constant_int,
    element_type,
)
from spirvana.ir.process import deep_recursion
from spirvana.lowering.analysis.usage import Usage
from spirvana.lowering.context import LoweringContext
from spirvana.lowering.conversion import allocations
from spirvana.lowering.converter import Converter
from spirvana.lowering.emitter import function_attributes, literals, reference
from spirvana.lowering.entry import aliasing
from spirvana.lowering.entry.abi import KernelAbi
from spirvana.lowering.entry.interface import Interface
from spirvana.lowering.memory.buffers import GlobalBuffer
from spirvana.lowering.numbers.representation import scalar_of
from spirvana.target import lookup

if TYPE_CHECKING:
    from collections.abc import Sequence

    from spirvana.lowering.emitter import Attributes


class LoweredKernel(NamedTuple):
    module: Operation
    abi: KernelAbi


@deep_recursion()
def lower_kernel(
    kernel: Operation,
    launches: Sequence[Operation] = (),
    split_grid: bool = True,
    index_width: int = 32,
    may_be_long: bool = False,
) -> LoweredKernel:
    """Lowers a structured `gpu.func`, which is left as it is.

    With `split_grid`, the kernel takes a grid base along each axis where `launches` are not known
    to fit the device, so that the host can run one launch in several parts. One that
    `may_be_long` takes it along each axis that has more than one workgroup.
    """
    try:
        return _lower(kernel, launches, split_grid, index_width, may_be_long)
    except LocatedError:
        raise
    except UnsupportedError as error:
        raise kernel.unsupported(f"cannot be lowered: {error}") from None


def _lower(
    kernel: Operation,
    launches: Sequence[Operation],
    split_grid: bool,
    index_width: int,
    may_be_long: bool,
) -> LoweredKernel:
    module = Operation("spirv.module", regions=[Region([Block()])], location=kernel.location)
    target, demanded = lookup(kernel), _demanded_subgroup_size(kernel)
    target = target.replace(subgroup_size=demanded) if demanded else target
    usage = Usage(kernel)
    index_width = _demanded_index_width(kernel) or index_width
    ctx = Converter(module, target, index_width, usage)
    ctx.location = kernel.location
    name = ctx.unique_name(kernel.attr("sym_name", StringAttr).value)
    size = _workgroup_size(ctx, kernel, launches)
    grid = _known_sizes(kernel, "known_grid_size", [gpu.grid_sizes(each) for each in launches])
    split_axes = [
        split_grid and not ctx.is_opencl and _may_exceed(sizes, 1 if may_be_long else limit)
        for sizes, limit in zip(grid, target.max_workgroup_count, strict=True)
    ]
    bytes_asked = [size for each in launches for size in each.group("dynamicSharedMemorySize")]
    dynamic_memory = max(_constants(bytes_asked), default=None)
    interface = ctx.interface = Interface(ctx, kernel, size, split_axes, dynamic_memory)
    ctx.barriers.vulkan_model = usage.has("gpu.subgroup_mma", "spirv.KHR.CooperativeMatrix")
    ctx.barriers.has_disjoint_writes = "spirvana.disjoint_writes" in kernel.attributes
    ctx.barriers.orders_reads = "spirvana.ordered_reads" in kernel.attributes

    with ctx.function_body(interface.entry):
        arguments = interface.open()
        for value in kernel.body.arguments[len(arguments) :]:
            arguments.append(allocations.attribution(ctx, "shared", value))
        ctx.lower_body(kernel.regions[0], arguments)
        ctx.return_()
    ctx.sweep()
    aliasing.mark(interface.bindings, [launch.group("kernelOperands") for launch in launches])
    ctx.barriers.finish()
    bindings, slots = interface.finish()
    attrs = function_attributes(interface.entry, ()) | {"sym_name": StringAttr(name)}
    body = [Region([interface.entry])]
    module.body.insert(Operation("spirv.func", (), (), attrs, body, (), kernel.location))
    _declare_entry_point(ctx, name, size)

    x, y, z = (n or 1 for n in size)
    id_x, id_y, id_z = (axis if n is None else None for axis, n in enumerate(size))
    memory = sum(buffer.size for buffer in ctx.barriers.buffers if isinstance(buffer, GlobalBuffer))
    abi = KernelAbi(
        name,
        (x, y, z),
        (id_x, id_y, id_z),
        bindings,
        slots,
        tuple(interface.bindings.messages),
        memory,
        target.subgroup_size if demanded or interface.uses_subgroups else None,
        tuple(interface.matrix_shapes),
    )
    _check_limits(ctx, abi)
    return LoweredKernel(module, abi)


def _may_exceed(sizes: set[int], limit: int) -> bool:
    """Whether a grid may pass the device's limit along an axis. No `sizes` means any."""
    return limit < 2**31 - 1 and (not sizes or max(sizes) > limit)


def _constants(values: Sequence[Value]) -> set[int]:
    """All that the launches give for one operand; nothing if one of them is not a constant."""
    numbers = [constant_int(value) for value in values]
    return set() if None in numbers else {number for number in numbers if number is not None}


def _known_sizes(
    kernel: Operation, attribute: str, launched: Sequence[Sequence[Value]]
) -> list[set[int]]:
    """Per axis, all the sizes of the grid or block."""
    known = kernel.attributes.get(attribute) or kernel.attributes.get(f"gpu.{attribute}")
    if isinstance(known, DenseArrayAttr):
        return [{size} for size in known.values]
    return [_constants([sizes[axis] for sizes in launched]) for axis in range(3)]


def _workgroup_size(
    ctx: LoweringContext, kernel: Operation, launches: Sequence[Operation]
) -> list[int | None]:
    """None along an axis whose size is left to a specialization constant."""
    abi = kernel.attributes.get("spirv.entry_point_abi")
    size: list[int | None]
    if isinstance(abi, EntryPointAbiAttr) and abi.workgroup_size:
        size = list((*abi.workgroup_size, 1, 1)[:3])
    else:
        axes = _known_sizes(
            kernel, "known_block_size", [gpu.block_sizes(each) for each in launches]
        )
        size = [min(sizes) if len(sizes) == 1 else None for sizes in axes]
    if any(n is not None and n < 1 for n in size):
        raise kernel.invalid("needs a workgroup size of at least 1 along each axis")
    return size


def _demanded_subgroup_size(kernel: Operation) -> int | None:
    size = kernel.attributes.get("spirvana.subgroup_size")
    abi = kernel.attributes.get("spirv.entry_point_abi")
    if isinstance(size, IntegerAttr):
        return size.value
    return abi.subgroup_size if isinstance(abi, EntryPointAbiAttr) else None


def _demanded_index_width(kernel: Operation) -> int | None:
    """A kernel that reaches 2^31 elements or more asks for 64 bits."""
    width = kernel.attributes.get("spirvana.index_width")
    if width is None:
        return None
    if not isinstance(width, IntegerAttr) or width.value not in (32, 64):
        raise kernel.invalid(f"needs 32 or 64 as its spirvana.index_width, not {width}")
    if width.value == 64:
        if "Int64" not in lookup(kernel).capabilities:
            raise UnsupportedError(
                "an index of 64 bits needs the capability Int64, which the target lacks"
            )
        # The host holds an array of `index` in 32 bits for all kernels alike.
        for type_ in (argument.type for argument in kernel.body.arguments):
            is_bound = isinstance(type_, MemRefType) and type_.memory_space is None
            if is_bound and scalar_of(element_type(type_)) is INDEX:
                raise UnsupportedError(f"with an index of 64 bits it cannot take {type_}; use i64")
    return width.value


def _declare_entry_point(ctx: LoweringContext, name: str, size: Sequence[int | None]) -> None:
    module, function = ctx.module, SymbolRefAttr(name)
    if ctx.is_opencl:
        addressing = "Physical64" if ctx.supports("Int64") else "Physical32"
        memory = "OpenCL"
    else:
        addressing = "Logical"
        memory = "Vulkan" if ctx.barriers.vulkan_model else "GLSL450"
    module.attributes["addressing_model"] = enum("AddressingModel", addressing)
    module.attributes["memory_model"] = enum("MemoryModel", memory)

    def declare(op_name: str, attrs: Attributes) -> None:
        module.body.insert(Operation(op_name, (), (), attrs, location=module.location))

    # The module holds nothing but what the kernel reaches. Before 1.4 only inputs are listed.
    listed = [
        reference(op)
        for op in module.body.ops
        if op.name == "spirv.GlobalVariable"
        and (ctx.target.version >= (1, 4) or "built_in" in op.attributes)
    ]
    model = enum("ExecutionModel", "Kernel" if ctx.is_opencl else "GLCompute")
    interface = ArrayAttr(tuple(listed))
    declare("spirv.EntryPoint", {"execution_model": model, "fn": function, "interface": interface})
    modes = list(ctx.numbers.execution_modes)
    if None not in size or not ctx.is_opencl:
        modes.insert(0, ("LocalSize", tuple(n or 1 for n in size)))
    for mode, values in modes:
        attrs: Attributes = {"fn": function, "values": literals(values)}
        declare("spirv.ExecutionMode", attrs | {"execution_mode": enum("ExecutionMode", mode)})


def _check_limits(ctx: LoweringContext, abi: KernelAbi) -> None:
    target = ctx.target
    storage_buffers = sum(binding.kind == "storage" for binding in abi.bindings)
    axes = zip("xyz", abi.workgroup_size, target.max_workgroup_size, strict=True)
    limits = [
        *((f"invocations along {axis} in a workgroup", n, limit) for axis, n, limit in axes),
        (
            "invocations in a workgroup",
            math.prod(abi.workgroup_size),
            target.max_workgroup_invocations,
        ),
        ("bytes of workgroup memory", abi.workgroup_memory, target.max_workgroup_memory),
        ("storage buffers", storage_buffers, target.max_storage_buffers),
    ]
    for what, needed, limit in limits:
        if needed > limit:
            raise UnsupportedError(f"it needs {needed} {what}, and the target allows {limit}")
