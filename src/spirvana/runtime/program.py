"""A compiled program that can be called, saved and loaded."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache, cached_property
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from spirvana.errors import InvalidError
from spirvana.plan import Kernel, Plan
from spirvana.runtime import discovery
from spirvana.runtime.calling import arguments
from spirvana.runtime.calling.host_call import call_from_host
from spirvana.runtime.calling.push_block import spread
from spirvana.runtime.calling.runner import Runner
from spirvana.runtime.calling.state import BoundState, State
from spirvana.runtime.calling.weights import Weights, weights_of, with_weights
from spirvana.runtime.devices.arrays import DeviceArray
from spirvana.runtime.devices.device import Device
from spirvana.runtime.progress import progress

if TYPE_CHECKING:
    from spirvana.runtime.shaders.parameters import ParameterInfo, SpecializationInfo
    from spirvana.runtime.shaders.variants import Variants


class Program:
    """Call it with NumPy arrays to get NumPy arrays, or with device arrays to only enqueue.

    Threads may share it, and it can be pickled. Its device is opened when first needed.
    """

    def __init__(
        self,
        plan: Plan,
        device: discovery.Selector = None,
        wide_plan: Callable[[], Plan] | None = None,
    ) -> None:
        """`wide_plan` compiles the same program for dynamic sizes of 2³¹ and more."""
        self.plan = plan
        self._wide_plan = wide_plan
        self._selector = device
        self._runner: Runner | None = None
        self._state: BoundState | None = None
        self._takes_arrays = any(parameter.kind != "scalar" for parameter in plan.parameters)

    @property
    def kernels(self) -> tuple[Kernel, ...]:
        return self.plan.kernels

    @cached_property
    def parameters(self) -> tuple[ParameterInfo, ...]:
        """The name, set, binding, kind, dtype and shape of each argument, in call order."""
        from spirvana.runtime.shaders.parameters import parameters_of

        return parameters_of(self.plan)

    @cached_property
    def specialization_constants(self) -> tuple[SpecializationInfo, ...]:
        """The name, id, dtype and default of each."""
        from spirvana.runtime.shaders.parameters import specialization_constants_of

        return specialization_constants_of(self.plan)

    @property
    def device(self) -> Device:
        return self.runner().device

    @property
    def state(self) -> State:
        """The mutable buffers, which last on the device between calls, by name."""
        return self._bound_state().state

    @property
    def weights(self) -> Mapping[str, NDArray[Any]]:
        """The constant buffers by name, as read-only arrays."""
        _check_unchanged(self.plan)
        return MappingProxyType(weights_of(self.plan))

    def __call__(
        self,
        /,
        *args: Any,
        grid: int | Sequence[int] | None = None,
        specialization: Mapping[int | str, Any] | None = None,
        **named: Any,
    ) -> Any:
        """Returns nothing, the one result, or a tuple of results.

        Arguments that have names may come as keywords, or as one `dict`. A bare kernel needs
        `grid`, in workgroups. `specialization` sets specialization constants by id or by name.
        """
        state = self._state or self._bound_state()
        runner = self._runner or self.runner()
        values: Sequence[Any] = args
        if self.plan.is_shader:
            runner, values = self._variants.resolve(args, named, specialization)
        elif len(args) == 1 and type(args[0]) is not DeviceArray and isinstance(args[0], Mapping):
            values = arguments.in_order(self.plan, (), {**args[0], **named})
        elif named:
            values = arguments.in_order(self.plan, args, named)
        elif grid is not None:
            values = spread(self.plan, args)
        outcome = runner.run(values, grid, specialization, state) if self._takes_arrays else None
        if outcome:
            results = outcome.results
        else:
            results = call_from_host(runner, values, grid, specialization, state)
        return results[0] if len(results) == 1 else tuple(results) or None

    def with_new_state(self) -> Program:
        """The same kernels and weights, with a state of its own at the initial values."""
        return self.with_state(State(self.device))

    def with_state(self, state: State) -> Program:
        """The same kernels and weights on another program's state, whose names they share."""
        if not isinstance(state, State):
            raise InvalidError(f"expected the `state` of a program, got {type(state).__name__}")
        if state.device is not self.device:
            raise InvalidError(
                f"the state is on another device ({state.device.name}) than the program "
                f"({self.device.name})"
            )
        other = Program(self.plan, self.device)
        other._runner = self.runner()
        other._state = other._runner.bind(state)
        return other

    def with_weights(self, weights: Weights) -> Program:
        """The same kernels with some or all weights replaced, and a new state.

        `weights` maps names to arrays, or is the path of a safetensors file.
        """
        return Program(with_weights(self.plan, weights), self._selector)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes the kernels, the weights and `plan.json`, for `spirvana.load`."""
        from spirvana.plan.folder import save

        _check_unchanged(self.plan)
        with progress("Saving the weights", 1) as advance:
            save(self.plan, folder, advance)

    def __repr__(self) -> str:
        parameters = ", ".join(map(arguments.describe, self.plan.parameters))
        return f"<Program {self.plan.name}({parameters}), kernels: {len(self.kernels)}>"

    def __reduce__(self) -> Any:
        """The copy opens the same device for itself, and starts from this one's present state."""
        _check_unchanged(self.plan)
        selector = self._selector
        if not isinstance(selector, str | int | None):
            selector = getattr(selector, "selector", None)
        present = dict(self._state.state) if self._state else {}
        return Program, (self.plan, selector), present or None

    def __setstate__(self, present: dict[str, NDArray[Any]]) -> None:
        for name in present.keys() & self.state.keys():
            self.state[name] = present[name]

    def runner(self) -> Runner:
        """For the rest of the package: opens the device, and checks that it can run the plan."""
        if self._runner is None:
            device = discovery.device(self._selector)
            plan = self.plan
            if plan.is_shader:
                from spirvana.runtime.shaders.variants import before_specialization

                plan = before_specialization(plan)
            with device.engine.lock:
                self._runner = self._runner or _make_runner(plan, device, self._wide_plan)
        return self._runner

    def resolve(self, values: Sequence[Any], specialization: Any) -> tuple[Plan, Sequence[Any]]:
        """For the rest of the package: the plan that a call runs, and the arguments of that."""
        if not self.plan.is_shader:
            return self.plan, spread(self.plan, values)
        runner, values = self._variants.resolve(values, {}, specialization)
        return runner.plan, values

    @cached_property
    def _variants(self) -> Variants:
        from spirvana.runtime.shaders.variants import Variants

        return Variants(self.runner())

    def _bound_state(self) -> BoundState:
        runner = self.runner()
        with runner.device.engine.lock:
            self._state = self._state or runner.bind()
            return self._state


def lenders_of(plan: Plan) -> list[Any]:
    """The owners of weights that still lie in a framework's memory, which can tell of a change."""
    owners = (getattr(constant.data, "obj", None) for constant in plan.constants)
    return [owner for owner in owners if hasattr(owner, "check_unchanged")]


def _check_unchanged(plan: Plan) -> None:
    for lender in lenders_of(plan):
        lender.check_unchanged()


def _make_runner(plan: Plan, device: Device, wide_plan: Callable[[], Plan] | None) -> Runner:
    runner = Runner(plan, device)
    if wide_plan:
        runner.wide = cache(lambda: _make_runner(wide_plan(), device, None))
    if lenders_of(plan):
        _check_unchanged(plan)
        runner.upload_weights()
    return runner


def load(
    folder: str | os.PathLike[str],
    device: discovery.Selector = None,
    weights: Weights | None = None,
) -> Program:
    """Reads and verifies a saved program, and checks that the device has all that it needs.

    `weights` takes the place of saved ones, as in `Program.with_weights`.
    """
    from spirvana.plan.folder import load as load_plan
    from spirvana.runtime.calling.kernel_checks import check_interface

    with progress("Checking the weights", 1) as advance:
        plan = load_plan(folder, advance)
    program = Program(plan if weights is None else with_weights(plan, weights), device)
    program.runner()
    for kernel in program.kernels:
        check_interface(kernel, is_shader=plan.is_shader)
    return program
