"""Runs the options of one task on the same made-up inputs."""

import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spirvana.compiler import sources
from spirvana.compiler.pipeline import Pipeline
from spirvana.errors import ExecutionError
from spirvana.ir import Operation
from spirvana.plan import Parameter
from spirvana.runtime.devices.device import Device
from spirvana.runtime.dtypes import COMPLEX, FLOATS, numpy_dtype
from spirvana.runtime.inspection.compare import TOLERANCES
from spirvana.runtime.program import Program
from spirvana.runtime.vulkan.backend import VulkanBackend
from spirvana.schedule.kernels.builder import is_narrow
from spirvana.schedule.trials import Specimen

# A measurement lasts about this long, beside which the cost of submitting it is small.
_MEASURED_SECONDS = 0.003
_WARM_UP_SECONDS, _QUEUED_CALLS = 0.1, 4
_MOST_RUNS = 128
# Inputs repeat after this many elements. It is a prime, so that no two rows are alike.
_PERIOD = 1_000_003
_MOST_COMPARED = 2**19
# The floats of the inputs. Their sums are exact in any order.
_SIGNED, _POSITIVE = (-1, -0.5, 0, 0.5, 1), (0.25, 0.5, 1)


class OutOfTimeError(Exception):
    """The budget has ended."""


class Deadline:
    """The time after which nothing more is compiled or run."""

    def __init__(self, end: float) -> None:
        self.end = end

    def check(self) -> None:
        if time.perf_counter() >= self.end:
            raise OutOfTimeError


class Contender:
    """One option of a task, compiled."""

    def __init__(self, option: str, module: Operation, device: Device) -> None:
        self.option = option
        self.program = Program(Pipeline().to_plan(sources.read(module)), device)
        self.is_recorded = False  # Whether it has run a measurement's repeats before.


class Bench:
    """Holds a specimen's buffers on the device, and the results of the option to beat."""

    def __init__(self, specimen: Specimen, incumbent: Contender, deadline: Deadline) -> None:
        self.specimen = specimen
        self._incumbent = incumbent
        self._deadline = deadline
        self._device = incumbent.program.device
        self._scalars = specimen.scalars
        self._parameters = incumbent.program.plan.parameters[1 + len(self._scalars) :]
        try:
            self._make_inputs(_SIGNED)
        except ExecutionError:  # torch-mlir asserts that a batch norm's variance has a root.
            self._make_inputs(_POSITIVE)
        self._repeats = 1
        self.measurement_seconds = self.seconds(incumbent)
        for _ in range(2):  # The first measurement is mostly of the cost of submitting.
            fitting = math.ceil(self._repeats * _MEASURED_SECONDS / self.measurement_seconds)
            fitting = max(min(fitting, _MOST_RUNS // specimen.copies), 1)
            if fitting != self._repeats:
                self._repeats = fitting
                self._run(incumbent, fitting)
                self.measurement_seconds = self.seconds(incumbent)
        incumbent.is_recorded = True

    @property
    def incumbent_seconds(self) -> float:
        """Of one launch, in the latest measurement."""
        return self.measurement_seconds / self._repeats / self.specimen.copies

    def build(self, contenders: Sequence[Contender]) -> None:
        """Builds their pipelines side by side, which their first calls would do one by one."""
        backend = self._device.engine.backend
        assert isinstance(backend, VulkanBackend)
        for contender in contenders:
            contender.program.runner()  # Checks that the device can take its kernels.
        with self._device.engine.lock:
            backend.build([kernel for each in contenders for kernel in each.program.kernels])

    def agrees(self, contender: Contender) -> bool:
        """Whether its results are the incumbent's, but for the order in which sums are rounded."""
        tolerance = max(TOLERANCES.get(each.dtype, 0) for each in self._parameters)
        for actual, expected in zip(self._results(contender), self._expected, strict=True):
            if np.array_equal(actual, expected):
                continue
            if expected.dtype.kind in "biu":
                return False
            actual, expected = (
                each.astype(np.result_type(each, float)) for each in (actual, expected)
            )
            sizes = np.abs(expected[np.isfinite(expected)])
            margin = tolerance * float(sizes.mean()) if sizes.size else 0.0
            if not np.allclose(actual, expected, tolerance, margin, equal_nan=True):
                return False
        return True

    def gains(self, contenders: Sequence[Contender], rounds: int) -> list[list[float]]:
        """For each of them, the incumbent's time over its own in each round.

        All take turns, forwards and backwards, so that a drift of the clock rate hits all alike.
        """
        if not contenders:
            return []
        for contender in contenders:
            if self._repeats > 1 and not contender.is_recorded:
                self._run(contender, self._repeats)
                contender.is_recorded = True
        self._warm_up()
        gains: list[list[float]] = [[] for _ in contenders]
        for number in range(rounds):
            turns = [self._incumbent, *contenders][:: -1 if number % 2 else 1]
            times = {each: self.seconds(each) for each in turns}
            self.measurement_seconds = times[self._incumbent]
            for own, contender in zip(gains, contenders, strict=True):
                own.append(times[self._incumbent] / times[contender])
        return gains

    def seconds(self, contender: Contender) -> float:
        """Of one measurement, which is one call."""
        self._device.synchronize()
        start = time.perf_counter()
        self._run(contender, self._repeats)
        self._device.synchronize()
        return time.perf_counter() - start

    def _warm_up(self) -> None:
        """While the options compile, a GPU idles at a fraction of its clock rate.

        Memory is then cheap beside arithmetic, so other options would win than in real use.
        """
        if is_narrow(self._device.target):
            return
        end = time.perf_counter() + _WARM_UP_SECONDS
        calls = _QUEUED_CALLS if self.measurement_seconds < _WARM_UP_SECONDS / _QUEUED_CALLS else 1
        while time.perf_counter() < end:
            for _ in range(calls):
                self._run(self._incumbent, self._repeats)
            self._device.synchronize()

    def _run(self, contender: Contender, repeats: int) -> None:
        self._deadline.check()
        contender.program(repeats, *self._scalars, *self._buffers)

    def _results(self, contender: Contender) -> list[NDArray[Any]]:
        """The written buffers start afresh, so that what an option leaves out shows."""
        written = self.specimen.written
        for number in written:
            self._buffers[number] = self._device.upload(self._arrays[number])
        self._run(contender, 1)
        return [_sample(np.asarray(self._buffers[number])) for number in written]

    def _make_inputs(self, floats: Sequence[float]) -> None:
        specimen = self.specimen
        self._arrays = [self._made_up(each, floats) for each in range(len(specimen.sample.sizes))]
        self._buffers = [self._device.upload(self._arrays[number]) for number in specimen.buffers]
        self._expected = self._results(self._incumbent)

    def _made_up(self, number: int, floats: Sequence[float]) -> NDArray[Any]:
        sample, parameter = self.specimen.sample, self._parameters[number]
        size = sample.sizes[number]
        if number in sample.fills:
            return np.full(size, sample.fills[number], numpy_dtype(parameter.dtype))
        return np.resize(_numbers(parameter, min(size, _PERIOD), number, floats), size)


def _numbers(parameter: Parameter, count: int, seed: int, floats: Sequence[float]) -> NDArray[Any]:
    """Integers are 0 or 1, since they may be indices."""
    rng = np.random.default_rng(seed)
    is_float = parameter.dtype in FLOATS | COMPLEX
    values = rng.choice(floats, count) if is_float else rng.integers(0, 2, count)
    return values.astype(numpy_dtype(parameter.dtype))


def _sample(result: NDArray[Any]) -> NDArray[Any]:
    """A large result is compared at its end, and at places that are spread over the rest."""
    if result.size > _MOST_COMPARED:
        stride = 2 * result.size // _MOST_COMPARED | 1  # Odd, to meet every column of a tile.
        result = np.concatenate([result[::stride], result[-_MOST_COMPARED // 2 :]])
    is_narrow_float = result.dtype.kind not in "biuc" and result.dtype.itemsize < 4
    return result.astype(np.float32) if is_narrow_float else result
