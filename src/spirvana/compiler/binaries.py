"""Makes a plan that calls one entry point of a SPIR-V binary."""

from itertools import product
from operator import mul
from typing import Literal

from spirvana import plan, spec
from spirvana.binary.reflection import DeclaredBinding, EntryPoint, Reflection, reflect
from spirvana.compiler.entries import choose
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.plan.validation import validate
from spirvana.target import Target

_MAX_PUSH_CONSTANT_SIZE = 65536
_PACKED_FORMATS = ("R11fG11fB10f", "Rgb10A2", "Rgb10a2ui")
_GRID_ROLES: tuple[Literal["grid_base", "grid_size"], ...] = ("grid_base", "grid_size")
# The push constants of our own kernels that the runtime fills, not the caller.
_GRID_FIELDS = {
    f"spirvana_{role}_{letter}": (role, axis)
    for role in _GRID_ROLES
    for axis, letter in enumerate("xyz")
}


def check_within(reflection: Reflection, target: Target) -> None:
    capabilities = spec.implied_capabilities(reflection.capabilities)
    lacking = [f"capability {name}" for name in sorted(capabilities - target.capabilities)]
    lacking += [f"extension {x}" for x in reflection.extensions if x not in target.extensions]
    if reflection.version > target.version:
        lacking.insert(0, "SPIR-V {}.{}".format(*reflection.version))
    if lacking:
        raise UnsupportedError(f"the binary needs what {target.name} lacks: {', '.join(lacking)}")


def plan_binary(binary: bytes, entry: str | None) -> plan.Plan:
    """The parameters are the descriptors in (set, binding) order, then the push constants."""
    reflection = reflect(binary)
    point = _entry_point(reflection, entry)
    labels: list[str] = []

    def label(name: str) -> str:
        while name in labels:
            name += "_"
        labels.append(name)
        return name

    parameters = [
        plan.Parameter(
            f"buffer{position}",
            "raw",
            shape=(binding.size if binding.used else 0,),
            label=label(binding.name or f"arg{position}"),
        )
        for position, binding in enumerate(point.bindings)
    ]
    buffers = tuple(parameter.name for parameter in parameters)
    slots: list[plan.ScalarSlot] = []
    scalars: list[plan.Expr] = []
    for position, field in enumerate(point.push_constants):
        if field.name in _GRID_FIELDS and not field.shape:
            slots.append(plan.ScalarSlot(field.offset, "i32", *_GRID_FIELDS[field.name]))
            continue
        name = f"constant{position}"
        # MLIR's signless integers look unsigned in a binary, so both signs must pass.
        dtype = field.dtype.removeprefix("u")
        given = f"arg{len(parameters)}" if field.name.isdecimal() else field.name
        parameters.append(plan.Parameter(name, "scalar", dtype, field.shape, label=label(given)))
        for number, place in enumerate(product(*map(range, field.shape))):
            slots.append(plan.ScalarSlot(field.offset + sum(map(mul, place, field.strides)), dtype))
            scalars.append(plan.Query(name, "element", number))
    kernel = plan.Kernel(
        name=point.name,
        spirv=binary,
        entry_point=point.name,
        workgroup_size=point.workgroup_size or (1, 1, 1),
        bindings=tuple(
            plan.Binding(each.set, each.binding, each.reads, each.writes, each.descriptor_kind)
            for each in point.bindings
        ),
        slots=tuple(slots),
        spec_constants=tuple(
            plan.SpecConstant(each.id, each.dtype, each.name) for each in reflection.spec_constants
        ),
        workgroup_size_ids=point.workgroup_size_ids,
        requires=plan.Requirements(
            reflection.version,
            reflection.capabilities,
            reflection.extensions,
            workgroup_memory=point.workgroup_memory,
            matrix_shapes=point.matrix_shapes,
        ),
    )
    launch = plan.Launch(0, plan.GRID, buffers, tuple(scalars))
    result = plan.Plan(
        point.name, tuple(parameters), (), (kernel,), (launch,), takes_grid=True, is_shader=True
    )
    validate(result)
    return result


def _entry_point(reflection: Reflection, entry: str | None) -> EntryPoint:
    computing = [each for each in reflection.entry_points if each.model in ("GLCompute", "Kernel")]
    if reflection.entry_points and not computing:
        models = ", ".join(sorted({each.model for each in reflection.entry_points}))
        raise UnsupportedError(f"only compute shaders can run, and this module has: {models}")
    name = entry and entry.rpartition("::")[2]
    point = choose([(each.name, each) for each in computing], name, computing)
    if point.model == "GLCompute" and point.workgroup_size is None:
        raise InvalidError(f"the entry point '{point.name}' has no LocalSize execution mode")
    for field in point.push_constants:
        if field.dtype not in plan.ITEM_SIZES:
            raise UnsupportedError(f"the push constant '{field.name}' has the type {field.dtype}")
    if point.push_constant_size > _MAX_PUSH_CONSTANT_SIZE:
        raise UnsupportedError(f"no device has {point.push_constant_size} bytes of push constants")
    if point.compares_depth:
        raise UnsupportedError(f"'{point.name}' compares depths, which Spirvana's samplers cannot")
    for binding in point.bindings:
        if binding.used and (what := _unsupported(binding)):
            raise UnsupportedError(
                f"set {binding.set}, binding {binding.binding} is {what}, "
                "which Spirvana cannot pass to a shader on any device"
            )
    return point


def _unsupported(binding: DeclaredBinding) -> str | None:
    image = binding.image
    if image is None:
        if binding.kind == "acceleration_structure":
            return "an acceleration structure for ray tracing"
        return "of a type that is no buffer, image or sampler" if binding.kind == "other" else None
    if image.dim not in ("1D", "2D", "3D", "Buffer") or (image.arrayed and image.dim == "3D"):
        return f"a {image.dim} image{' with layers' if image.arrayed else ''}"
    if image.multisampled:
        return "a multisampled image"
    if image.format in _PACKED_FORMATS or image.dtype not in ("f16", "f32", "i32", "ui32"):
        return f"an image of {image.dtype} in the format {image.format}"
    return None
