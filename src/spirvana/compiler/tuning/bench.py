"""Runs the options of one job on the same made-up inputs."""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spirvana.compiler import sources
from spirvana.compiler.pipeline import Pipeline
from spirvana.plan import Parameter
from spirvana.runtime.devices.device import Device
from spirvana.runtime.dtypes import COMPLEX, FLOATS, numpy_dtype
from spirvana.runtime.inspection.compare import TOLERANCES
from spirvana.runtime.program import Program
from spirvana.schedule.kernels.builder import is_narrow
from spirvana.schedule.trials import Specimen

# A measurement lasts about this long, beside which the cost of submitting it is small.
_MEASURED_SECONDS = 0.005
_WARM_UP_SECONDS, _QUEUED_CALLS = 0.3, 4
_MOST_REPEATS = 128
# Inputs repeat after this many elements. It is a prime, so that no two rows are alike.
_PERIOD = 1_000_003
_MOST_COMPARED = 2**20


class Contender:
    """One option of a job, compiled. Its first call builds its pipelines."""

    def __init__(self, specimen: Specimen, option: int, device: Device) -> None:
        self.option = option
        self.program = Program(Pipeline().to_plan(sources.read(specimen.module(option))), device)


class Bench:
    """Holds a job's buffers on the device, and the results of its `default` option."""

    def __init__(self, specimen: Specimen, device: Device) -> None:
        self._specimen = specimen
        self._device = device
        self.default = self.contender(0)
        self._parameters = self.default.program.plan.parameters[1:]
        self._buffers = [device.upload(self._made_up(at)) for at in range(len(self._parameters))]
        self._expected = self._results(self.default)
        self._repeats = 1
        for _ in range(2):  # The first measurement is mostly of the cost of submitting.
            fitting = round(_MEASURED_SECONDS / self.seconds(self.default))
            self._repeats = min(max(fitting, 1), _MOST_REPEATS)

    def contender(self, option: int) -> Contender:
        return Contender(self._specimen, option, self._device)

    def agrees(self, contender: Contender) -> bool:
        """Whether its results are the default's, but for the order in which sums are rounded."""
        tolerance = max(TOLERANCES.get(each.dtype, 0) for each in self._parameters)
        for actual, expected in zip(self._results(contender), self._expected, strict=True):
            if expected.dtype.kind in "biu":
                is_close = actual == expected
            else:
                sizes = np.abs(expected[np.isfinite(expected)])
                margin = tolerance * float(sizes.mean()) if sizes.size else 0.0
                is_close = np.isclose(actual, expected, tolerance, margin, equal_nan=True)
            if not is_close.all():
                return False
        return True

    def warm_up(self) -> None:
        """While the options compile, a GPU idles at a fraction of its clock rate.

        Memory is then cheap beside arithmetic, so other options would win than in real use.
        """
        if is_narrow(self._device.target):
            return
        end = time.perf_counter() + _WARM_UP_SECONDS
        while time.perf_counter() < end:
            for _ in range(_QUEUED_CALLS):
                self.default.program(self._repeats, *self._buffers)
            self._device.synchronize()

    def seconds(self, contender: Contender) -> float:
        """Of one run, among several in one submission. The first call also records those."""
        times = []
        for _ in range(2 if self._repeats > 1 else 1):
            self._device.synchronize()
            start = time.perf_counter()
            contender.program(self._repeats, *self._buffers)
            self._device.synchronize()
            times.append(time.perf_counter() - start)
        return min(times) / self._repeats

    def _results(self, contender: Contender) -> list[NDArray[Any]]:
        """The written buffers start afresh, so that what an option leaves out shows."""
        written = self._specimen.written
        for position in written:
            self._buffers[position] = self._device.upload(self._made_up(position))
        contender.program(1, *self._buffers)
        return [_sample(np.asarray(self._buffers[position])) for position in written]

    def _made_up(self, position: int) -> NDArray[Any]:
        size = self._specimen.sizes[position]
        return np.resize(_numbers(self._parameters[position], min(size, _PERIOD), position), size)


def _numbers(parameter: Parameter, count: int, seed: int) -> NDArray[Any]:
    """Halves, whose sums are exact in any order. Integers are 0 or 1, since they may be indices."""
    rng = np.random.default_rng(seed)
    is_float = parameter.dtype in FLOATS | COMPLEX
    values = rng.integers(-2, 3, count) / 2 if is_float else rng.integers(0, 2, count)
    return values.astype(numpy_dtype(parameter.dtype))


def _sample(result: NDArray[Any]) -> NDArray[Any]:
    """A large result is compared at its end, and at places that are spread over the rest."""
    if result.size > _MOST_COMPARED:
        places = np.random.default_rng(0).integers(0, result.size, _MOST_COMPARED // 2)
        result = np.concatenate([result[places], result[-_MOST_COMPARED // 2 :]])
    return result if result.dtype.kind in "biuc" else result.astype(np.float64)
