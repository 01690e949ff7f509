"""A compiled program that can be called, saved and loaded."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping, Sequence
from typing import Any

from spirvana.plan import Kernel, Plan
from spirvana.runtime import discovery
from spirvana.runtime.calling.arguments import describe
from spirvana.runtime.calling.host_call import call_from_host
from spirvana.runtime.calling.push_block import spread
from spirvana.runtime.calling.runner import Runner
from spirvana.runtime.devices.device import Device


class Program:
    """Call it with NumPy arrays to get NumPy arrays, or with device arrays to only enqueue.

    Threads may share it. Its device is opened when first needed.
    """

    def __init__(self, plan: Plan, device: discovery.Selector = None) -> None:
        self.plan = plan
        self._selector = device
        self._runner: Runner | None = None
        self._opening = threading.Lock()
        self._takes_arrays = any(parameter.kind != "scalar" for parameter in plan.parameters)

    @property
    def kernels(self) -> tuple[Kernel, ...]:
        return self.plan.kernels

    @property
    def device(self) -> Device:
        return self.runner().device

    def __call__(
        self,
        *args: Any,
        grid: int | Sequence[int] | None = None,
        specialization: Mapping[int | str, Any] | None = None,
    ) -> Any:
        """Returns nothing, the one result, or a tuple of results.

        A bare kernel needs `grid`, in workgroups. `specialization` sets specialization constants
        by id or by name.
        """
        runner = self._runner or self.runner()
        values = args if grid is None else spread(self.plan, args)
        outcome = runner.run(values, grid, specialization) if self._takes_arrays else None
        results = outcome[0] if outcome else call_from_host(runner, values, grid, specialization)
        return results[0] if len(results) == 1 else tuple(results) or None

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes the kernels, the weights and `plan.json`, for `spirvana.load`."""
        from spirvana.plan.folder import save

        save(self.plan, folder)

    def __repr__(self) -> str:
        parameters = ", ".join(map(describe, self.plan.parameters))
        return f"<Program {self.plan.name}({parameters}), kernels: {len(self.kernels)}>"

    def runner(self) -> Runner:
        """For the rest of the package: opens the device, and checks that it can run the plan."""
        with self._opening:
            if self._runner is None:
                self._runner = Runner(self.plan, discovery.device(self._selector))
            return self._runner

    _open = runner  # Until its users have moved.


def load(folder: str | os.PathLike[str], device: discovery.Selector = None) -> Program:
    """Reads and verifies a saved program, and checks that the device has all that it needs."""
    from spirvana.plan.folder import load as load_plan
    from spirvana.runtime.calling.kernel_checks import check_interface

    program = Program(load_plan(folder), device)
    program.runner()
    for kernel in program.kernels:
        check_interface(kernel)
    return program
