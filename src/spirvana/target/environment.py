"""Keeps a target in the IR: as `spirv.target_env`, and `spirvana.limits` for what that lacks."""

from functools import lru_cache
from typing import Any

from spirvana import ir, spec
from spirvana.dialects.spirv.attributes import (
    CoopMatrixPropsKhrAttr,
    ResourceLimitsAttr,
    TargetEnvAttr,
    VceAttr,
)
from spirvana.target.description import MatrixShape, Target
from spirvana.target.profiles import DEFAULT_PROFILE, profile

TARGET_ENV = "spirv.target_env"
_LIMITS = "spirvana.limits"
_SCALAR_LIMITS = (
    "max_push_constant_size",
    "max_buffer_size",
    "max_storage_buffers",
    "compute_units",
    "max_loop_steps",
    "max_allocation_size",
)
# These are written only where they differ from their defaults.
_NUMBERS = ("max_registers", "matrix_overhead")
_FLAGS = ("emulates_matrices", "has_matrix_fragments")
_NAME_SETS = ("buffer_only_atomics", "quirks")

# Devices offer these, but MLIR 22 would refuse a `spirv.target_env` that names them.
_NEWER = {
    "capabilities": frozenset(
        {"CooperativeMatrixConversionsNV", "FloatControls2", "QuadControlKHR"}
        | {"FMAKHR", "PoisonFreezeKHR"}
    ),
    "extensions": frozenset(
        {"SPV_KHR_float_controls2", "SPV_KHR_maximal_reconvergence"}
        | {"SPV_KHR_quad_control", "SPV_KHR_relaxed_extended_instruction"}
        | {"SPV_KHR_fma", "SPV_KHR_poison_freeze", "SPV_NV_cooperative_matrix2"}
    ),
}


def _element_type(name: str) -> ir.Type:
    sign, is_integer, width = name.partition("i")
    return ir.IntegerType(int(width), sign) if is_integer else ir.FloatType(name)


def _matrix_properties(shape: MatrixShape) -> CoopMatrixPropsKhrAttr:
    a, b, c, result = map(_element_type, shape[3:])
    return CoopMatrixPropsKhrAttr(shape.m, shape.n, shape.k, a, b, c, result, False, "Subgroup")


def _attribute(value: int | frozenset[str]) -> ir.Attribute:
    if isinstance(value, bool):
        return ir.UnitAttr()
    if isinstance(value, int):
        return ir.integer_attr(value)
    return ir.ArrayAttr(tuple(map(ir.StringAttr, sorted(value))))


def attach(module: ir.Operation, target: Target) -> None:
    """Makes `target` that of `module`."""
    capabilities, extensions = (sorted(getattr(target, name) - _NEWER[name]) for name in _NEWER)
    vce = VceAttr(target.version, tuple(capabilities), tuple(extensions))
    limits = ResourceLimitsAttr(
        max_compute_shared_memory_size=target.max_workgroup_memory,
        max_compute_workgroup_invocations=target.max_workgroup_invocations,
        max_compute_workgroup_size=tuple(target.max_workgroup_size),
        subgroup_size=target.subgroup_size or ResourceLimitsAttr().subgroup_size,
        min_subgroup_size=target.subgroup_size,
        max_subgroup_size=target.subgroup_size,
        cooperative_matrix_properties_khr=tuple(map(_matrix_properties, target.matrix_shapes))
        or None,
    )
    others: dict[str, ir.Attribute] = {
        name: ir.integer_attr(value)
        for name in _SCALAR_LIMITS
        if (value := getattr(target, name)) is not None
    }
    for name in _NEWER:
        if newer := getattr(target, name) & _NEWER[name]:
            others[name] = _attribute(newer)
    for name in (*_NUMBERS, *_FLAGS, *_NAME_SETS):
        if getattr(target, name) != Target.defaults[name]:
            others[name] = _attribute(getattr(target, name))
    others["name"] = ir.StringAttr(target.name)
    others["max_workgroup_count"] = ir.i64_array(target.max_workgroup_count)
    module.attributes[TARGET_ENV] = TargetEnvAttr(vce, limits)
    module.attributes[_LIMITS] = ir.dictionary_attr(others)


def detach(op: ir.Operation) -> None:
    """Removes the target that `op` declares, so that its parent's applies."""
    op.attributes.pop(TARGET_ENV, None)
    op.attributes.pop(_LIMITS, None)
    if op.name == "gpu.module":
        op.attributes.pop("targets", None)


def find(op: ir.Operation) -> Target | None:
    """The target declared on `op` or nearest around it."""
    for holder in (op, *op.ancestors()):
        listed = holder.attributes.get("targets") if holder.name == "gpu.module" else None
        candidates = listed.values if isinstance(listed, ir.ArrayAttr) else ()
        for environment in (*candidates, holder.attributes.get(TARGET_ENV)):
            if isinstance(environment, TargetEnvAttr):
                return _with_other_limits(_described(environment), holder)
    return None


def lookup(op: ir.Operation) -> Target:
    """The target that `op` is compiled for."""
    return find(op) or profile(DEFAULT_PROFILE)


@lru_cache(maxsize=64)
def _described(environment: TargetEnvAttr) -> Target:
    vce, limits = environment.vce, environment.limits
    shapes = tuple(
        MatrixShape(
            each.m_size,
            each.n_size,
            each.k_size,
            *map(str, (each.a_type, each.b_type, each.c_type, each.result_type)),
        )
        for each in limits.cooperative_matrix_properties_khr or ()
        if each.scope == "Subgroup" and not each.acc_sat
    )
    # `subgroup_size` has a default, so alone it promises nothing.
    is_fixed = limits.min_subgroup_size == limits.max_subgroup_size == limits.subgroup_size
    x, y, z = (*limits.max_compute_workgroup_size, 1, 1, 1)[:3]
    return profile("opencl2.2" if "Kernel" in vce.capabilities else "vulkan1.1").replace(
        name=TARGET_ENV,
        version=vce.version,
        capabilities=spec.implied_capabilities(vce.capabilities),
        extensions=frozenset(vce.extensions),
        subgroup_size=limits.subgroup_size if is_fixed or shapes else None,
        max_workgroup_invocations=limits.max_compute_workgroup_invocations,
        max_workgroup_size=(x, y, z),
        max_workgroup_memory=limits.max_compute_shared_memory_size,
        matrix_shapes=shapes,
    )


def _with_other_limits(target: Target, holder: ir.Operation) -> Target:
    limits = holder.attributes.get(_LIMITS, ir.DictionaryAttr(()))
    if not isinstance(limits, ir.DictionaryAttr):
        raise holder.invalid(f"needs a dictionary as {_LIMITS}")
    fields: dict[str, Any] = {}
    for name, value in limits.entries:
        match name, value:
            case "name", ir.StringAttr(value=text):
                fields[name] = text
            case "max_workgroup_count", ir.DenseArrayAttr(values=(x, y, z)) if min(x, y, z) > 0:
                fields[name] = (x, y, z)
            case _, ir.ArrayAttr(values=items) if name in (*_NEWER, *_NAME_SETS):
                listed = (item.value for item in items if isinstance(item, ir.StringAttr))
                kept = getattr(target, name) if name in _NEWER else frozenset()
                fields[name] = kept.union(listed)
            case _, ir.IntegerAttr(value=count) if name in _SCALAR_LIMITS + _NUMBERS and count > 0:
                fields[name] = count
            case _, ir.UnitAttr() if name in _FLAGS:
                fields[name] = True
            case _:
                raise holder.invalid(f"has an unknown or malformed entry '{name}' in {_LIMITS}")
    return target.replace(**fields)
