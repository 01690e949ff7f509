"""Runs a program on its device and on the simulator in step, and finds where they part."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spirvana.errors import ExecutionError
from spirvana.runtime.backend import Backend, BufferRange, Bytes, Command, Dispatch, Memory, rebind
from spirvana.runtime.dtypes import numpy_dtype
from spirvana.runtime.inspection.observer import Observer, observed
from spirvana.runtime.program import Program
from spirvana.runtime.sim import Simulator

# Drivers may round functions differently, fuse multiplies and reorder a subgroup's sums.
TOLERANCES = {
    "f16": 4e-3,
    "bf16": 3e-2,
    "f32": 1e-4,
    "f64": 1e-9,
    "complex<f32>": 1e-4,
    "complex<f64>": 1e-9,
}


def compare(
    program: Program, args: Sequence[Any], grid: Any = None, specialization: Any = None
) -> int:
    """Raises for the first kernel that differs, or returns how many launches agreed."""
    lockstep = _Lockstep(program.device.engine.backend)
    with observed(program, lockstep, args, grid, specialization) as call:
        call.run()
    return lockstep.launches


class _Lockstep(Observer):
    """Gives each memory a twin on a simulator that poses as the device."""

    def __init__(self, inner: Backend) -> None:
        super().__init__(inner)
        self.launches = 0
        self._simulator: Backend = Simulator(target=inner.target)
        self._twins: dict[Memory, Memory] = {}

    def allocate(self, size: int, *, polled: bool = False) -> Memory:
        memory = super().allocate(size, polled=polled)
        self._twins[memory] = self._simulator.allocate(size, polled=polled)
        return memory

    def free(self, memory: Memory) -> None:
        super().free(memory)
        self._simulator.free(self._twins.pop(memory))

    def write(self, memory: Memory, offset: int, data: Bytes) -> None:
        super().write(memory, offset, data)
        self._simulator.write(self._twins[memory], offset, data)

    def discard(self, memory: Memory) -> None:
        self._simulator.discard(self._twins[memory])

    def submit(self, recording: Sequence[Command]) -> None:
        for command in recording:
            if isinstance(command, Dispatch):
                self._dispatch(command)
            else:
                self._run_on_both(command)

    def _run_on_both(self, command: Command) -> None:
        # The simulator goes first, so that a fault that it finds never reaches the device.
        simulator = self._simulator
        simulator.submit(simulator.record([rebind(command, self._twins.__getitem__)]))
        self.run_inner([command])

    def _dispatch(self, dispatch: Dispatch) -> None:
        kernel = dispatch.kernel
        outputs = {
            (region.memory, region.offset): (region, binding)
            for region, binding in zip(dispatch.ranges, kernel.bindings, strict=True)
            if binding.writes and binding.role == "argument" and region.used
        }
        before = [self._contents(region) for region, _ in outputs.values()]
        self._run_on_both(dispatch)
        self.launches += dispatch.first_piece
        for (region, binding), old in zip(outputs.values(), before, strict=True):
            actual, expected = self._contents(region)
            # What neither side wrote is undefined, and may differ.
            written = _differs(actual, old[0]) | _differs(expected, old[1])
            unequal = np.flatnonzero(written & _differs(actual, expected))
            if not unequal.size:
                continue
            wrong = unequal[~_close(actual, expected, written, region.dtype)[unequal]]
            if wrong.size:
                first = wrong[0]
                raise ExecutionError(
                    f"kernel '{kernel.name}'{_origin(dispatch)} differs in {wrong.size} of "
                    f"{actual.size} elements of binding {binding.binding}: element {first} is "
                    f"{actual[first]} on {self.name} and {expected[first]} on the simulator"
                )
            # The next kernel starts from the device's values, so rounding does not add up.
            span = actual[unequal[0] : unequal[-1] + 1].view(np.uint8)
            offset = region.offset + int(unequal[0]) * actual.itemsize
            self._simulator.write(self._twins[region.memory], offset, span)

    def _contents(self, region: BufferRange) -> tuple[NDArray[Any], NDArray[Any]]:
        """On the device and on the simulator. Untyped data is seen as words."""
        dtype = numpy_dtype(region.dtype or ("ui8" if region.used % 4 else "ui32"))
        actual, expected = np.empty((2, region.used), np.uint8)
        self.inner.read(region.memory, region.offset, actual)
        self._simulator.read(self._twins[region.memory], region.offset, expected)
        return actual.view(dtype), expected.view(dtype)


def _origin(dispatch: Dispatch) -> str:
    return "".join(f" ({line.file}:{line.line})" for line in dispatch.kernel.sources[:1])


def _differs(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.bool_]:
    """Which elements differ in any bit."""
    different = first.view(np.uint8) != second.view(np.uint8)
    return np.asarray(different.reshape(first.size, -1).any(axis=1))


def _close(
    actual: NDArray[Any], expected: NDArray[Any], written: NDArray[np.bool_], dtype: str | None
) -> Any:
    with np.errstate(all="ignore"):
        if dtype is None and actual.itemsize == 4:
            # Words that read as normal floats may be floats; small integers read as subnormals.
            actual, expected = actual.view(np.float32), expected.view(np.float32)
            normal = np.abs(expected) >= np.finfo(np.float32).tiny
            return normal & np.isclose(actual, expected, rtol=TOLERANCES["f32"], atol=0)
        if dtype not in TOLERANCES:
            return np.zeros(actual.size, np.bool_)
        wide = np.complex128 if actual.dtype.kind == "c" else np.float64
        actual, expected = actual.astype(wide), expected.astype(wide)
        # A sum that cancels is only as exact as its terms, whose size the typical result suggests.
        sizes = np.abs(expected[written & np.isfinite(expected)])
        typical = float(np.median(sizes)) if sizes.size else 0.0
        tolerance = TOLERANCES[dtype]
        margin = tolerance * max(typical, tolerance)
        return np.isclose(actual, expected, rtol=tolerance, atol=margin, equal_nan=True)
