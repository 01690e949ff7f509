"""Refuses, by name, what a kernel needs and a device lacks."""

import math
from collections.abc import Iterator

from spirvana.errors import UnsupportedError
from spirvana.plan import ITEM_SIZES, Kernel, ScalarSlot
from spirvana.runtime.backend import Backend
from spirvana.target import PROFILES, Target

# The version of SPIR-V that took each extension in. A target need not list those that it includes.
_CORE_SINCE = {
    "SPV_KHR_storage_buffer_storage_class": (1, 3),
    "SPV_KHR_16bit_storage": (1, 3),
    "SPV_KHR_variable_pointers": (1, 3),
    "SPV_KHR_float_controls": (1, 4),
    "SPV_KHR_8bit_storage": (1, 5),
    "SPV_EXT_descriptor_indexing": (1, 5),
    "SPV_KHR_physical_storage_buffer": (1, 5),
    "SPV_KHR_vulkan_memory_model": (1, 5),
    "SPV_KHR_integer_dot_product": (1, 6),
    "SPV_KHR_non_semantic_info": (1, 6),
}

_IN_NO_PROFILE = """
    DeviceGroup StoragePushConstant8 StoragePushConstant16 VariablePointers
    VariablePointersStorageBuffer DenormPreserve DenormFlushToZero RoundingModeRTZ
    BFloat16DotProductKHR AtomicFloat16AddEXT AtomicFloat16MinMaxEXT AtomicFloat32MinMaxEXT
    AtomicFloat64MinMaxEXT"""
SUPPORTED_CAPABILITIES = frozenset(_IN_NO_PROFILE.split()).union(
    *(profile.capabilities for profile in PROFILES.values() if not profile.is_opencl)
)
"""Those that the Vulkan backend switches on where a device offers them."""


def slot_size(slot: ScalarSlot) -> int:
    return 4 if slot.dtype == "i1" else ITEM_SIZES[slot.dtype]


def block_size(kernel: Kernel, *, spilled: bool) -> int:
    """Bytes of push constants, or of the spill buffer."""
    ends = [slot.offset + slot_size(slot) for slot in kernel.slots if slot.spilled == spilled]
    return (max(ends, default=0) + 3) & -4


def workgroup_size(
    kernel: Kernel, specialization: tuple[tuple[int, bytes], ...]
) -> tuple[int, ...]:
    values: dict[int | None, bytes] = dict(specialization)
    return tuple(
        int.from_bytes(values[constant], "little") if constant in values else size
        for size, constant in zip(kernel.workgroup_size, kernel.workgroup_size_ids, strict=True)
    )


def check_workgroup_size(kernel: Kernel, size: tuple[int, ...], backend: Backend) -> None:
    target = backend.target
    axes = zip(size, target.max_workgroup_size, strict=True)
    fits = all(1 <= length <= limit for length, limit in axes)
    if not fits or math.prod(size) > target.max_workgroup_invocations:
        raise UnsupportedError(
            f"kernel '{kernel.name}' has workgroups of {list(size)}, but {backend.name} allows "
            f"from 1 to {list(target.max_workgroup_size)} and {target.max_workgroup_invocations} "
            "invocations in all"
        )


def check_kernel(kernel: Kernel, backend: Backend) -> None:
    missing = set(kernel.requires.capabilities) - backend.target.capabilities
    if unsupported := ", ".join(sorted(missing - SUPPORTED_CAPABILITIES)):
        raise UnsupportedError(
            f"kernel '{kernel.name}' needs capability {unsupported}, which Spirvana does not "
            "support, whatever the device offers"
        )
    lacking = list(_lacking(kernel, backend.target))
    size = kernel.requires.subgroup_size
    if size is not None and not backend.offers_subgroup_size(size):
        lacking.append(f"subgroups of {size}")
    if lacking:
        raise UnsupportedError(
            f"kernel '{kernel.name}' needs what {backend.name} lacks: {', '.join(lacking)}; "
            "compile it for this device"
        )


def _lacking(kernel: Kernel, target: Target) -> Iterator[str]:
    needs = kernel.requires
    if needs.version > target.version:
        yield "SPIR-V {}.{}".format(*needs.version)
    yield from (f"capability {x}" for x in needs.capabilities if x not in target.capabilities)
    if limited := target.buffer_only_atomics.intersection(needs.capabilities):
        from spirvana.runtime.workgroup_atomics import workgroup_atomics

        used = limited & workgroup_atomics(kernel.spirv)
        yield from (f"capability {name} in workgroup memory" for name in sorted(used))
    core = {name for name, version in _CORE_SINCE.items() if version <= target.version}
    if kernel.spirv.count(b"NonSemantic.") == kernel.spirv.count(b"NonSemantic.DebugPrintf") == 1:
        core.add("SPV_KHR_non_semantic_info")  # Prints are rewritten before a driver sees them.
    yield from (f"extension {x}" for x in needs.extensions if x not in target.extensions | core)
    offered = {(s.m, s.n, s.k, s.a, s.b, s.c, s.result) for s in target.matrix_shapes}
    for shape in needs.matrix_shapes:
        if shape not in offered:
            yield "cooperative matrices of {}x{}x{} ({} * {} + {} -> {})".format(*shape)
    buffers = sum(binding.kind == "storage" for binding in kernel.bindings)
    push_size = block_size(kernel, spilled=False)
    for what, amount, limit in (
        ("bytes of workgroup memory", needs.workgroup_memory, target.max_workgroup_memory),
        ("bytes of push constants", push_size, target.max_push_constant_size),
        ("storage buffers", buffers, target.max_storage_buffers),
    ):
        if amount > limit:
            yield f"{amount} {what} (the limit is {limit})"
