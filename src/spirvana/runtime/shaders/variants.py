"""Fits the plan of a SPIR-V entry point to one call.

The rest of the runtime knows only buffers, and kernels whose needs are fixed. What a shader needs
depends on the call: on the shapes of its images, the lengths of its lists, and its specialization
constants. So each such signature gets a plain plan of its own, a *variant*, in which every
descriptor is one buffer.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from spirvana import plan
from spirvana.binary.reflection import EntryPoint, reflect
from spirvana.errors import InvalidError
from spirvana.plan.descriptors import Sampler
from spirvana.runtime.calling import arguments
from spirvana.runtime.calling.push_block import spread
from spirvana.runtime.calling.runner import Runner
from spirvana.runtime.devices.arrays import DeviceArray
from spirvana.runtime.execution.scalars import to_bytes
from spirvana.runtime.shaders.descriptors import Descriptor, default_sampler, descriptors_of

_MAX_VARIANTS = 64
_Constants = tuple[tuple[int, int], ...]  # Ids with the bits of their values.


def before_specialization(shader: plan.Plan) -> plan.Plan:
    """Without the needs that specialization constants can change, which variants are held to."""
    kernel = shader.kernels[0]
    if not kernel.spec_constants:
        return shader
    needs = kernel.requires.replace(workgroup_memory=0, matrix_shapes=())
    return shader.replace(kernels=(kernel.replace(requires=needs),))


class Variants:
    """Those of one program. `runner` is the program's own, which serves for plain buffers."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._plan = runner.plan
        self._kernel = runner.plan.kernels[0]
        self._entry_points: dict[_Constants, EntryPoint] = {}
        self._variants: dict[Any, Runner] = {}
        bindings = self._entry_point(()).bindings
        self._never_varies = not self._kernel.spec_constants and all(
            each.kind in ("storage", "uniform") and not each.is_array for each in bindings
        )

    def resolve(
        self, args: Sequence[Any], named: Mapping[str, Any], specialization: Any
    ) -> tuple[Runner, Sequence[Any]]:
        """What runs a call, and the arguments as that takes them."""
        if len(args) == 1 and isinstance(args[0], Mapping):
            named = {**args[0], **named}
            args = []
        values, count = self._in_order(args, named), len(self._kernel.bindings)
        values = spread(self._plan, [*values[:count], *map(self._scalar, values[count:])])
        if self._never_varies:
            return self._runner, values
        arguments.check_count(self._plan, len(values))
        constants = self._constants(specialization)
        entry_point = self._entry_point(constants)
        sampler = default_sampler(x for x in entry_point.bindings if x.kind == "image")
        descriptors = []
        for position, declared in enumerate(entry_point.bindings):
            what = f"'{self._plan.parameters[position].label}', argument {position}"
            descriptors += descriptors_of(declared, what, values[position], sampler)
        # Constants that change no size need no variant of their own.
        key = (entry_point, *(each.binding for each in descriptors))
        runner = self._variants.get(key)
        if runner is None:
            runner = Runner(self._plan_for(entry_point, descriptors), self._runner.device)
            _remember(self._variants, key, runner)
        arrays = [self._no_data if each.array is None else each.array for each in descriptors]
        return runner, [*arrays, *values[count:]]

    @cached_property
    def _no_data(self) -> DeviceArray:
        """What stands for a sampler among the buffers."""
        return self._runner.device.upload(np.zeros(1, np.int32))

    def _in_order(self, args: Sequence[Any], named: Mapping[str, Any]) -> Sequence[Any]:
        """A sampler may be left out, which gives it the default settings."""
        values, named = list(args), dict(named)
        for position, binding in enumerate(self._kernel.bindings):
            label = self._plan.parameters[position].label
            if binding.kind != "sampler" or label in named:
                continue
            if named and position >= len(values):
                named[label] = None
            elif position >= len(values) or not _is_sampler(values[position]):
                values.insert(position, None)
        return arguments.in_order(self._plan, values, named) if named else values

    def _scalar(self, value: Any) -> Any:
        """Among the push constants of a shader that follows addresses, an array is its address."""
        follows = "PhysicalStorageBufferAddresses" in self._kernel.requires.capabilities
        if follows and isinstance(value, DeviceArray):
            if value.device is not self._runner.device:
                raise InvalidError(f"the address of an array on {value.device.name} is no use here")
            return value.address
        return value

    def _constants(self, specialization: Any) -> _Constants:
        values = arguments.specialization_values(self._plan, specialization)
        return tuple(
            (each.id, int.from_bytes(to_bytes(values[each.id], each.dtype), "little"))
            for each in self._kernel.spec_constants
            if each.id in values
        )

    def _entry_point(self, constants: _Constants) -> EntryPoint:
        found = self._entry_points.get(constants)
        if found is None:
            kernel = self._kernel
            found = reflect(kernel.spirv, dict(constants)).compute_entry_point(kernel.entry_point)
            _remember(self._entry_points, constants, found)
        return found

    def _plan_for(self, entry_point: EntryPoint, descriptors: Sequence[Descriptor]) -> plan.Plan:
        declared, launch = self._kernel, self._plan.steps[0]
        kernel = declared.replace(
            bindings=tuple(each.binding for each in descriptors),
            workgroup_size=entry_point.workgroup_size,
            requires=declared.requires.replace(
                workgroup_memory=entry_point.workgroup_memory,
                matrix_shapes=entry_point.matrix_shapes,
            ),
        )
        buffers = [
            plan.Parameter(f"buffer{position}", "tensor", "i32", (1,))
            if each.array is None
            else plan.Parameter(f"buffer{position}", "raw", shape=(each.least_size,))
            for position, each in enumerate(descriptors)
        ]
        return self._plan.replace(
            parameters=(*buffers, *self._plan.parameters[len(declared.bindings) :]),
            kernels=(kernel,),
            steps=(launch.replace(buffers=tuple(each.name for each in buffers)),),
        )


def _is_sampler(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    return first is None or isinstance(first, Sampler)


def _remember(cache: dict[Any, Any], key: Any, value: Any) -> None:
    if len(cache) >= _MAX_VARIANTS:
        cache.clear()
    cache[key] = value
