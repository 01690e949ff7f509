"""Checks that a loaded kernel is valid and agrees with its description, which drivers do not."""

from collections.abc import Iterator
from contextlib import suppress

from spirvana.binary.deserializer import deserialize
from spirvana.binary.reflection import Reflection, reflect
from spirvana.dialects.spirv.shader_rules import check_shaders
from spirvana.errors import Error, InvalidError, UnsupportedError
from spirvana.plan import ITEM_SIZES, Kernel


def check_interface(kernel: Kernel, *, is_shader: bool = False) -> None:
    try:
        # What only our dialect lacks is no reason to refuse.
        with suppress(UnsupportedError):
            for module in deserialize(kernel.spirv).body.ops:
                check_shaders(module)
        reflection = reflect(kernel.spirv)
    except Error as error:
        kind = UnsupportedError if isinstance(error, UnsupportedError) else InvalidError
        raise kind(f"kernel '{kernel.name}': {error}") from None
    if wrong := ", ".join(_disagreements(kernel, reflection, is_shader)):
        raise InvalidError(f"kernel '{kernel.name}': the plan and the binary disagree on {wrong}")


def _disagreements(kernel: Kernel, binary: Reflection, is_shader: bool) -> Iterator[str]:
    entries = {(entry.name, entry.model): entry for entry in binary.entry_points}
    entry = entries.get((kernel.entry_point, "GLCompute"))
    if entry is None:
        yield f"the compute entry point {kernel.entry_point!r}"
        return
    needs = kernel.requires
    if binary.version > needs.version:
        yield "the version of SPIR-V"
    yield from (f"capability {x}" for x in binary.capabilities if x not in needs.capabilities)
    yield from (f"extension {x}" for x in binary.extensions if x not in needs.extensions)
    if entry.workgroup_size != kernel.workgroup_size:
        yield "the workgroup size"
    kinds = {(binding.set, binding.binding): binding.kind for binding in kernel.bindings}
    for each in entry.bindings:
        # Only the plan of a shader is fitted to images and to arrays of descriptors.
        kind = each.descriptor_kind if is_shader else each.kind
        can_bind = is_shader or (each.count == 1 and kind in ("storage", "uniform"))
        if each.used and not (can_bind and kinds.get((each.set, each.binding)) == kind):
            yield f"set {each.set}, binding {each.binding}"
    sizes = {constant.id: ITEM_SIZES.get(constant.dtype) for constant in binary.spec_constants}
    for constant in kernel.spec_constants:
        if sizes.get(constant.id) != ITEM_SIZES[constant.dtype]:
            yield f"specialization constant {constant.id}"
