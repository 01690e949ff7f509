"""An entry point, translated for one device and one set of specialization constants."""

import math
from collections.abc import Mapping

from spirvana import spec
from spirvana.errors import InvalidError, UnsupportedError
from spirvana.runtime.sim.builder import StepBuilder
from spirvana.runtime.sim.datatypes import round_up
from spirvana.runtime.sim.declarations import declare_all
from spirvana.runtime.sim.functions import translate_entry_point
from spirvana.runtime.sim.grid import Triple
from spirvana.runtime.sim.inputs import BUILTINS
from spirvana.runtime.sim.module import SortedModule
from spirvana.target import MatrixShape, Target

_UNSUPPORTED_MODES = ("DenormFlushToZero", "RoundingModeRTZ")


class Shader:
    """Refuses a module that needs more than the target has."""

    def __init__(
        self,
        spirv: bytes,
        entry_point: str,
        specialization: Mapping[int, bytes],
        target: Target,
        subgroup_size: int,
        tolerates_bounds: bool = False,
    ) -> None:
        module = SortedModule(spirv)
        _check_features(module, target)
        if entry_point not in module.entry_points:
            raise InvalidError(f"the module has no GLCompute entry point '{entry_point}'")
        entry = module.entry_points[entry_point]
        for mode in _UNSUPPORTED_MODES:
            if mode in module.modes[entry]:
                raise UnsupportedError(f"the simulator lacks the execution mode {mode}")
        builder = StepBuilder(module, subgroup_size, tolerates_bounds, target.has_matrix_fragments)
        declare_all(builder, specialization)
        self.local_size = _local_size(builder, entry)
        self.function, self.live_registers = translate_entry_point(builder, entry)
        self.registers = builder.registers
        self.notes = builder.notes
        self.variables = [variable for variable in builder.variables if variable.used]
        self.uses_compare_exchange = builder.uses_compare_exchange
        self.addressed_sizes = builder.addressed_sizes
        self.writes_by_address = builder.writes_by_address
        # Lone invocations that have no way to tell themselves apart all write the same.
        has_identity = any(
            each.storage == "Input" and each.decorations.get("BuiltIn") != ("NumWorkgroups",)
            for each in self.variables
        )
        self.only_repeats = self.local_size == (1, 1, 1) and not (
            builder.uses_atomics or has_identity
        )
        self.subgroup_size = subgroup_size
        padding = subgroup_size if builder.uses_subgroups else 1
        self.group_lanes = round_up(math.prod(self.local_size), padding)
        self.workgroup_memory = self._workgroup_memory()
        self._check_builtins()
        self._check_limits(target)
        _check_matrix_shapes(builder, target)

    def _workgroup_memory(self) -> int:
        placements = [each.placement for each in self.variables if each.storage == "Workgroup"]
        # Blocks share their memory, and a shader has only blocks or none.
        is_aliased = any("Block" in placement.type.decorations for placement in placements)
        sizes = [placement.size for placement in placements]
        return max(sizes) if is_aliased else sum(sizes)

    def _check_builtins(self) -> None:
        for variable in self.variables:
            (name,) = variable.decorations.get("BuiltIn", (variable.name,))
            if variable.storage == "Input" and name not in BUILTINS:
                raise UnsupportedError(f"the simulator has no input {name}")

    def _check_limits(self, target: Target) -> None:
        shape = "x".join(map(str, self.local_size))
        if min(self.local_size) < 1:
            raise InvalidError(f"the workgroup size {shape} has an empty axis")
        axes = zip("xyz", self.local_size, target.max_workgroup_size, strict=True)
        limits = [
            *((f"invocations along {axis}", size, most) for axis, size, most in axes),
            ("invocations", math.prod(self.local_size), target.max_workgroup_invocations),
            ("bytes of workgroup memory", self.workgroup_memory, target.max_workgroup_memory),
        ]
        for what, needed, most in limits:
            if needed > most:
                raise UnsupportedError(
                    f"a workgroup of {shape} needs {needed} {what}, "
                    f"and the limit of {target.name} is {most}"
                )


def _check_features(module: SortedModule, target: Target) -> None:
    if module.version > target.version:
        needed, newest = (".".join(map(str, each)) for each in (module.version, target.version))
        raise UnsupportedError(f"it is SPIR-V {needed}, and {target.name} takes up to {newest}")
    offered = spec.implied_capabilities(target.capabilities)
    lacking = [name for name in module.capabilities if name not in offered]
    if lacking:
        raise UnsupportedError(f"{target.name} lacks the capability {', '.join(lacking)}")


def _check_matrix_shapes(builder: StepBuilder, target: Target) -> None:
    for product, site in builder.matrix_products:
        shape = MatrixShape(*product)
        if shape not in target.matrix_shapes:
            offered = ", ".join(map(_describe_shape, target.matrix_shapes)) or "none"
            raise UnsupportedError(
                f"{site}: {target.name} lacks the cooperative matrix shape "
                f"{_describe_shape(shape)}; it has {offered}"
            )


def _describe_shape(shape: MatrixShape) -> str:
    return f"{shape.m}x{shape.n}x{shape.k} ({shape.a} × {shape.b} + {shape.c} → {shape.result})"


def _local_size(builder: StepBuilder, entry: int) -> Triple:
    module = builder.module
    modes = module.modes[entry]
    sizes = modes.get("LocalSize") or tuple(map(builder.integer, modes.get("LocalSizeId", ())))
    for id, decorations in module.decorations.items():
        # A constant that is decorated so overrides the execution mode.
        if decorations.get("BuiltIn") == ("WorkgroupSize",) and id not in builder.references:
            sizes = tuple(int(builder.registers[slot]) for slot in builder.value(id))
    if len(sizes) != 3:
        raise InvalidError("the entry point has no workgroup size")
    return sizes[0], sizes[1], sizes[2]
